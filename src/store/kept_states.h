/* RUN/states, where ranks store opaque states. A file stays while the last two checkpoints name it,
 * or work since the last one may. The answer's arrays are copied into each checkpoint as well. */
#ifndef STORE_KEPT_STATES_H
#define STORE_KEPT_STATES_H

#include "engine/job.h"
#include "model/state_file.h"

typedef struct {
  uint64_t name;
  int64_t round;   /* that made it last */
  int checkpoints; /* a bit for each of the last two that names it, the newest lowest */
} kept_state;

/* For a system whose state is not opaque, all of this does nothing. */
typedef struct {
  const simulator *system;
  kept_state *items;
  size_t count, unsaved; /* the latter have been made since the last checkpoint */
  size_t file_bytes;     /* the answer's, at that checkpoint */
  state_file answer;
} kept_states;

/* Checks the files that `stored` names, or if that is NULL makes the start. Files that it finds
 * count as made in `round`. */
bool kept_states_open(kept_states *self, const job *source, const archive *stored, int64_t round,
                      error *err);
/* Makes the start alone, in a folder that exists. */
bool kept_states_begin(const job *source, error *err);
void kept_states_close(kept_states *self);

void kept_states_note(kept_states *self, const void *states, size_t count, int64_t round);
bool kept_states_has(const kept_states *self, const void *states, size_t count);
/* Whether so many have piled up that a checkpoint should clear them. */
bool kept_states_are_many(const kept_states *self);

/* Before a checkpoint is written: syncs the files that it names, and adds the answer's arrays. */
bool kept_states_attach(kept_states *self, archive *contents, error *err);
/* After it. `contents` is NULL if it failed. Files that were made before `round` may go. */
void kept_states_release(kept_states *self, const archive *contents, int64_t round);

#endif
