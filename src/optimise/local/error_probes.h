/* The points at which a fit's slopes are measured, in passes.
 *
 *   a tiny step along each axis      enough where the residuals are smooth, as is shown by
 *   one check                        a step along all principal directions at once
 *   three arms on each direction     otherwise, and again with better widths while that gains
 *
 * Two arms and the centre give a parabola, whose slope is the row. The third arm shows its error,
 * whether from rounding or from curvature. Most of that may leave the standard errors as they are,
 * so they are also believed if another parabola, through the two shorter arms, gives the same. */
#ifndef OPTIMISE_LOCAL_ERROR_PROBES_H
#define OPTIMISE_LOCAL_ERROR_PROBES_H

#include "optimise/local/jacobian.h"

enum { PASS_OF_AXES, PASS_OF_CHECK, FIRST_PASS_OF_ARMS };

typedef struct {
  const size_t *reals;
  point_table points; /* the centre, and then this pass's; the check follows the axes */
  int64_t pass;
  double round_off; /* the length of the residuals' own */
} error_probes;

/* Adds the first pass to a table that has only the centre. */
void error_probes_begin(error_probes *self);

typedef struct {
  bool is_sound; /* whether the result can be believed */
  bool goes_on;  /* whether another pass has been planned */
  double span;   /* the length of the most that a probe has changed the residuals by */
} pass_verdict;

/* Once all points of a pass have their scores. */
pass_verdict error_probes_conclude(error_probes *self, fit_covariance *result);

#endif
