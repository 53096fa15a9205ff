/* Gets the pieces that the policy chooses run, on workers or in this process. */
#ifndef DISPATCH_DISPATCHER_H
#define DISPATCH_DISPATCHER_H

#include "dispatch/loan.h"
#include "dispatch/workers.h"
#include "model/results.h"
#include "schedule/policy.h"
#include "transport/messages.h"

/* For what leaves a run's result in doubt; `owner` is its round's. */
typedef void doubt_handler(void *owner, const char *text);

/* Replies are received together and then read together, so that neither MPI's code nor rank 0's
 * has to come back into the cache for each. */
enum { MOST_RECEIVED = 128 };

typedef struct {
  void *messages[MOST_RECEIVED];
  envelope labels[MOST_RECEIVED];
  size_t count, taken;
  byte_reader bundled; /* the replies in the latest that have yet to be read */
} reply_inbox;

typedef struct {
  doubt_handler *doubt;
  policy policy;
  workers workers;
  recorder own;
  reply_inbox received;
  results replied;
  char *doubts; /* the differences between ranks that have been reported */
  char *files;  /* the lines of files that any rank has heard of from its models, each once */
  size_t files_size, own_heard; /* of that, and of what rank 0 has added to it */
  uint64_t checked_tick;
  double checked_at;
  double unheard_seconds; /* of rank 0's own work since it looked for replies */
  bool is_working, dismissed;
} dispatcher;

/* What became of a piece. Its sums are in its trial, and the rest is valid until the next report.
 */
typedef struct {
  piece piece;
  int rank;
  const char *host;
  double seconds;
  const cell_details *details;
  loan_result loan; /* these two are a loan's */
  byte_reader state;
  bool failed, ends_round;
  error error;
} piece_report;

/* It points into itself, and must not move. */
void dispatcher_create(dispatcher *self, int ranks);
void dispatcher_destroy(dispatcher *self);

static inline bool dispatcher_has_received(const dispatcher *self) {
  return self->received.taken < self->received.count || self->received.bundled.left;
}

/* These two never wait, and call no model. */
bool dispatcher_collect(dispatcher *self, piece_report *report);
void dispatcher_feed(dispatcher *self);
/* False if rank 0 has no piece to run. *now is the time, which it brings up to date. */
bool dispatcher_run_own(dispatcher *self, double *now, piece_report *report);
/* Runs a piece that the policy knows nothing of. */
void dispatcher_run_here(dispatcher *self, const piece *work, piece_report *report);
/* Has workers abandon the pieces that they cannot finish at once. */
void dispatcher_halt(dispatcher *self);
/* Abandons all work, and has the other ranks end. A second call does nothing. */
void dispatcher_dismiss(dispatcher *self, exit_status code);

#endif
