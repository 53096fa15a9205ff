/* One run of one job, as a passive object: it hands out rounds, takes their results, and describes
 * its state. The caller owns the loop, the clock and the files. */
#ifndef ENGINE_RUN_H
#define ENGINE_RUN_H

#include "engine/failures.h"
#include "engine/front_outputs.h"
#include "engine/history.h"
#include "engine/kept_residuals.h"
#include "engine/measurement.h"
#include "engine/pending.h"
#include "engine/rescoring.h"

typedef struct {
  int64_t rounds, generations, mid_generation;
  int64_t cost; /* steps plus scores; run_cost has what scores reported in place of theirs */
  reported_cost reported;
  int64_t non_finite, barren_generations; /* the latter in a row, without a finite score */
  double score;                           /* the latest generation's */
  double proven;                          /* what the answer is known to reach, or NAN */
  int64_t check_due, checked_at, check_cost;
  int64_t residual_count; /* of a fit's scores; 0 until one has succeeded */
  int64_t has_outputs;    /* whether each constrained output has been seen */
  int64_t failure_lines;  /* that a command prints even in the runs that are believed */
} run_progress;

typedef enum { PHASE_TRAINING, PHASE_CHECKING, PHASE_SUMMARY, PHASE_RESCORING } run_phase;

/* Zeroed, there is none. See doubt.h. */
typedef struct {
  char *refusal;
  estimate reported; /* of the answer by the last start, if that has samples */
  int64_t reported_round;
  /* In PHASE_RESCORING: the test, and what it has interrupted. */
  rescoring *test;
  failures untried; /* these come before it */
  pending_round put_off;
  run_phase phase;
  bool has_round;
} run_doubt;

typedef struct {
  job *job;
  char *files;     /* the checksums of those that the job names */
  int64_t edition; /* how often the model's files have changed */
  run_progress progress;
  witnesses witnesses;
  failures failures;
  kept_residuals residuals;
  run_doubt doubt;
  history history;
  front_outputs front_outputs;
  measurement measurement;
  reported_cost reported_in_check;
  pending_round pending; /* the one that was asked for */
  pending_round slots;   /* the algorithm's, if it has no barrier; each arrival is then a round */
  bool expects_arrivals; /* whether more are on record, which an ending waits for */
  bool is_ending;        /* whether a stop rule has been met */
  run_phase phase;
  stop_reason stop;
  bool has_drawn; /* whether any score of this start has drawn random numbers */
  bool unsaved;   /* whether the state has changed; the caller clears it */
  bool unsound;   /* during an update and after one that failed, the state must not be saved */
} run;

/* Borrows the job. */
void run_create(run *self, job *source);
void run_destroy(run *self);
/* Adds views of all that a checkpoint holds of the run. */
void run_save(run *self, archive *store);
/* Takes over what another copy of the same run has saved. The search must be unused. */
bool run_take_over(run *self, archive *stored, error *err);
/* From a checkpoint that same_job has passed. */
bool run_load(run *self, archive *stored, error *err);

/* Moves on to the phase that is due. False once the run is over and its answer measured. */
bool run_goes_on(run *self);
/* Fills self->pending. It changes nothing that is saved. */
bool run_ask(run *self, error *err);
/* Takes the results of self->pending. `seconds` is the training time, for the history. */
bool run_tell(run *self, double seconds, error *err);
/* While it trains by arrival, these two take the place of those. */
size_t run_settled_slot(const run *self);
bool run_arrive(run *self, size_t slot, double seconds, error *err);
/* Fails, with the key of an output that is told and that the model does not give. */
bool run_refuse_output(const run *self, size_t output, error *err);
/* Ends a run from outside. */
void run_interrupt(run *self, stop_reason reason);

static inline bool run_needs_saving(const run *self) {
  return self->unsaved && !self->unsound;
}

static inline bool run_is_in_doubt(const run *self) {
  return self->doubt.refusal;
}

/* Whether an earlier model has left it nothing but failures that it would keep. */
static inline bool run_is_void(const run *self) {
  return run_is_in_doubt(self) && self->failures.count &&
         self->progress.barren_generations == self->progress.generations;
}

static inline bool run_has_slots(const run *self) {
  return self->slots.round.count;
}

static inline bool run_takes_arrivals(const run *self) {
  return run_has_slots(self) && self->phase == PHASE_TRAINING;
}

double run_cost(const run *self);
/* The stop rule that it has met, or its algorithm's own ending; STOP_NONE if it goes on. */
stop_reason run_ending(const run *self);
/* Why the algorithm does not stand by its answer, for the caller to free; NULL if it does. */
char *run_refusal(const run *self);
/* Why a run has failed by itself, for the caller to free; NULL if it has not. */
char *run_failure(const run *self);
/* A line for each thing that leaves the result in doubt, for the caller to free. */
char *run_warnings(const run *self);
/* What is measured of the answer is measured again once this has changed. */
uint64_t run_files_digest(const run *self);
/* How much of its budget is spent, from 0 to 1; NAN if it has none. */
double run_fraction(const run *self);

#endif
