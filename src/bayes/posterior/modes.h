/* The modes that climbs have found, each with Laplace's approximation in the terrain's chart. */
#ifndef BAYES_POSTERIOR_MODES_H
#define BAYES_POSTERIOR_MODES_H

#include "bayes/posterior/climb.h"

typedef struct {
  const terrain *ground;
  row_table table; /* components, with the log of the mass for a share, the greatest first */
} mode_list;

static inline component modes_at(const mode_list *self, size_t index) {
  return proposal_component(
      &(proposal){self->ground->chart.prior->dimension, self->table.count, self->table.values},
      index);
}

/* Takes that of a climb which has found one. False if its frame is of no use. */
bool modes_add(mode_list *self, const climb *found);
/* The depth of the one with the most mass; infinite if there is none. */
double modes_depth(const mode_list *self);
/* How many have enough of the mass to be worth drawing from. */
size_t modes_notable(const mode_list *self);
/* The first one that a climb from a place is sure to end at, being so close; else their count. */
size_t modes_holder(const mode_list *self, const double *place);
static inline bool modes_hold(const mode_list *self, const double *place) {
  return modes_holder(self, place) < self->table.count;
}

/* How deep a point lies, over how deep the modes would have it. Well under 1, it may belong to
 * another. */
double modes_explain(const mode_list *self, const scored_point *scored);
/* Makes a chart the terrain's, but straight where any of them reaches up to a bound. */
void modes_chart(const mode_list *self, chart other);
/* Adds the notable ones to a proposal in another chart, with so much of its draws in all. */
void modes_propose(const mode_list *self, chart other, double share, proposal *into);
/* Their points and masses, for the caller to destroy. */
cloud modes_cloud(const mode_list *self);

#endif
