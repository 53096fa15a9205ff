/* How halving divides a learner's budget into stages, and a stage into legs between scores. */
#ifndef DSML_LEARNERS_PLAN_H
#define DSML_LEARNERS_PLAN_H

#include "dsml/settings.h"

/* The survey is the first of the four rungs of halving. Replicas have no closing stage. */
enum { SURVEY, LAST_RUNG = 3, ALONE, CLOSING };

typedef struct {
  const dsml_settings *settings;
  bool has_free, has_fixed; /* values that can change along a line, and that cannot */
  double from, end;         /* costs */
  double budget;            /* the job's, when the plan was made */
  int64_t blends;           /* how many the latest generation of replicas has scored */
} plan;

typedef struct {
  double count, steps; /* the latter in each */
} legs;

static inline bool has_replicas(const dsml_settings *settings) {
  return settings->parallel > 1;
}

/* Begins it at the run's present cost. */
void plan_begin(plan *self);
double plan_rung_cost(const plan *self);
/* The cost from which values are chosen for what they bring at once. */
double plan_closing(const plan *self);
/* The cost at which a stage of so many lines ends, if it begins at `begun`. */
double plan_stage_end(const plan *self, int64_t stage, double lines, double begun);
/* How many of a rung's lines go on. Three rungs bring any number to two. */
size_t plan_survivors(const plan *self, int64_t rung, double lines);
legs plan_legs(const plan *self, int64_t stage, double lines, double begun, double end);
/* Those of a line that wins from now until the plan ends. */
double plan_steps_left(const plan *self, int64_t stage, double lines, double stage_end);

#endif
