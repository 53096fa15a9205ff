/* Rank 0's loop: keeps a sweep's runs going over the ranks, saves them, and ends them. */
#ifndef TRAINER_TRAINER_H
#define TRAINER_TRAINER_H

#include "dispatch/dispatcher.h"
#include "engine/sweep.h"

/* Reports its own errors. It does not return if a call of the model never does. */
exit_status trainer_run(const sweep *runs, dispatcher *ranks);

#endif
