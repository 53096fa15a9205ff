#include "optimise/cns/quadratic.h"

#include "numerics/ranking.h"

#include <stdlib.h>
#include <string.h>

/* After lq-CMA-ES (Hansen, 2019): it reads twice as many points as the full form has terms, leaves
 * out the worst quarter, and scales the best point's error by 20 against the last one's. */
static const double share_used = 0.75, weight_of_best = 20;
enum { LEAST_WINDOW = 16 };

size_t quadratic_window(size_t dimension) {
  return larger(2 * regression_terms(FIT_FULL, dimension), LEAST_WINDOW);
}

double quadratic_bytes(size_t dimension) {
  return 3.0 * sizeof(double) *
         (double)(quadratic_window(dimension) * regression_terms(FIT_FULL, dimension));
}

static size_t dimension_of(const quadratic *self) {
  return self->known->settings->space.counts[NUMBERS];
}

void quadratic_create(quadratic *self, const evaluator *known) {
  size_t d = known->settings->space.counts[NUMBERS];
  *self = (quadratic){known, .origin = allocate_aligned(3 * d, sizeof(double))};
  self->units = self->origin + d;
  self->scaled = self->units + d;
}

void quadratic_destroy(quadratic *self) {
  regression_destroy(&self->fit);
  free(self->origin);
}

/* A tenth more than the form has terms. */
static size_t points_for(regression_form form, size_t dimension) {
  size_t terms = regression_terms(form, dimension);
  return terms + terms / 10 + 1;
}

/* Takes the richest form that its points allow. */
static void choose_form(quadratic *self) {
  size_t d = dimension_of(self), count = (size_t)self->points;
  regression_form form = count >= points_for(FIT_FULL, d)      ? FIT_FULL
                         : count >= points_for(FIT_SQUARES, d) ? FIT_SQUARES
                                                               : FIT_LINEAR;
  if (self->fit.terms && self->fit.form == form)
    return;
  regression_destroy(&self->fit);
  regression_create(&self->fit, form, d, quadratic_window(d));
}

void quadratic_bind(quadratic *self, archive *store) {
  archive_integer(store, "cns/surrogate/points", &self->points);
  if (!self->points)
    return;
  choose_form(self);
  archive_real(store, "cns/surrogate/lowest", &self->lowest);
  archive_reals(store, "cns/surrogate/origin", self->origin, dimension_of(self));
  archive_reals(store, "cns/surrogate/units", self->units, dimension_of(self));
  archive_reals(store, "cns/surrogate/coefficients", self->fit.coefficients, self->fit.terms);
}

/* Lists up to `most` rows with their losses, the latest first. A descent's probes lie too close
 * together to say anything of the shape at the sampling's scale. */
static size_t list_latest(const quadratic *self, size_t most, size_t *rows, double *losses) {
  const point_table *known = &self->known->archive.points;
  size_t count = 0;
  for (size_t row = known->count; row-- > 0 && count < most;)
    if (known->searches[row] == self->known->search && known->sources[row] != FROM_LOCAL &&
        isfinite(known->losses[row] + *point_coordinates(known, NUMBERS, row))) {
      losses[count] = known->losses[row];
      rows[count++] = row;
    }
  return count;
}

static const double *point_at(const quadratic *self, size_t row) {
  return point_coordinates(&self->known->archive.points, NUMBERS, row);
}

static double from_origin(const quadratic *self, const double *point, size_t j) {
  return axis_distance(&self->known->settings->space.axes[j], self->origin[j], point[j]);
}

static void to_frame(const quadratic *self, const double *point, double *scaled) {
  for (size_t j = 0; j < dimension_of(self); j++)
    scaled[j] = from_origin(self, point, j) / self->units[j];
}

/* `order` ranks the rows. The frame is centred on the best, in units of the mean distance. */
static bool fit_best(quadratic *self, const size_t *rows, const ranked *order, size_t used) {
  size_t d = dimension_of(self);
  memcpy(self->origin, point_at(self, rows[order[0].sample]), d * sizeof(double));
  for (size_t j = 0; j < d; j++) {
    double distance = 0;
    for (size_t i = 0; i < used; i++)
      distance += fabs(from_origin(self, point_at(self, rows[order[i].sample]), j));
    self->units[j] = distance > 0 ? distance / (double)used : 1;
  }
  double *points = allocate_aligned(used * (d + 2), sizeof *points), *weights = points + used * d;
  double *rises = weights + used;
  for (size_t i = 0; i < used; i++) {
    to_frame(self, point_at(self, rows[order[i].sample]), points + i * d);
    weights[i] = pow(weight_of_best - (weight_of_best - 1) * (double)i / (double)(used - 1), 2);
    rises[i] = order[i].loss - order[0].loss;
  }
  regression_place(&self->fit, points, weights, used);
  bool ok = regression_fit(&self->fit, rises);
  free(points);
  return ok;
}

void quadratic_fit(quadratic *self) {
  size_t d = dimension_of(self), most = quadratic_window(d), *rows = allocate(most, sizeof *rows);
  double *losses = allocate(most, sizeof *losses);
  ranked *order = allocate(most, sizeof *order);
  size_t count = list_latest(self, most, rows, losses);
  rank_losses(losses, count, order);
  self->points = (int64_t)count;
  self->lowest = order[0].loss;
  choose_form(self);
  size_t used = larger(points_for(self->fit.form, d), (size_t)(share_used * (double)count));
  if (used > count || !fit_best(self, rows, order, used))
    self->points = 0;
  free(order);
  free(losses);
  free(rows);
}

double quadratic_predict(const quadratic *self, const double *point) {
  to_frame(self, point, self->scaled);
  double rise = regression_predict(&self->fit, self->scaled);
  return isfinite(rise) ? rise : INFINITY;
}

bool quadratic_minimum(const quadratic *self, double *point) {
  bool found = self->points && regression_minimum(&self->fit, point);
  for (size_t j = 0; found && j < dimension_of(self); j++)
    point[j] = self->origin[j] + self->units[j] * point[j];
  return found;
}

double quadratic_agreement(const quadratic *self, size_t latest) {
  size_t most = smaller(latest, quadratic_window(dimension_of(self)));
  size_t *rows = allocate(most, sizeof *rows);
  double *actual = allocate(2 * most, sizeof *actual), *predicted = actual + most;
  size_t count = self->points ? list_latest(self, most, rows, actual) : 0;
  for (size_t i = 0; i < count; i++)
    predicted[i] = quadratic_predict(self, point_at(self, rows[i]));
  double agreement = count ? rank_correlation(predicted, actual, count) : 0;
  free(actual);
  free(rows);
  return agreement;
}
