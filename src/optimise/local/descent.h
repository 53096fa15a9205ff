/* A descent into the nearest minimum, by sequential quadratic programming on differences. Where the
 * loss is smooth it needs a fraction of the evaluations of any sampling. For a fit the Hessian is
 * Gauss and Newton's, the Fisher matrix of a Gaussian likelihood, so a step is the natural
 * gradient.
 *
 * It is passive: it lists the points that it needs, its probes, is told their values in any order,
 * and then lists the next. */
#ifndef OPTIMISE_LOCAL_DESCENT_H
#define OPTIMISE_LOCAL_DESCENT_H

#include "optimise/local/line_search.h"

enum { DESCENT_IDLE, DESCENT_STAR, DESCENT_STENCIL, DESCENT_LINE, DESCENT_STAGES };

typedef struct {
  int64_t stage;
  int64_t told;    /* probes of this stage; the first counts once its values are known */
  int64_t reached; /* the last of those, plus 1 */
  int64_t residual_count;
  int64_t steps;
  int64_t coarseness; /* how often the stencil has been widened */
  int64_t insisted;   /* how often a step has been taken for the constraints alone */
  int64_t has_slopes; /* whether a stencil has been read at the model's point */
  int64_t has_secant; /* whether `secant` holds the slope from before the last step */
  int64_t converged;  /* how the last descent ended */

  local_model model;
  line_search line;
  probes batch; /* the first is the best point so far */
  double *secant, *last_step;
  size_t strides;   /* how many to try at once */
  int64_t coarsest; /* how often the stencil may be widened */
  double precision; /* of a parameter's value */
} descent;

/* The caller then sets the model's bounds. */
void descent_create(descent *self, size_t dimension, size_t constraints, bool is_fit,
                    size_t strides, double precision);
void descent_destroy(descent *self);
void descent_bind(descent *self, archive *store);

void descent_begin(descent *self, const double *point, const double *spread);
/* `values` has the loss and the excesses. Once all probes are told, the descent moves on. */
void descent_tell(descent *self, size_t probe, const double *values, const double *residuals,
                  size_t residual_count);
/* A descent takes a value far below its spread for 0. Whether it has ended without any such. */
bool descent_has_all_digits(const descent *self);

#endif
