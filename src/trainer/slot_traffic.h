/* A run by arrival has slots, each with one trial. This takes them to the ranks and back. The
 * result depends on the order of arrival, so the journal's arrivals are replayed before any is
 * sent. */
#ifndef TRAINER_SLOT_TRAFFIC_H
#define TRAINER_SLOT_TRAFFIC_H

#include "schedule/policy.h"
#include "store/recording.h"

/* First in, first out. */
typedef struct {
  size_t *slots, room, first, count;
} slot_queue;

/* Zeroed, the run has no slots. */
typedef struct {
  recording *recording;
  scheduled_round scheduled;
  slot_queue unsent;
  slot_queue untold; /* in the journal, but not yet taken in by the run */
  size_t in_flight;
  bool is_live; /* whether the replay is over */
} slot_traffic;

/* Borrows what `model` points to. */
void traffic_create(slot_traffic *self, recording *kept, const scheduled_round *model);
void traffic_destroy(slot_traffic *self);

/* A slot is back from its rank, and on record. */
void traffic_take(slot_traffic *self, size_t slot);
/* Sends the slots that are due, and finds the one to arrive next: NO_SLOT if it has to wait. Fails
 * only if reading does. */
bool traffic_next(slot_traffic *self, policy *schedule, size_t *slot, error *err);
/* The run has taken that one in, and given it a new trial. */
void traffic_renew(slot_traffic *self, size_t slot);
/* Once the run has ended. What ranks have begun stays in flight. */
void traffic_withdraw(slot_traffic *self, policy *schedule);

#endif
