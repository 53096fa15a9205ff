/* What status.json holds. */
#ifndef RUN_STATUS_H
#define RUN_STATUS_H

#include "run/json.h"
#include "run/run.h"

/* Of any trainer, a sweep's too. `message` may be NULL. */
json_t *status_create(ending end, const char *message, double fraction, int ranks);
json_t *status_of_run(const run *source, ending end, const char *message, int ranks);
/* Adds the generations, cost, time and score, which a summary has as well. */
void status_add_progress(json_t *report, const run *source, double score);

#endif
