#include "engine/step.h"

step_result run_step(stepper *self, double seconds, error *err) {
  run *source = self->run;
  bool has_scores = self->is_asked;
  self->is_asked = false;
  if (has_scores && !run_tell(source, seconds, err))
    return STEP_FAILED;
  bool goes_on = run_goes_on(source);
  if (!self->may_go_on(self->owner))
    return STEP_PAUSED;
  if (!goes_on)
    return STEP_OVER;
  if (!run_takes_arrivals(source))
    return (self->is_asked = run_ask(source, err)) ? STEP_ASKED : STEP_FAILED;
  self->arrived = self->next_arrival(self->owner);
  if (self->arrived == NO_SLOT) /* an ending waits only for the arrivals that are on record */
    return source->is_ending ? STEP_ARRIVED : STEP_PAUSED;
  return run_arrive(source, self->arrived, seconds, err) ? STEP_ARRIVED : STEP_FAILED;
}
