/* One run with its folder and its clock. A plain job is a sweep of one member. */
#ifndef TRAINER_MEMBER_H
#define TRAINER_MEMBER_H

#include "engine/sweep.h"
#include "schedule/policy.h"
#include "store/lock.h"
#include "store/summary.h"

typedef struct member {
  size_t index;
  sweep_member source;
  job *job;
  run run;
  scheduled_round scheduled;
  folder_lock lock;
  json_t *metrics; /* what the system reports of the final answer, or NULL */
  bool resumed;
  double seconds_before, began, ended; /* training time: of earlier starts, and this one's span */
  double saved_at, save_seconds;
  struct member *next; /* in a queue of the trainer's */
} member;

/* Opens the job, and leaves the folder alone. NULL on failure. */
member *member_open(const sweep *runs, size_t index, error *err);
void member_close(member *self);
/* Locks the folder, and resumes from its checkpoint. */
bool member_resume(member *self, error *err);
double member_seconds(const member *self, double now);

/* Unless the checkpoint is up to date. */
bool member_save(member *self, const rank_usage *usage, error *err);
/* `message` may be NULL. */
bool member_write_status(const member *self, stop_reason reason, const char *message, int ranks,
                         error *err);
/* Has the system report on the final answer. */
bool member_report(member *self, error *err);
/* Scores the answer of a stopped run in this process, if that takes no time to speak of. */
void member_measure_if_quick(member *self);

#endif
