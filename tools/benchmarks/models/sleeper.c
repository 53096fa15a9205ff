/* A random walk whose steps sleep in place of computing, so that few cores can stand for many. */
#include <dsml/system.h>
#include <stdlib.h>
#include <time.h>

typedef struct {
  double seconds, ratio;
  size_t floats;
} model;

static int setup(dsml_setup *host) {
  model *self = host->model = host->allocate(host, sizeof *self);
  if (!self)
    return DSML_FAILED;
  self->seconds = host->real(host, "seconds", 1e-3, 0, 0.1, "the mean time of a step");
  self->ratio = host->real(host, "ratio", 1, 1, 10, "of the longest step to the shortest");
  self->floats = (size_t)host->integer(host, "floats", 1, 1, 100000000, "the size of the state");
  int64_t slow_rank = host->integer(host, "slow_rank", -1, -1, 100000, "takes three times as long");
  const char *rank = getenv("OMPI_COMM_WORLD_RANK");
  if (rank && strtol(rank, NULL, 10) == slow_rank)
    self->seconds *= 3;
  host->field(host, "x", DSML_F32, 1, &self->floats, "the first value is the reward");
  return DSML_OK;
}

static int step(dsml_call *call) {
  const model *self = call->model;
  *(float *)call->fields[0] += (float)dsml_normal(call);
  double stretch = (1 + (self->ratio - 1) * dsml_uniform(call)) * 2 / (1 + self->ratio);
  struct timespec span = {0, (long)(1e9 * self->seconds * stretch)};
  nanosleep(&span, NULL);
  return DSML_OK;
}

static int score(dsml_call *call) {
  *call->score = *(float *)call->fields[0];
  return DSML_OK;
}

DSML_EXPORT const dsml_system dsml_system_v1 = {
    .size = sizeof(dsml_system), .name = "sleeper", .setup = setup, .step = step, .score = score};
