/* A trust-region descent without derivatives, after Powell's NEWUOA (2006) and, for residuals,
 * DFO-LS (Cartis, Fiala, Marteau and Roberts, 2019).
 *
 *   survey each number's scale, and shape the region by it
 *   repeat:
 *     fit the model to the points around, and measure their noise
 *     widen the region if the noise would blur it, and reshape it towards the Hessian
 *     if the last step missed and the slopes are in doubt, probe where they are most so
 *     else if the step promises nothing, end, after a check if that would end the run
 *     else try the step; in a wide job, try several lengths, and probe around its end
 *     move to the best of those, and resize the region by how much of the promise came true
 *
 * Under noise, a point's merit is the model's and not its own score. */
#include "optimise/local/trust.h"

#include "numerics/algebra.h"
#include "optimise/local/check.h"
#include "optimise/local/grain.h"
#include "optimise/local/trust_probes.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_PROBES = 64 };

/* The constants are our own, tuned on Moré and Wild's problems. The model's points: for each of its
 * terms, for each number of a fit, and for each place of a round. */
static const double points_per_term = 1.5, points_per_number = 4, points_per_place = 2.5;
/* Under noise there are so many times more, and at least the second; never more than the third. */
static const double more_in_noise = 3, least_in_noise = 60, most_points = 160;
/* The parts of a promise that make a step good and fair, and what one on doubtful slopes shrinks
 * by. */
static const double good_share = 0.7, fair_share = 0.1, cut_in_doubt = 0.8;
/* In deviations of the noise: the most that it explains, and the least and most change in a region.
 */
static const double most_explained = 4, least_change = 3, most_change = 100;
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
/* After a survey: the roughness's length, a fit's radius in arms, and the probes for each number.
 */
static const double first_length = 5, first_fit_radius = 2, most_per_number = 40;

void trust_create(trust_descent *self, evaluator *known) {
  const search_settings *settings = known->settings;
  size_t constraints = settings->constraints->count;
  *self = (trust_descent){.multipliers = allocate(2 * constraints, sizeof(double)), .width = 1};
  self->penalties = self->multipliers + constraints;
  region_create(&self->region, known);
  survey_create(&self->survey, settings->space.counts[NUMBERS]);
  points_create(&self->probes, settings, WITH_ALL & ~WITH_NOISE);
}

void trust_destroy(trust_descent *self) {
  region_destroy(&self->region);
  survey_destroy(&self->survey);
  points_destroy(&self->probes);
  free(self->multipliers);
}

void trust_bind(trust_descent *self, archive *store) {
  size_t constraints = trust_settings(self)->constraints->count;
  ARCHIVE_MEMBERS(store, "cns/trust", MEMBER(self, stage), MEMBER(self, ending),
                  MEMBER(self, trials), MEMBER(self, told), MEMBER(self, yields),
                  MEMBER(self, spent), MEMBER(self, height), MEMBER(self, is_sound),
                  MEMBER(self, has_missed), MEMBER(self, repairs), MEMBER(self, is_blurred),
                  MEMBER(self, idle), MEMBER(self, unnoticed), MEMBER(self, loss),
                  MEMBER(self, first_loss));
  ARCHIVE_MEMBERS(store, "cns/trust", MEMBER(&self->roughness, length),
                  MEMBER(&self->roughness, curvature), MEMBER(&self->roughness, noise));
  archive_reals(store, "cns/trust/multipliers", self->multipliers, constraints);
  archive_reals(store, "cns/trust/penalties", self->penalties, constraints);
  archive_reals(store, "cns/trust/promised", self->promised, MOST_TRIALS);
  region_bind(&self->region, store);
  survey_bind(&self->survey, &self->region, store);
  points_bind(&self->probes, store, "cns/trust/probes",
              WITH_NUMBERS | WITH_CHOICES | WITH_VALUES | WITH_LOSSES);
  if ((size_t)self->stage >= TRUST_STAGES || (size_t)self->told > self->probes.count ||
      (size_t)self->trials > smaller(self->probes.count, MOST_TRIALS))
    archive_reject(store, "cns/trust");
}

static void enter(trust_descent *self, int stage) {
  self->stage = stage;
  self->trials = self->told = 0;
  self->probes.count = 0;
}

static void end(trust_descent *self, int ending) {
  enter(self, TRUST_IDLE);
  self->ending = ending;
}

void trust_begin(trust_descent *self, const void *values, const double *spread, bool yields) {
  self->yields = yields;
  region_begin(&self->region, values, spread);
  survey_begin(&self->survey, &self->region);
  memset(self->multipliers, 0, 2 * trust_settings(self)->constraints->count * sizeof(double));
  self->spent = self->has_missed = self->repairs = self->is_blurred = self->idle = 0;
  self->unnoticed = 0;
  self->loss = self->first_loss = INFINITY;
  enter(self, TRUST_SURVEY);
  points_add_values(&self->probes, self->region.centre, FROM_LOCAL);
  survey_place(&self->survey, &self->region, !trust_is_fit(self), &self->probes);
}

/* The roughness is in the region's coordinates, and keeps its meaning. */
static void resize(trust_descent *self, double factor) {
  region_resize(&self->region, factor);
  self->roughness.length /= factor;
  self->roughness.curvature *= factor * factor;
}

/* How many points the model is fitted to. */
static size_t window_of(const trust_descent *self) {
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

/* Moves to the best of the probes, and resizes the region by the best of the trials. */
static void take_probes(trust_descent *self) {
  surface smoothed = {0};
  bool is_smoothed = self->is_blurred &&
                     surface_fit(&smoothed, &self->region, &self->roughness, window_of(self), NULL);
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
      resize(self, next_radius(self, length, share));
  }
  self->unnoticed += before - least;
  self->idle += (int64_t)self->probes.count;
  if (self->unnoticed > blur)
    self->unnoticed = (double)(self->idle = 0);
  if (best != NO_POINT)
    memcpy(self->region.centre, point_values(&self->probes, best),
           trust_settings(self)->space.field->bytes);
}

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
  enter(self, TRUST_CHECK);
  check_place(&self->region, arms, &self->probes);
}

static void conclude(trust_descent *self, const step_model *stepping, const double *curvatures) {
  const search_settings *settings = trust_settings(self);
  bool needs_check = !settings->restarts && !trust_is_fit(self) && !trust_is_noisy(self) &&
                     !settings->constraints->count;
  if (!is_feasible(self) || step_model_is_blocked(stepping))
    end(self, DESCENT_GAVE_UP);
  else if (needs_check)
    trust_check(self, self->loss, curvatures);
  else
    end(self, DESCENT_CONVERGED);
}

static bool has_reached_grid(const trust_descent *self) {
  for (size_t j = 0; j < trust_dimension(self); j++) {
    const axis *along = region_axis(&self->region, j);
    if (along->steps.step &&
        region_extent(&self->region, j) < axis_cell(along, region_position(&self->region, j)))
      return true;
  }
  return false;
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
  double patience = trust_is_noisy(self) ? noisy_patience * (double)window_of(self)
                                         : rough_patience * (double)(n + 1);
  double doubted_gain =
      pow(slope_error * known->curvature * per_value, 2) / fmax(stepping->curvatures[0], DBL_MIN);
  bool is_certain = doubted_gain < 1e4 * negligible(self) || (is_at_noise && self->is_sound);
  enter(self, TRUST_STEP);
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
static bool ends_in_noise(trust_descent *self, double deviation) {
  bool is_heavy = trust_is_noisy(self) && !trust_is_fit(self) &&
                  !(self->loss < self->first_loss - 4 * deviation) &&
                  deviation > heavy_noise * fabs(self->first_loss);
  if (is_heavy)
    end(self, DESCENT_IN_NOISE);
  return is_heavy;
}

static void plan(trust_descent *self, uint64_t key) {
  const int most_refits = 12;
  enter(self, TRUST_STEP);
  for (int refit = 0; self->stage == TRUST_STEP && !self->probes.count; refit++) {
    surface fitted;
    step_model stepping = {0};
    bool has_model =
        surface_fit(&fitted, &self->region, &self->roughness, window_of(self), self->multipliers) &&
        step_model_create(&stepping, &fitted, self->multipliers);
    if (!has_model || refit == most_refits) {
      end(self, DESCENT_GAVE_UP);
    } else if (!ends_in_noise(self, self->roughness.noise)) {
      double factor = choose_probes(self, &stepping, key);
      reshape(self, &fitted, &stepping);
      resize(self, factor);
    }
    step_model_destroy(&stepping);
    surface_destroy(&fitted);
  }
}

/* Whether none of the survey's last losses has the digits that differences need. */
static bool is_rounded(const trust_descent *self) {
  const point_table *recent = trust_recent(self);
  bool lacks_digits = true;
  for (size_t i = 0; i < smaller(recent->count, self->probes.count); i++)
    lacks_digits &= grain_of_value(recent->losses[recent->count - 1 - i]) != 0;
  return lacks_digits;
}

static void take_survey(trust_descent *self, uint64_t key) {
  const point_table *recent = trust_recent(self);
  size_t centre = recent_find(recent, self->region.centre);
  if (centre == NO_POINT || !isfinite(recent->losses[centre])) {
    end(self, DESCENT_GAVE_UP);
    return;
  }
  self->first_loss = recent->losses[centre];
  if (ends_in_noise(self, grain_of_repeats(recent, self->first_loss).least))
    return;
  if (!survey_read(&self->survey, &self->region, !trust_is_fit(self))) {
    enter(self, TRUST_SURVEY);
    survey_place(&self->survey, &self->region, !trust_is_fit(self), &self->probes);
    return;
  }
  double rise = survey_shape(&self->survey, &self->region),
         count = (double)points_residual_count(recent);
  self->roughness =
      (roughness){first_length, trust_is_fit(self) ? sqrt(rise / count) / 5 : rise / 3,
                  grain_of_repeats(recent, self->first_loss).least};
  self->is_blurred = trust_is_noisy(self);
  if (self->yields && !self->is_blurred && !is_rounded(self)) {
    end(self, DESCENT_SURVEYED);
    return;
  }
  if (!trust_settings(self)->constraints->count)
    take_probes(self);
  resize(self, trust_is_fit(self) ? first_fit_radius : sqrt((double)trust_dimension(self)));
  plan(self, key);
}

void trust_advance(trust_descent *self, size_t width, uint64_t key) {
  self->width = smaller(width, MOST_PROBES);
  size_t n = trust_dimension(self);
  self->spent += (int64_t)self->probes.count;
  if (self->stage == TRUST_SURVEY) {
    take_survey(self, key);
    return;
  }
  if (self->stage == TRUST_CHECK) {
    double most_rise = fmax(fabs(self->loss), self->height);
    end(self, check_passes(&self->region, self->survey.arms, most_rise ? most_rise : INFINITY)
                  ? DESCENT_CONVERGED
                  : DESCENT_GAVE_UP);
    return;
  }
  take_probes(self);
  double size = 0;
  for (size_t j = 0; j < n; j++)
    size += fabs(region_position(&self->region, j)) + region_extent(&self->region, j);
  /* A crawl along a ridge is better left to the sampling. */
  double most = (most_per_number * (double)(n + 5)) * (trust_is_fit(self) ? 5 : 1) *
                sqrt((double)self->width) * (trust_is_noisy(self) ? 2 : 1);
  if (has_reached_grid(self))
    end(self, DESCENT_ON_GRID);
  else if (!(size < 1e100) || (double)self->spent > most)
    end(self, DESCENT_GAVE_UP);
  else
    plan(self, key);
}
