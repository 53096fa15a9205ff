/* What summary.json holds, and the closing lines that say the same. */
#ifndef SUMMARY_SUMMARY_H
#define SUMMARY_SUMMARY_H

#include "engine/run.h"
#include "engine/sweep.h"
#include "store/json.h"

/* `metrics` may be NULL. */
json_t *summary_create(const run *source, double seconds, json_t *metrics);
void summary_say(const json_t *summary, const run *source);

/* Also when quiet. */
void summary_warn(const json_t *summary);

/* The warnings of all members, each once, with how many have it. */
json_t *sweep_warnings(const json_t *summaries);
/* Writes sweep.csv and says the same, from an array of summaries; null stands for a member that
 * has not run. */
bool sweep_report(const sweep *self, const json_t *summaries, error *err);

#endif
