/* A descent within a trust region, on a model that is fitted to the archive: see trust.c. It is
 * passive: it lists the points that it needs, its probes, and moves on once all have been scored.
 */
#ifndef OPTIMISE_LOCAL_TRUST_H
#define OPTIMISE_LOCAL_TRUST_H

#include "optimise/local/trust_plan.h"

void trust_create(trust_descent *self, evaluator *known);
void trust_destroy(trust_descent *self);
void trust_bind(trust_descent *self, archive *store);
/* `spread` has one for each number, which is 0 to hold it. */
void trust_begin(trust_descent *self, const void *values, const double *spread, bool yields);
/* Once the archive has all of the probes. The next are `width` at the most, but for a survey's. */
void trust_advance(trust_descent *self, size_t width, uint64_t key);

#endif
