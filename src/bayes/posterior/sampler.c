#include "bayes/posterior/sampler.h"

#include "numerics/algebra.h"

#include <stdlib.h>

/* The defaults are our own, and tools/benchmarks/posteriors.py measures what they achieve. */
void sampler_read(sampler_settings *self, const algorithm_setup *setup, size_t dimension) {
  options *job = setup->job;
  self->width = larger(setup->parallel, 1);
  self->precision = options_real(job, "posterior.precision", 0.025, 0.002, 0.2,
                                 "the standard error of means and deviations, in deviations");
  int64_t particles = options_integer(
      job, "posterior.particles", 200 + 4 * (int64_t)quadratic_terms(dimension),
      10 * (int64_t)(dimension + 1), 1000000, "the effective points at each temperature");
  self->tempering = (tempering_settings){
      (size_t)particles, options_flag(job, "posterior.leaps", true,
                                      "whether a quadratic that fits may skip temperatures")};
  self->patience = (size_t)options_integer(
      job, "posterior.patience", 40 * particles + (int64_t)(20 * pow(self->precision, -2)), 1,
      1000000000, "evaluations without progress after which it gives up");
}

/* An estimate for a run that spends all its patience: the points, and the tables of the fits. */
double sampler_bytes(const sampler_settings *settings, size_t dimension) {
  double terms = (double)quadratic_terms(dimension),
         particles = (double)settings->tempering.particles;
  double points = (double)(settings->patience + settings->width) + 50 * particles;
  return sizeof(double) * (2 * points * (double)(dimension + 8) +
                           (3000 + 4 * particles + 2 * terms) * (terms + MOST_COMPONENTS));
}

static void begin_stage(sampler *self, const proposal *source, size_t size) {
  draws_begin_stage(&self->draws, source, round_up(size, self->settings.width));
}

static void weigh(sampler *self) {
  weighing_destroy(&self->weighing);
  weighing_create(&self->weighing, &self->draws);
}

void sampler_create(sampler *self, const sampler_settings *settings, const prior *before) {
  *self = (sampler){*settings, {before}};
  /* More particles are for finding small modes, which the first stage must see. */
  begin_stage(self, &(proposal){0},
              larger(tempering_least_size(before->dimension), settings->tempering.particles));
  weigh(self);
}

void sampler_destroy(sampler *self) {
  weighing_destroy(&self->weighing);
  draws_destroy(&self->draws);
}

void sampler_bind(sampler *self, archive *store) {
  draws_bind(&self->draws, store);
  archive_real(store, "posterior/draws/tempering/reached", &self->tempering.reached);
  archive_real(store, "posterior/draws/tempering/aim", &self->tempering.aim);
  archive_real(store, "posterior/draws/tempering/misses", &self->tempering.misses);
  archive_real(store, "posterior/draws/tempering/mark", &self->tempering.mark);
  archive_real(store, "posterior/draws/tempering/count_at_mark", &self->tempering.count_at_mark);
  archive_integer(store, "posterior/draws/ending", &self->ending);
  if (!store->mismatch && (self->ending == SAMPLER_GOES_ON) != (sampler_wanted(self) > 0))
    archive_reject(store, "posterior/draws/ending");
  if (store->loading && !store->mismatch)
    weigh(self);
}

/* The points that a stage at the posterior adds: as many as the errors ask for, but no more than
 * there are, since the proposal still improves. */
static size_t size_at_end(const sampler *self) {
  const weighing *found = &self->weighing;
  const double to_spare = 1.05, if_heavy = 0.5;
  double lacking = pow(found->error / self->settings.precision, 2) - 1;
  return (size_t)((double)found->points.count *
                  (weighing_is_heavy(found) ? if_heavy : fmin(fmax(to_spare * lacking, 0), 1)));
}

static void end_stage(sampler *self) {
  const sampler_settings *settings = &self->settings;
  tempering *heat = &self->tempering;
  tempering_advance(heat, &settings->tempering, &self->draws);
  if (heat->reached == 1 && self->weighing.error <= settings->precision &&
      !weighing_is_heavy(&self->weighing))
    self->ending = SAMPLER_CONVERGED;
  else if ((double)self->draws.count - heat->count_at_mark >= (double)settings->patience)
    self->ending = SAMPLER_STALLED;
  if (self->ending)
    return;
  size_t d = self->draws.prior->dimension;
  proposal next = {d, 0, allocate(MOST_COMPONENTS * component_size(d), sizeof(double))};
  size_t size = tempering_propose(heat, &settings->tempering, &self->draws, &next);
  begin_stage(self, &next,
              heat->reached == 1 ? larger(size, smaller(size_at_end(self), settings->patience / 4))
                                 : size);
  free(next.values);
}

void sampler_take(sampler *self, const double *points, const double *losses, size_t count,
                  int64_t tried) {
  draws_add(&self->draws, points, losses, count, tried);
  weigh(self);
  if (!sampler_wanted(self))
    end_stage(self);
}
