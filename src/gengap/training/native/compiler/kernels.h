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

// log(1 + e^x) = max(x, 0) + log(1 + y), with y = e^-|x| and log(1 + y) = 2 atanh(y / (2 + y)).
INLINE float softplus(float x) {
  float y = exponential(-__builtin_fabsf(x)), s = y / (2 + y), q = s * s;
  float series = 1.f / 7 + q * (1.f / 9 + q * (1.f / 11 + q * (1.f / 13)));
  return larger(x, 0) + 2 * s * (1 + q * (1.f / 3 + q * (1.f / 5 + q * series)));
}

// Matrix products keep a tile of the result in registers: up to WIDEST vectors in each of its rows.
// Skipping a factor's zeros pays while less than SPARSE_BELOW per cent of its entries are not zero.
#if defined(__AVX512F__)
constexpr long LANES = 16, WIDEST = 4, SPARSE_BELOW = 30;
#elif defined(__AVX__)
constexpr long LANES = 8, WIDEST = 2, SPARSE_BELOW = 70;
#else
constexpr long LANES = 4, WIDEST = 2, SPARSE_BELOW = 0;
#endif
typedef float Vector __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
typedef float Four __attribute__((vector_size(16), aligned(4), may_alias));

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

// K rows of b, each with COLUMNS entries, to rows that begin STRIDE entries apart.
template <long K, long COLUMNS, long STRIDE, long ROW, long COL>
INLINE void copy_rows(float* to, const float* b) {
  constexpr bool TRANSPOSED = ROW == 1 && K % 4 == 0 && COLUMNS % 4 == 0;  // in pieces of 4 x 4
#pragma GCC unroll 1
  for (long k = 0; k < K; k += TRANSPOSED ? 4 : 1)
    if constexpr (TRANSPOSED)
#pragma GCC unroll 2
      for (long j = 0; j < COLUMNS; j += 4) {
        auto column = [&](long n) { return *(const Four*)(b + k + (j + n) * COL); };
        auto put = [&](long n, Four x) { *(Four*)(to + (k + n) * STRIDE + j) = x; };
        auto front = [](Four x, Four y) { return Four{x[0], y[0], x[1], y[1]}; };
        auto back = [](Four x, Four y) { return Four{x[2], y[2], x[3], y[3]}; };
        Four even = front(column(0), column(2)), odd = front(column(1), column(3));
        put(0, front(even, odd)), put(1, back(even, odd));
        even = back(column(0), column(2)), odd = back(column(1), column(3));
        put(2, front(even, odd)), put(3, back(even, odd));
      }
    else
      for (long j = 0; j < COLUMNS; j++) to[k * STRIDE + j] = b[k * ROW + j * COL];
}

// All M rows of at most WIDEST * LANES columns.
template <long M, long COLUMNS, long K, long C_ROW, long C_COL, long A_ROW, long A_COL, long B_ROW,
          long B_COL>
INLINE void panel(float* c, const float* a, const float* b) {
  constexpr long PADDED = (COLUMNS + LANES - 1) / LANES * LANES, ROWS = PADDED == LANES ? 8 : 6;
  constexpr bool PACK = B_COL != 1 || COLUMNS != PADDED;
  alignas(64) float packed[PACK ? K : 1][PADDED];
  if (PACK) {
    if (COLUMNS != PADDED)
      for (long k = 0; k < K; k++) *(Vector*)(packed[k] + PADDED - LANES) = Vector{};
    copy_rows<K, COLUMNS, PADDED, B_ROW, B_COL>(packed[0], b);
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

// c = a b for a few columns, which would leave most lanes of a tile empty: here they run along K.
template <long M, long N, long K, long C_ROW, long C_COL, long A_ROW, long B_ROW, long B_COL>
INLINE void narrow_product(float* c, const float* a, const float* b) {
#pragma GCC unroll 1
  for (long j = 0; j < N; j++) {
    alignas(64) float column[K];
    for (long k = 0; k < K; k++) column[k] = b[k * B_ROW + j * B_COL];
#pragma GCC unroll 1
    for (long i = 0; i < M; i++) {
      alignas(64) Vector sum = {};
      for (long k = 0; k < K; k += LANES)
        sum += *(const Vector*)(a + i * A_ROW + k) * *(const Vector*)(column + k);
      Four four = *(Four*)&sum;
      for (long part = 1; part < LANES / 4; part++) four += ((Four*)&sum)[part];
      c[i * C_ROW + j * C_COL] = (four[0] + four[2]) + (four[1] + four[3]);
    }
  }
}

// After a ReLU most activations are zero, and so are their gradients. The next functions
// skip them. They add the other terms in a tile's order, so the choice changes no finite result.
constexpr long BLOCK = 64;  // a square of b with this side stays in the fastest cache

template <long ROW>
INLINE bool looks_sparse(const float* a) {
  int count = 0;
#pragma GCC unroll 1
  for (long i = 0; i < 8; i++)
    for (long j = 0; j < BLOCK; j++) count += a[i * ROW + j] != 0;
  return 100 * count < SPARSE_BELOW * 8 * BLOCK;
}

// Bit k of marks[i] says whether a[i, k] counts, for the first 32 columns.
template <long M, long A_ROW, long A_COL>
INLINE void mark_nonzeros(unsigned* marks, const float* a) {
  for (long i = 0; i < M; i++) marks[i] = 0;
  constexpr bool BY_ROW = A_COL == 1;  // the inner loop runs along memory
#pragma GCC unroll 1
  for (long outer = 0; outer < (BY_ROW ? M : 32); outer++)
    for (int inner = 0; inner < (BY_ROW ? 32 : M); inner++) {
      int i = BY_ROW ? outer : inner, k = BY_ROW ? inner : outer;
      marks[i] |= unsigned(a[i * A_ROW + k * A_COL] != 0) << k;
    }
}

template <long M, long N, long K, long C_ROW, long A_ROW, long A_COL, long B_ROW, long B_COL>
INLINE void sparse_product(float* c, const float* a, const float* b) {
  constexpr long VECTORS = BLOCK / LANES;
  alignas(64) float square[BLOCK][BLOCK];
  alignas(64) unsigned low[M], high[M];
#pragma GCC unroll 1
  for (long first = 0; first < K; first += BLOCK, a += BLOCK * A_COL, b += BLOCK * B_ROW) {
    mark_nonzeros<M, A_ROW, A_COL>(low, a);
    mark_nonzeros<M, A_ROW, A_COL>(high, a + 32 * A_COL);
#pragma GCC unroll 1
    for (long left = 0; left < N; left += BLOCK) {
      copy_rows<BLOCK, BLOCK, BLOCK, B_ROW, B_COL>(square[0], b + left * B_COL);
#pragma GCC unroll 1
      for (long i = 0; i < M; i++) {
        Vector sums[VECTORS], *row = (Vector*)(c + i * C_ROW + left);
#pragma GCC unroll 16
        for (long v = 0; v < VECTORS; v++) sums[v] = first ? row[v] : Vector{};
        for (auto bits = (unsigned long long)high[i] << 32 | low[i]; bits; bits &= bits - 1) {
          long k = __builtin_ctzll(bits);
#pragma GCC unroll 16
          for (long v = 0; v < VECTORS; v++)
            sums[v] += a[i * A_ROW + k * A_COL] * ((const Vector*)square[k])[v];
        }
#pragma GCC unroll 16
        for (long v = 0; v < VECTORS; v++) row[v] = sums[v];
      }
    }
  }
}

// c (M x N) = a (M x K) b (K x N), each with the given strides between its rows and its columns.
template <long M, long N, long K, long C_ROW, long C_COL, long A_ROW, long A_COL, long B_ROW,
          long B_COL>
INLINE void product(float* c, const float* a, const float* b) {
  if constexpr (N <= 4 && K % LANES == 0 && A_COL == 1)
    return narrow_product<M, N, K, C_ROW, C_COL, A_ROW, B_ROW, B_COL>(c, a, b);
  if constexpr (M >= BLOCK && N % BLOCK == 0 && K % BLOCK == 0 && C_COL == 1 && SPARSE_BELOW &&
                (A_ROW == 1 || A_COL == 1))
    if (looks_sparse<A_ROW * A_COL>(a))
      return sparse_product<M, N, K, C_ROW, A_ROW, A_COL, B_ROW, B_COL>(c, a, b);
  constexpr long WIDTH = WIDEST * LANES, WHOLE = N / WIDTH * WIDTH;
  if constexpr (WHOLE > 0)
#pragma GCC unroll 1
    for (long j = 0; j < WHOLE; j += WIDTH)
      panel<M, WIDTH, K, C_ROW, C_COL, A_ROW, A_COL, B_ROW, B_COL>(c + j * C_COL, a, b + j * B_COL);
  if constexpr (WHOLE < N)
    panel<M, N - WHOLE, K, C_ROW, C_COL, A_ROW, A_COL, B_ROW, B_COL>(
        c + WHOLE * C_COL, a, b + WHOLE * B_COL);
}

