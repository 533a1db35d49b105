// What generated steps call. It includes no header, so that compiling stays quick.

#define STEP static __attribute__((noinline)) void
#define INLINE static inline __attribute__((always_inline))

// Like torch's, these two pass a NaN on.
INLINE float larger(float a, float b) { return (a > b) | (a != a) ? a : b; }
INLINE float smaller(float a, float b) { return (a < b) | (a != a) ? a : b; }

// e^x = power * (1 + rest), with power = 2^n and rest = e^r - 1 for |r| <= ln(2) / 2.
// The C library's function would keep a loop from working on whole vectors.
INLINE void split_exponential(float x, float& power, float& rest) {
  x = x < -87.f ? -87.f : x;
  x = x > 89.f ? 89.f : x;
  float rounded = x * 1.44269504f + 12582912.f;  // 1.5 * 2^23 pushes n into the lowest bits
  float n = rounded - 12582912.f;
  float r = x - n * 0.693359375f + n * 2.12194440e-4f;  // ln(2) in two parts, the first exact
  float series = 1.f / 24 + r * (1.f / 120 + r * (1.f / 720 + r * (1.f / 5040)));
  rest = r + r * r * (0.5f + r * (1.f / 6 + r * series));
  unsigned bits;
  __builtin_memcpy(&bits, &rounded, 4);
  bits = (bits + 127) << 23;
  __builtin_memcpy(&power, &bits, 4);
}

INLINE float exponential(float x) {
  float power, rest;
  split_exponential(x, power, rest);
  return x < -87.f ? 0.f : power * (1 + rest);
}

INLINE float hyperbolic_tangent(float x) {
  float power, rest;
  split_exponential(x > 10.f ? 20.f : 2 * x, power, rest);
  float less_one = power * rest + (power - 1);  // e^(2x) - 1, accurate near 0 too
  return less_one / (less_one + 2);
}

INLINE float softplus(float x) { return __builtin_log1pf(exponential(x)); }

// Matrix products keep a tile of the result in registers: up to WIDEST vectors in each of its rows.
#if defined(__AVX512F__)
constexpr long LANES = 16, WIDEST = 4;
#elif defined(__AVX__)
constexpr long LANES = 8, WIDEST = 2;
#else
constexpr long LANES = 4, WIDEST = 2;
#endif
typedef float Vector __attribute__((vector_size(4 * LANES), aligned(4), may_alias));

// ROWS x COLUMNS entries of c = a b. The rows of b are padded to whole vectors.
template <long ROWS, long COLUMNS, long K, long C_ROW, long C_COL, long A_ROW, long A_COL, long B_ROW>
INLINE void tile(float* c, const float* a, const float* b) {
  constexpr long VECTORS = (COLUMNS + LANES - 1) / LANES;
  Vector sums[ROWS][VECTORS] = {};
#pragma GCC unroll 1
  for (long k = 0; k < K; k++)
#pragma GCC unroll 8
    for (long i = 0; i < ROWS; i++)
#pragma GCC unroll 4
      for (long v = 0; v < VECTORS; v++)
        sums[i][v] += a[i * A_ROW + k * A_COL] * *(const Vector*)(b + k * B_ROW + v * LANES);
  constexpr bool DIRECT = C_COL == 1 && COLUMNS % LANES == 0;
  alignas(64) float staged[ROWS][VECTORS * LANES];
#pragma GCC unroll 8
  for (long i = 0; i < ROWS; i++)
#pragma GCC unroll 4
    for (long v = 0; v < VECTORS; v++)
      *(Vector*)((DIRECT ? c + i * C_ROW : staged[i]) + v * LANES) = sums[i][v];
  if (!DIRECT)
#pragma GCC unroll 1
    for (long i = 0; i < ROWS; i++)
      for (long j = 0; j < COLUMNS; j++) c[i * C_ROW + j * C_COL] = staged[i][j];
}

// All M rows of at most WIDEST * LANES columns.
template <long M, long COLUMNS, long K, long C_ROW, long C_COL, long A_ROW, long A_COL, long B_ROW,
          long B_COL>
INLINE void panel(float* c, const float* a, const float* b) {
  constexpr long PADDED = (COLUMNS + LANES - 1) / LANES * LANES, ROWS = PADDED == LANES ? 8 : 6;
  constexpr bool PACK = B_COL != 1 || COLUMNS != PADDED;
  alignas(64) float packed[PACK ? K : 1][PADDED];
  if (PACK) {
#pragma GCC unroll 1
    for (long k = 0; k < K; k++) {
      *(Vector*)(packed[k] + PADDED - LANES) = Vector{};
      for (long j = 0; j < COLUMNS; j++) packed[k][j] = b[k * B_ROW + j * B_COL];
    }
    b = packed[0];
  }
  constexpr long STRIDE = PACK ? PADDED : B_ROW, WHOLE = M / ROWS * ROWS;
#pragma GCC unroll 1
  for (long i = 0; i < WHOLE; i += ROWS)
    tile<ROWS, COLUMNS, K, C_ROW, C_COL, A_ROW, A_COL, STRIDE>(c + i * C_ROW, a + i * A_ROW, b);
  if constexpr (WHOLE < M)
    tile<M - WHOLE, COLUMNS, K, C_ROW, C_COL, A_ROW, A_COL, STRIDE>(
        c + WHOLE * C_ROW, a + WHOLE * A_ROW, b);
}

// c (M x N) = a (M x K) b (K x N), each with the given strides between its rows and its columns.
template <long M, long N, long K, long C_ROW, long C_COL, long A_ROW, long A_COL, long B_ROW,
          long B_COL>
INLINE void product(float* c, const float* a, const float* b) {
  constexpr long WIDTH = WIDEST * LANES, WHOLE = N / WIDTH * WIDTH;
  if constexpr (WHOLE > 0)
#pragma GCC unroll 1
    for (long j = 0; j < WHOLE; j += WIDTH)
      panel<M, WIDTH, K, C_ROW, C_COL, A_ROW, A_COL, B_ROW, B_COL>(c + j * C_COL, a, b + j * B_COL);
  if constexpr (WHOLE < N)
    panel<M, N - WHOLE, K, C_ROW, C_COL, A_ROW, A_COL, B_ROW, B_COL>(
        c + WHOLE * C_COL, a, b + WHOLE * B_COL);
}

