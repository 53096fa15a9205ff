/* The global model: while evaluations are few, each point is the one that Gaussian processes expect
 * to gain the most. It learns from every recent evaluation, whoever proposed it. */
#ifndef OPTIMISE_GLOBAL_GLOBAL_H
#define OPTIMISE_GLOBAL_GLOBAL_H

#include "optimise/global/beliefs.h"
#include "optimise/proposer.h"

typedef struct {
  evaluator *known;
  beliefs beliefs;
} global_model;

/* It leaves a place empty only if it finds no point that is feasible and, without noise, new. */
extern const proposer global_proposer;

/* The most memory that it takes. */
double global_bytes(const search_settings *settings);
/* For a space in a box. It points into itself, and must not move. */
void global_create(global_model *self, evaluator *known);

/* The recent row that is best by the models, not by luck; NO_POINT if none is feasible. */
size_t global_estimate(global_model *self);

typedef struct {
  double mean, deviation; /* the expected loss, and how well that is known */
} loss_estimate;

/* At any values of the field. Both are NAN until a point has scored. */
loss_estimate global_estimate_at(global_model *self, const void *values);

#endif
