/* Why a run ends. */
#ifndef BASE_STOP_REASON_H
#define BASE_STOP_REASON_H

#include "base/error.h"

#include <stddef.h>

/* In three groups: finished, stopped early, and failed. */
typedef enum {
  STOP_NONE,
  STOP_GENERATIONS,
  STOP_COST,
  STOP_TARGET,
  STOP_CONVERGED,
  STOP_DIVERGED,
  STOP_EXHAUSTED, /* every point of a finite space has been scored */
  STOP_END_OF_DATA,
  STOP_SWEEP_DONE,
  STOP_WALL_TIME,
  STOP_ALLOCATION,
  STOP_SIGNAL,
  STOP_FILE,
  STOP_OTHER_MEMBER, /* of the sweep has failed */
  STOP_NON_FINITE,
  STOP_INFEASIBLE, /* the answer does not meet the job's constraints */
  STOP_UNRELIABLE, /* the algorithm does not stand by its result */
  STOP_ERROR
} stop_reason;

/* summary.json's stop_reason; NULL for none. */
static inline const char *stop_name(stop_reason reason) {
  static const char *const names[STOP_ERROR + 1] = {
      NULL,        "generations",  "cost",       "target",     "converged",  "diverged",
      "exhausted", "end_of_data",  "sweep_done", "wall_time",  "allocation", "signal",
      "stop_file", "other_member", "non_finite", "infeasible", "unreliable", "error"};
  return names[reason];
}

static inline exit_status stop_status(stop_reason reason) {
  return reason >= STOP_NON_FINITE  ? STATUS_FAILED
         : reason >= STOP_WALL_TIME ? STATUS_STOPPED
                                    : STATUS_OK;
}

static inline const char *stop_state(stop_reason reason) {
  exit_status status = stop_status(reason);
  return !reason                    ? "running"
         : !status                  ? "finished"
         : status == STATUS_STOPPED ? "stopped"
                                    : "failed";
}

#endif
