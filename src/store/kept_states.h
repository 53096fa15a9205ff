/* RUN/states, where ranks store opaque states. A file stays while one of the last two checkpoints
 * names it, or the run may need it. So that the others can go between checkpoints, the run's own
 * state is noted there too, quickly and unsynced; a start goes on from that note if it is whole.
 * The answer's arrays are copied into each checkpoint. */
#ifndef STORE_KEPT_STATES_H
#define STORE_KEPT_STATES_H

#include "engine/job.h"
#include "model/state_file.h"

typedef struct {
  uint64_t name;
  int64_t round;   /* the latest that made or needed it */
  int checkpoints; /* a bit for each of the last two that names it, the newest lowest */
} kept_state;

/* For a system whose state is not opaque, all of this does nothing. */
typedef struct {
  const simulator *system;
  kept_state *items;
  size_t count;
  size_t fresh;            /* how many have been made since files were last removed */
  size_t pinned;           /* how many then stayed only for a checkpoint */
  size_t in_round, widest; /* how many the latest round has made, and the most that any has */
  int64_t round;
  size_t file_bytes; /* the answer's, at the last checkpoint */
  state_file answer;
} kept_states;

/* Checks the files that `stored` names, and replaces its arrays by a later note's; *is_later if so.
 * If `stored` is NULL, it makes the start. */
bool kept_states_open(kept_states *self, const job *source, archive *stored, bool *is_later,
                      error *err);
/* Makes the start alone, in a folder that exists. */
bool kept_states_begin(const job *source, error *err);
void kept_states_close(kept_states *self);

void kept_states_add(kept_states *self, const void *states, size_t count, int64_t round);
bool kept_states_has(const kept_states *self, const void *states, size_t count);
/* Whether enough have been made to be worth a note. */
bool kept_states_are_many(const kept_states *self);
/* Whether too many are left after a note, for the sake of old checkpoints. */
bool kept_states_are_pinned(const kept_states *self);
/* Notes what a checkpoint would hold now, and removes the files that are no longer needed. */
bool kept_states_note(kept_states *self, archive *contents, error *err);

/* Before a checkpoint is written: syncs the files that it names, and adds the answer's arrays. */
bool kept_states_attach(kept_states *self, archive *contents, error *err);
/* After it. `contents` is NULL if it failed. */
void kept_states_release(kept_states *self, const archive *contents);

#endif
