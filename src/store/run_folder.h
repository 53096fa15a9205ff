/* A run as it is kept in its folder: the lock, the checkpoint, and the records in between. */
#ifndef STORE_RUN_FOLDER_H
#define STORE_RUN_FOLDER_H

#include "schedule/policy.h"
#include "store/recording.h"

/* Zeroed, it is closed. It points into itself, and must not move. */
typedef struct {
  folder_lock lock;
  kept_states states;
  recording recording;
  bool resumed;
  double seconds_before; /* of training, in earlier starts */
} run_folder;

/* Locks the folder, and resumes a new run from its checkpoint. */
bool run_folder_open(run_folder *self, run *source, const char *path, error *err);
void run_folder_close(run_folder *self);
/* Brings the checkpoint and the evaluations up to date. `seconds` is the whole training time. */
bool run_folder_save(run_folder *self, double seconds, const rank_usage *usage, error *err);
/* Between rounds: removes opaque states that are no longer needed. */
bool run_folder_drop_states(run_folder *self, double seconds, error *err);

#endif
