/* The Hessian of a log density at a point, from differences about a third of a deviation long, so
 * that round-off and printed digits do no harm.
 *
 *   along each axis of a frame, step both ways; stretch the axes until each step is about so long
 *   step along each pair of axes
 *   make the frame that of the Gaussian which fits: Laplace's approximation
 *
 * It is passive: it lists places, and is told their depths, the negative log densities, in order.
 */
#ifndef BAYES_POSTERIOR_CURVATURE_H
#define BAYES_POSTERIOR_CURVATURE_H

#include "base/archive.h"

enum { CURVATURE_IDLE, CURVATURE_AXES, CURVATURE_PAIRS, CURVATURE_WIDTHS };

typedef struct {
  size_t dimension;
  double *centre, *axes; /* borrowed; a row for each axis, one deviation long before and after */
  int64_t stage, told, tries;
  double *depths; /* at the centre, on either side of each axis, and at each pair */

  double *reaches; /* on either side of each axis */

  /* The results. */
  double *step;  /* Newton's, from the centre */
  double gain;   /* that it promises */
  bool is_sound; /* whether the frame had been near enough to trust them */
} curvature;

void curvature_create(curvature *self, size_t dimension, double *centre, double *axes);
void curvature_destroy(curvature *self);
void curvature_bind(curvature *self, archive *store);

void curvature_begin(curvature *self);
/* The curvature says little of a peak that has a kink, a flat top or a wall. This finds how far the
 * depth takes to rise by 2 on each side of each axis, and moves and widens the frame to suit. */
void curvature_begin_widths(curvature *self, double depth);
/* The places of this stage that it has not been told of. */
size_t curvature_lacking(const curvature *self);
void curvature_place(const curvature *self, size_t ahead, double *place);
void curvature_tell(curvature *self, double depth);

#endif
