/* A run as it is kept in its folder: the lock, the checkpoint, and the records in between. */
#ifndef STORE_RUN_FOLDER_H
#define STORE_RUN_FOLDER_H

#include "schedule/policy.h"
#include "store/recording.h"
#include "store/sources.h"

/* Zeroed, it is closed. It points into itself, and must not move. */
typedef struct {
  folder_lock lock;
  kept_states states;
  recording recording;
  sources sources;
  bool resumed;
  bool has_begun;        /* until then nothing in the folder is changed */
  double seconds_before; /* of training, in earlier starts */
} run_folder;

/* Locks the folder, and resumes a new run from its checkpoint. The run is then in doubt if the
 * files in its model's `fingerprint` have changed, or if that is NULL, as it is for a caller's
 * model. */
bool run_folder_open(run_folder *self, run *source, const char *path, const char *fingerprint,
                     error *err);
static inline bool run_folder_may_begin(const run_folder *self) {
  return !self->has_begun && !run_is_in_doubt(self->recording.run);
}

/* Takes the model as it is now for the run's own, and removes the results of the last start. */
bool run_folder_begin(run_folder *self, error *err);
/* After a piece of work, and before it is recorded. `lines` are as for sources_note. */
bool run_folder_note_files(run_folder *self, const char *lines, error *err);
/* Once training has ended. Puts the run in doubt if its model's files have changed meanwhile. */
void run_folder_check_files(run_folder *self);
void run_folder_close(run_folder *self);
/* Brings the checkpoint and the evaluations up to date. `seconds` is the whole training time. */
bool run_folder_save(run_folder *self, double seconds, const rank_usage *usage, error *err);
/* Between rounds: removes opaque states that are no longer needed. */
bool run_folder_drop_states(run_folder *self, double seconds, error *err);

#endif
