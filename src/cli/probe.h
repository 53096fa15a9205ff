/* Short rollouts of a job's system, from the candidates of its first round, for dsml check. */
#ifndef CLI_PROBE_H
#define CLI_PROBE_H

#include "engine/job.h"

typedef struct {
  job *job;
  size_t rows;
  int64_t steps;                    /* 0 for an objective */
  char *starts;                     /* a state per row */
  double round_steps, round_scores; /* of the whole first round */
} probe;

/* Per row: the state after the steps, and the scores over as many steps more. */
typedef struct {
  char *states;
  double *sums;
} probe_result;

typedef enum { ONE_BY_ONE, BACKWARDS, TOGETHER } probe_order;

/* Destroy these after a failure too. */
bool probe_create(probe *self, job *source, int64_t steps, error *err);
void probe_destroy(probe *self);
bool probe_run(const probe *self, probe_order order, probe_result *result, error *err);
void probe_result_destroy(probe_result *self);

/* The first field in which two states differ, or NULL. */
const char *probe_changed_field(const probe *self, const void *a, const void *b);
/* What differs, as in "the field x"; NULL if nothing does. It lives as long as the job. */
const char *probe_difference(const probe *self, const probe_result *a, const probe_result *b);
/* A digest of the starts and a result. */
uint64_t probe_digest(const probe *self, const probe_result *result);

/* Whether clones of the first start differ after `steps` steps on noise of their own. */
bool probe_clones_diverge(const probe *self, int64_t steps, bool *diverge, error *err);
/* Whether a rollout ends in other scores if its state is stored and loaded halfway. */
bool probe_storing_alters(const probe *self, bool *alters, error *err);
/* Whether other values of a parameter change the scores, on the same noise. */
bool probe_parameter_matters(const probe *self, size_t index, bool *matters, error *err);
/* The field that scoring alters, or NULL. */
bool probe_scoring_alters(const probe *self, const char **altered, error *err);
/* Seconds per trajectory for one step, or for one score, with the lanes full. */
bool probe_time(const probe *self, bool of_step, double *seconds, error *err);

#endif
