/* One spread collapses at a kink, at a wall of failures or in rounding just as it does at a
 * minimum, and in many dimensions no sample beats the centre at any of them. But a convex loss that
 * is the same at x + v and x - v, for every v, is least at x. So:
 *
 *   for scales that grow by fours, from the finest:
 *     score 15 pairs  best +- scale v,  for random v
 *     asymmetry = how much mirror images differ / how much unrelated probes do
 *     it is a minimum if the asymmetry is small, and no probe has gained
 *   if a probe has gained, the search goes on from there at that scale; if not, it has stalled
 *
 * In a bowl the asymmetry is about the distance to the minimum over the scale. At a kink it stays
 * at the slope along the kink over that across it, so there it must be far smaller.
 *
 * A slope is missed if it is under the rounding of a far steeper direction. */
#include "optimise/isotropic/minimum_test.h"

#include "base/memory.h"
#include "model/trial.h"

#include <math.h>

enum { LEAST_PAIRS = 15, RUNG = 4 }; /* the pairs of a usual generation */
/* From one scale to the next the loss rises 16 times as much in a bowl, and 4 times at a kink. On
 * the way from rounding to a bowl, it cannot be within these limits twice. */
static const double least_in_bowl = 12, least_at_kink = 2.8, most_at_kink = 6;
/* A cone is a bowl near its tip, but only where its asymmetry is about 1. */
static const double most_asymmetry_in_bowl = 0.25, most_asymmetry_at_kink = 1e-4;
static const double rounding = 1e-5; /* of a loss: about 100 of a float32's last places */
static const double widest = 1e12;   /* in sizes, as a plateau is searched */

/* A sphere's search ends about sqrt(d) spreads from its minimum, which is the `resolution`. Far
 * enough away any cone looks symmetric, so only scales up to `near` can show a minimum. */
minimum_test minimum_test_begin(double finest, double size, size_t dimension) {
  double resolution = sqrt((double)dimension) * finest;
  double near = fmax(size / 8, RUNG * RUNG * resolution), scale = near;
  for (int rungs = 0; rungs < 30 && scale >= RUNG * RUNG * RUNG * finest; rungs++)
    scale /= RUNG;
  return (minimum_test){TESTING, scale, resolution, near, .least_rise = INFINITY};
}

void minimum_test_bind(minimum_test *self, archive *store) {
  ARCHIVE_MEMBERS(store, "cns/isotropic/test", MEMBER(self, verdict), MEMBER(self, scale),
                  MEMBER(self, resolution), MEMBER(self, near), MEMBER(self, gain_scale),
                  MEMBER(self, gain), MEMBER(self, last_rise), MEMBER(self, least_rise),
                  MEMBER(self, linear_rungs), MEMBER(self, is_kinked), MEMBER(self, has_failures),
                  MEMBER(self, has_ties));
  mirrored_rung *rung = &self->rung;
  ARCHIVE_MEMBERS(store, "cns/isotropic/test", MEMBER(rung, pairs), MEMBER(rung, ties),
                  MEMBER(rung, failures), MEMBER(rung, gains), MEMBER(rung, rise),
                  MEMBER(rung, mirrored), MEMBER(rung, unrelated));
}

void minimum_test_take(minimum_test *self, double centre, const double *losses, size_t count) {
  mirrored_rung *rung = &self->rung;
  count -= count % 2;
  rung->pairs += (int64_t)count / 2;
  for (size_t i = 0; i < count; i++) {
    double rise = losses[i] - centre;
    rung->ties += rise == 0;
    rung->failures += isinf(losses[i]) != 0;
    rung->rise += rise;
    rung->mirrored += fabs(losses[i] - losses[i ^ 1]);
    rung->unrelated += fabs(losses[i] - losses[(i + 2) % count]);
    if (rise > 0)
      self->least_rise = fmin(self->least_rise, rise);
    if (!(rise < 0) || scores_agree(losses[i], centre))
      continue;
    rung->gains++;
    self->gain_scale = -rise > self->gain ? self->scale : self->gain_scale;
    self->gain = fmax(self->gain, -rise);
  }
}

static bool shows_minimum(const minimum_test *self, double growth) {
  double asymmetry = self->rung.mirrored / self->rung.unrelated;
  if (self->rung.failures || self->scale > self->near || !(asymmetry <= most_asymmetry_in_bowl))
    return false;
  if (!self->is_kinked && growth >= least_in_bowl)
    return true;
  return asymmetry <= fmax(most_asymmetry_at_kink, RUNG * self->resolution / self->near) &&
         asymmetry * self->scale <= 100 * self->resolution;
}

static minimum_verdict without_minimum(const minimum_test *self, double centre) {
  return self->has_ties && self->least_rise > rounding * fabs(centre) ? FOUND_PLATEAU
         : self->has_failures                                         ? STALLED_BY_FAILURES
         : self->is_kinked || !self->has_ties                         ? STALLED_AT_KINK
                                                                      : STALLED_BY_ROUNDING;
}

void minimum_test_advance(minimum_test *self, double centre) {
  const mirrored_rung *rung = &self->rung;
  if (rung->pairs < LEAST_PAIRS)
    return;
  double rise = rung->rise / (2 * (double)rung->pairs);
  double growth = self->last_rise > 0 ? rise / self->last_rise : NAN;
  self->last_rise = rise;
  self->linear_rungs = growth > least_at_kink && growth < most_at_kink ? self->linear_rungs + 1 : 0;
  self->is_kinked |= self->linear_rungs >= 2;
  self->has_failures |= rung->failures && self->scale <= self->near;
  self->has_ties |= rung->ties >= rung->pairs;
  bool is_minimum = shows_minimum(self, growth);
  /* Rounding can hide a slope that wider probes show. */
  bool is_unclear = rung->gains || rise <= rounding * fabs(centre);
  if (is_minimum || self->scale >= (is_unclear ? widest : 1) * self->near)
    self->verdict = self->gain > 0 ? FOUND_GAIN
                    : is_minimum   ? FOUND_MINIMUM
                                   : without_minimum(self, centre);
  else
    self->scale *= RUNG;
  self->rung = (mirrored_rung){0};
}

const char *minimum_test_stall(const minimum_test *self) {
  switch (self->verdict) {
  case STALLED_AT_KINK:
    return "at a kink or a jump, and cannot show that this is a minimum; smooth it, or try "
           "cns.family = \"diagonal\"";
  case STALLED_BY_FAILURES:
    return "beside points that fail, and cannot show that this is a minimum; give bounds in their "
           "place, or begin further from them";
  case STALLED_BY_ROUNDING:
    return "where rounding hides the slope, and cannot show that this is a minimum; work the score "
           "out in float64, and without a large constant";
  default:
    return NULL;
  }
}
