/* summary.json and status.json, and the closing lines that say the same. */
#ifndef RUN_SUMMARY_H
#define RUN_SUMMARY_H

#include "run/run.h"

#include <jansson.h>

/* JSON has no NaN; this gives null. */
json_t *json_finite(double value);
/* Takes over `contents`. */
bool json_write(const char *folder, const char *file, json_t *contents, error *err);
/* NULL unless the file holds a JSON object. */
json_t *json_read(const char *folder, const char *file);

/* What status.json holds of any trainer. `message` may be NULL. */
json_t *status_create(ending end, const char *message, double fraction, int ranks);
json_t *status_of_run(const run *source, ending end, const char *message, int ranks);

/* How busy the ranks were over `seconds`, and what held them back. */
json_t *usage_summary(const executor *ranks, double seconds);
void usage_say(const json_t *usage);

/* A metric_sink for a JSON object. */
void metric_add(void *metrics, const char *name, double value);
/* `metrics` may be NULL. */
json_t *summary_create(const run *source, json_t *metrics);
void summary_say(const json_t *summary, const run *source);

#endif
