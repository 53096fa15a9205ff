/* The reasons to stop that come from outside a run: signals, clocks and the stop file. */
#ifndef RUN_INTERRUPTION_H
#define RUN_INTERRUPTION_H

#include "run/reasons.h"

/* Times are those of clock_now, or INFINITY. */
typedef struct {
  const char *folder; /* where a stop file counts; NULL until the folder is ours */
  double wall_time_end, allocation_end, allocation_margin;
  double looked_for_file;
  ending found;
} interruption;

void interruption_create(interruption *self, double wall_time);
/* Once there is a reason, it stays. `save_seconds` is the time to allow for saving. */
ending interruption_check(interruption *self, double now, double save_seconds);

#endif
