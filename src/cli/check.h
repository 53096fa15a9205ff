/* Looks for a model's usual faults, and prints a line on each. */
#ifndef CLI_CHECK_H
#define CLI_CHECK_H

#include "engine/job.h"

/* A digest of some short rollouts, which any process should arrive at. */
bool check_digest(job *source, int64_t steps, uint64_t *digest, error *err);
/* `digest` is another process's. False for faults too. */
bool check_system(job *source, int64_t steps, uint64_t digest, error *err);

#endif
