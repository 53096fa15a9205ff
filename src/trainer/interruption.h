/* The reasons to stop that come from outside a run: signals, clocks and the stop file. */
#ifndef TRAINER_INTERRUPTION_H
#define TRAINER_INTERRUPTION_H

#include "base/stop_reason.h"

/* Times are those of clock_now, or INFINITY. */
typedef struct {
  const char *folder; /* where a stop file counts; NULL until the folder is ours */
  double wall_time_end, allocation_end, allocation_margin;
  double looked_for_file;
  stop_reason found;
} interruption;

void interruption_create(interruption *self, double wall_time);
/* Once there is a reason, it stays. `save_seconds` is the time to allow for saving. */
stop_reason interruption_check(interruption *self, double now, double save_seconds);

#endif
