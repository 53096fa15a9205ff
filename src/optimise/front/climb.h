/* Moving a point to where the forecast adds most to the front. */
#ifndef OPTIMISE_FRONT_CLIMB_H
#define OPTIMISE_FRONT_CLIMB_H

#include "base/pcg.h"
#include "optimise/front/forecast.h"
#include "optimise/front/front.h"

/* `values` begin as the forecast's centre. Returns the hypervolume that they should add, or a
 * number below 0 that says how far they are from adding any. With no steps they are only moved onto
 * the constraints. `pending` has the points under way. */
double climb(const forecast *model, const front *best, const point_table *pending, size_t steps,
             pcg32 *stream, void *values);

#endif
