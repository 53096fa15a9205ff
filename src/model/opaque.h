/* A state that dsml cannot see into. The engine handles only its name. It stays live in the model's
 * process through a whole rollout, and is written to the run's folder only if it may be a parent.
 * Every rollout begins from a copy, so a state's bytes never depend on where it was made. */
#ifndef MODEL_OPAQUE_H
#define MODEL_OPAQUE_H

#include "model/workspace.h"

/* The first exception of each type that a line is lost to is left among the states, in a file with
 * this ending. Rank 0 shows it, and adds the second ending. */
#define TRACEBACK_ENDING ".traceback"
#define SHOWN_ENDING ".shown"

/* Fails unless a state's file is there, or shows within seconds, as another host's may. */
bool opaque_await(const char *folder, const char *path, error *err);
/* Makes a stored state the live one; with NULL, the spare. */
bool opaque_load(workspace *space, const void *state, error *err);
/* Stores the live state under the name in `state`; with NULL, as the spare. */
bool opaque_store(workspace *space, const void *state, error *err);
/* From now on this process syncs each state that it stores. Rank 0 syncs those that a checkpoint
 * names, but on Lustre that does not flush what another host has written. */
void opaque_sync_stores(void);
/* Makes the starting state, and stores it. */
bool opaque_begin(const simulator *system, uint64_t key, const void *state, error *err);

#endif
