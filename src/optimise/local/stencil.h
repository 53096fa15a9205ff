/* A local model's slopes from differences. The first probe is always the model's own point. */
#ifndef OPTIMISE_LOCAL_STENCIL_H
#define OPTIMISE_LOCAL_STENCIL_H

#include "optimise/local/local_model.h"

/* A star has two probes on each axis, far out. It passes over ripples, and gives a
 * first curvature in any units. It takes 2 n probes after the first. */
void star_place(const local_model *model, probes *batch);
void star_read(local_model *model, const probes *batch);
/* `share` is how much came true of the fall that the star promised. */
void star_judge(local_model *model, double share);

typedef struct {
  double length; /* sqrt(step' hessian step), at most */
  double reach;  /* as a fraction of each coordinate's scale, at most */
  double least;  /* as a fraction of a coordinate's value */
} stencil_size;

/* `step` led to the model's point, or is NULL. Each `coarseness` is a hundred times wider. */
stencil_size stencil_size_after(const local_model *model, const double *step, int64_t coarseness,
                                double precision);

/* A stencil has n probes after the first, close by, and if the batch has room n more opposite
 * those. Their directions are conjugate under the Hessian, so that a narrow valley costs no digits.
 */
bool stencil_place(const local_model *model, stencil_size size, probes *batch);
/* Sets the slopes, and for a fit Gauss and Newton's Hessian. False if a direction has no score. */
bool stencil_read(local_model *model, const probes *batch);
/* Whether some probe scored just as the first, as where a program prints few digits. */
bool stencil_is_blind(const probes *batch);

#endif
