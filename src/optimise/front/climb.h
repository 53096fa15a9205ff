/* Moving a point to where the forecast adds most to the front. */
#ifndef OPTIMISE_FRONT_CLIMB_H
#define OPTIMISE_FRONT_CLIMB_H

#include "base/pcg.h"
#include "optimise/front/forecast.h"
#include "optimise/front/front.h"

/* The values of the points under way. */
typedef struct {
  char *values;
  size_t count;
} pending_points;

/* `values` begin as the forecast's centre. Returns the hypervolume that they should add, or a
 * number below 0 that says how far they are from adding any. With no steps they are only moved onto
 * the constraints. */
double climb(const forecast *model, const front *best, pending_points pending, size_t steps,
             pcg32 *stream, void *values);

#endif
