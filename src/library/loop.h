/* One run for the library's caller: what the trainer's loop does, a step at a time. */
#ifndef LIBRARY_LOOP_H
#define LIBRARY_LOOP_H

#include "engine/step.h"
#include "library/batch.h"
#include "library/caller.h"
#include "store/run_folder.h"

#include <pthread.h>

struct dsml_search {
  char *text, *job_folder, *folder; /* the last is NULL if it has none */
  pthread_mutex_t turn;             /* of a search with a folder, for dsml_keep_alive */
  setting_list given;
  job *job;
  run run;
  stepper stepper;
  run_folder kept;
  point_batch batch;
  recorder record;
  byte_writer told; /* the records since the last update: a saved search's journal */
  byte_writer entry;
  round_part leader;   /* the best of the round that is being told */
  double leader_score; /* NAN without one */
  double *best;        /* the last point that the caller was given as the answer */
  double began, ended, saved_at, beat_at, batch_at, busy_seconds;
  bool has_slow_scores; /* among those that are not yet synced */
  int64_t evaluations;  /* that have been told, or that an earlier start has spent */
  bool is_handed;       /* whether the caller has asked for this batch */
  bool is_broken;       /* it can only be closed */
  bool is_lost;         /* memory ran out within a call, so it cannot even be freed */
  char *shown;          /* the last text that the caller was given */
};

/* For a zeroed search, with its three texts. `stored` is a saved one, and `start` the point to
 * begin at; either may be NULL. */
bool loop_open(dsml_search *self, archive *stored, const void *start, error *err);
/* Stops a run that has not ended. */
bool loop_stop(dsml_search *self, stop_reason reason, error *err);
void loop_destroy(dsml_search *self);

/* Refuses what the run could not take. It changes nothing. */
bool loop_admits(const dsml_search *self, const dsml_evaluation *told, error *err);
/* The last of a batch takes the run on to its next one, or to its end. */
bool loop_tell(dsml_search *self, size_t index, const dsml_evaluation *told, error *err);
/* Saves, and renews the folder's lock, when those are due. */
bool loop_keep_up(dsml_search *self, error *err);
/* Syncs the journal and renews the lock, at once. */
bool loop_beat(dsml_search *self, error *err);

double loop_seconds(const dsml_search *self);
const double *loop_best(dsml_search *self, double *score);
json_t *loop_summary(dsml_search *self);

#endif
