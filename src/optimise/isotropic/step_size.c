/* On a quadratic with gradient g and Hessian H, a sample at the spread s is worse than the centre
 * by s^2 tr(H) / 2 on average, with a deviation of s |g|. Call their ratio k. Without noise the
 * best step is then s / 2k times the sum of the samples' signs, each weighted by its standardised
 * gain (Arnold, 2006). So:
 *
 *   spread  is held where a fifth of the samples beat the centre (Rechenberg), which fixes k.
 *   rate    is the share of that step which is taken. Noise, and a wide generation's overshoot,
 *           make the centre jitter about its own average, which then scores better. Steps that are
 *           too short leave the average behind. The rate follows which of the two wins.
 *
 * The average spans a fixed share of the run so far. So the rate falls just when jitter costs more
 * than the run has lately gained, and needs no schedule or budget.
 *
 * Constants without a source were chosen on networks of 10^4 to 10^6 weights, and none is sharp. */
#include "optimise/isotropic/step_size.h"

#include <math.h>

static const double wanted_success = 0.2, ratio_at_that = 0.8416; /* the normal's quantile */
/* Most of a step is a random walk, and one that outgrows a network's weights saturates it for good,
 * which no single generation shows. So these are limits, as shares of the values' size. A wide
 * generation is less random, and may step and adapt up to twice as far. */
static const double most_spread = 0.5, most_step = 0.28, most_for_width = 2;
/* The size of a usual network's first weights, and the least of a wide one's. A start far below
 * that would otherwise spend its budget on growing. */
static const double scale_of_zeros = 0.1, least_of_weights = 0.01;
static const double first_rate = 0.2, spread_gain = 0.1, rate_gain = 0.3;
static const double least_window = 3, window_share = 0.07;

static double width_factor(size_t samples) {
  return fmax(sqrt((double)samples / GROUP_ROWS), 1);
}

step_size step_size_begin(double sigma, double scale, size_t samples, bool are_weights) {
  double least = !isnan(sigma) ? sigma
                 : scale > 0   ? are_weights * least_of_weights
                               : scale_of_zeros;
  return (step_size){fmin(most_spread * fmax(scale, least), sigma),
                     first_rate / width_factor(samples), least, 1};
}

void step_size_bind(step_size *self, archive *store) {
  ARCHIVE_MEMBERS(store, "cns/isotropic", MEMBER(self, spread), MEMBER(self, rate),
                  MEMBER(self, least_scale), MEMBER(self, lead), MEMBER(self, moves));
}

void step_size_set_spread(step_size *self, double spread) {
  self->spread = spread;
  self->least_scale = fmax(self->least_scale, self->spread / most_spread);
}

double step_size_pull(const step_size *self) {
  return 1 / (least_window + window_share * (double)self->moves);
}

double step_size_adapt(step_size *self, step_evidence seen) {
  /* A first spread that is far too wide must not spoil a good start. */
  if (!self->moves && seen.success == 0) {
    self->spread /= 2;
    return 0;
  }
  self->moves++;
  double scale = fmax(seen.scale, self->least_scale), pull = step_size_pull(self);
  double unit = self->spread / (2 * ratio_at_that);
  double boldness = fmin(width_factor(seen.samples), most_for_width);
  double longest = boldness * most_step * scale;
  self->rate = fmin(fmin(self->rate, 1), longest / (unit * sqrt((double)seen.samples)));
  double factor = self->rate * unit;
  self->spread =
      fmin(self->spread * exp(boldness * spread_gain * (seen.success / wanted_success - 1)),
           most_spread * scale);
  self->rate *= exp(rate_gain * pull * seen.lead);
  self->lead += pull * (seen.lead - self->lead);
  return factor;
}
