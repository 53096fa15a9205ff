#include "run/session.h"

#include "run/console.h"

void session_fail(session *self, const run *culprit, const error *err) {
  if (session_has_failed(self))
    return;
  self->end = ENDED(END_ERROR.name, err->status);
  self->failure = *err;
  self->culprit = culprit;
  /* At once: after a crash, the process may not get much further. */
  console_note("%s", err->message);
}

void session_enter_model(session *self, model_call call, double hang_limit) {
  self->call = call;
  guard_enter(hang_limit);
}

void session_leave_model(session *self) {
  guard_leave();
  self->call = (model_call){0};
}

double session_fraction(const session *self) {
  double done = (double)self->retired;
  for (size_t i = 0; i < self->active_count; i++) {
    double fraction = run_fraction(self->active[i]->run);
    done += self->is_sweep && isnan(fraction) ? 0 : fraction;
  }
  return done / (double)self->with.runs->count;
}
