/* The part of rank 0's loop that may call a model: a step of a run, or a piece of its own. */
#ifndef TRAINER_WORKING_H
#define TRAINER_WORKING_H

#include "trainer/trainer_state.h"

/* Does one such thing. False if there is nothing to do but wait. */
bool trainer_work(trainer *self);

#endif
