#include "model/guard.h"

#include "base/clock.h"
#include "base/console.h"
#include "base/memory.h"
#include "process/child.h"

#include <math.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum { RESCUE_SECONDS = 30, CALLED_EXIT = -1 };
/* For a call to come back once its programs have been killed. */
static const double return_seconds = 0.5;
/* For a series of calls to end after a stop, so that an update of usual length is still saved. */
static const double series_grace_seconds = 1;

/* Calls that may load data get a multiple of the hang limit. After a stop a call is let finish
 * within its grace, so that the model shuts its files and programs down in order. */
static const struct {
  const char *name;
  double patience, grace;
} kinds[] = {[CALL_TRIAL] = {"a trial", 1, 0.3},   [CALL_SETUP] = {"setup", 10, 2},
             [CALL_INIT] = {"init", 10, 2},        [CALL_FEASIBLE] = {"feasible", 1, 0.3},
             [CALL_REPORT] = {"report", 10, 0.3},  [CALL_TEARDOWN] = {"teardown", 10, 2},
             [CALL_FAMILY] = {"the family", 1, 2}, [CALL_LOG_PRIOR] = {"log_prior", 1, 0.3}};

atomic_uint_fast64_t guard_callbacks;

static struct {
  pthread_t thread;
  pid_t process;
  bool running;
  guard_handler *handler;
  void *context;
  int depth;            /* of calls within calls */
  int wake;             /* an eventfd */
  pthread_mutex_t gate; /* the main thread holds it, except while it is in user code */
  uint64_t entries;
  call_kind kind;
  double hang_limit;
  bool cancelled, in_series;
  uint64_t series_due, cancel_tick; /* the former is the tick at which the handler is next due */
  atomic_bool in_call, ending, hurried;
  atomic_int crash, stop_signal;
  atomic_uint_fast64_t ticks, signal_tick;
} guard = {.gate = PTHREAD_MUTEX_INITIALIZER};

static void handle(int number, void (*handler)(int), int flags) {
  struct sigaction action = {.sa_handler = handler, .sa_flags = flags};
  sigaction(number, &action, NULL);
}

static void on_stop_signal(int number) {
  int none = 0;
  if (atomic_compare_exchange_strong(&guard.stop_signal, &none, number))
    guard.signal_tick = guard.ticks;
}

/* Unlike ignoring a signal, this is not handed down to the programs that a model starts. */
static void on_harmless_signal(int number) {}

static void handle_stop_signals(void (*handler)(int)) {
  handle(SIGUSR1, handler, SA_RESTART);
  handle(SIGTERM, handler, SA_RESTART);
  handle(SIGINT, handler, SA_RESTART);
}

void guard_release_stop_signals(void) {
  handle_stop_signals(SIG_DFL);
}

void guard_catch_stop_signals(void) {
  handle_stop_signals(on_stop_signal);
  /* A write past a quota or into a closed pipe fails like any other, with a message. */
  handle(SIGXFSZ, on_harmless_signal, SA_RESTART);
  handle(SIGPIPE, on_harmless_signal, SA_RESTART);
}

int guard_stop_signal(void) {
  return atomic_load_explicit(&guard.stop_signal, memory_order_relaxed);
}

bool guard_doubts_result(bool is_bridged, double seconds) {
  const double held_back_seconds = 1;
  if (!is_bridged && seconds > 0.05)
    clock_sleep(fmin(seconds / 200, 0.02));
  return guard_stop_signal() &&
         (!is_bridged ||
          GUARD_TICK * (double)(guard.ticks - guard.signal_tick) > held_back_seconds);
}

uint64_t guard_ticks(void) {
  return atomic_load_explicit(&guard.ticks, memory_order_relaxed);
}

/* Parks the thread at fault. It returns only if the guard is stuck too, on a lock that this thread
 * holds, say. */
static void await_rescue(int cause) {
  if (!guard.in_call || getpid() != guard.process)
    return;
  guard.crash = cause;
  for (unsigned left = RESCUE_SECONDS; left;)
    left = sleep(left);
}

static void on_crash(int number) {
  await_rescue(number);
  signal(number, SIG_DFL);
  raise(number);
}

static void on_exit_call(void) {
  await_rescue(CALLED_EXIT);
}

typedef struct {
  uint64_t entries, calls;
  double inside, in_call, overdue;
} watch;

/* With the gate held. Time is counted in ticks, so that a suspended job is not taken to hang. */
static void inspect(watch *seen, double tick) {
  uint64_t calls = atomic_load(&guard_callbacks);
  bool same_entry = seen->entries == guard.entries;
  seen->inside = same_entry ? seen->inside + tick : 0;
  seen->in_call = same_entry && seen->calls == calls ? seen->in_call + tick : 0;
  seen->entries = guard.entries;
  seen->calls = calls;

  char fault[192] = "";
  int crash = guard.crash;
  if (crash == CALLED_EXIT)
    snprintf(fault, sizeof fault, "called exit");
  else if (crash)
    snprintf(fault, sizeof fault, "crashed (%s)", strsignal(crash));
  else if (seen->in_call > guard.hang_limit)
    snprintf(fault, sizeof fault, "hung: a call passed the limit of %s that run.hang_limit sets",
             duration_text(guard.hang_limit).text);
  bool is_overdue = guard.cancelled && seen->inside >= kinds[guard.kind].grace;
  seen->overdue = is_overdue ? seen->overdue + tick : 0;
  /* A program may have ended just now, and its result is still wanted. */
  bool lost = *fault || (is_overdue && (!child_interrupt_all() || seen->overdue > return_seconds));
  if (same_entry || lost || guard.hurried)
    guard.handler(guard.context, &(call_state){guard.kind, kinds[guard.kind].name,
                                               *fault ? fault : NULL, crash > 0, lost});
}

static void *keep_watch(void *unused) {
  watch seen = {0};
  for (double next_tick = clock_now() + GUARD_TICK; !guard.ending;) {
    double pause =
        guard.hurried ? (seen.inside < 1 ? 1e-3 : 4e-3) : fmax(next_tick - clock_now(), 0);
    if (poll(&(struct pollfd){guard.wake, POLLIN, 0}, 1, (int)ceil(1e3 * pause)) > 0) {
      eventfd_read(guard.wake, &(eventfd_t){0});
      if (clock_now() < next_tick)
        continue;
    }
    bool ticked = clock_now() >= next_tick;
    if (ticked) {
      guard.ticks++;
      next_tick = clock_now() + GUARD_TICK;
    }
    if (pthread_mutex_trylock(&guard.gate) == 0) {
      inspect(&seen, ticked ? GUARD_TICK : 0);
      pthread_mutex_unlock(&guard.gate);
    }
  }
  return NULL;
}

static void catch_crashes(void) {
  /* A stack of its own, since an overflowed one is a common way to crash. */
  static char stack[1 << 16];
  sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
  const int crashes[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP};
  for (size_t i = 0; i < COUNT_OF(crashes); i++)
    handle(crashes[i], on_crash, SA_ONSTACK);
  atexit(on_exit_call);
}

void guard_start(guard_handler *handler, void *context) {
  guard.handler = handler;
  guard.context = context;
  guard.process = getpid();
  guard.ending = guard.cancelled = false;
  guard.wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
  pthread_mutex_lock(&guard.gate);
  catch_crashes();
  int cause = pthread_create(&guard.thread, NULL, keep_watch, NULL);
  if (cause) {
    console_note("cannot start a thread: %s", strerror(cause));
    abort();
  }
  guard.running = true;
}

void guard_stop(void) {
  guard.ending = true;
  eventfd_write(guard.wake, 1);
  pthread_join(guard.thread, NULL);
  close(guard.wake);
  guard.running = false;
  pthread_mutex_unlock(&guard.gate);
}

void guard_cancel(void) {
  guard.cancel_tick = guard.cancelled ? guard.cancel_tick : guard_ticks();
  guard.cancelled = true;
}

void guard_hurry(void) {
  if (guard.running && !atomic_exchange(&guard.hurried, true))
    eventfd_write(guard.wake, 1);
}

void guard_begin_series(void) {
  guard.in_series = true;
  guard.series_due = guard_ticks() + 2; /* the next may come at once */
}

void guard_end_series(void) {
  guard.in_series = false;
}

static void attend_series(call_kind kind) {
  guard.series_due = guard_ticks() + 1;
  bool lost = guard.cancelled &&
              GUARD_TICK * (double)(guard_ticks() - guard.cancel_tick) > series_grace_seconds;
  guard.handler(guard.context, &(call_state){kind, kinds[kind].name, .lost = lost});
}

void guard_enter(call_kind kind, double hang_limit) {
  if (!guard.running || guard.depth++)
    return;
  if (guard.in_series && guard_ticks() >= guard.series_due)
    attend_series(kind);
  guard.entries++;
  guard.kind = kind;
  guard.hang_limit = kinds[kind].patience * hang_limit;
  atomic_store_explicit(&guard.in_call, true, memory_order_relaxed);
  pthread_mutex_unlock(&guard.gate);
}

void guard_leave(void) {
  if (!guard.running || --guard.depth)
    return;
  /* One of the model's own threads crashed, and this one carried on. */
  while (atomic_load_explicit(&guard.crash, memory_order_relaxed))
    pause();
  pthread_mutex_lock(&guard.gate);
  atomic_store_explicit(&guard.in_call, false, memory_order_relaxed);
  atomic_store_explicit(&guard.hurried, false, memory_order_relaxed);
}
