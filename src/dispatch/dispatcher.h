/* Gets the pieces that the policy chooses run, on workers or in this process. */
#ifndef DISPATCH_DISPATCHER_H
#define DISPATCH_DISPATCHER_H

#include "dispatch/workers.h"
#include "schedule/policy.h"

typedef struct {
  policy policy;
  workers workers;
  uint64_t checked_tick;
  bool dismissed;
} dispatcher;

/* What became of a piece. Its results are in its trial. */
typedef struct {
  piece piece;
  int rank;
  bool failed, ends_round;
  error error;
} piece_report;

/* It points into itself, and must not move. */
void dispatcher_create(dispatcher *self, int ranks);
void dispatcher_destroy(dispatcher *self);

/* These two never wait, and call no model. */
bool dispatcher_collect(dispatcher *self, piece_report *report);
void dispatcher_feed(dispatcher *self);
/* False if rank 0 has no piece to run. *now is the time, which it brings up to date. */
bool dispatcher_run_own(dispatcher *self, double *now, piece_report *report);
/* Abandons all work, and has the other ranks end. A second call does nothing. */
void dispatcher_dismiss(dispatcher *self, exit_status code);

#endif
