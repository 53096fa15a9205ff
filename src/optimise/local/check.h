/* The check that lets a descent end a run: that its point is a smooth, strict minimum. Where it is
 * not, as on a kink, a plateau or a saddle, only the sampling can tell whether it is a minimum.
 *
 * Each number has an arm, along which the loss should rise a little. The probes are both ends of
 * each arm, a quarter of it, and the sum of each two. */
#ifndef OPTIMISE_LOCAL_CHECK_H
#define OPTIMISE_LOCAL_CHECK_H

#include "optimise/local/region.h"

void check_place(const region *around, const double *arms, point_table *probes);
/* Once the archive has them all. An arm whose parabola rises by more than `most_rise` is too long
 * to tell a minimum from the points around it. */
bool check_passes(const region *around, const double *arms, double most_rise);

#endif
