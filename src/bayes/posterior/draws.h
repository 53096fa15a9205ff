/* Every point that has been scored, in stages, each with the proposal that it was drawn from.
 *
 * At a temperature b the target is prior * exp(-b loss), which is where the replicator equation
 * takes the prior in a time b. A point is weighed against the sum of all stages' proposals, so that
 * none is ever wasted (adaptive multiple importance sampling: Cornuet and others, 2012). */
#ifndef BAYES_POSTERIOR_DRAWS_H
#define BAYES_POSTERIOR_DRAWS_H

#include "bayes/posterior/chart.h"
#include "bayes/posterior/scorer.h"

typedef struct {
  int64_t first, end;             /* its points, once it is whole */
  int64_t tried;                  /* draws so far, with those that the prior ruled out */
  int64_t first_component, count; /* of its proposal; without any it draws from the prior */
  int64_t terms_end;              /* those of its shear follow the last stage's */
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
  row_table terms;     /* the same */
  row_table charts;    /* one for each */
} draws;

void draws_create(draws *self, const prior *before);
void draws_destroy(draws *self);
void draws_bind(draws *self, archive *store);

static inline const double *draws_point(const draws *self, size_t index) {
  return self->points + index * self->prior->dimension;
}

static inline stage *draws_stage(const draws *self) {
  return &self->stages[self->stage_count - 1];
}

/* Without a source, it draws from the parameters' own priors. */
void draws_begin_stage(draws *self, const charted_proposal *source, size_t size);
/* A draw of the stage, so many after those that it has tried. It may be no point, and NAN. */
void draws_propose(const draws *self, uint64_t key, int64_t ahead, double *point);
/* Takes the stage's next draws, which are its last if it `ends`. The end of a stage brings every
 * log_all up to date. */
void draws_add(draws *self, const scored_point *tried, size_t count, bool ends);

void draws_last_proposal(const draws *self, charted_proposal *into);
/* The share of the last stage's points that are effective. */
double draws_last_efficiency(const draws *self);

/* The density of all stages' draws at a point, over exp(log_unit). */
double draws_coverage(const draws *self, const double *point, double log_unit);
/* Fills the weights of all points. Returns their effective number. */
double draws_weigh(const draws *self, double temperature, double *weights);
/* The same for a fit, which needs so many: with fewer, the heaviest so many weigh alike. */
void draws_weigh_evenly(const draws *self, double temperature, size_t needed, double *weights);

#endif
