#include "optimise/cns/stall.h"

#include <float.h>

/* Our own. A gain counts if it is this part of the loss, and of the way still to go to the record.
 */
static const double least_gain = 1e-12, part_of_lag = 0.03;
static const double digits_per_restart = 1e-6, most_restarts_counted = 10;

void stall_reset(stall *self) {
  *self = (stall){.anchor = INFINITY, .best = INFINITY, .median = INFINITY, .width = INFINITY};
}

void stall_bind(stall *self, archive *store) {
  ARCHIVE_MEMBERS(store, "cns/stall", MEMBER(self, anchor), MEMBER(self, flat), MEMBER(self, best),
                  MEMBER(self, median), MEMBER(self, idle), MEMBER(self, width),
                  MEMBER(self, crawling));
}

/* The centre is known to half of the digits asked for, and the rest do not come. Digits count from
 * the centre's own size too, in case the first spread was far too wide; but near 0 that never ends,
 * and under noise no other rule would. */
static void observe_width(stall *self, extent now, double tolerance, bool noisy) {
  bool narrow = now.width < sqrt(tolerance) * (noisy ? 1 : fmin(now.reach, 1));
  self->crawling = narrow && now.width > self->width / 2 ? self->crawling + 1 : 0;
  if (!self->crawling)
    self->width = now.width;
}

static void observe_losses(stall *self, const selection *chosen, double record) {
  double best = chosen->order[0].loss, median = chosen->order[chosen->count / 2].loss;
  if (isnan(record)) {
    self->flat = best == chosen->order[chosen->count - 1].loss ? self->flat + 1 : 0;
    return;
  }
  self->idle = best < self->best || median < self->median ? 0 : self->idle + 1;
  self->best = fmin(self->best, best);
  self->median = fmin(self->median, median);
  /* A search that has settled well short of the record is not worth polishing. */
  double negligible = fmax(part_of_lag * (best - record), 4 * DBL_EPSILON * fabs(best));
  self->flat = fabs(best - self->anchor) <= negligible ? self->flat + 1 : 0;
  if (!self->flat)
    self->anchor = best;
}

/* A centre near 0 may be 0, or a number in very small units. The first search takes it for 0, and
 * each later one looks for six more digits. */
static bool has_converged(const distribution *source, extent now, int64_t restarts) {
  const search_settings *settings = source->settings;
  if (now.width > settings->tolerance || !settings->counts_own_digits || !restarts)
    return now.width <= settings->tolerance;
  double least = pow(digits_per_restart, fmin((double)restarts, most_restarts_counted));
  return distribution_extent(source, least).width <= settings->tolerance;
}

bool stall_observe(stall *self, const distribution *source, const selection *chosen, double record,
                   int64_t restarts) {
  const search_settings *settings = source->settings;
  extent now = distribution_extent(source, settings->counts_own_digits ? 1 : INFINITY);
  if (has_converged(source, now, restarts))
    return true;
  if (chosen->rule != UPDATE_RANK)
    return false;
  observe_width(self, now, settings->tolerance, isnan(record));
  double before = self->best;
  observe_losses(self, chosen, record);
  /* Along a thin valley a search is narrow for long, and gains all the while. */
  if (self->best <= record && before - self->best > least_gain * fabs(self->best))
    self->crawling = 0;
  /* In generations, after pycma's. */
  double d = (double)settings->space.dimension, count = (double)chosen->count;
  double patience = 10 + 30 * d / count;
  return (double)self->flat > patience || (double)self->crawling > patience ||
         (double)self->idle > 100 + 100 * d * sqrt(d) / count;
}
