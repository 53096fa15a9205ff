/* This process's CPUs and GPUs. The programs that a model starts inherit them. */
#ifndef DISPATCH_BINDING_H
#define DISPATCH_BINDING_H

#include "engine/resources.h"
#include "schedule/shares.h"

/* Unasked, Open MPI binds each rank to one core, counting from the first. A model's threads would
 * share that core, and so would a second job. This undoes it, unless the ranks fill the node. */
void binding_widen(void);
void binding_offer(rank_offer *offer);
/* Call it from the main thread, before any model is loaded. */
bool binding_take(const rank_share *share, resources needs, error *err);

#endif
