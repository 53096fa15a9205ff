/* A sweep's cheap member is lent to a worker, who runs its rounds whole for a while and sends it
 * back. Files stay on rank 0, and a loan that is lost costs only its time. */
#ifndef DISPATCH_LOAN_H
#define DISPATCH_LOAN_H

#include "engine/run.h"

typedef struct {
  double seconds, longest; /* how long it is to last, and may if its setup is slow */
  double seconds_before;   /* of training, for the history */
} loan_terms;

/* The run follows, unless `cost` is 0. */
typedef struct {
  double seconds;
  int64_t cost;
  int64_t has_failed; /* rank 0 then runs it itself, and reports the failure in full */
  int64_t has_drawn;
} loan_result;

void loan_write(run *source, loan_terms terms, byte_writer *to);

/* Asked after each round, whose results are dropped if the answer is yes. */
typedef bool loan_interruption(void *context, const simulator *system);

/* Appends a loan_result. *fingerprint is the system's or NULL, for the caller to free. */
void loan_run(byte_reader loan, loan_interruption *is_interrupted, void *context, byte_writer *to,
              char **fingerprint);
/* From what follows a loan_result. */
bool loan_take_back(run *source, byte_reader state, error *err);

#endif
