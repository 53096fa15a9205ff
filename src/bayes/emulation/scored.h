/* Every evaluation that an emulated posterior has had. */
#ifndef BAYES_EMULATION_SCORED_H
#define BAYES_EMULATION_SCORED_H

#include "bayes/posterior/scorer.h"

#define EMULATION "posterior/emulation/"

typedef struct {
  double loss;   /* infinite if the point is impossible, or has failed */
  double height; /* the log prior less that */
} scored_facts;

typedef struct {
  const prior *prior;
  const scorer *model;
  row_table points, facts;
  row_table residuals; /* of no width unless they are modelled */
} scored_points;

void scored_create(scored_points *self, const scorer *model);
void scored_destroy(scored_points *self);
void scored_bind(scored_points *self, archive *store);
/* Whether the next round's residuals would be kept. */
bool scored_wants_residuals(const scored_points *self);
void scored_add(scored_points *self, const scored_point *own);
/* Not if its loss only stands in for a failure. */
bool scored_is_possible(const scored_points *self, size_t index);
size_t scored_highest(const scored_points *self);
/* In widths of the prior. */
double scored_distance(const scored_points *self, size_t first, size_t second);

static inline scored_facts *facts_of(const scored_points *self, size_t index) {
  return (scored_facts *)rows_at(&self->facts, index);
}

/* How far below its top a Gaussian has nearly all of its mass: the mean of half a chi-square, and
 * about three deviations. */
static inline double posterior_depth(size_t dimension) {
  return (double)dimension / 2 + 3 * sqrt((double)dimension / 2) + 2;
}

#endif
