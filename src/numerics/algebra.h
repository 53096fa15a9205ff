/* Dense linear algebra on row-major matrices without padding. */
#ifndef NUMERICS_ALGEBRA_H
#define NUMERICS_ALGEBRA_H

#include <stdbool.h>
#include <stddef.h>

static inline double dot(const double *a, const double *b, size_t count) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (size_t i = 0; i < count; i++)
    sum += a[i] * b[i];
  return sum;
}

static inline double square_between(const double *a, const double *b, size_t count) {
  double sum = 0;
  for (size_t i = 0; i < count; i++)
    sum += (a[i] - b[i]) * (a[i] - b[i]);
  return sum;
}

static inline void add_multiple(double *restrict sum, double factor, const double *restrict term,
                                size_t count) {
#pragma omp simd
  for (size_t i = 0; i < count; i++)
    sum[i] += factor * term[i];
}

static inline void scale(double *values, double factor, size_t count) {
  for (size_t i = 0; i < count; i++)
    values[i] *= factor;
}

typedef enum { A_B, A_BT, AT_B } transposes;

/* c = keep c + factor a b, where c has `rows` and `columns` and the product sums over `inner`. */
void multiply(transposes form, size_t rows, size_t columns, size_t inner, double factor,
              const double *a, const double *b, double keep, double *c);
/* sum = the rows, each times its weight. */
void combine_rows(const double *rows, size_t count, size_t width, const double *weights,
                  double *sum);
/* gradient += gain (z^2 - 1), which is the score of a Gaussian's log deviations. */
void add_variance_score(double *restrict gradient, double gain, const double *restrict z,
                        size_t count);
/* Makes each block of `width` rows orthogonal, and keeps their lengths. */
void orthogonalise(double *rows, size_t count, size_t width);

static inline size_t quadratic_terms(size_t dimension) {
  return (dimension + 1) * (dimension + 2) / 2;
}

enum { EXPONENTIAL_WORK = 3 };

/* result = (exp(x) - 1) / x, for x of size by size, which is overwritten. `work` holds
 * EXPONENTIAL_WORK such matrices. */
void exponential_quotient(double *x, size_t size, double *result, double *work);

/* Puts in b, which has room for the longer of the two, the shortest x that minimises |a x - b|. */
bool least_squares(const double *a, size_t rows, size_t columns, double *b);

/* Puts in b the x with a x = b, from the lower triangle of a. False unless positive definite. */
bool solve_positive(const double *a, size_t size, double *b);
/* Overwrites the lower triangle of a with the l that has l l' = a. False unless positive definite.
 */
bool cholesky(double *a, size_t size);
/* Put in b the x with l x = b, and with l' x = b. */
void solve_lower(const double *l, size_t size, double *b);
void solve_transposed(const double *l, size_t size, double *b);
/* The eigenvalues of a symmetric matrix, rising. Its rows become their unit vectors. */
bool eigenvectors(double *a, size_t size, double *values);
/* Puts in each of `count` rows b the x with a x = b. False if a is singular. */
bool solve_rows(const double *a, size_t size, double *rows, size_t count);

#endif
