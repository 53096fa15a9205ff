/* CNS without a barrier. Each slot has one evaluation in flight, and gets its next from the
 * distribution as it is when that one arrives. A generation is the next so many samples to arrive,
 * whenever they were drawn. All of it follows from the order of arrival. */
#ifndef OPTIMISE_ARRIVAL_H
#define OPTIMISE_ARRIVAL_H

#include "optimise/arrived.h"
#include "optimise/slots.h"

/* All 64-bit integers, so that it is stored as it is. */
typedef struct {
  int64_t draws;
  int64_t start_due, twins_due, duel_due, listings_due;
  int64_t has_start; /* whether the job's start has been given a slot */
  int64_t is_steady; /* whether a point has scored the same twice */
  int64_t found_new; /* whether this generation has drawn a point that was not known */
} arrival_progress;

/* Zeroed, it has no slots. */
typedef struct {
  search *search;
  uint64_t key;
  slot_table slots;
  arrived_samples arrived;
  arrival_progress now;
  population drawn; /* one sample at a time */
  double *outputs;  /* room for the constrained ones of two rows */
} arrivals;

/* Gives every slot its first task. *trials has one for each slot, for good. */
bool arrivals_create(arrivals *self, search *source, trial_round *trials, error *err);
void arrivals_destroy(arrivals *self);
void arrivals_bind(arrivals *self, archive *store);

/* These two are an algorithm's settled_slot and arrive. */
size_t arrivals_settled(const arrivals *self);
void arrivals_take(arrivals *self, size_t index, outcome *result);

/* Whether any slot has a task. */
static inline bool arrivals_are_awaited(const arrivals *self) {
  return self->slots.in_state[SLOT_IDLE] < self->slots.count;
}

#endif
