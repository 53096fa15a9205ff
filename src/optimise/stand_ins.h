/* Simulators report a failure as 1e20, 9.99e99 or the largest number of a type. */
#ifndef OPTIMISE_STAND_INS_H
#define OPTIMISE_STAND_INS_H

#include "optimise/points.h"

/* Fails the points that have such a loss or objective, if it is far larger than the others'. */
void strike_stand_ins(point_table *points, const point_table *recent);

#endif
