/* A run's folder: its files, and how its checkpoint is replaced and recovered. */
#ifndef RUN_FOLDER_H
#define RUN_FOLDER_H

#include "base/archive.h"

#define CHECKPOINT_FILE "checkpoint.h5"
#define PREVIOUS_FILE "checkpoint.previous.h5"
#define STATUS_FILE "status.json"
#define SUMMARY_FILE "summary.json"
#define SWEEP_FILE "sweep.csv"
/* Two files, since reading the locked one would drop the lock. */
#define LOCK_FILE ".lock"
#define OWNER_FILE ".owner"

bool folder_has(const char *folder, const char *file);
void folder_remove(const char *folder, const char *file);
/* Renames a folder that holds a run to FOLDER.old-N. `keep` is a folder that must not move. */
bool folder_move_aside(const char *folder, const char *keep, error *err);
/* Whether the user has left a stop file. It is removed, so that the next start goes on. */
bool folder_take_stop_file(const char *folder);

/* A failure at any point leaves the last checkpoint whole. */
bool checkpoint_write(const char *folder, const archive *contents, error *err);
/* Reads the checkpoint, or the one before if that is damaged. *found is false if there is none. */
bool checkpoint_read(const char *folder, archive *contents, bool *found, error *err);

#endif
