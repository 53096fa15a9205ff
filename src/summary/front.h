/* A front in summary.json and in the closing lines: its size, its ends and a balanced point. */
#ifndef SUMMARY_FRONT_H
#define SUMMARY_FRONT_H

#include "engine/job.h"

#include <jansson.h>

json_t *front_summary(const job *source);
/* From what that has given. */
void front_say(const json_t *described, const job *source, double hypervolume);

#endif
