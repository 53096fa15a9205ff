#include "trainer/interruption.h"

#include "base/clock.h"
#include "format/folder.h"
#include "model/guard.h"

#include <math.h>
#include <time.h>

void interruption_create(interruption *self, double wall_time) {
  const double usual_margin = 30; /* seconds, as long as SLURM's default KillWait */
  double now = clock_now();
  const char *written = getenv("SLURM_JOB_END_TIME");
  double end = written ? strtod(written, NULL) : 0;
  double left = end > 0 ? end - (double)time(NULL) : INFINITY;
  /* An end that has passed is stale: the limit was raised, or the job was requeued. */
  left = left > 0 ? left : INFINITY;
  *self =
      (interruption){NULL, now + wall_time, now + left, fmin(usual_margin, left / 2), -INFINITY};
}

/* The file is removed, so that the next start goes on. */
static bool take_stop_file(const char *folder) {
  const char *name = folder_has(folder, "STOP")   ? "STOP"
                     : folder_has(folder, "stop") ? "stop"
                                                  : NULL;
  if (name)
    folder_remove(folder, name);
  return name;
}

stop_reason interruption_check(interruption *self, double now, double save_seconds) {
  const double file_seconds = 0.5; /* a shared file system is slow to ask */
  const double saves_to_allow = 2; /* one at the halt, and one with the results */
  if (self->found)
    return self->found;
  if (guard_stop_signal()) {
    self->found = STOP_SIGNAL;
  } else if (now >= self->wall_time_end) {
    self->found = STOP_WALL_TIME;
  } else if (now + self->allocation_margin + saves_to_allow * save_seconds >=
             self->allocation_end) {
    self->found = STOP_ALLOCATION;
  } else if (self->folder && now - self->looked_for_file >= file_seconds) {
    self->looked_for_file = now;
    if (take_stop_file(self->folder))
      self->found = STOP_FILE;
  }
  return self->found;
}
