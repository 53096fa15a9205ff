/* The slots of a run without a barrier, on their way to the ranks and back. The order in which they
 * come back is the journal's, so what that holds is replayed before anything is sent. */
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
  slot_queue unsent, untold;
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
/* Tells the run of that one. */
bool traffic_arrive(slot_traffic *self, size_t slot, double seconds, error *err);
/* Once the run has ended. What ranks have begun stays in flight. */
void traffic_withdraw(slot_traffic *self, policy *schedule);

#endif
