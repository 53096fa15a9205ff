/* What CNS adds to /history. */
#ifndef CNS_COLUMNS_H
#define CNS_COLUMNS_H

#include "algo/cns/population.h"

void columns_declare(const cns_settings *settings, algorithm_setup *setup);
/* Sets all but result->exact, with the batch's mean as the score. */
void columns_fill(const population *scored, const distribution *source, int64_t restarts,
                  outcome *result);

#endif
