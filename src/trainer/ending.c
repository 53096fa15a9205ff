#include "trainer/ending.h"

#include "base/clock.h"
#include "base/console.h"
#include "model/guard.h"

void ending_fail(ending *self, const void *culprit, const error *err) {
  if (self->reason == STOP_ERROR)
    return;
  *self = (ending){STOP_ERROR, *err, culprit, self->crashed};
  /* At once: after a crash, the process may not get much further. */
  console_note("%s", err->message);
}

bool ending_blames_signal(ending *self) {
  const double delivery_seconds = 0.02; /* by which this process may get the signal later */
  if (self->crashed)
    return false;
  if (!guard_stop_signal())
    clock_sleep(delivery_seconds);
  if (guard_stop_signal() && !self->reason)
    self->reason = STOP_SIGNAL;
  return guard_stop_signal();
}
