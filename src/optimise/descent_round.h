/* By generations, a descent's probes have rounds of their own. Samples fill these to the job's
 * width, and make a generation if they are enough. */
#ifndef OPTIMISE_DESCENT_ROUND_H
#define OPTIMISE_DESCENT_ROUND_H

#include "optimise/search.h"

/* Lists the samples, then the probes, then a twin of the last if that is due. Returns how many
 * probes there are. */
size_t descent_round_list(search *self, uint64_t key);
/* Once they have their losses. Returns whether what it leaves of the population is a generation. */
bool descent_round_tell(search *self, size_t probe_count, outcome *result);

#endif
