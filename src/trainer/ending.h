/* How a start of the trainer ends. */
#ifndef TRAINER_ENDING_H
#define TRAINER_ENDING_H

#include "base/stop_reason.h"

typedef struct {
  stop_reason reason;  /* once set, nothing more starts */
  error failure;       /* the first, if the reason is STOP_ERROR */
  const void *culprit; /* the member whose failure that is; NULL for everyone's */
  bool crashed;        /* this process's memory cannot be trusted */
} ending;

/* Only the first failure is reported. */
void ending_fail(ending *self, const void *culprit, const error *err);
/* A stop signal also reaches the programs that a model starts, perhaps a moment sooner. Their death
 * is no failure, and a true one comes back at the next start. Ends the start if that is the case.
 */
bool ending_blames_signal(ending *self);

#endif
