/* What a trust-region descent makes of its probes, once they are scored. */
#ifndef OPTIMISE_LOCAL_TRUST_MOVE_H
#define OPTIMISE_LOCAL_TRUST_MOVE_H

#include "optimise/local/trust_state.h"

/* How many points the model is fitted to. */
size_t trust_window(const trust_descent *self);
/* Moves to the best of the probes, and resizes the region by the best of the trials. */
void trust_take_probes(trust_descent *self);

#endif
