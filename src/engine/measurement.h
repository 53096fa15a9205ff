/* Scoring the answer afresh, on noise that selection has never seen. Two scores tell whether there
 * is any noise; if so, a second trial takes the samples. Where the answer's score is on record, one
 * more that equals it will do. */
#ifndef ENGINE_MEASUREMENT_H
#define ENGINE_MEASUREMENT_H

#include "engine/job.h"

typedef struct {
  double mean, standard_error; /* of the finite samples; NAN if there are none */
  int64_t samples, non_finite;
} estimate;

typedef struct {
  const job *job;
  uint64_t key;
  trial trial;
  int64_t *lengths;
  double *sums;
  int64_t cost;
  bool done, confirms; /* the latter while `result` is the score on record */
  estimate result;
  estimate *outputs; /* those that are constrained */
  /* Where the algorithm has two contenders, a trial of each comes first. */
  answer_scoring scoring;
  int contenders_left;
  double first_mark;
} measurement;

void measurement_create(measurement *self, const job *source);
void measurement_destroy(measurement *self);
/* Until `done`, run `trial` and then call measurement_take. */
void measurement_begin(measurement *self, uint64_t key, bool is_last);
/* True if the answer is then another than the last checkpoint has. */
bool measurement_take(measurement *self);
/* Whether the answer meets a constraint, within two standard errors of its output. */
bool measurement_meets(const measurement *self, const constraint *limit);
bool measurement_is_feasible(const measurement *self);

#endif
