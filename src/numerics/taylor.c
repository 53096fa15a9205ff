#include "numerics/taylor.h"

#include "base/memory.h"
#include "numerics/algebra.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The Hessian's mean eigenvalue has this variance beside its entries' own. Callers choose their
 * coordinates so that it is about a multiple of the identity. */
static const double bowl_variance = 10;
/* These keep the factors definite: as a part of each variance, and where that is 0. */
static const double jitter = 1e-13, least_variance = 1e-14;

static size_t terms_of(const taylor_fit *self) {
  return 1 + self->dimension;
}

void taylor_create(taylor_fit *self, const double *points, size_t count, size_t dimension) {
  *self = (taylor_fit){dimension, count, points};
  size_t terms = terms_of(self);
  self->products = allocate_aligned(count * count, sizeof(double));
  self->factor = allocate_aligned(count * count, sizeof(double));
  self->trend = allocate_aligned(terms * count, sizeof(double));
  self->trend_factor = allocate_aligned(terms * terms, sizeof(double));
  multiply(A_BT, count, count, dimension, 1, points, points, 0, self->products);
}

void taylor_destroy(taylor_fit *self) {
  free(self->products);
  free(self->factor);
  free(self->trend);
  free(self->trend_factor);
}

static double square_of(const taylor_fit *self, size_t point) {
  return self->products[point * (self->count + 1)];
}

/* `squares` is the product of the two points' squared lengths. */
static double kernel(double product, double squares, double per_square) {
  double order = product * per_square;
  return (product * product * (1 + order + order * order) + bowl_variance * squares) / 4;
}

bool taylor_weigh(taylor_fit *self, double length, const double *noise) {
  size_t count = self->count, terms = terms_of(self);
  double per_square = 1 / (length * length);
  self->length = length;
  for (size_t i = 0; i < count; i++) {
    double *row = self->factor + i * count, square = square_of(self, i),
           reach = square * per_square;
    for (size_t j = 0; j <= i; j++)
      row[j] = kernel(self->products[i * count + j], square * square_of(self, j), per_square);
    /* The orders past the fourth count as each point's own noise. */
    row[i] = (1 + jitter) * row[i] + square * square * reach * reach * reach / 4 +
             fmax(noise[i], least_variance);
  }
  if (!cholesky(self->factor, count))
    return false;
  for (size_t term = 0; term < terms; term++) {
    double *row = self->trend + term * count;
    for (size_t i = 0; i < count; i++)
      row[i] = term ? self->points[i * self->dimension + term - 1] : 1;
    solve_lower(self->factor, count, row);
  }
  multiply(A_BT, terms, terms, count, 1, self->trend, self->trend, 0, self->trend_factor);
  for (size_t term = 0; term < terms; term++)
    self->trend_factor[term * (terms + 1)] =
        (1 + jitter) * self->trend_factor[term * (terms + 1)] + least_variance * least_variance;
  if (!cholesky(self->trend_factor, terms))
    return false;
  self->log_determinant = 0;
  for (size_t i = 0; i < count; i++)
    self->log_determinant += 2 * log(self->factor[i * (count + 1)]);
  for (size_t term = 0; term < terms; term++)
    self->log_determinant += 2 * log(self->trend_factor[term * (terms + 1)]);
  return isfinite(self->log_determinant);
}

static void solve_trend(const taylor_fit *self, double *coefficients) {
  solve_lower(self->trend_factor, terms_of(self), coefficients);
  solve_transposed(self->trend_factor, terms_of(self), coefficients);
}

/* Moves a whitened vector within the trend, until its products with the trend's rows are `wanted`,
 * or 0 if that is NULL. */
static void fit_trend(const taylor_fit *self, double *whitened, const double *wanted) {
  size_t count = self->count, terms = terms_of(self);
  double *lacking = allocate(terms, sizeof *lacking);
  for (size_t term = 0; term < terms; term++)
    lacking[term] = (wanted ? wanted[term] : 0) - dot(self->trend + term * count, whitened, count);
  solve_trend(self, lacking);
  for (size_t term = 0; term < terms; term++)
    add_multiple(whitened, lacking[term], self->trend + term * count, count);
  free(lacking);
}

double taylor_misfit(const taylor_fit *self, double *values) {
  solve_lower(self->factor, self->count, values);
  fit_trend(self, values, NULL);
  return dot(values, values, self->count);
}

void taylor_hessian(const taylor_fit *self, double *values, double *hessian) {
  size_t count = self->count, n = self->dimension;
  taylor_misfit(self, values);
  solve_transposed(self->factor, count, values);
  double *weighted = allocate_aligned(count * n, sizeof *weighted), bowl = 0;
  for (size_t i = 0; i < count; i++) {
    add_multiple(weighted + i * n, values[i] / 2, self->points + i * n, n);
    bowl += values[i] / 2 * bowl_variance * square_of(self, i);
  }
  multiply(AT_B, n, n, count, 1, self->points, weighted, 0, hessian);
  for (size_t j = 0; j < n; j++)
    hessian[j * (n + 1)] += bowl;
  free(weighted);
}

void taylor_slope_weights(const taylor_fit *self, double *weights) {
  size_t count = self->count, terms = terms_of(self);
  double *wanted = allocate(terms, sizeof *wanted);
  for (size_t term = 0; term < terms; term++) {
    double *row = memset(weights + term * count, 0, count * sizeof *row);
    wanted[term] = 1;
    fit_trend(self, row, wanted);
    solve_transposed(self->factor, count, row);
    wanted[term] = 0;
  }
  free(wanted);
}

void taylor_terms(const taylor_fit *self, const double *point, double *terms) {
  size_t count = self->count, n = self->dimension;
  double square = dot(point, point, n), per_square = 1 / (self->length * self->length);
  for (size_t i = 0; i < count; i++)
    terms[i] = kernel(dot(point, self->points + i * n, n), square * square_of(self, i), per_square);
  terms[count] = 1;
  memcpy(terms + count + 1, point, n * sizeof *point);
}

void taylor_value_weights(const taylor_fit *self, const double *point, double *weights) {
  size_t count = self->count;
  double *terms = allocate(count + terms_of(self), sizeof *terms);
  taylor_terms(self, point, terms);
  memcpy(weights, terms, count * sizeof *weights);
  solve_lower(self->factor, count, weights);
  fit_trend(self, weights, terms + count);
  solve_transposed(self->factor, count, weights);
  free(terms);
}

double taylor_coefficients(const taylor_fit *self, double *values) {
  size_t count = self->count;
  double *trend = values + count;
  solve_lower(self->factor, count, values);
  for (size_t term = 0; term < terms_of(self); term++)
    trend[term] = dot(self->trend + term * count, values, count);
  solve_trend(self, trend);
  for (size_t term = 0; term < terms_of(self); term++)
    add_multiple(values, -trend[term], self->trend + term * count, count);
  double misfit = dot(values, values, count);
  solve_transposed(self->factor, count, values);
  return misfit;
}

void taylor_slope_covariance(const taylor_fit *self, double *covariance) {
  size_t n = self->dimension;
  double *column = allocate(1 + n, sizeof *column);
  for (size_t j = 0; j < n; j++) {
    memset(column, 0, (1 + n) * sizeof *column);
    column[1 + j] = 1;
    solve_trend(self, column);
    memcpy(covariance + j * n, column + 1, n * sizeof *column);
  }
  free(column);
}
