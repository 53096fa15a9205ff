/* What rank 0's loop holds. */
#ifndef TRAINER_TRAINER_STATE_H
#define TRAINER_TRAINER_STATE_H

#include "trainer/idleness.h"
#include "trainer/interruption.h"
#include "trainer/members.h"

typedef struct {
  dispatcher *ranks;
  members all;
  ending end;
  interruption interruption;
  idleness idleness;
  member *ready, *last_ready; /* a queue of those that can take a step */
  member *current;            /* the one that is taking a step */
  member *unwritten;          /* the one whose latest records are not yet in its journal */
  double now, idle_since, first_fraction;
  uint64_t tick;
  bool preparing; /* while workers set the first system up */
  bool halted, concluded;
} trainer;

static inline bool trainer_is_under_way(const trainer *self) {
  return !self->end.reason && self->all.retired < self->all.runs->count;
}

static inline short_text trainer_rank_name(const trainer *self, int rank) {
  return workers_name(&self->ranks->workers, rank);
}

static inline void trainer_make_ready(trainer *self, member *item) {
  if (item->is_ready)
    return;
  item->is_ready = true;
  item->next = NULL;
  *(self->ready ? &self->last_ready->next : &self->ready) = item;
  self->last_ready = item;
}

#endif
