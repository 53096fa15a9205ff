/* Looks for a model's usual faults, for dsml check and as training begins. */
#ifndef CHECK_CHECK_H
#define CHECK_CHECK_H

#include "engine/job.h"

/* A digest of some short rollouts, which any process should arrive at. */
bool check_digest(job *source, int64_t steps, uint64_t *digest, error *err);
/* `digest` is another process's. False for faults too. */
bool check_system(job *source, int64_t steps, uint64_t digest, error *err);
/* The same checks, silent, and only as far as they take about a second and no evaluation of a plain
 * objective. False for a fault that would make the result wrong; a lesser one becomes a warning.
 * `round` is the run's first, and `has_results` says whether its sums are in. `seconds_per_cost` is
 * what it took, or 0 if that is not known. */
bool check_training(job *source, const trial_round *round, bool has_results,
                    double seconds_per_cost, error *err);

#endif
