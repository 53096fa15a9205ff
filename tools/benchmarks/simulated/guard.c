/* Stands in for src/run/guard.c under SimGrid, whose ranks share one real thread: nothing is
 * guarded, and ticks follow the simulated clock. */
#include "run/guard.h"

#include "base/clock.h"

void guard_catch_stop_signals(void) {}

int guard_stop_signal(void) {
  return 0;
}

void guard_start(guard_attendant *attend, void *context) {}

void guard_stop(void) {}

uint64_t guard_ticks(void) {
  return (uint64_t)(clock_now() / 0.05);
}

void guard_enter(double hang_limit) {}

void guard_leave(void) {}
