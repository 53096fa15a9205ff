/* The point to recommend. Without noise it is the best that was ever scored. With noise the best
 * score is partly luck, so it is the distribution's centre, once that has won its duel: against the
 * start in the first search, and against the old centre after a restart. */
#ifndef OPTIMISE_ANSWER_H
#define OPTIMISE_ANSWER_H

#include "optimise/points.h"

enum { NOT_HELD, HELD_AFTER_RESTART, HELD_AGAINST_START };

typedef struct {
  const search_settings *settings;
  void *state;
  double loss;     /* its standing, without noise; infinite until a point has scored */
  double *outputs; /* those that are constrained, without noise */
  double jitter;   /* the most that round-off has moved a score, as a fraction of it */
  int64_t source, noisy, feasible, held;
  void *start; /* the values that the first search must beat under noise */
  double start_loss;
  /* While it is held: fading sums of the centre's gain in the duels, of its square, and of 1. */
  double gain, square, weight;
  double *home[FACTORS]; /* room for answer_locate */
} answer;

void answer_create(answer *self, const search_settings *settings);
void answer_destroy(answer *self);
void answer_bind(answer *self, archive *store, const void *stored);

static inline void *answer_values(const answer *self) {
  return (char *)self->state + self->settings->space.field->offset;
}

/* The best standing so far; NAN under noise, when single scores do not compare. */
static inline double answer_record(const answer *self) {
  return self->noisy ? NAN : self->loss;
}

/* In search coordinates, until the next call. */
double *const *answer_locate(const answer *self);
bool answer_is_start(const answer *self);

/* Stands at a point that has no score yet. */
void answer_begin(answer *self, const void *values, bool feasible);
/* A point that the model has scored. */
void answer_offer(answer *self, const point_table *points, size_t row);
/* Two scores of one point. Returns whether they differ by no more than round-off. */
bool answer_take_repeat(answer *self, double first, double second);

/* The rest is for noise. Makes these values, which may be its own, the start to beat. */
void answer_defend(answer *self, const void *values);
/* The same for a model's estimate, which earlier duels say nothing of. */
void answer_replace(answer *self, const void *values);
void answer_hold_after_restart(answer *self);
/* The values that the centre has to beat in this generation; NULL if no duel is due. */
const void *answer_defender(const answer *self, int64_t generation);
/* `gain` is the defender's loss less the centre's, on the same noise. */
void answer_take_duel(answer *self, double gain);
/* After a generation. Returns whether the centre may take its place. */
bool answer_gives_way(answer *self);

#endif
