#include "optimise/local/trust_move.h"

#include "numerics/algebra.h"
#include "optimise/local/grain.h"

#include <stdlib.h>
#include <string.h>

/* The constants are our own, tuned on Moré and Wild's problems. */
/* The model's points: for each of its
 * terms, for each number of a fit, and for each place of a round. */
static const double points_per_term = 1.5, points_per_number = 4, points_per_place = 2.5;
/* Under noise there are so many times more, and at least the second; never more than the third. */
static const double more_in_noise = 3, least_in_noise = 60, most_points = 160;
/* The parts of a promise that make a step good and fair, and what one on doubtful slopes shrinks
 * by. */
static const double good_share = 0.7, fair_share = 0.1, cut_in_doubt = 0.8;
static const double most_explained = 4; /* by the noise, in its deviations */

size_t trust_window(const trust_descent *self) {
  size_t n = trust_dimension(self);
  double needed = trust_is_fit(self) ? points_per_number * (double)n + 6
                                     : points_per_term * (double)quadratic_terms(n) + 6;
  double wanted = fmax(needed * (trust_is_noisy(self) ? more_in_noise : 1),
                       points_per_place * (double)self->width);
  return (size_t)fmin(fmax(wanted, trust_is_noisy(self) ? least_in_noise : 0),
                      fmax(most_points, 3 * (double)n));
}

/* Its own, or where noise blurs the region the model's, which is then not NULL. */
static double merit_at(const trust_descent *self, const surface *smoothed, const void *point) {
  const point_table *recent = trust_recent(self);
  const constraint_list *limits = trust_settings(self)->constraints;
  size_t row = recent_find(recent, point);
  if (row == NO_POINT || !isfinite(point_standing(recent, row)))
    return INFINITY;
  double *values = allocate_aligned(smoothed ? smoothed->width : 1 + limits->count, sizeof *values);
  double z[MOST_IN_MODEL];
  values[0] = recent->losses[row];
  for (size_t i = 0; i < limits->count; i++)
    values[1 + i] = constraint_excess(&limits->items[i], point_outputs(recent, row));
  if (smoothed && region_locate(&self->region, point, z)) {
    /* Noise explains only so much of a poor score. */
    double least =
        *values - most_explained * self->roughness.noise * surface_loss_per_value(smoothed);
    surface_predict(smoothed, z, values);
    *values = fmax(*values, least);
  }
  for (size_t i = 0; smoothed && i < limits->count; i++)
    values[1 + i] += surface_noise_of(smoothed, i);
  double merit = trust_merit(self, values, NULL);
  free(values);
  return merit;
}

static double distance_to(const trust_descent *self, const void *point) {
  double z[MOST_IN_MODEL];
  region_locate(&self->region, point, z);
  return sqrt(dot(z, z, trust_dimension(self)));
}

/* The usual thresholds (Conn, Scheinberg and Vicente, 2009). A step that missed for lack of good
 * slopes is no reason to shrink much. */
static double next_radius(const trust_descent *self, double length, double share) {
  if (share >= good_share)
    return fmax(2 * length, 0.5);
  if (share >= fair_share)
    return fmax(length, 0.5);
  return self->is_sound ? fmax(0.5 * length, 0.1) : fmax(cut_in_doubt * length, 0.5);
}

/* A wide job has put its probes close around the step's end. In a region far wider than they are,
 * the model would lose its digits, and the region would take a round for each halving. */
static double largest_radius(const trust_descent *self, double length) {
  const double in_lengths = 10, least = 1e-4;
  bool has_gone_ahead = self->width > trust_dimension(self) && !self->is_blurred;
  return has_gone_ahead ? fmax(in_lengths * length, least) : INFINITY;
}

void trust_take_probes(trust_descent *self) {
  surface smoothed = {0};
  bool is_smoothed = self->is_blurred && surface_fit(&smoothed, &self->region, &self->roughness,
                                                     trust_window(self), NULL);
  const surface *model = is_smoothed ? &smoothed : NULL;
  double before = merit_at(self, model, self->region.centre), least = before,
         least_trial = INFINITY;
  size_t best = NO_POINT, chosen = 0, trials = (size_t)self->trials;
  double shortest = INFINITY;
  for (size_t i = 0; i < self->probes.count; i++) {
    double merit = merit_at(self, model, point_values(&self->probes, i));
    best = merit < least ? i : best;
    least = fmin(least, merit);
    if (i < trials) {
      chosen = merit < least_trial ? i : chosen;
      least_trial = fmin(least_trial, merit);
      shortest = fmin(shortest, distance_to(self, point_values(&self->probes, i)));
    }
  }
  double blur = is_smoothed ? self->roughness.noise * surface_loss_per_value(&smoothed) : 0;
  surface_destroy(&smoothed);
  if (trials) {
    double share = (before - least_trial) / self->promised[chosen];
    double length = share > 0 ? distance_to(self, point_values(&self->probes, chosen)) : shortest;
    self->has_missed = !(share >= fair_share);
    self->repairs = 0;
    if (!(self->promised[chosen] < blur) || isinf(least_trial))
      trust_resize(self, fmin(next_radius(self, length, share), largest_radius(self, length)));
  }
  self->unnoticed += before - least;
  self->idle += (int64_t)self->probes.count;
  if (self->unnoticed > blur)
    self->unnoticed = (double)(self->idle = 0);
  if (best != NO_POINT)
    memcpy(self->region.centre, point_values(&self->probes, best),
           trust_settings(self)->space.field->bytes);
}
