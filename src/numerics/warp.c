#include "numerics/warp.h"

#include "base/memory.h"
#include "numerics/ranking.h"

#include <math.h>
#include <stdlib.h>

/* Our own. An outlier is so many times a quantile of the distances, and knees are at quantiles. */
static const double usual_quantile = 0.75, outlier_factor = 10;
static const double knee_quantiles[WARPS - 2] = {0.5, 0.2, 0.05};
/* In limits. The least keeps every logarithm small. */
static const double straight_knee = 1e4, least_knee = 1e-30;

/* Equal values count once, so a stand-in such as 1e20 is an outlier however often it comes. */
void warps_create(warp *all, const double *values, size_t count, double origin) {
  double *sizes = allocate(count + 1, sizeof *sizes);
  ranked *order = allocate(count, sizeof *order);
  for (size_t i = 0; i < count; i++)
    sizes[i] = fabs(values[i] - origin);
  rank_losses(sizes, count, order);
  size_t distinct = 0;
  for (size_t i = 0; i < count; i = end_of_tie(order, i, count))
    if (isnormal(straight_knee * order[i].loss) && isnormal(least_knee * order[i].loss))
      sizes[distinct++] = order[i].loss;
  if (!distinct)
    sizes[distinct++] = 1;
  size_t last = distinct - 1;
  double fence = outlier_factor * sizes[(size_t)(usual_quantile * (double)last)];
  while (sizes[last] > fence)
    last--;
  double limit = sizes[last], headroom = limit - sizes[last / 2];
  all[0] = (warp){origin, limit, straight_knee * limit};
  all[1] = headroom > limit / straight_knee ? (warp){origin, limit, -(limit + headroom)} : all[0];
  for (int i = 2; i < WARPS; i++) {
    double knee = sizes[(size_t)(knee_quantiles[i - 2] * (double)last)];
    all[i] = (warp){origin, limit, fmax(knee, least_knee * limit)};
  }
  free(sizes);
  free(order);
}

static double size_of(const warp *self, double value) {
  return fmin(fabs(value - self->origin), self->limit);
}

double warp_apply(const warp *self, double value) {
  return copysign(log1p(size_of(self, value) / self->knee), value - self->origin);
}

double warp_slope(const warp *self, double value) {
  return self->limit / fabs(self->knee + size_of(self, value));
}

double warp_mean(const warp *self, double mean, double variance) {
  return self->origin + self->knee * expm1((self->knee > 0 ? mean : -mean) + variance / 2);
}
