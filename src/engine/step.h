/* The one way in which a run moves on. The trainer, a worker with a loan and the library each call
 * run_step in their own loop, and get the scores of a round in their own way. */
#ifndef ENGINE_STEP_H
#define ENGINE_STEP_H

#include "engine/run.h"

typedef struct {
  run *run;
  void *owner; /* for the next two */
  /* Called between rounds, when the run is in its next phase and may be saved. False pauses it. */
  bool (*may_go_on)(void *owner);
  /* For a run by arrival: a slot whose scores are in, or NO_SLOT. */
  size_t (*next_arrival)(void *owner);
  bool is_asked;  /* whether a round is out; the owner clears it to abandon that round */
  size_t arrived; /* after STEP_ARRIVED: the slot that has a new trial, or NO_SLOT */
} stepper;

typedef enum {
  STEP_ASKED,   /* score run->pending, and then step again */
  STEP_ARRIVED, /* step again */
  STEP_PAUSED,  /* by the owner, or until a slot's scores are in */
  STEP_OVER,    /* the run has ended, and its answer is measured */
  STEP_FAILED
} step_result;

/* Takes in the round that is out, and goes on to the next work. `seconds` is the training time, for
 * the history. */
step_result run_step(stepper *self, double seconds, error *err);

#endif
