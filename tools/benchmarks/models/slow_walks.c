/* Four walks whose steps may sleep, so that few cores can stand for many. All but `lag` are the
 * systems of the same names. Scores take no time. */
#include <dsml/system.h>
#include <string.h>
#include <time.h>

enum { LAG, OU, WALK, RELAY };
enum { DELAY = 10 };

typedef struct {
  double seconds;
  int kind;
} model;

static int setup(dsml_setup *host) {
  model *self = host->model = host->allocate(host, sizeof *self);
  if (!self)
    return DSML_FAILED;
  self->seconds = host->real(host, "seconds", 0, 0, 0.9, "the time of a step");
  self->kind = host->choice(host, "kind", "lag|ou|walk|relay", "which of them");
  host->field(host, "x", DSML_F64, 1, &(size_t){DELAY + 1}, "the walk, then what follows it");
  return DSML_OK;
}

static int step(dsml_call *call) {
  const model *self = call->model;
  double *x = call->fields[0], xi = dsml_normal(call);
  if (self->kind == LAG) {
    x[1] += 0.1 * (x[0] - x[1]);
    x[0] += xi - 0.05;
  } else if (self->kind == OU) {
    x[1] += 0.01 * (x[0] * x[0] * x[0] - x[1]);
    x[0] += 0.1 * xi - 0.01 * x[0];
  } else {
    memmove(x + 1, x, DELAY * sizeof *x);
    x[0] += xi - 0.1;
  }
  if (self->seconds > 0)
    nanosleep(&(struct timespec){0, (long)(1e9 * self->seconds)}, NULL);
  return DSML_OK;
}

static int score(dsml_call *call) {
  const model *self = call->model;
  const double *x = call->fields[0];
  *call->score = self->kind == LAG  ? x[1] + dsml_normal(call)
                 : self->kind == OU ? x[1]
                                    : x[self->kind == WALK ? 0 : DELAY];
  return DSML_OK;
}

DSML_EXPORT const dsml_system dsml_system_v1 = {.size = sizeof(dsml_system),
                                                .name = "slow-walks",
                                                .setup = setup,
                                                .step = step,
                                                .score = score};
