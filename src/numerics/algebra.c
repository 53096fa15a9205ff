#include "numerics/algebra.h"

#include "base/blas.h"
#include "base/memory.h"

#include <dsml/system.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

void multiply(transposes form, size_t rows, size_t columns, size_t inner, double factor,
              const double *a, const double *b, double keep, double *c) {
  int m = (int)rows, n = (int)columns, k = (int)inner;
  /* Read by columns, each matrix is its transpose, so the factors change places. */
  BLAS(dgemm_(form == A_BT ? "T" : "N", form == AT_B ? "T" : "N", &n, &m, &k, &factor, b,
              form == A_BT ? &k : &n, a, form == AT_B ? &m : &k, &keep, c, &n, 1, 1));
}

DSML_SIMD void combine_rows(const double *rows, size_t count, size_t width, const double *weights,
                            double *sum) {
  memset(sum, 0, width * sizeof *sum);
  for (size_t i = 0; i < count; i++)
    if (weights[i] != 0)
      add_multiple(sum, weights[i], rows + i * width, width);
}

DSML_SIMD void add_variance_score(double *restrict gradient, double gain, const double *restrict z,
                                  size_t count) {
  for (size_t j = 0; j < count; j++)
    gradient[j] += gain * (z[j] * z[j] - 1);
}

/* Gram and Schmidt's method, modified. Removing a direction from all later rows at once leaves
 * the processor independent sums to overlap. */
DSML_SIMD static void orthogonalise_block(double *rows, size_t count, size_t width,
                                          double *squares) {
  for (size_t i = 0; i < count; i++)
    squares[i] = dot(rows + i * width, rows + i * width, width);
  for (size_t i = 0; i < count; i++) {
    double *row = rows + i * width, left = dot(row, row, width);
    if (!(left > 0))
      continue;
    double inverse = 1 / left;
    for (double *later = row + width; later < rows + count * width; later += width)
      add_multiple(later, -inverse * dot(later, row, width), row, width);
    scale(row, sqrt(squares[i] * inverse), width);
  }
}

void orthogonalise(double *rows, size_t count, size_t width) {
  enum { LARGEST_BLOCK = 512 };
  double squares[LARGEST_BLOCK];
  size_t block = smaller(width, LARGEST_BLOCK);
  for (size_t first = 0; first + 1 < count; first += block)
    orthogonalise_block(rows + first * width, smaller(block, count - first), width, squares);
}

/* matrix = a + b x + c x^2 */
DSML_SIMD static void set_quadratic(double *restrict matrix, size_t size, const double *terms,
                                    const double *x, const double *square) {
  for (size_t i = 0; i < size * size; i++)
    matrix[i] = terms[1] * x[i] + terms[2] * square[i];
  for (size_t i = 0; i < size; i++)
    matrix[i * size + i] += terms[0];
}

/* Halves x until six terms of Taylor's series are within 1e-6, then doubles the argument back with
 * f(2x) = f(x) + x f(x)^2 / 2. */
void exponential_quotient(double *x, size_t size, double *result, double *work) {
  static const double terms[] = {1, 1.0 / 2, 1.0 / 6, 1.0 / 24, 1.0 / 120, 1.0 / 720};
  const double largest_norm = 0.4;
  const int most_halvings = 64;
  size_t cells = size * size;
  double *first = work, *second = work + cells, *third = work + 2 * cells;
  int halvings = 0;
  double norm = sqrt(dot(x, x, cells));
  while (norm > ldexp(largest_norm, halvings) && halvings < most_halvings)
    halvings++;
  if (halvings)
    scale(x, ldexp(1, -halvings), cells);

  multiply(A_B, size, size, size, 1, x, x, 0, first);
  multiply(A_B, size, size, size, 1, first, x, 0, second);
  set_quadratic(result, size, terms, x, first);
  set_quadratic(third, size, terms + 3, x, first);
  multiply(A_B, size, size, size, 1, second, third, 1, result);

  for (int i = 0; i < halvings; i++) {
    multiply(A_B, size, size, size, 1, result, result, 0, first);
    multiply(A_B, size, size, size, ldexp(1, i - 1), x, first, 1, result);
  }
}

static double *by_columns(const double *a, size_t rows, size_t columns) {
  double *copy = allocate(rows * columns, sizeof *copy);
  for (size_t i = 0; i < rows; i++)
    for (size_t j = 0; j < columns; j++)
      copy[j * rows + i] = a[i * columns + j];
  return copy;
}

/* LAPACK may report success on NaNs, or end the process. */
static inline bool has_nan(const double *values, size_t count) {
  int64_t found = 0;
  for (size_t i = 0; i < count; i++)
    found |= values[i] != values[i] ? 1 : 0;
  return found;
}

/* The rest of the matrix may never have been written. */
DSML_SIMD static bool has_nan_in_lower(const double *a, size_t size) {
  for (size_t i = 0; i < size; i++)
    if (has_nan(a + i * size, i + 1))
      return true;
  return false;
}

bool least_squares(const double *a, size_t rows, size_t columns, double *b) {
  if (has_nan(a, rows * columns) || has_nan(b, rows))
    return false;
  const double negligible = 1e-12;
  int m = (int)rows, n = (int)columns, one = 1, room = -1, rank, status;
  int stride = (int)larger(rows, 1), longer = (int)larger(stride, columns);
  int *pivots = allocate(columns, sizeof *pivots);
  double *copy = by_columns(a, rows, columns), wanted;
  BLAS(dgelsy_(&m, &n, &one, copy, &stride, b, &longer, pivots, &negligible, &rank, &wanted, &room,
               &status));
  room = (int)wanted;
  double *work = allocate(room, sizeof *work);
  BLAS(dgelsy_(&m, &n, &one, copy, &stride, b, &longer, pivots, &negligible, &rank, work, &room,
               &status));
  free(work);
  free(copy);
  free(pivots);
  return status == 0;
}

bool solve_positive(const double *a, size_t size, double *b) {
  if (has_nan(b, size) || has_nan_in_lower(a, size))
    return false;
  int n = (int)size, one = 1, status;
  double *copy = by_columns(a, size, size);
  BLAS(dposv_("L", &n, &one, copy, &n, b, &n, &status, 1));
  free(copy);
  return status == 0;
}

bool cholesky(double *a, size_t size) {
  int n = (int)size, status = -1;
  /* Read by columns, the lower triangle is the upper. */
  if (!has_nan_in_lower(a, size))
    BLAS(dpotrf_("U", &n, a, &n, &status, 1));
  return status == 0;
}

DSML_SIMD void solve_lower(const double *l, size_t size, double *b) {
  for (size_t i = 0; i < size; i++)
    b[i] = (b[i] - dot(l + i * size, b, i)) / l[i * size + i];
}

DSML_SIMD void solve_transposed(const double *l, size_t size, double *b) {
  for (size_t i = size; i-- > 0;) {
    b[i] /= l[i * size + i];
    add_multiple(b, -b[i], l + i * size, i);
  }
}

/* Dividing and conquering is much quicker on a large matrix, and takes two more of room. */
bool eigenvectors(double *a, size_t size, double *values) {
  bool is_large = size > 200;
  int n = (int)size, room = is_large ? 1 + 6 * n + 2 * n * n : 3 * n, wholes = 3 + 5 * n,
      status = 1;
  if (has_nan(a, size * size))
    return false;
  double *work = allocate((size_t)room, sizeof *work);
  int *whole_work = allocate((size_t)wholes, sizeof *whole_work);
  if (is_large)
    BLAS(dsyevd_("V", "L", &n, a, &n, values, work, &room, whole_work, &wholes, &status, 1, 1));
  else
    BLAS(dsyev_("V", "L", &n, a, &n, values, work, &room, &status, 1, 1));
  free(whole_work);
  free(work);
  return status == 0;
}

bool solve_rows(const double *a, size_t size, double *rows, size_t count) {
  if (has_nan(a, size * size) || has_nan(rows, size * count))
    return false;
  int n = (int)size, sides = (int)count, status, *pivots = allocate(size, sizeof *pivots);
  double *copy = by_columns(a, size, size);
  BLAS(dgesv_(&n, &sides, copy, &n, pivots, rows, &n, &status));
  free(copy);
  free(pivots);
  return status == 0;
}
