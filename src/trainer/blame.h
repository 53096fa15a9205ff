/* Ending a run for a failure, with a message that says where it was. */
#ifndef TRAINER_BLAME_H
#define TRAINER_BLAME_H

#include "trainer/trainer_state.h"

void blame_member(trainer *self, const member *culprit, error *err);
/* For a call that is no piece of work. One that fails after a stop may have been cut short. */
void blame_call(trainer *self, const member *culprit, error *err);
void blame_piece(trainer *self, const piece *work, int rank, error *err);

#endif
