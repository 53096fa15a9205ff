/* One generation's mutants and their futures: the trial that makes them, and their scores. */
#ifndef DSML_OFFSPRING_H
#define DSML_OFFSPRING_H

#include "dsml/settings.h"

/* Of a generation's finite scores; NAN where there were too few. */
typedef struct {
  double mean, best, spread;
  double horizon;   /* the end of the future that told the mutants apart best */
  double agreement; /* the correlation, across mutants, of odd with even futures */
  int64_t non_finite;
} generation_scores;

typedef struct {
  const dsml_settings *settings;
  size_t mutants;
  timescales planned;
  size_t futures, capacity;
  int64_t *lengths;
  double samples; /* per mutant */
  double *sums;
  double *means, *even_sums; /* per mutant */
} offspring;

typedef struct {
  int64_t steps, scores;
} future_plan;

/* At most, with tau up to that given and mu down to it. */
double offspring_bytes(const dsml_settings *settings, timescales times, size_t mutants);
int64_t offspring_cost(const dsml_settings *settings, timescales times, size_t mutants);
/* Of one mutant. The first future is the longest. */
size_t offspring_futures(const dsml_settings *settings, timescales times);
future_plan offspring_future(const dsml_settings *settings, timescales times, size_t future);

void offspring_create(offspring *self, const dsml_settings *settings, size_t mutants);
void offspring_destroy(offspring *self);
/* The caller adds where the mutants start and where they go. */
void offspring_ask(offspring *self, timescales times, uint64_t key, trial *work);
/* Paces a parent's progress as if the rest of the budget went on such generations. */
void offspring_pace(const offspring *self, timescales times, bool remakes_winner, void *parent);
/* Fills self->means. Returns the first of the best finite mutants, or -1. */
int64_t offspring_judge(offspring *self, generation_scores *scores);

enum { MOST_STATE_SAMPLES = 256 };
/* Scores a state where it stands: rule.scores times in each of `samples` columns. */
trial trial_of_state(const void *state, const char *noun, trial_rule rule, size_t samples,
                     double *sums);
/* A mark is a mean score, signed so that higher is better, and -INFINITY if it is not finite. */
double trial_mark(const trial *scored, const simulator *system);

#endif
