#include "optimise/effort.h"

static bool level_is_allowed(int64_t level, const cns_settings *settings) {
  return level >= 0 && level < 32 && INT64_C(1) << level <= settings->max_effort;
}

void effort_bind(effort *self, archive *store, const cns_settings *settings) {
  archive_integer(store, "cns/effort/level", &self->level);
  archive_integer(store, "cns/effort/generations", &self->generations);
  archive_integer(store, "cns/effort/samples", &self->samples);
  archive_real(store, "cns/effort/agreement", &self->agreement);
  if (!level_is_allowed(self->level, settings))
    archive_reject(store, "cns/effort/level");
}

generation_size effort_size(const effort *self, const cns_settings *settings, size_t samples) {
  generation_size size = {samples, (size_t)settings->rollouts};
  for (int64_t level = 0; level < self->level; level++)
    if (level % 2 == 0 && 2 * size.samples <= settings->max_samples)
      size.samples *= 2;
    else
      size.rollouts *= 2;
  return size;
}

bool effort_wants_probe(const cns_settings *settings, int64_t generation) {
  return settings->max_effort > 1 && generation % (settings->robust_noise ? 2 : 4) == 1;
}

/* The share of the variance in the samples' ranks that is not noise. */
static double reliability(rollout_halves halves) {
  double of_half = rank_correlation(halves.even, halves.odd, halves.count);
  /* Spearman and Brown's formula, made odd so that pure noise averages 0. */
  return halves.are_probes ? of_half : 2 * of_half / (1 + fabs(of_half));
}

bool effort_observe(effort *self, const cns_settings *settings, rollout_halves halves) {
  /* Our own. Noise that grows with the loss blurs the ranking at any width, and under it a search
   * shrinks before it arrives, so widening begins well before effort does. */
  const double swamped = 0.3, blurred = settings->robust_noise ? 0.6 : swamped, clear = 0.75;
  const int64_t enough_generations = 5, enough_samples = 50;
  self->agreement += (double)halves.count * reliability(halves);
  self->samples += (int64_t)halves.count;
  if (++self->generations < enough_generations || self->samples < enough_samples)
    return false;
  double mean = self->agreement / (double)self->samples;
  int64_t level = self->level + (mean < swamped) - (mean > clear);
  *self = (effort){.level = level_is_allowed(level, settings) ? level : self->level};
  return mean < blurred;
}
