/* A random walk that goes wrong in a chosen way and place, while a file named `armed` lies beside
 * the job file. Without that file the same job runs clean. */
#include <dsml/system.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { ERROR, CRASH, ABORT, OVERFLOW, DOUBLE_FREE, EXIT, HANG, DIE, VANISH, GROW };
enum { IN_STEP, IN_SETUP, IN_INIT, IN_FEASIBLE, IN_REPORT, IN_TEARDOWN };

typedef struct {
  int fault, place, once, on_this_rank;
  double above, sleep;
  int64_t call;
  char armed[4096], reached[4096];
} model;

static void nap(double seconds) {
  nanosleep(&(struct timespec){0, (long)(1e9 * seconds)}, NULL);
}

static int recurse(const volatile char *outer) {
  volatile char frame[4096] = {0};
  return outer && *outer ? 0 : recurse(frame) + frame[1];
}

/* The allocator notices while it holds its lock. */
static void free_twice(void) {
  char *volatile block = malloc(5000), *volatile next = malloc(5000);
  free(block);
  free(block); // NOLINT(clang-analyzer-unix.Malloc)
  free(next);
}

static int is_due(const model *self, int place) {
  return place == self->place && self->on_this_rank &&
         (self->once ? unlink(self->armed) : access(self->armed, F_OK)) == 0;
}

/* True if the caller is to return an error. */
static int misbehave(const model *self, int place) {
  if (!is_due(self, place))
    return 0;
  FILE *mark = fopen(self->reached, "w");
  if (mark)
    fclose(mark);
  switch (self->fault) {
  case CRASH:
    return raise(SIGSEGV);
  case ABORT:
    abort();
  case OVERFLOW:
    return recurse(NULL);
  case DOUBLE_FREE:
    free_twice();
    return 0;
  case EXIT:
    exit(0);
  case HANG:
    while (access(self->armed, F_OK) == 0)
      nap(0.02);
    return 0;
  case DIE:
    return raise(SIGKILL);
  case VANISH:
    _exit(3);
  default:
    return 1;
  }
}

static int setup(dsml_setup *host) {
  model *self = host->model = host->allocate(host, sizeof *self);
  if (!self)
    return DSML_FAILED;
  self->fault = host->choice(
      host, "fault", "error|crash|abort|overflow|double_free|exit|hang|die|vanish|grow", "");
  self->place = host->choice(host, "place", "step|setup|init|feasible|report|teardown", "");
  self->once = host->flag(host, "once", 0, "whether the fault disarms itself");
  self->above = host->real(host, "above", -1e300, -INFINITY, INFINITY, "the x at which step fails");
  self->sleep = host->real(host, "sleep", 0, 0, 0.5, "seconds per step");
  self->call = host->integer(host, "call", 0, 0, 1000, "the one call of feasible to fail; 0: any");
  int64_t wanted = host->integer(host, "rank", -1, -2, 1000, "at fault; -1: all, -2: all workers");
  const char *given = getenv("PMIX_RANK");
  given = given ? given : getenv("PMI_RANK");
  int64_t rank = given ? strtol(given, NULL, 10) : 0;
  self->on_this_rank = wanted == -1 || wanted == rank || (wanted == -2 && rank);
  snprintf(self->armed, sizeof self->armed, "%s/armed", host->job_folder);
  snprintf(self->reached, sizeof self->reached, "%s/reached", host->job_folder);
  host->is_objective = self->place == IN_FEASIBLE;
  host->field(host, "x", DSML_F64, 0, NULL, "");
  size_t ballast = (size_t)host->integer(host, "ballast", 0, 0, 1000000, "idle bytes of state");
  if (ballast)
    host->field(host, "ballast", DSML_U8, 1, &ballast, "");
  if (!misbehave(self, IN_SETUP))
    return DSML_OK;
  if (self->fault != GROW)
    return host->fail(host, "the valve is stuck");
  host->field(host, "extra", DSML_F64, 0, NULL, "");
  return DSML_OK;
}

static int act(dsml_call *call, int place) {
  if (misbehave(call->model, place))
    return call->fail(call, "the valve is stuck at %a", *(double *)call->fields[0]);
  return DSML_OK;
}

static int step(dsml_call *call) {
  const model *self = call->model;
  double *x = call->fields[0];
  *x += dsml_normal(call);
  if (self->sleep > 0)
    nap(self->sleep);
  return *x > self->above ? act(call, IN_STEP) : DSML_OK;
}

static int score(dsml_call *call) {
  *call->score = *(double *)call->fields[0];
  return DSML_OK;
}

static int init(dsml_call *call) {
  return act(call, IN_INIT);
}

static int feasible(dsml_call *call) {
  static int64_t calls;
  const model *self = call->model;
  *call->score = 1;
  if (self->call && ++calls != self->call)
    return DSML_OK;
  /* The start, at 0, is checked while the job is opened. */
  return *(double *)call->fields[0] == 0 ? DSML_OK : act(call, IN_FEASIBLE);
}

static int report(dsml_call *call) {
  return act(call, IN_REPORT);
}

static void teardown(void *self) {
  misbehave(self, IN_TEARDOWN);
}

DSML_EXPORT const dsml_system dsml_system_v1 = {.size = sizeof(dsml_system),
                                                .name = "faulty",
                                                .setup = setup,
                                                .score = score,
                                                .step = step,
                                                .init = init,
                                                .teardown = teardown,
                                                .feasible = feasible,
                                                .report = report};
