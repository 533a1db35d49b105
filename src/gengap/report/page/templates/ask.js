// Asking about one condition. `page/conditions.py` writes the data.
const askable = JSON.parse(document.querySelector("#conditions").textContent);
const asking = document.querySelector("#ask");
const NEAREST = 3;
const ROUNDING = 1e-6;

// Children that are strings become text, so users' names stay text.
function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter(Boolean));
  return element;
}

const same = (a, b) => a === b || Math.abs(a - b) <= ROUNDING * Math.abs(b);
const short = (value) => (typeof value === "string" ? value : String(Number(value.toPrecision(4))));
const setting = (each, ...values) => `${each.label} ${values.map(short).join(" to ")} ${each.categorical ? "" : each.unit}`.trim();
const list = (words) => new Intl.ListFormat("en-GB").format(words);

function placeOf({ knots, places, log, categorical }, value) {
  if (categorical) return places[knots.indexOf(value)];
  let [low, high] = [0, knots.length - 1];
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (knots[middle] <= value) low = middle;
    else high = middle;
  }
  const [x, a, b] = [value, knots[low], knots[high]].map(log && Math.min(value, knots[low]) > 0 ? Math.log : Number);
  return places[low] + ((places[high] - places[low]) * (x - a)) / (b - a || 1);
}

function wasSearched({ knots, range, whole }, value) {
  const inRange = range && range[0] <= value && value <= range[1] && !(whole && value % 1);
  return inRange || knots.some((knot) => same(value, knot));
}

function within(parameter, ends, place) {
  return parameter.categorical ? ends.includes(place) : ends[0] - ROUNDING < place && place < ends.at(-1) + ROUNDING;
}

// What happened at a point that was played.
function outcome(task, policy, point) {
  const [mean, ratio, episodes, early, faults] = ["means", "ratios", "episodes", "ended_early", "faults"].map((x) => policy[x]?.[point]);
  return [
    mean === null ? `no mean ${policy.measure}` : `mean ${policy.measure} ${short(mean)}`,
    typeof ratio === "number" && `${short(100 * ratio)}% of nominal`,
    episodes && (early ? `${early} of ${episodes} episodes ${task.early}` : `${episodes} episode${episodes > 1 ? "s" : ""}`),
    faults && `${faults} with a fault`,
    policy.clear?.[point] === false && "too few episodes to be sure",
  ].filter(Boolean).join(", ");
}

// The index of the point with these values, or else of one that the page rounds to them.
function playedAt(policy, values) {
  const find = (matches) => policy.means.findIndex((_, point) => values.every((value, i) => matches(value, policy.values[i][point])));
  const exact = find(same);
  return exact >= 0 ? exact : find((value, played) => same(value, played) || String(value) === short(played));
}

// `rank` orders the verdicts, so that of several seeds the least favourable one is shown.
function verdictOn(task, policy, values) {
  const { parameters } = task;
  const at = values.map((value, i) => placeOf(parameters[i], value));
  const played = playedAt(policy, values);
  const passed = policy.passes[played];
  const result = played < 0 ? "" : `This very condition was played: ${outcome(task, policy, played)}.`;
  if (passed === false) return { rank: -2, tone: "bad", title: "Played, and failed", text: result };
  const untested = parameters.flatMap((each, i) => (wasSearched(each, values[i]) ? [] : [setting(each, values[i])]));
  if (played < 0 && (untested.length || !policy.fit)) {
    const text = policy.fit ? `The search did not include ${list(untested)}, so there is no estimate.` : "This condition was not played.";
    return { rank: -1, tone: "unknown", title: "Not tested", text };
  }

  const { safe, fit } = policy;
  const outside = (sides) => parameters.filter((each, i) => !within(each, sides[i], at[i]));
  if (safe && !outside(safe.box).length) {
    const text = `Over conditions drawn evenly from this box, ${safe.promise}. That bound is for the box as a whole. ${result}`;
    return { rank: 4, tone: "good", title: "Inside the confirmed safe box", text };
  }
  const changed = parameters.filter((each, i) => !same(values[i], each.nominal));
  if (safe && changed.length === 1 && !outside(safe.alone).includes(changed[0])) {
    const text = `Only ${changed[0].label} differs from nominal, and fresh episodes confirmed the ends of its range. ` +
      `The condition lies outside the safe box, so the failure bound does not cover it. ${result}`;
    return { rank: 3, tone: "good", title: `Inside the range that is safe for ${changed[0].label} alone`, text };
  }
  const beyond = safe ? `It lies outside the safe box in ${list(outside(safe.box).map((each) => each.label))}. ` : "";
  if (played >= 0) {
    const tone = passed && policy.clear?.[played] !== false ? "good" : "unknown";
    return { rank: 2, tone, title: passed ? "Played, and passed" : "Played", text: beyond + result };
  }
  const chance = chanceOfPassing(fit, parameters, at);
  const percent = chance > 0.99 ? "over 99%" : chance < 0.01 ? "under 1%" : `${Math.round(100 * chance)}%`;
  return {
    rank: chance,
    tone: chance < 0.5 ? "bad" : "unsure",
    title: `Not confirmed: the estimated chance of passing is ${percent}`,
    text: `${beyond}It was not played, so this is an estimate from a fit. ${fit.trust}`,
  };
}

function nearest(task, policy, values, choose) {
  const { parameters } = task;
  const placed = (some) => some.map((value, i) => placeOf(parameters[i], value));
  policy.points ??= policy.means.map((_, point) => policy.values.map((column) => column[point]));
  policy.placed ??= policy.points.map(placed);
  const at = placed(values);
  const distances = policy.placed.map((other) => Math.hypot(...gaps(parameters, at, other)));
  const played = playedAt(policy, values);
  const order = [...distances.keys()].filter((point) => point !== played && distances[point] > ROUNDING).sort((a, b) => distances[a] - distances[b]);
  return order.slice(0, NEAREST).map((point) => {
    const [passed, there] = [policy.passes[point], policy.points[point]];
    const differences = parameters.flatMap((each, i) => (same(there[i], values[i]) ? [] : [setting(each, there[i])]));
    const words = `with ${list(differences)}`;
    return make("li", {},
      passed !== null && make("strong", { className: passed ? "good" : "bad" }, passed ? "Passed " : "Failed "),
      make("a", { href: "#ask", onclick: (event) => { event.preventDefault(); choose(there); } }, words),
      `: ${outcome(task, policy, point)}.`);
  });
}

function card(task, agent, values, choose) {
  const verdicts = agent.policies.map((policy) => ({ policy, ...verdictOn(task, policy, values) }));
  const { policy, tone, title, text } = verdicts.reduce((a, b) => (b.rank < a.rank ? b : a));
  const seed = verdicts.length > 1 ? `, seed ${policy.seed}: the least favourable of ${verdicts.length} seeds` : "";
  return make("div", { className: `verdict ${tone}` },
    make("p", { className: "aside" }, agent.name + seed),
    make("h3", {}, title),
    make("p", {}, `${text} ${policy.rule}`),
    make("p", { className: "aside" }, "The nearest points that were played, and how they differ:"),
    make("ul", {}, ...nearest(task, policy, values, choose)));
}

// A parameter's row of the form. Its `field` holds the value.
function control(parameter, changed) {
  const { label, unit, stops, knots, categorical } = parameter;
  const field = categorical ? make("select", {}, ...knots.map((x) => new Option(x, x))) : make("input", { type: "number", step: "any" });
  const slider = make("input", { type: "range", min: 0, max: stops.length - 1, hidden: categorical, ariaLabel: `${label}, as a slider` });
  const read = () => (categorical ? field.value : field.valueAsNumber);
  const follow = () => { slider.value = Math.max(0, stops.findLastIndex((stop) => stop <= read())); };
  field.oninput = () => { follow(); changed(); };
  slider.oninput = () => { field.value = stops[slider.value]; changed(); };
  const name = make("label", {}, make("span", {}, unit && !categorical ? `${label} (${unit})` : label), field);
  return { row: make("div", {}, name, slider), read, write(value) { field.value = value; follow(); } };
}

function askAbout(name) {
  const task = askable.find((each) => each.task === name);
  const [form, verdicts] = asking.querySelectorAll("form, .verdicts");
  if (!task?.agents) {
    form.replaceChildren();
    verdicts.replaceChildren(task ? "This task has too many points for the page. Its tables have them all." : "No parameter varies in this task.");
    return;
  }
  const answer = () => {
    const values = controls.map((each) => each.read());
    if (values.some(Number.isNaN)) verdicts.replaceChildren("Give a number for every parameter.");
    else verdicts.replaceChildren(...task.agents.map((agent) => card(task, agent, values, choose)));
  };
  const choose = (values) => { controls.forEach((each, i) => each.write(values[i])); answer(); };
  const reset = () => choose(task.parameters.map((each) => each.nominal));
  const controls = task.parameters.map((each) => control(each, answer));
  form.replaceChildren(...controls.map((each) => each.row), make("button", { type: "button", onclick: reset }, "Reset"));
  form.oninput = () => asking.classList.add("asked"); // Only then is it worth printing.
  form.onsubmit = (event) => event.preventDefault();
  reset();
}

if (asking) {
  const menu = asking.querySelector("select");
  menu.append(...askable.map((each) => new Option(each.task, each.task)));
  let current;
  const follow = () => {
    const task = selector.value || menu.value;
    if (task !== current) askAbout((current = task));
  };
  menu.onchange = follow;
  addEventListener("taskchange", follow);
  follow();
}
