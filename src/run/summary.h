/* What summary.json holds, and the closing lines that say the same. */
#ifndef RUN_SUMMARY_H
#define RUN_SUMMARY_H

#include "run/json.h"
#include "run/run.h"

/* A metric_sink for a JSON object. */
void metric_add(void *metrics, const char *name, double value);
/* `metrics` may be NULL. */
json_t *summary_create(const run *source, json_t *metrics);
void summary_say(const json_t *summary, const run *source);

#endif
