/* The point to recommend. Without noise it is the best that was ever scored. With noise the best
 * score is partly luck, so it is the distribution's centre; and after a restart the old centre
 * holds its place until the new one beats it on the same noise. Before that, the centre is the
 * answer only while it is ahead of the start. */
#ifndef OPTIMISE_ANSWER_H
#define OPTIMISE_ANSWER_H

#include "optimise/population.h"

typedef struct {
  const cns_settings *settings;
  void *state;
  double loss;     /* its standing, without noise; infinite until a sample has scored */
  double *outputs; /* those that are constrained, without noise */
  double jitter;   /* the most that round-off has moved a score, as a fraction of it */
  int64_t noisy, feasible, held;
  void *start; /* the field's values that the first search must beat under noise */
  /* While held: fading sums of the centre's gain over the answer, of its square, and of 1. */
  double duel[3];
} answer;

void answer_create(answer *self, const distribution *first, population *scratch);
void answer_destroy(answer *self);
void answer_bind(answer *self, archive *store, const void *stored);

/* A duel scores two rows of values on the same noise: the point that is held, then the centre. */
bool answer_wants_duel(const answer *self, const distribution *source, population *scratch,
                       int64_t generation);
void answer_write_duel(const answer *self, const distribution *source, void *rows);
/* `gain` is the first row's loss less the second's. */
void answer_take_duel(answer *self, double gain);
/* A feasible point that was scored before the run. */
void answer_import(answer *self, const void *values, double loss);
/* Noise has just shown, in this trial if there is one. The answer so far becomes the start to beat.
 */
void answer_defend(answer *self, const population *scored);
/* A feasible point that has been scored. */
void answer_offer(answer *self, const void *values, double loss, const double *outputs);
/* Two scores of one point. Returns whether they differ by no more than round-off. */
bool answer_take_twins(answer *self, double first, double second);
/* Under noise, moves to the centre if it may, and is inside the job's constraints. */
void answer_follow(answer *self, const distribution *source, population *scratch, bool is_inside);
void answer_hold(answer *self);

bool answer_is_start(const answer *self);

#endif
