/* This process's CPUs and GPUs. The programs that a model starts inherit them. */
#ifndef DISPATCH_BINDING_H
#define DISPATCH_BINDING_H

#include "engine/resources.h"
#include "schedule/shares.h"

void binding_offer(rank_offer *offer);
/* From the main thread, before any model is loaded. */
bool binding_take(const rank_share *share, resources needs, error *err);

#endif
