/* How busy the ranks were, and what held them back. */
#ifndef SUMMARY_USAGE_H
#define SUMMARY_USAGE_H

#include "schedule/policy.h"
#include "store/json.h"

json_t *usage_summary(const rank_usage *ranks, double seconds);
void usage_say(const json_t *usage);

#endif
