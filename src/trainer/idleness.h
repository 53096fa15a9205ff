/* Tells the user early, and once, when a job without `parallel` leaves most ranks idle. */
#ifndef TRAINER_IDLENESS_H
#define TRAINER_IDLENESS_H

#include "trainer/members.h"

/* Zeroed, it has seen nothing. */
typedef struct {
  double looks;
  double busy; /* the share of the ranks that were at work, summed over the looks */
  bool is_said;
} idleness;

/* At each tick of the clock. */
void idleness_observe(idleness *self, const members *all, const policy *schedule, double now);

#endif
