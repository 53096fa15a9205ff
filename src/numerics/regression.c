#include "numerics/regression.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The normal equations are quick, but lose twice the digits that QR does. They serve while the
 * features before each one leave this share of its square unexplained: about ten digits remain. */
static const double least_pivot = 1e-6;

size_t regression_terms(regression_form form, size_t dimension) {
  return form == FIT_FULL ? quadratic_terms(dimension)
                          : 1 + dimension * (form == FIT_SQUARES ? 2 : 1);
}

void regression_create(regression *self, regression_form form, size_t dimension,
                       size_t most_points) {
  size_t terms = regression_terms(form, dimension);
  *self = (regression){.form = form,
                       .dimension = dimension,
                       .terms = terms,
                       .coefficients = allocate(larger(terms, most_points), sizeof(double)),
                       .residuals = allocate(most_points, sizeof(double)),
                       .roots = allocate(most_points, sizeof(double)),
                       .features = allocate(most_points * terms, sizeof(double)),
                       .gram = allocate(terms * terms, sizeof(double))};
}

void regression_destroy(regression *self) {
  free(self->coefficients);
  free(self->residuals);
  free(self->roots);
  free(self->features);
  free(self->gram);
}

static void expand(const regression *self, const double *z, double root, double *features) {
  *features++ = root;
  for (size_t i = 0; i < self->dimension; i++)
    *features++ = root * z[i];
  for (size_t i = 0; self->form != FIT_LINEAR && i < self->dimension; i++) {
    for (size_t j = 0; self->form == FIT_FULL && j < i; j++)
      *features++ = root * z[i] * z[j];
    *features++ = root * z[i] * z[i] / 2;
  }
}

void regression_place(regression *self, const double *points, const double *weights, size_t count) {
  size_t terms = self->terms;
  self->count = count;
  for (size_t i = 0; i < count; i++) {
    self->roots[i] = weights ? sqrt(weights[i]) : 1;
    expand(self, points + i * self->dimension, self->roots[i], self->features + i * terms);
  }
  multiply(AT_B, terms, terms, count, 1, self->features, self->features, 0, self->gram);
  self->is_well_posed = count >= terms && cholesky(self->gram, terms);
  for (size_t i = 0; self->is_well_posed && i < terms; i++) {
    const double *row = self->gram + i * terms;
    self->is_well_posed = row[i] * row[i] > least_pivot * dot(row, row, i + 1);
  }
}

bool regression_fit(regression *self, const double *values) {
  size_t terms = self->terms, count = self->count;
  double *fit = self->coefficients;
  /* The first value is taken out and put back, so that a large offset costs no digits. */
  for (size_t i = 0; i < count; i++)
    self->residuals[i] = self->roots[i] * (values[i] - values[0]);
  if (self->is_well_posed) {
    combine_rows(self->features, count, terms, self->residuals, fit);
    solve_lower(self->gram, terms, fit);
    solve_transposed(self->gram, terms, fit);
  } else if (!least_squares(self->features, count, terms,
                            memcpy(fit, self->residuals, count * sizeof *fit))) {
    return false;
  }
  for (size_t i = 0; i < count; i++)
    self->residuals[i] -= dot(self->features + i * terms, fit, terms);
  fit[0] += values[0];
  for (size_t i = 0; i < terms; i++)
    if (!isfinite(fit[i]))
      return false;
  return true;
}

double regression_predict(const regression *self, const double *point) {
  const double *gradient = self->coefficients + 1, *row = gradient + self->dimension;
  double change = dot(gradient, point, self->dimension);
  for (size_t i = 0; self->form != FIT_LINEAR && i < self->dimension; i++) {
    size_t before = self->form == FIT_FULL ? i : 0;
    change += point[i] * (dot(row, point, before) + row[before] * point[i] / 2);
    row += before + 1;
  }
  return self->coefficients[0] + change;
}

double regression_hessian(const regression *self, size_t row, size_t column) {
  const double *hessian = self->coefficients + 1 + self->dimension;
  size_t i = larger(row, column), j = smaller(row, column);
  if (self->form == FIT_FULL)
    return hessian[i * (i + 1) / 2 + j];
  return self->form == FIT_SQUARES && i == j ? hessian[i] : 0;
}

bool regression_minimum(const regression *self, double *point) {
  size_t d = self->dimension;
  double *hessian = allocate(d * d, sizeof *hessian);
  for (size_t i = 0; i < d; i++) {
    point[i] = -self->coefficients[1 + i];
    for (size_t j = 0; j <= i; j++)
      hessian[i * d + j] = regression_hessian(self, i, j);
  }
  bool found = solve_positive(hessian, d, point);
  free(hessian);
  return found;
}

double regression_misfit(const regression *self) {
  if (self->count <= self->terms)
    return INFINITY;
  return sqrt(dot(self->residuals, self->residuals, self->count) /
              (double)(self->count - self->terms));
}
