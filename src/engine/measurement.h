/* Scoring the answer afresh, on noise that selection has never seen. Two scores tell whether there
 * is any noise; if so, a second trial takes the samples. Where the answer's score is on record, one
 * more that equals it will do. A costly model has a ration of scores, in which all of these count.
 */
#ifndef ENGINE_MEASUREMENT_H
#define ENGINE_MEASUREMENT_H

#include "base/moments.h"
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
  int64_t ration; /* the scores that are left, or INT64_MAX */
  moments *pool;  /* of the samples that count: the score's, and then each output's */
  int64_t pooled;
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
typedef enum { TO_CHECK_TARGET, TO_END_AT_TARGET, TO_END } measurement_purpose;
/* Until `done`, run `trial` and then call measurement_take. */
void measurement_begin(measurement *self, uint64_t key, measurement_purpose purpose);
/* The scores that the samples of a noisy answer would still take. */
int64_t measurement_samples_due(const measurement *self);
/* True if the answer is then another than the last checkpoint has. */
bool measurement_take(measurement *self);
/* Whether the answer meets a constraint, within two standard errors of its output. */
bool measurement_meets(const measurement *self, const constraint *limit);
bool measurement_is_feasible(const measurement *self);

#endif
