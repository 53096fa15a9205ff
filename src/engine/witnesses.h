/* A few evaluations that a run keeps whole, with their streams, so that a later start can run them
 * again and see whether the model still gives the same. They are chosen from whole rounds, and so
 * depend on the job alone. */
#ifndef ENGINE_WITNESSES_H
#define ENGINE_WITNESSES_H

#include "engine/output_marks.h"

/* Enough to show a change in a part of the space, and few enough to pay for at each start. One more
 * has room while it is compared with them. */
enum { MOST_WITNESSES = 6, WITNESS_ROOM = MOST_WITNESSES + 1 };
/* What a witness gave: its sum, a number that stands for its residuals, and the trial's outputs. */
enum { WITNESS_SUM, WITNESS_RESIDUALS, WITNESS_OUTPUTS };

typedef struct {
  trial_rule rule; /* of its one cell */
  int64_t length, round;
  int64_t from_start; /* whether it began in the job's starting state, which the model makes */
} witness;

/* Zeroed, it keeps none. The first is the best so far, or the latest where candidates are no
 * points. The second is the earliest, and the rest lie far apart. */
typedef struct {
  const job *job;
  size_t most, width; /* of witnesses, and of each one's values */
  int64_t count, cells_seen, next_cell;
  witness items[WITNESS_ROOM];
  output_marks marks[WITNESS_ROOM];
  double *values;
  char *states;
} witnesses;

void witnesses_create(witnesses *self, const job *source);
void witnesses_destroy(witnesses *self);
/* Loading creates them, if the archive has any. */
void witnesses_bind(witnesses *self, const job *source, archive *store);
void witnesses_copy(witnesses *to, const witnesses *from);

/* Looks through a finished trial, before the algorithm is told of it. */
void witnesses_observe(witnesses *self, const pending_round *taken, size_t index, int64_t round);
/* Adds the best of a trial's recalled cells, and others while there are too few. */
void witnesses_add_finished(witnesses *self, const pending_round *asked, size_t index);
/* Takes in the outputs that the model has gained, from a pass over a copy that has agreed. */
void witnesses_add_outputs(witnesses *self, const witnesses *copy, const pending_round *pass);
/* Adds a state, with a score that is known to be its own. */
void witnesses_add_known(witnesses *self, const void *state, const answer_scoring *known);

/* Whether a state is the start that the model makes. */
bool witness_is_start(const job *source, const void *state);
/* The values of a cell, as a witness has them; NAN where the cell has none. */
void witness_values(const witnesses *self, const trial *done, size_t cell, double *values);

static inline char *witness_state(const witnesses *self, size_t index) {
  return self->states + index * self->job->system->state_bytes;
}

#endif
