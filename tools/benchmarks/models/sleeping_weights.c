/* Many float32 weights, of which the loss reads two, after it has slept. */
#include <dsml/system.h>
#include <time.h>

typedef struct {
  size_t count;
  double seconds;
} model;

static int setup(dsml_setup *host) {
  model *self = host->model = host->allocate(host, sizeof *self);
  if (!self)
    return DSML_FAILED;
  self->count = (size_t)host->integer(host, "weights", 1000000, 2, 100000000, "how many");
  self->seconds = host->real(host, "seconds", 0, 0, 0.9, "the time of an evaluation");
  host->field(host, "x", DSML_F32, 1, &self->count, "the weights");
  host->is_objective = 1;
  host->sense = DSML_LOSS;
  return DSML_OK;
}

static int score(dsml_call *call) {
  const model *self = call->model;
  const float *x = call->fields[0];
  *call->score = x[0] + 0.5 * x[self->count - 1] + 0.01 * dsml_normal(call);
  struct timespec span = {0, (long)(1e9 * self->seconds)};
  if (span.tv_nsec)
    nanosleep(&span, NULL);
  return DSML_OK;
}

DSML_EXPORT const dsml_system dsml_system_v1 = {
    .size = sizeof(dsml_system), .name = "sleeping-weights", .setup = setup, .score = score};
