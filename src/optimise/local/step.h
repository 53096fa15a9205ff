/* The step to the local model's minimum, within the trust region, the bounds and the constraints.
 */
#ifndef OPTIMISE_LOCAL_STEP_H
#define OPTIMISE_LOCAL_STEP_H

#include "optimise/local/surface.h"

typedef struct {
  const surface *fitted;
  /* Its constraints are the job's, then a wall before each failure, then the bounds. */
  local_model model;
  double *directions, *curvatures; /* the Hessian's eigenvectors, as rows, and its eigenvalues */
  double *multipliers;
  size_t failure_walls;
} step_model;

/* `multipliers` are the job's constraints', from the last step. Destroy it even after a failure. */
bool step_model_create(step_model *self, const surface *fitted, const double *multipliers);
void step_model_destroy(step_model *self);
/* Writes a step of up to this length, and the multipliers. It is 0 if there is none. */
void step_model_solve(step_model *self, double radius, double *step);
/* Whether a failure stood in that step's way. */
bool step_model_is_blocked(const step_model *self);

#endif
