/* Between a posterior's points and the model. It makes a round of the points that the prior allows,
 * turns their scores into losses, which are negative log likelihoods, and keeps the best point. */
#ifndef BAYES_POSTERIOR_SCORER_H
#define BAYES_POSTERIOR_SCORER_H

#include "bayes/posterior/prior.h"
#include "bayes/posterior/rows.h"

typedef struct {
  const double *point;
  double log_prior;        /* with the factor; minus infinity if it was ruled out, and not scored */
  double loss;             /* infinite if the point is impossible, and NAN if its score failed */
  const double *residuals; /* if they were wanted, and the loss is finite */
} scored_point;

typedef struct {
  const algorithm_setup *setup;
  const prior *prior;
  double noise; /* a residual's deviation: NAN without residuals, and 0 if it is inferred */
  int64_t scored, drew, residual_count;
  int64_t observations;      /* the residuals that have not always been 0 */
  double height, best_score; /* the best point's log density, and the system's own score */
  double worst_score;        /* as a loss, of those that are finite */
  int64_t worst_count;
  void *best; /* as a state */

  /* The round that was asked for. */
  row_table points; /* each followed by its log prior */
  size_t room;      /* the evaluations that the budget still allows it */
  trial trial;
  char *values;
  double *scores;
} scorer;

void scorer_create(scorer *self, const algorithm_setup *setup, const prior *before,
                   double deviation);
void scorer_destroy(scorer *self);
void scorer_bind(scorer *self, archive *store, const void *answer);
uint64_t scorer_key(const scorer *self, uint64_t purpose);
enum { KEY_DRAWS, KEY_SCORES, KEY_SAMPLES, KEY_SCOUTS, KEY_NOISES };

/* These three make a round, and change nothing that is saved. The second takes points in order
 * until `most` of the round's need a score, or the budget is spent. */
void scorer_begin(scorer *self);
bool scorer_add(scorer *self, const double *points, size_t count, size_t most, error *err);
trial_round scorer_round(scorer *self);

static inline bool scorer_is_full(const scorer *self, size_t most) {
  return self->trial.rows >= smaller(most, self->room);
}

/* Before a round is taken. Returns whether it has shown a residual to be an observation after all,
 * so that the losses of earlier rounds are of another likelihood. */
bool scorer_recount(scorer *self);
/* One for each point of the round, for the caller to free. */
scored_point *scorer_take(scorer *self, outcome *result);

static inline bool scorer_infers_noise(const scorer *self) {
  return self->noise == 0;
}

/* The loss of a score, which for a fit is the sum of the squared residuals; and back. */
double scorer_loss(const scorer *self, double value);
double scorer_squares(const scorer *self, double loss);
/* A draw of the noise, if that is inferred, given a point with this loss. */
double scorer_draw_noise(const scorer *self, double loss, uint64_t key);
/* A large loss that many points share, as when 1e100 stands for the impossible; else infinite. */
double scorer_stand_in(const scorer *self);

#endif
