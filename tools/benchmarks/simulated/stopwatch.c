/* Preloaded. SimGrid times the computing between two calls of MPI by the thread's CPU clock.
 * Reading that is a system call, which takes up to 1 us in a virtual machine, and is charged a
 * dozen times for an evaluation. So short spans go by the wall clock, which takes 30 ns to read. */
#include <dlfcn.h>
#include <math.h>
#include <time.h>

static double read_clock(clockid_t which, struct timespec *now) {
  static int (*real)(clockid_t, struct timespec *);
  if (!real)
    *(void **)&real = dlsym(RTLD_NEXT, "clock_gettime");
  real(which, now);
  return (double)now->tv_sec + 1e-9 * (double)now->tv_nsec;
}

int clock_gettime(clockid_t which, struct timespec *now) {
  const double long_span = 50e-6;    /* in which the thread may have been off its core */
  static double shown, wall, behind; /* the last is the CPU clock's lead at its latest reading */
  if (which != CLOCK_THREAD_CPUTIME_ID)
    return read_clock(which, now) < 0;
  double span = read_clock(CLOCK_MONOTONIC, now) - wall;
  wall += span;
  if (span > long_span) {
    double cpu = read_clock(which, now);
    span = fmax(fmin(cpu - behind - shown, span), 0);
    behind = cpu - shown - span;
    wall = read_clock(CLOCK_MONOTONIC, now);
  }
  shown += span;
  *now = (struct timespec){(time_t)shown, (long)(1e9 * (shown - floor(shown)))};
  return 0;
}
