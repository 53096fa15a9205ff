/* Every point that has been scored, in stages, each with the proposal that it was drawn from.
 *
 * At a temperature b the target is prior * exp(-b loss), which is where the replicator equation
 * takes the prior in a time b. A point is weighed against the sum of all stages' proposals, so that
 * none is ever wasted (adaptive multiple importance sampling: Cornuet and others, 2012). */
#ifndef BAYES_POSTERIOR_DRAWS_H
#define BAYES_POSTERIOR_DRAWS_H

#include "bayes/posterior/prior.h"
#include "bayes/posterior/proposal.h"

typedef struct {
  int64_t first, end;             /* its points, once it is whole */
  int64_t tried;                  /* draws so far, with those that the prior ruled out */
  int64_t first_component, count; /* of its proposal; without any it draws from the prior */
} stage;

typedef struct {
  double loss; /* infinite if the point is impossible, and NAN if its score failed */
  double log_prior;
  double log_own; /* the density of its own stage's proposal */
  double log_all; /* that of all whole stages, each times its draws */
} draw;

typedef struct {
  const prior *prior;
  size_t count, stage_count;
  double *points;
  draw *items;
  stage *stages;
  proposal components; /* of all stages */
} draws;

void draws_destroy(draws *self);
void draws_bind(draws *self, archive *store);

static inline const double *draws_point(const draws *self, size_t index) {
  return self->points + index * self->prior->dimension;
}

static inline stage *draws_stage(const draws *self) {
  return &self->stages[self->stage_count - 1];
}

void draws_begin_stage(draws *self, const proposal *source, size_t size);
/* The stage's draw with this number. False if it lies outside the bounds. */
bool draws_propose(const draws *self, uint64_t key, int64_t number, double *point);
/* The last point of a stage brings every log_all up to date. */
void draws_add(draws *self, const double *points, const double *losses, size_t count,
               int64_t tried);

/* Fills the weights of all points, between stages. Returns their effective number. */
double draws_weigh(const draws *self, double temperature, double *weights);

#endif
