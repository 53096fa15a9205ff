#include "algo/cns/stall.h"

#include <float.h>

void stall_reset(stall *self) {
  *self = (stall){.anchor = INFINITY, .best = INFINITY, .median = INFINITY};
}

void stall_bind(stall *self, archive *store) {
  archive_real(store, "cns/stall/anchor", &self->anchor);
  archive_integer(store, "cns/stall/flat", &self->flat);
  archive_real(store, "cns/stall/best", &self->best);
  archive_real(store, "cns/stall/median", &self->median);
  archive_integer(store, "cns/stall/idle", &self->idle);
}

bool stall_observe(stall *self, const selection *chosen, size_t dimension, double record) {
  double d = (double)dimension, count = (double)chosen->count;
  double best = chosen->order[0].loss, median = chosen->order[chosen->count / 2].loss;
  double flat_limit = 10 + 30 * d / count, idle_limit = 100 + 100 * d * sqrt(d) / count;
  if (isnan(record)) {
    self->flat = best == chosen->order[chosen->count - 1].loss ? self->flat + 1 : 0;
    return (double)self->flat > flat_limit;
  }

  self->idle = best < self->best || median < self->median ? 0 : self->idle + 1;
  self->best = fmin(self->best, best);
  self->median = fmin(self->median, median);
  /* A search that has settled well short of the record is not worth polishing. */
  double negligible = fmax(1e-3 * (best - record), 4 * DBL_EPSILON * fabs(best));
  self->flat = fabs(best - self->anchor) <= negligible ? self->flat + 1 : 0;
  if (!self->flat)
    self->anchor = best;
  return (double)self->flat > flat_limit || (double)self->idle > idle_limit;
}
