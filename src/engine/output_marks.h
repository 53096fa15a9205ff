/* What one evaluation's further outputs were, and the test of whether a model still gives them.
 *
 * They are no part of the search, and may vary by themselves, as a measured time does. So an output
 * shows a change only if it differs from the record, and repeats itself at every point. One that is
 * absent, then or now, shows nothing. */
#ifndef ENGINE_OUTPUT_MARKS_H
#define ENGINE_OUTPUT_MARKS_H

#include "engine/pending.h"

typedef struct {
  uint64_t name; /* a digest */
  double value;  /* or a number that stands for an array */
} output_mark;

/* Zeroed, it is empty. */
typedef struct {
  size_t count;
  output_mark *items;
} output_marks;

void output_marks_destroy(output_marks *self);
void output_marks_copy(output_marks *to, const output_marks *from);
/* Adds those of a cell that it lacks. `taken` may be NULL. */
void output_marks_add(output_marks *self, const pending_trial *taken, size_t cell);
/* Of so many evaluations. */
void output_marks_bind(output_marks *each, size_t count, archive *store);

/* One output over the passes of a rescoring. */
typedef struct {
  char *name;
  bool is_array, varies;
  double *first; /* for each point, in the first pass */
} retested_output;

/* Zeroed, it is ready. */
typedef struct {
  retested_output *outputs;
  size_t count;
  int passes;
  char *difference; /* such as "an evaluation that gave the depth 2 now gives 3", or NULL */
} output_test;

void output_test_destroy(output_test *self);
/* Takes a pass, which has a trial of one cell for each record. Returns whether it needs no more,
 * and then there is a `difference` if an output has changed. */
bool output_test_take(output_test *self, const output_marks *records, const pending_round *pass);

#endif
