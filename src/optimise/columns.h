/* What CNS adds to /history. */
#ifndef OPTIMISE_COLUMNS_H
#define OPTIMISE_COLUMNS_H

#include "optimise/population.h"

void columns_declare(const cns_settings *settings, algorithm_setup *setup);
/* Sets all but result->exact, with the batch's mean as the score. */
void columns_fill(const population *scored, const distribution *source, int64_t restarts,
                  outcome *result);

#endif
