/* The files of a run's folder. */
#ifndef FORMAT_FOLDER_H
#define FORMAT_FOLDER_H

#include "base/files.h"

#include <stdlib.h>
#include <unistd.h>

#define CHECKPOINT_FILE "checkpoint.h5"
#define PREVIOUS_FILE "checkpoint.previous.h5"
#define STATUS_FILE "status.json"
#define SUMMARY_FILE "summary.json"
#define FAILED_PIECE_FILE "failed-piece.h5"
#define JOURNAL_FOLDER "journal"
#define JOURNAL_ENDING ".bin"
#define EVALUATIONS_FOLDER "evaluations"
#define BEST_FOLDER "best"
#define STATES_FOLDER "states"
#define SWEEP_FILE "sweep.csv"
/* Two files, since reading the locked one would drop the lock. */
#define LOCK_FILE ".lock"
#define OWNER_FILE ".owner"

static inline bool folder_has(const char *folder, const char *file) {
  char *path = path_join(folder, file);
  bool has = path_exists(path);
  free(path);
  return has;
}

static inline void folder_remove(const char *folder, const char *file) {
  char *path = path_join(folder, file);
  unlink(path);
  free(path);
}

#endif
