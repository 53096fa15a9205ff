/* What a run keeps of its work between checkpoints and for its user: the journal, the evaluations,
 * and a command's best folder. */
#ifndef STORE_RECORDING_H
#define STORE_RECORDING_H

#include "engine/run.h"
#include "schedule/piece.h"
#include "store/best_folder.h"
#include "store/evaluations.h"
#include "store/json.h"
#include "store/kept_states.h"
#include "store/lock.h"

#include <pthread.h>

/* The library starts no thread, so a program that can lends these. */
typedef struct {
  int (*create)(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);
  int (*join)(pthread_t, void **);
} thread_calls;

/* Syncing and folding a full file of the journal takes as long as thousands of quick evaluations,
 * so a second thread may do it. The evaluations' files are that thread's meanwhile. */
typedef struct {
  thread_calls calls; /* zeroed, there is no such thread */
  pthread_t thread;
  journal full;
  bool is_under_way, has_failed;
  error failure;
} folding;

/* Zeroed, it is closed. */
typedef struct {
  run *run;
  const folder_lock *lock;
  journal journal;
  evaluation_files evaluations;
  folding aside;
  best_folder best;
  kept_states *states;
  byte_writer entry;
  double synced_at;
  int64_t saved_round;         /* the checkpoint's */
  double fewest_failure_lines; /* that a command has printed with a score, in this start */
  int64_t recalled;            /* cells, in this start */
  int64_t arrivals; /* on record, if the run has slots; the run may not have been told of all */
  bool has_disbelieved;
} recording;

typedef struct {
  const piece *piece; /* whose sums are in its trial */
  const char *host;
  double seconds;
  const cell_details *details;
} finished_piece;

/* A folder without a checkpoint begins a new run, so what it holds of an old one is moved aside.
 * But a run with slots replays the journal that it finds, and refuses another job's. */
bool recording_open(recording *self, run *source, const folder_lock *lock, kept_states *states,
                    const archive *checkpoint, error *err);
void recording_close(recording *self);

/* Answers what it can of the run's pending round. *missing is the rest, or NULL for all of it. */
bool recording_recall(recording *self, const round_part **missing, size_t *count, error *err);
/* Answers the slot that arrived next in an earlier start; NO_SLOT if the journal has none. */
bool recording_recall_arrival(recording *self, size_t *slot, error *err);
/* Takes a finished piece in, and writes it down if it is worth that. */
bool recording_take(recording *self, finished_piece done, error *err);
/* The system's report on the answer, which is made only once. For the caller to free; NULL on
 * failure, when *by_system tells whose that is. */
json_t *recording_report(recording *self, bool *by_system, error *err);

/* Syncs the journal if that is due; with a time of INFINITY, at once. */
bool recording_keep_up(recording *self, double now, error *err);
/* Brings the HDF5 files up to date. */
bool recording_fold(recording *self, error *err);
/* After a checkpoint: removes the journal's files that neither it nor the one before needs. */
void recording_drop_saved(recording *self);

#endif
