/* --dry-run and --keys: check a job, and say what it would do. */
#ifndef CLI_DRY_RUN_H
#define CLI_DRY_RUN_H

#include "engine/sweep.h"

/* The output is itself a job file, with the estimates as comments. */
bool dry_run(const sweep *runs, int ranks, error *err);
/* Lists every key that the job, or a sweep's first member, takes. */
bool dry_run_keys(const sweep *runs, error *err);

#endif
