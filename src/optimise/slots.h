/* The portfolio without a barrier. Each slot holds a batch of one point, or of two for a repeat or
 * a duel, and runs its cells one after another, so an arrival is always one cell. When the batch is
 * whole, the portfolio takes it and fills it anew. All of it follows from the order of arrival. */
#ifndef OPTIMISE_SLOTS_H
#define OPTIMISE_SLOTS_H

#include "optimise/portfolio.h"

/* A slot waits for another that has the same point, and is settled if it needs no evaluation. */
enum { SLOT_IDLE, SLOT_RUNNING, SLOT_WAITING, SLOT_SETTLED, SLOT_STATES };

/* Zeroed, there are none. */
typedef struct {
  portfolio *search;
  size_t count, in_state[SLOT_STATES];
  int64_t fills; /* so far, which name their streams */
  batch *batches;
  int64_t *states, *cells_done;
  trial *trials; /* each slot's next cell, or none */
  /* Each slot's place in a table that counts the running ones by their points' digests, so that a
   * new point is seldom compared with them all. */
  uint32_t *places, *running;
  error failure;
  point_table joined; /* all the batches' points, for saving */
} slot_table;

/* Fills every slot. */
bool slots_create(slot_table *self, portfolio *search, error *err);
void slots_destroy(slot_table *self);
void slots_bind(slot_table *self, archive *store);
/* These two are an algorithm's settled_slot and arrive. */
size_t slots_settled(const slot_table *self);
void slots_arrive(slot_table *self, size_t slot, outcome *result);

static inline bool slots_are_busy(const slot_table *self) {
  return self->in_state[SLOT_IDLE] < self->count;
}

#endif
