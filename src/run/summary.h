/* summary.json and status.json, and the closing lines that say the same. */
#ifndef RUN_SUMMARY_H
#define RUN_SUMMARY_H

#include "run/run.h"

#include <jansson.h>

/* status.json is rewritten this often, which tells a reader on another node that the run lives. */
enum { STATUS_SECONDS = 10 };

/* JSON has no NaN; this gives null. */
json_t *json_finite(double value);
/* Takes over `contents`. */
bool json_write(const char *folder, const char *file, json_t *contents, error *err);

/* What status.json holds of any trainer. `message` may be NULL. */
json_t *status_create(ending end, const char *message, double fraction, int ranks);
json_t *status_of_run(const run *source, const char *message, int ranks);

/* How busy the ranks were over `seconds`, and what held them back. */
json_t *usage_summary(const executor *ranks, double seconds);
void usage_say(const json_t *usage);

/* `with_metrics` calls into the model. */
json_t *summary_create(const run *source, bool with_metrics);
void summary_say(const json_t *summary, const run *source);

#endif
