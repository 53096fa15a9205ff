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

#include "optimise/local/check.h"
#include "optimise/local/grain.h"
#include "optimise/local/trust_move.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_PROBES = 64 };

/* The constants are our own, tuned on Moré and Wild's problems. */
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

void trust_begin(trust_descent *self, const void *values, const double *spread, bool yields) {
  self->yields = yields;
  region_begin(&self->region, values, spread);
  survey_begin(&self->survey, &self->region);
  memset(self->multipliers, 0, 2 * trust_settings(self)->constraints->count * sizeof(double));
  self->spent = self->has_missed = self->repairs = self->is_blurred = self->idle = 0;
  self->unnoticed = 0;
  self->loss = self->first_loss = INFINITY;
  trust_enter(self, TRUST_SURVEY);
  points_add_values(&self->probes, self->region.centre, FROM_LOCAL);
  survey_place(&self->survey, &self->region, !trust_is_fit(self), &self->probes);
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
    trust_end(self, DESCENT_GAVE_UP);
    return;
  }
  self->first_loss = recent->losses[centre];
  if (trust_ends_in_noise(self, grain_of_repeats(recent, self->first_loss).least))
    return;
  if (!survey_read(&self->survey, &self->region, !trust_is_fit(self))) {
    trust_enter(self, TRUST_SURVEY);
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
    trust_end(self, DESCENT_SURVEYED);
    return;
  }
  if (!trust_settings(self)->constraints->count)
    trust_take_probes(self);
  trust_resize(self, trust_is_fit(self) ? first_fit_radius : sqrt((double)trust_dimension(self)));
  trust_plan(self, key);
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
    trust_end(self, check_passes(&self->region, self->survey.arms, most_rise ? most_rise : INFINITY)
                        ? DESCENT_CONVERGED
                        : DESCENT_GAVE_UP);
    return;
  }
  trust_take_probes(self);
  double size = 0;
  for (size_t j = 0; j < n; j++)
    size += fabs(region_position(&self->region, j)) + region_extent(&self->region, j);
  /* A crawl along a ridge is better left to the sampling. */
  double most = (most_per_number * (double)(n + 5)) * (trust_is_fit(self) ? 5 : 1) *
                sqrt((double)self->width) * (trust_is_noisy(self) ? 2 : 1);
  if (has_reached_grid(self))
    trust_end(self, DESCENT_ON_GRID);
  else if (!(size < 1e100) || (double)self->spent > most)
    trust_end(self, DESCENT_GAVE_UP);
  else
    trust_plan(self, key);
}
