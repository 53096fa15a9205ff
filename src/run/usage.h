/* How busy the ranks were, and what held them back. */
#ifndef RUN_USAGE_H
#define RUN_USAGE_H

#include "run/executor.h"
#include "run/json.h"

json_t *usage_summary(const executor *ranks, double seconds);
void usage_say(const json_t *usage);

#endif
