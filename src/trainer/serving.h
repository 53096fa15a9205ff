/* The part of rank 0's loop that calls no model: it takes results in, feeds workers and does all
 * that goes by the clock. */
#ifndef TRAINER_SERVING_H
#define TRAINER_SERVING_H

#include "trainer/trainer_state.h"

/* True if anything came in. */
bool trainer_serve(trainer *self);
/* The last of several is followed by the second. */
void trainer_take_report(trainer *self, piece_report *report);
void trainer_write_records(trainer *self);
void trainer_halt(trainer *self);

#endif
