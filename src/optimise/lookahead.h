/* The surrogate of a wide job, in either order. Every sample is scored, so all ranks have work. If
 * the quadratic foresaw their order, the distribution then takes further generations on the
 * quadratic alone, and the more the better it did (after saACM-ES: Loshchilov, Schoenauer and
 * Sebag, 2012). */
#ifndef OPTIMISE_LOOKAHEAD_H
#define OPTIMISE_LOOKAHEAD_H

#include "optimise/surrogate.h"

/* Takes in a scored generation. Returns how many more the model may stand in for. */
int lookahead_take(surrogate *self, const population *scored);
/* `chosen` lends its rule. */
void lookahead_run(const surrogate *self, int generations, distribution *target,
                   const selection *chosen, uint64_t key);

#endif
