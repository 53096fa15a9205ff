/* Short rollouts of a job's system, from the candidates of its first round. They go through
 * no journal and count as no cost. */
#ifndef CHECK_ROLLOUTS_H
#define CHECK_ROLLOUTS_H

#include "engine/job.h"

typedef struct {
  job *job;
  size_t rows;
  int64_t steps;                    /* 0 for an objective */
  char *starts;                     /* a state per row */
  double round_steps, round_scores; /* of the whole first round */
  bool shared_noise;                /* whether advance is to be given it as training would */
  bool may_fail;                    /* as in a trial's rule */
} rollouts;

/* Per row: the state after the steps, and over as many steps more the scores, and the outputs that
 * are objectives or constrained. */
typedef struct {
  char *states;
  double *sums, *outputs;
} rollouts_result;

typedef enum { ONE_BY_ONE, BACKWARDS, TOGETHER } rollouts_order;

typedef struct {
  const char *what; /* as in "the field x", or NULL for the same bits; the job owns it */
  bool is_rounding; /* whether sums in another order could explain it */
} difference;

/* Takes up to `most_rows` starts from the round. Destroy these after a failure too. */
bool rollouts_create(rollouts *self, job *source, const trial_round *round, size_t most_rows,
                     int64_t steps, error *err);
void rollouts_destroy(rollouts *self);
bool rollouts_run(const rollouts *self, rollouts_order order, rollouts_result *result, error *err);
void rollouts_result_destroy(rollouts_result *self);

difference rollouts_compare(const rollouts *self, const rollouts_result *a,
                            const rollouts_result *b);
/* Runs up to `most` cells of a finished trial again, each alone, and compares their sums. */
bool rollouts_redo(const simulator *system, const trial *done, size_t most, difference *found,
                   error *err);
/* A digest of the starts and a result. */
uint64_t rollouts_digest(const rollouts *self, const rollouts_result *result);

/* Whether clones of the first start differ after `steps` steps on noise of their own. */
bool rollouts_clones_diverge(const rollouts *self, int64_t steps, bool *diverge, error *err);
/* Whether a rollout ends in other scores if its state is stored and loaded halfway. */
bool rollouts_storing_alters(const rollouts *self, bool *alters, error *err);
/* Whether other values of a parameter change the scores, on the same noise. */
bool rollouts_parameter_matters(const rollouts *self, size_t index, bool *matters, error *err);
/* The field that scoring alters, or NULL. */
bool rollouts_scoring_alters(const rollouts *self, const char **altered, error *err);
/* Seconds per trajectory for one step, or for one score, with the lanes full. */
bool rollouts_time(const rollouts *self, bool of_step, double *seconds, error *err);

#endif
