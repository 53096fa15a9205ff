/* A rising map that makes scores fit a Gaussian process, whatever their unit and offset. With z the
 * distance from an origin, clipped at a limit, it is sign(z) |log(1 + |z| / knee)|. A knee above 0
 * spreads out the scores near the origin, as suits a loss of many decades. One below 0 spreads out
 * those near the limit, as suits wells in a plateau. */
#ifndef NUMERICS_WARP_H
#define NUMERICS_WARP_H

#include <stddef.h>

typedef struct {
  double origin, limit, knee;
} warp;

enum { WARPS = 5 };

/* Makes WARPS of them for some values, of which the first is straight. They share their limit. */
void warps_create(warp *all, const double *values, size_t count, double origin);
double warp_apply(const warp *self, double value);
/* The derivative, as if nothing were clipped, for a value counted in limits. */
double warp_slope(const warp *self, double value);
/* The mean of a value above the origin whose warp is normal. */
double warp_mean(const warp *self, double mean, double variance);

#endif
