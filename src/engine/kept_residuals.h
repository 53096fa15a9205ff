/* The residuals of a few evaluations, by which a report checks the model against the data. The
 * first are those of the best fit so far. The rest are of early rounds: by how its outputs change
 * with them, the report can tell which output predicts the data, and what the data were. */
#ifndef ENGINE_KEPT_RESIDUALS_H
#define ENGINE_KEPT_RESIDUALS_H

#include "engine/pending.h"

enum { KEPT_EVALUATIONS = 5 };

/* Zeroed, it has none. */
typedef struct {
  size_t count, dimension, residual_count;
  double standings[KEPT_EVALUATIONS];
  double *points, *values; /* a row for each */
  uint8_t *is_observed;    /* for each residual, whether any evaluation's has not been 0 */
  size_t observations;     /* the number of those */
} kept_residuals;

void kept_residuals_destroy(kept_residuals *self);
void kept_residuals_bind(kept_residuals *self, const job *source, archive *store);
/* Takes in a trial that is whole. */
void kept_residuals_observe(kept_residuals *self, const pending_round *taken, size_t index);

#endif
