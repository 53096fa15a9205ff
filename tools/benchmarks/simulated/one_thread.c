/* Under SimGrid all ranks share one real thread, so the guard is never started, and its ticks
 * follow the simulated clock. The linker's --wrap puts these in place. */
#include "run/guard.h"

#include "base/clock.h"

void __wrap_guard_catch_stop_signals(void) {}

void __wrap_guard_start(guard_attendant *attend, void *context) {}

void __wrap_guard_stop(void) {}

uint64_t __wrap_guard_ticks(void) {
  return (uint64_t)(clock_now() / 0.05);
}

int __wrap_MPI_Init_thread(int *argc, char ***argv, int wanted, int *provided) {
  int MPI_Init(int *, char ***);
  *provided = wanted;
  return MPI_Init(argc, argv);
}
