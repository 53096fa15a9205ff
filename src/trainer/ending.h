/* How a start of the trainer ends. */
#ifndef TRAINER_ENDING_H
#define TRAINER_ENDING_H

#include "base/stop_reason.h"

typedef struct {
  stop_reason reason;  /* once set, nothing more starts */
  error failure;       /* the first, if the reason is STOP_ERROR */
  const void *culprit; /* the member that failed, or NULL */
  bool crashed;        /* this process's memory cannot be trusted */
} ending;

/* Only the first failure is reported. */
void ending_fail(ending *self, const void *culprit, const error *err);
/* For a call that has failed: whether a stop signal has come, which then ends the start. It also
 * kills the programs that a model starts, and that is no failure of the model's. */
bool ending_blames_signal(ending *self);

#endif
