/* Where a trust-region descent puts its probes. Points are in the region's coordinates. */
#ifndef OPTIMISE_LOCAL_TRUST_PROBES_H
#define OPTIMISE_LOCAL_TRUST_PROBES_H

#include "optimise/local/step.h"
#include "optimise/local/trust_state.h"

bool trust_add_probe(trust_descent *self, const double *z);
/* The fall in merit that the model gives the step, as the bounds and grids leave it. */
double trust_promise(const trust_descent *self, const step_model *stepping, const double *step);
void trust_add_trials(trust_descent *self, step_model *stepping, const double *first);
/* First along the directions in which the slope is least known, then at random. Each goes downhill,
 * or away from a bound that would cut it short. */
void trust_add_repairs(trust_descent *self, const step_model *stepping, const double *doubtful,
                       const double *around, double radius, size_t wanted, uint64_t key);

#endif
