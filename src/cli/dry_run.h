/* --dry-run: checks a job, prints it resolved, and says what it would take. */
#ifndef CLI_DRY_RUN_H
#define CLI_DRY_RUN_H

#include "engine/sweep.h"

/* The output is itself a job file, with the estimates as comments. */
bool dry_run(const sweep *runs, int ranks, error *err);

#endif
