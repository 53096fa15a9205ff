/* One run of one job: what to compute next, what to make of the results, and when it is over. */
#ifndef RUN_RUN_H
#define RUN_RUN_H

#include "run/executor.h"
#include "run/history.h"
#include "run/lock.h"
#include "run/measurement.h"
#include "run/reasons.h"

/* What a checkpoint holds of the driver. */
typedef struct {
  int64_t rounds, generations, mid_generation, cost;
  int64_t non_finite, barren_generations; /* the latter in a row, without a finite score */
  double score;                           /* the latest generation's */
  double proven;                          /* what the answer is known to reach, or NAN */
  int64_t check_due, checked_at, check_cost;
} run_progress;

typedef enum { PHASE_TRAINING, PHASE_CHECKING, PHASE_SUMMARY } run_phase;

typedef struct {
  job *job;
  char *folder;
  folder_lock lock;
  char *files; /* their checksums at the start */

  run_progress progress;
  history history;
  measurement measurement;
  order order;
  run_phase phase;
  ending end;

  bool resumed, unsaved;
  double seconds_before, began, ended; /* training time: of earlier starts, and this one's span */
  double saved_at, save_seconds;
} run;

/* Borrows the job, locks the folder, and resumes from its checkpoint. NULL on failure. */
run *run_open(job *source, const char *folder, error *err);
void run_close(run *self);

/* Moves on to the phase that is due. False once the run is over and its answer measured. */
bool run_goes_on(run *self);
/* Fills self->order with the next round. It changes nothing that is saved. */
bool run_ask(run *self, error *err);
/* Takes the results of self->order. True if they ended a generation. */
bool run_take(run *self);
/* Ends a run from outside. */
void run_interrupt(run *self, ending end);
/* Scores the answer in this process, if that takes no time to speak of. */
void run_measure_if_quick(const run *self, measurement *into);

bool run_save(run *self, const executor *ranks, error *err);
double run_seconds(const run *self);
/* How much of its budget is spent, from 0 to 1; NAN if it has none. */
double run_fraction(const run *self);

#endif
