/* One run with its folder and its clock. A plain job is a sweep of one member. */
#ifndef TRAINER_MEMBER_H
#define TRAINER_MEMBER_H

#include "dispatch/dispatcher.h"
#include "engine/step.h"
#include "engine/sweep.h"
#include "store/run_folder.h"
#include "summary/summary.h"
#include "trainer/slot_traffic.h"

typedef struct member {
  size_t index;
  sweep_member source;
  job *job;
  run run;
  stepper stepper;
  scheduled_round scheduled;
  run_folder kept;
  slot_traffic traffic;
  bool is_lent;
  bool stays_home;    /* a loan of it has failed */
  size_t files_taken; /* of the dispatcher's */
  double loan_seconds;
  byte_writer returned; /* from a loan, until the main thread can take it in */
  json_t *metrics;      /* what the system reports of the final answer, or NULL */
  bool is_ready;        /* whether it is in the trainer's queue */
  bool updates_slowly;  /* if so, the journal is synced before an update */
  double began, ended;  /* this start's span of training */
  double saved_at, save_seconds;
  struct member *next;    /* in the trainer's queue, or among those that linger */
  int64_t failures_shown; /* the run's count of them, when tracebacks were last looked for */
} member;

/* Opens the job, and leaves the folder alone. NULL on failure. */
member *member_open(const sweep *runs, size_t index, error *err);
void member_close(member *self);
/* Locks the folder, and resumes from its checkpoint. */
bool member_resume(member *self, error *err);
/* Looks for faults of the model, once the run's first results have shown what a call costs and
 * before they are told. So a refused run is refused again. */
bool member_check(member *self, error *err);
double member_seconds(const member *self, double now);

/* After a piece or a loan: takes in the files that ranks have seen the model use. */
bool member_note_files(member *self, const dispatcher *ranks, error *err);
/* Takes a finished piece in. Its record waits for the second, with any that follow at once. */
bool member_record(member *self, const piece_report *report, error *err);
bool member_write_records(member *self, error *err);
/* Between rounds: removes opaque states that are no longer needed. */
bool member_drop_states(member *self, error *err);
bool member_save_is_due(const member *self, double now);
/* Brings the checkpoint and the evaluations up to date. */
bool member_save(member *self, const rank_usage *usage, error *err);
/* Hands the pending round to the policy, less what the journal has. *is_done if that is all. */
bool member_submit(member *self, policy *schedule, bool *is_done, error *err);
/* In place of that, lends the run to a worker if it is worth it. `runs` is how many are open. */
bool member_lend(member *self, policy *schedule, size_t runs);
/* A loan_writer. */
void member_write_loan(void *self, byte_writer *to);
void member_keep_returned(member *self, const piece_report *report);
/* Ends a loan, be it returned or lost. It may call a family's code. */
bool member_take_back(member *self, error *err);
/* Scores the answer of a stopped run in this process, if that takes no time to speak of. Fails only
 * if a write does. */
bool member_measure_if_quick(member *self, dispatcher *ranks, error *err);

#endif
