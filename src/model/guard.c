#include "model/guard.h"

#include "base/clock.h"
#include "base/memory.h"
#include "model/workspace.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { TICK_NANOSECONDS = 50000000, RESCUE_SECONDS = 30, CALLED_EXIT = -1 };
static const double tick = 1e-9 * TICK_NANOSECONDS;

static struct {
  pthread_t thread;
  pid_t process;
  bool running;
  guard_attendant *attend;
  void *context;
  pthread_mutex_t gate; /* the main thread holds it, except while it is in a model */
  pthread_cond_t wake;
  pthread_mutex_t wake_lock;
  bool ending;
  uint64_t entries;
  double hang_limit;
  atomic_bool in_model;
  atomic_int crash, stop_signal;
  atomic_uint_fast64_t ticks;
} guard = {.gate = PTHREAD_MUTEX_INITIALIZER,
           .wake = PTHREAD_COND_INITIALIZER,
           .wake_lock = PTHREAD_MUTEX_INITIALIZER};

static void handle(int number, void (*handler)(int), int flags) {
  struct sigaction action = {.sa_handler = handler, .sa_flags = flags};
  sigaction(number, &action, NULL);
}

static void on_stop_signal(int number) {
  int none = 0;
  atomic_compare_exchange_strong(&guard.stop_signal, &none, number);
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

uint64_t guard_ticks(void) {
  return atomic_load_explicit(&guard.ticks, memory_order_relaxed);
}

/* Parks the thread at fault. It returns only if the guard is stuck too, on a lock that this thread
 * holds, say. */
static void await_rescue(int cause) {
  if (!guard.in_model || getpid() != guard.process)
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
  double inside, in_call;
} watch;

/* With the gate held. Time is counted in ticks, so that a suspended job is not taken to hang. */
static void inspect(watch *seen) {
  uint64_t calls = atomic_load(&workspace_calls);
  bool same_entry = seen->entries == guard.entries;
  seen->inside = same_entry ? seen->inside + tick : 0;
  seen->in_call = same_entry && seen->calls == calls ? seen->in_call + tick : 0;
  seen->entries = guard.entries;
  seen->calls = calls;

  char fault[128] = "";
  int crash = guard.crash;
  if (crash == CALLED_EXIT)
    snprintf(fault, sizeof fault, "called exit");
  else if (crash)
    snprintf(fault, sizeof fault, "crashed (%s)", strsignal(crash));
  else if (seen->in_call > guard.hang_limit)
    snprintf(fault, sizeof fault, "hung: a call passed the limit of %s that run.hang_limit sets",
             duration_text(guard.hang_limit).text);
  if (same_entry || *fault)
    guard.attend(guard.context, &(guard_alarm){seen->inside, *fault ? fault : NULL, crash > 0});
}

static bool await_tick(void) {
  struct timespec until;
  clock_gettime(CLOCK_MONOTONIC, &until);
  until.tv_sec += (until.tv_nsec + TICK_NANOSECONDS) / 1000000000;
  until.tv_nsec = (until.tv_nsec + TICK_NANOSECONDS) % 1000000000;
  pthread_mutex_lock(&guard.wake_lock);
  while (!guard.ending &&
         pthread_cond_clockwait(&guard.wake, &guard.wake_lock, CLOCK_MONOTONIC, &until) == 0) {
  }
  bool goes_on = !guard.ending;
  pthread_mutex_unlock(&guard.wake_lock);
  return goes_on;
}

static void *keep_watch(void *unused) {
  watch seen = {0};
  while (await_tick()) {
    guard.ticks++;
    if (pthread_mutex_trylock(&guard.gate) == 0) {
      inspect(&seen);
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

void guard_start(guard_attendant *attend, void *context) {
  guard.attend = attend;
  guard.context = context;
  guard.process = getpid();
  guard.ending = false;
  pthread_mutex_lock(&guard.gate);
  catch_crashes();
  int cause = pthread_create(&guard.thread, NULL, keep_watch, NULL);
  if (cause) {
    fprintf(stderr, "dsml: cannot start a thread: %s\n", strerror(cause));
    abort();
  }
  guard.running = true;
}

void guard_stop(void) {
  pthread_mutex_lock(&guard.wake_lock);
  guard.ending = true;
  pthread_cond_signal(&guard.wake);
  pthread_mutex_unlock(&guard.wake_lock);
  pthread_join(guard.thread, NULL);
  guard.running = false;
  pthread_mutex_unlock(&guard.gate);
}

void guard_enter(double hang_limit) {
  if (!guard.running)
    return;
  guard.entries++;
  guard.hang_limit = hang_limit;
  atomic_store_explicit(&guard.in_model, true, memory_order_relaxed);
  pthread_mutex_unlock(&guard.gate);
}

void guard_leave(void) {
  if (!guard.running)
    return;
  /* One of the model's own threads crashed, and this one carried on. */
  while (atomic_load_explicit(&guard.crash, memory_order_relaxed))
    pause();
  pthread_mutex_lock(&guard.gate);
  atomic_store_explicit(&guard.in_model, false, memory_order_relaxed);
}
