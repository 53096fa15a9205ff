#include "optimise/quadratic.h"

#include "base/memory.h"
#include "numerics/algebra.h"
#include "optimise/selection.h"

#include <stdlib.h>
#include <string.h>

static size_t capacity_for(size_t d) {
  return larger(2 * quadratic_terms(d), 16);
}

double quadratic_bytes(size_t dimension) {
  return 3.0 * sizeof(double) * (double)(capacity_for(dimension) * quadratic_terms(dimension));
}

void quadratic_create(quadratic *self, size_t dimension) {
  size_t capacity = capacity_for(dimension);
  *self = (quadratic){.dimension = dimension,
                      .capacity = capacity,
                      .points = allocate(capacity * dimension, sizeof(double)),
                      .losses = allocate(capacity, sizeof(double)),
                      .origin = allocate(dimension, sizeof(double)),
                      .units = allocate(dimension, sizeof(double)),
                      .coefficients = allocate_aligned(capacity, sizeof(double)),
                      .features = allocate_aligned(quadratic_terms(dimension), sizeof(double))};
}

void quadratic_destroy(quadratic *self) {
  free(self->points);
  free(self->losses);
  free(self->origin);
  free(self->units);
  free(self->coefficients);
  free(self->features);
}

void quadratic_bind(quadratic *self, archive *store) {
  archive_integer(store, "cns/surrogate/count", &self->count);
  if (self->count < 0 || (size_t)self->count > self->capacity) {
    archive_reject(store, "cns/surrogate/count");
    return;
  }
  size_t shape[] = {(size_t)self->count, self->dimension};
  archive_bind(store, "cns/surrogate/points", DSML_F64, 2, shape, self->points);
  archive_reals(store, "cns/surrogate/losses", self->losses, shape[0]);
  if (store->loading)
    quadratic_fit(self);
}

void quadratic_forget(quadratic *self) {
  self->count = 0;
  self->terms = 0;
}

void quadratic_add(quadratic *self, const double *point, double loss) {
  size_t d = self->dimension, row_bytes = d * sizeof(double), count = (size_t)self->count;
  for (size_t i = 0; i < count; i++)
    if (self->losses[i] == loss && memcmp(self->points + i * d, point, row_bytes) == 0)
      return;
  if (count == self->capacity) {
    count--;
    memmove(self->points, self->points + d, count * row_bytes);
    memmove(self->losses, self->losses + 1, count * sizeof(double));
  }
  memcpy(self->points + count * d, point, row_bytes);
  self->losses[count] = loss;
  self->count = (int64_t)count + 1;
}

/* 1, then each y, then each square, then the products below the diagonal, row by row. */
static void expand(const quadratic *self, const double *point) {
  size_t d = self->dimension;
  double *y = self->features + 1, *next = y + d;
  self->features[0] = 1;
  for (size_t i = 0; i < d; i++)
    y[i] = (point[i] - self->origin[i]) / self->units[i];
  for (size_t i = 0; i < d; i++)
    *next++ = y[i] * y[i];
  for (size_t i = 0; i < d; i++)
    for (size_t j = 0; j < i; j++)
      *next++ = y[i] * y[j];
}

static size_t points_for(size_t terms) {
  return terms + terms / 10 + 1;
}

static void choose_frame(quadratic *self, const ranked *order, size_t used) {
  size_t d = self->dimension;
  memcpy(self->origin, self->points + order[0].sample * d, d * sizeof(double));
  for (size_t j = 0; j < d; j++) {
    double distance = 0;
    for (size_t i = 0; i < used; i++)
      distance += fabs(self->points[order[i].sample * d + j] - self->origin[j]);
    self->units[j] = distance > 0 ? distance / (double)used : 1;
  }
}

/* The worst quarter is left out, and the best point weighs twenty times the last that is used. */
void quadratic_fit(quadratic *self) {
  size_t d = self->dimension, count = (size_t)self->count, terms = 0;
  const size_t models[] = {d + 1, 2 * d + 1, quadratic_terms(d)};
  for (size_t i = 0; i < COUNT_OF(models); i++)
    terms = count >= points_for(models[i]) ? models[i] : terms;
  self->terms = terms;
  if (!terms)
    return;
  size_t used = larger(points_for(terms), count * 3 / 4);
  ranked *order = allocate(count, sizeof *order);
  rank_losses(self->losses, count, order);
  choose_frame(self, order, used);
  double *design = allocate(used * terms, sizeof(double));
  for (size_t i = 0; i < used; i++) {
    double weight = 20 - 19 * (double)i / (double)(used - 1);
    expand(self, self->points + order[i].sample * d);
    add_multiple(design + i * terms, weight, self->features, terms);
    self->coefficients[i] = weight * (order[i].loss - order[0].loss);
  }
  if (!least_squares(design, used, terms, self->coefficients) ||
      !isfinite(dot(self->coefficients, self->coefficients, terms)))
    self->terms = 0;
  free(design);
  free(order);
}

double quadratic_predict(const quadratic *self, const double *point) {
  expand(self, point);
  double loss = dot(self->features, self->coefficients, self->terms);
  return isfinite(loss) ? loss : INFINITY;
}

bool quadratic_minimum(const quadratic *self, double *point) {
  size_t d = self->dimension;
  if (self->terms <= d + 1)
    return false;
  const double *slopes = self->coefficients + 1, *squares = slopes + d, *product = squares + d;
  double *hessian = allocate(d * d, sizeof(double));
  for (size_t i = 0; i < d; i++) {
    point[i] = -slopes[i];
    hessian[i * d + i] = 2 * squares[i];
    for (size_t j = 0; j < i && self->terms == quadratic_terms(d); j++)
      hessian[i * d + j] = *product++;
  }
  bool found = solve_positive(hessian, d, point);
  for (size_t i = 0; i < d; i++)
    point[i] = self->origin[i] + self->units[i] * point[i];
  free(hessian);
  return found;
}

double quadratic_agreement(const quadratic *self, size_t latest) {
  size_t count = smaller(latest, (size_t)self->count), first = (size_t)self->count - count;
  double *predicted = allocate(2 * count, sizeof(double)), *actual = predicted + count;
  for (size_t i = 0; i < count; i++) {
    predicted[i] = quadratic_predict(self, self->points + (first + i) * self->dimension);
    actual[i] = self->losses[first + i];
  }
  double agreement = rank_correlation(predicted, actual, count);
  free(predicted);
  return agreement;
}
