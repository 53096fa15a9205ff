/* Why a run ends. */
#ifndef RUN_REASONS_H
#define RUN_REASONS_H

#include "base/error.h"

typedef struct {
  const char *name; /* summary.json's stop_reason; NULL while the run goes on */
  exit_status status;
} ending;

#define ENDED(name, status) ((ending){name, status})
#define GOING_ON ENDED(NULL, STATUS_OK)

#define END_GENERATIONS ENDED("generations", STATUS_OK)
#define END_COST ENDED("cost", STATUS_OK)
#define END_TARGET ENDED("target", STATUS_OK)
#define END_SWEEP ENDED("sweep_done", STATUS_OK)
#define END_WALL_TIME ENDED("wall_time", STATUS_STOPPED)
#define END_ALLOCATION ENDED("allocation", STATUS_STOPPED)
#define END_SIGNAL ENDED("signal", STATUS_STOPPED)
#define END_STOP_FILE ENDED("stop_file", STATUS_STOPPED)
#define END_OTHER_MEMBER ENDED("other_member", STATUS_STOPPED) /* of the sweep has failed */
#define END_NON_FINITE ENDED("non_finite", STATUS_FAILED)
#define END_ERROR ENDED("error", STATUS_FAILED)

/* "running", "finished", "stopped" or "failed". */
static inline const char *ending_state(ending end) {
  if (!end.name)
    return "running";
  return end.status == STATUS_OK ? "finished" : end.status == STATUS_STOPPED ? "stopped" : "failed";
}

#endif
