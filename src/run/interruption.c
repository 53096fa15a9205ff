#include "run/interruption.h"

#include "base/clock.h"
#include "model/guard.h"
#include "run/folder.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

void interruption_create(interruption *self, double wall_time) {
  double now = clock_now();
  const char *written = getenv("SLURM_JOB_END_TIME");
  double end = written ? strtod(written, NULL) : 0;
  double left = end > 0 ? end - (double)time(NULL) : INFINITY;
  /* An end that has passed is stale: the limit was raised, or the job was requeued. */
  left = left > 0 ? left : INFINITY;
  *self = (interruption){NULL, now + wall_time, now + left, fmin(30, left / 2), -INFINITY, {0}};
}

ending interruption_check(interruption *self, double now, double save_seconds) {
  const double file_seconds = 0.5; /* a shared file system is slow to ask */
  if (self->found.name)
    return self->found;
  if (guard_stop_signal()) {
    self->found = END_SIGNAL;
  } else if (now >= self->wall_time_end) {
    self->found = END_WALL_TIME;
  } else if (now + self->allocation_margin + 2 * save_seconds >= self->allocation_end) {
    self->found = END_ALLOCATION;
  } else if (self->folder && now - self->looked_for_file >= file_seconds) {
    self->looked_for_file = now;
    if (folder_take_stop_file(self->folder))
      self->found = END_STOP_FILE;
  }
  return self->found;
}
