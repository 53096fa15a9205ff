#include "engine/step.h"

#include "engine/doubt.h"

step_result run_step(stepper *self, double seconds, error *err) {
  run *source = self->run;
  bool has_scores = self->is_asked, has_round = false;
  self->is_asked = false;
  if (has_scores && !(run_is_in_doubt(source) ? doubt_tell(source, seconds, &has_round, err)
                                              : run_tell(source, seconds, err)))
    return STEP_FAILED;
  bool goes_on = (run_is_in_doubt(source) ? doubt_goes_on : run_goes_on)(source);
  if (!self->may_go_on(self->owner))
    return STEP_PAUSED;
  if (!goes_on && !run_is_in_doubt(source))
    return STEP_OVER;
  if (!run_takes_arrivals(source)) {
    self->is_asked = has_round || (run_is_in_doubt(source) ? doubt_ask : run_ask)(source, err);
    return self->is_asked ? STEP_ASKED : STEP_FAILED;
  }
  self->arrived = self->next_arrival(self->owner);
  /* An ending or a doubt waits only for the arrivals that are on record. */
  if (self->arrived == NO_SLOT)
    return source->is_ending || run_is_in_doubt(source) ? STEP_ARRIVED : STEP_PAUSED;
  return run_arrive(source, self->arrived, seconds, err) ? STEP_ARRIVED : STEP_FAILED;
}
