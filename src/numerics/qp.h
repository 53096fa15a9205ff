/* A quadratic program: the nearest point that meets linear constraints, by the dual method of
 * Goldfarb and Idnani (1983). In coordinates where the Hessian is the identity, every one has this
 * form. */
#ifndef NUMERICS_QP_H
#define NUMERICS_QP_H

#include <stdbool.h>
#include <stddef.h>

/* normals[i] . z <= limits[i] */
typedef struct {
  size_t count, dimension;
  const double *normals, *limits;
} half_spaces;

/* Moves `point` there, and gives each constraint's multiplier. False if there is no such point. */
bool qp_nearest_point(half_spaces region, double *point, double *multipliers);

#endif
