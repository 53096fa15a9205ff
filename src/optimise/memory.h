/* The memory that a search may come to need. */
#ifndef OPTIMISE_MEMORY_H
#define OPTIMISE_MEMORY_H

#include "optimise/settings.h"

bool search_claim_memory(const search_settings *settings, const algorithm_setup *setup, error *err);
/* Refuses a dimension that is sure not to fit, before the system has taken memory for it. */
bool search_admit(options *job, double dimension, memory_budget memory, error *err);

#endif
