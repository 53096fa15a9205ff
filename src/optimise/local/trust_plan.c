#include "optimise/local/trust_plan.h"

#include "numerics/algebra.h"
#include "optimise/local/check.h"
#include "optimise/local/grain.h"
#include "optimise/local/trust_move.h"
#include "optimise/local/trust_probes.h"

#include <float.h>
#include <stdlib.h>

/* The constants are our own, tuned on Moré and Wild's problems. */
/* The least and the most change in a region, in deviations of the noise. */
static const double least_change = 3, most_change = 100;
/* Noise blurs a region, and bounds it, when the least useful radius is this part of its own. */
static const double blurring = 0.2, bounding = 0.5;
/* The most that a region widens at a time for noise, and for a roughness that no repeat has shown.
 */
static const double most_widening = 2, rough_widening = 1.2;
/* How quickly its shape follows the Hessian, and what the slope and the steepest curvature add to
 * each. */
static const double reshaping = 0.5, fit_reshaping = 0.3, slope_part = 0.3, steepest_part = 1e-3;
/* Slopes are sound if their error is this part of the promise. */
static const double sound_error = 0.3;
/* The radius of the probes around a step's end, as a part of it, and of those around the centre. */
static const double ahead_radius = 0.33, repair_radius = 0.5;
/* Probes without a gain before the end: in windows under noise, or else for each number. */
static const double noisy_patience = 1.5, rough_patience = 3;
static const double heavy_noise = 0.15; /* as a part of the first loss */
/* A negligible gain, as a part of the loss and of its height. */
static const double negligible_of_loss = 1e-14, negligible_of_height = 1e-24;
/* What the loss should rise by in a check, and the least arm of one. */
static const double rise_of_loss = 1e-8, rise_of_height = 1e-12, rise_in_noise = 200,
                    least_round_offs = 64;

/* In radii: where the model's own error equals the noise. Within it, points tell little. */
static double least_radius(const trust_descent *self, const surface *fitted,
                           const step_model *stepping) {
  const roughness *known = &self->roughness;
  size_t n = trust_dimension(self);
  double ratio = known->noise / known->curvature,
         blur = known->noise * surface_loss_per_value(fitted);
  double balanced = trust_is_fit(self) ? sqrt(2 * ratio) : cbrt(2 * ratio * known->length);
  double curvature = 0,
         slope = sqrt(dot(stepping->model.slopes, stepping->model.slopes, n) / (double)n);
  for (size_t k = 0; k < n; k++)
    curvature += fabs(stepping->curvatures[k]) / (double)n;
  /* The radii at which the loss changes by a few times the noise, and by many. */
  double seen[2];
  for (int i = 0; i < 2; i++) {
    double change = blur * (i ? most_change : least_change);
    seen[i] = 2 * change / (slope + sqrt(slope * slope + 2 * curvature * change));
  }
  return blur > 0 ? fmax(fmin(balanced, seen[1]), seen[0]) : 0;
}

/* Towards the shape in which the loss curves alike in all directions. While its slope matters more
 * than a curvature, that says little of how far to go. */
static void reshape(trust_descent *self, const surface *fitted, const step_model *stepping) {
  size_t n = trust_dimension(self);
  double slope = sqrt(dot(stepping->model.slopes, stepping->model.slopes, n));
  if (trust_settings(self)->constraints->count)
    slope = fmax(slope, DBL_MIN);
  double doubt = self->roughness.curvature * surface_loss_per_value(fitted);
  double factors[MOST_IN_MODEL], mean = 0,
                                 top = fmax(stepping->curvatures[n - 1], -stepping->curvatures[0]);
  double rate = fmin((trust_is_fit(self) ? fit_reshaping : reshaping) * (double)self->probes.count /
                         sqrt((double)n),
                     reshaping);
  for (size_t k = 0; k < n; k++) {
    double size = fabs(stepping->curvatures[k]) + slope_part * slope + slope_part * doubt +
                  steepest_part * top;
    mean += (factors[k] = -rate / 2 * log(size)) / (double)n;
  }
  for (size_t k = 0; k < n; k++)
    factors[k] = exp(factors[k] - mean);
  if (isfinite(mean))
    region_stretch(&self->region, stepping->directions, factors);
}

static void set_penalties(trust_descent *self, const step_model *stepping) {
  for (size_t i = 0; i < trust_settings(self)->constraints->count; i++) {
    double least = 1.5 * (self->multipliers[i] = stepping->multipliers[i]);
    self->penalties[i] = fmax(least, (self->penalties[i] + least) / 2);
  }
}

static bool is_feasible(const trust_descent *self) {
  const point_table *recent = trust_recent(self);
  size_t row = recent_find(recent, self->region.centre);
  return trust_is_noisy(self) ||
         (row != NO_POINT &&
          constraints_are_met_at(trust_settings(self)->constraints, point_standing(recent, row)));
}

/* A start may be any number of decades above all that matters. */
static void measure_height(trust_descent *self, const double *curvatures) {
  double height = 0;
  for (size_t j = 0; j < trust_dimension(self); j++) {
    double size = fmax(fabs(region_position(&self->region, j)), fmin(self->survey.arms[j], 1));
    height = fmax(height, curvatures[j] * size * size);
  }
  self->height = fmin(height, fabs(self->first_loss - self->loss));
}

static void find_curvatures(const trust_descent *self, const step_model *stepping,
                            double *curvatures) {
  size_t n = trust_dimension(self);
  double direction[MOST_IN_MODEL];
  for (size_t j = 0; j < n; j++) {
    for (size_t k = 0; k < n; k++)
      direction[k] = self->region.inverse[k * n + j];
    curvatures[j] = local_model_curvature(&stepping->model, direction);
  }
}

/* A gain that is not worth an evaluation. */
static double negligible(const trust_descent *self) {
  return fmax(negligible_of_loss * fabs(self->loss), negligible_of_height * self->height);
}

void trust_check(trust_descent *self, double loss, const double *curvatures) {
  self->loss = loss;
  measure_height(self, curvatures);
  double rise = fmax(fmax(rise_of_loss * fabs(loss), rise_of_height * self->height),
                     rise_in_noise * self->roughness.noise);
  double least = least_round_offs * space_precision(&trust_settings(self)->space),
         *arms = self->survey.arms;
  for (size_t j = 0; j < trust_dimension(self); j++) {
    double wanted = rise > 0 ? sqrt(2 * rise / curvatures[j]) : sqrt(rise_of_height) * arms[j];
    arms[j] = fmax(fmin(wanted, arms[j]), least * fabs(region_position(&self->region, j)));
  }
  trust_enter(self, TRUST_CHECK);
  check_place(&self->region, arms, &self->probes);
}

static void conclude(trust_descent *self, const step_model *stepping, const double *curvatures) {
  const search_settings *settings = trust_settings(self);
  bool needs_check = !settings->restarts && !trust_is_fit(self) && !trust_is_noisy(self) &&
                     !settings->constraints->count;
  if (!is_feasible(self) || step_model_is_blocked(stepping))
    trust_end(self, DESCENT_GAVE_UP);
  else if (needs_check)
    trust_check(self, self->loss, curvatures);
  else
    trust_end(self, DESCENT_CONVERGED);
}

/* Lists the next probes, or ends. Returns the factor by which the region should be resized first;
 * if it has listed none, it is then to be asked again. */
static double choose_probes(trust_descent *self, step_model *stepping, uint64_t key) {
  const surface *fitted = stepping->fitted;
  const roughness *known = &self->roughness;
  size_t n = trust_dimension(self);
  double least = least_radius(self, fitted, stepping),
         radius =
             fmax(1, fmin(least, trust_is_noisy(self) || known->noise <= 3 * fitted->least_noise
                                     ? most_widening
                                     : rough_widening));
  double step[MOST_IN_MODEL], variances[MOST_IN_MODEL], centre[MOST_IN_MODEL] = {0};
  double *doubtful = allocate_aligned(n * n, sizeof *doubtful);
  taylor_slope_covariance(&fitted->fit, doubtful);
  eigenvectors(doubtful, n, variances);
  step_model_solve(stepping, radius, step);
  set_penalties(self, stepping);
  double length = sqrt(dot(step, step, n)), promised = trust_promise(self, stepping, step);
  double per_value = surface_loss_per_value(fitted), blur = known->noise * per_value;
  double slope_error = sqrt(fmax(variances[n - 1], 0)), ratio = known->noise / known->curvature;
  double curvatures[MOST_IN_MODEL];
  self->loss = *stepping->model.values;
  find_curvatures(self, stepping, curvatures);
  measure_height(self, curvatures);
  self->is_blurred = trust_is_noisy(self) || least > blurring;
  bool is_at_noise = least > bounding;
  bool is_well_placed = slope_error <= sqrt(1 + ratio * ratio + pow(known->length, -2));
  bool is_precise = slope_error * known->curvature * per_value * length <= sound_error * promised;
  self->is_sound = is_well_placed || is_precise || self->repairs >= (int64_t)n;

  bool is_futile = !(promised > negligible(self)) && (is_feasible(self) || !length);
  bool is_lost_in_noise = is_at_noise && promised < blur;
  double patience = trust_is_noisy(self) ? noisy_patience * (double)trust_window(self)
                                         : rough_patience * (double)(n + 1);
  double doubted_gain =
      pow(slope_error * known->curvature * per_value, 2) / fmax(stepping->curvatures[0], DBL_MIN);
  bool is_certain = doubted_gain < 1e4 * negligible(self) || (is_at_noise && self->is_sound);
  trust_enter(self, TRUST_STEP);
  if ((is_futile && is_certain && !trust_is_noisy(self)) ||
      (is_at_noise && (double)self->idle > patience)) {
    conclude(self, stepping, curvatures);
  } else if (is_futile && self->is_sound && !is_at_noise) {
    radius = fmax(0.1, fmin(least, 0.5));
    self->repairs = 0;
  } else {
    bool needs_repair = is_futile || (is_lost_in_noise ? (double)self->repairs < (double)n
                                                       : (self->has_missed && !self->is_sound) ||
                                                             slope_error > 1e6);
    bool needs_repeat =
        trust_is_noisy(self) && is_at_noise && fitted->repeats < (trust_is_fit(self) ? 1 : 2);
    if (self->width > 1 ? !is_futile : !needs_repair && !needs_repeat)
      trust_add_trials(self, stepping, step);
    if (needs_repeat)
      trust_add_probe(self, centre);
    bool goes_ahead = self->trials && self->width > n;
    size_t wanted = self->width - self->probes.count;
    trust_add_repairs(self, stepping, goes_ahead || is_lost_in_noise ? NULL : doubtful,
                      goes_ahead ? step : centre,
                      goes_ahead    ? fmax(ahead_radius * length, fmin(least, radius))
                      : is_at_noise ? radius
                                    : fmax(repair_radius, least),
                      wanted, key);
    self->repairs += (int64_t)wanted;
    radius = self->probes.count ? radius : 0.1;
  }
  free(doubtful);
  return radius;
}

/* Noise as large as the loss is likely to grow with it, and then no region is wide enough. Ranks do
 * better there than a model of the values. */
bool trust_ends_in_noise(trust_descent *self, double deviation) {
  bool is_heavy = trust_is_noisy(self) && !trust_is_fit(self) &&
                  !(self->loss < self->first_loss - 4 * deviation) &&
                  deviation > heavy_noise * fabs(self->first_loss);
  if (is_heavy)
    trust_end(self, DESCENT_IN_NOISE);
  return is_heavy;
}

void trust_plan(trust_descent *self, uint64_t key) {
  const int most_refits = 12;
  trust_enter(self, TRUST_STEP);
  for (int refit = 0; self->stage == TRUST_STEP && !self->probes.count; refit++) {
    surface fitted;
    step_model stepping = {0};
    bool has_model = surface_fit(&fitted, &self->region, &self->roughness, trust_window(self),
                                 self->multipliers) &&
                     step_model_create(&stepping, &fitted, self->multipliers);
    if (!has_model || refit == most_refits) {
      trust_end(self, DESCENT_GAVE_UP);
    } else if (!trust_ends_in_noise(self, self->roughness.noise)) {
      double factor = choose_probes(self, &stepping, key);
      reshape(self, &fitted, &stepping);
      trust_resize(self, factor);
    }
    step_model_destroy(&stepping);
    surface_destroy(&fitted);
  }
}
