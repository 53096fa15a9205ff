/* One start of the trainer: the state that the driver shares with the files that open its runs
 * (members.c) and write their folders (outputs.c). A plain job is a sweep of one member. */
#ifndef RUN_SESSION_H
#define RUN_SESSION_H

#include "run/driver.h"
#include "run/interruption.h"
#include "run/run.h"

typedef struct {
  size_t index;
  sweep_member source;
  run *run;
  json_t *metrics; /* what the system reports of the final answer, or NULL */
} member;

/* A call into the model that is no piece of work. */
typedef struct {
  const char *name; /* NULL outside one */
  const run *owner; /* may be NULL */
  double grace;     /* how long it may go on after a stop */
} model_call;

typedef struct {
  driver_request with;
  bool is_sweep, announced;
  folder_lock lock; /* of a sweep's own folder */
  member **active;
  size_t active_count, most_active, started, retired;
  json_t *summaries;
  interruption interruption;
  double began, status_written, first_fraction;
  model_call call;

  ending end;         /* once set, nothing more starts */
  error failure;      /* the first */
  const run *culprit; /* whose failure that is; NULL for everyone's */
  bool member_failed; /* by itself, which does not end the others */
  bool crashed;       /* this process's memory cannot be trusted */
  bool stuck;         /* the main thread will not come back from the model */
  bool concluded;
} session;

static inline bool session_has_failed(const session *self) {
  return self->failure.status != STATUS_OK;
}

/* Ends the session. Only the first failure is reported. */
void session_fail(session *self, const run *culprit, const error *err);
/* Puts a call into the model under the guard, until session_leave_model. */
void session_enter_model(session *self, model_call call, double hang_limit);
void session_leave_model(session *self);
double session_fraction(const session *self);

#endif
