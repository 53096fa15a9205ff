/* What status.json holds. */
#ifndef SUMMARY_STATUS_H
#define SUMMARY_STATUS_H

#include "engine/run.h"
#include "schedule/policy.h"
#include "store/json.h"

/* Of any trainer, a sweep's too. `message` may be NULL. */
json_t *status_create(stop_reason reason, const char *message, double fraction,
                      const rank_usage *ranks);
json_t *status_of_run(const run *source, double seconds, stop_reason reason, const char *message,
                      const rank_usage *ranks);
/* Adds the generations, cost, time and score, which a summary has as well. */
void status_add_progress(json_t *report, const run *source, double seconds, double score);

#endif
