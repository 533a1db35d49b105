// The chance of passing, as `search/fit.py` gives it: Gaussian processes that are already fitted.

function normalBelow(z) {
  // Abramowitz and Stegun, formula 26.2.17.
  const t = 1 / (1 + 0.2316419 * Math.abs(z));
  const series = [1.330274429, -1.821255978, 1.781477937, -0.356563782, 0.31938153].reduce((sum, x) => (sum + x) * t, 0);
  const tail = (series * Math.exp((-z * z) / 2)) / Math.sqrt(2 * Math.PI);
  return z > 0 ? 1 - tail : tail;
}

function dot(one, other, length = one.length) {
  let sum = 0;
  for (let i = 0; i < length; i++) sum += one[i] * other[i];
  return sum;
}

// Solves L x = vector, for the rows of a lower triangular L that exist so far.
function solved(lower, vector) {
  const x = new Float64Array(vector.length);
  lower.forEach((row, i) => { x[i] = (vector[i] - dot(row, x, i)) / row[i]; });
  return x;
}

function chanceOfPassing(fit, parameters, at) {
  fit.points ??= fit.places[0].map((_, i) => fit.places.map((column) => column[i]));
  let chance = 0;
  for (const judge of fit.judges) {
    const prior = 2 * judge.amplitude ** 2;
    const kernel = (one, other) => {
      const r = Math.sqrt(5) * Math.hypot(...gaps(parameters, one, other).map((gap, i) => gap / judge.lengths[i]));
      return (prior / 2) * (1 + (1 + r + (r * r) / 3) * Math.exp(-r));
    };
    if (!judge.lower) {
      judge.lower = []; // Cholesky's factor, row by row.
      fit.points.forEach((point, i) => {
        const row = solved(judge.lower, fit.points.slice(0, i + 1).map((other) => kernel(point, other)));
        row[i] = Math.sqrt(prior + judge.variances[i] - dot(row, row, i));
        judge.lower.push(row);
      });
      judge.whitened = solved(judge.lower, judge.targets);
    }
    const cross = solved(judge.lower, fit.points.map((point) => kernel(at, point)));
    const spread = Math.sqrt(Math.max(prior - dot(cross, cross), 1e-12));
    chance += judge.weight * normalBelow(dot(cross, judge.whitened) / spread);
  }
  return chance;
}

// Unequal values of text are all equally far apart.
function gaps(parameters, one, other) {
  return parameters.map((each, i) => (each.categorical ? Number(one[i] !== other[i]) : one[i] - other[i]));
}
