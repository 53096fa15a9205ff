/* The sphere in 10 dimensions, or Rosenbrock's valley. An evaluation sleeps for a log-normal time
 * that its point decides. */
#include <dsml/system.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { DIMENSION = 10 };

typedef struct {
  double seconds, sigma;
  int is_valley;
} model;

static int setup(dsml_setup *host) {
  model *self = host->model = host->allocate(host, sizeof *self);
  if (!self)
    return DSML_FAILED;
  self->seconds = host->real(host, "seconds", 1e-3, 0, 10, "the mean time of an evaluation");
  self->sigma = host->real(host, "sigma", 0, 0, 2, "the deviation of its logarithm");
  self->is_valley = host->flag(host, "rosenbrock", 0, "in place of the sphere");
  host->field(host, "x", DSML_F64, 1, &(size_t){DIMENSION}, "the point");
  host->is_objective = 1;
  host->sense = DSML_LOSS;
  return DSML_OK;
}

static int score(dsml_call *call) {
  const model *self = call->model;
  const double *x = call->fields[0];
  *call->score = 0;
  for (int i = 0; i < DIMENSION - self->is_valley; i++)
    *call->score +=
        self->is_valley ? 100 * pow(x[i + 1] - x[i] * x[i], 2) + pow(1 - x[i], 2) : x[i] * x[i];
  call->metric(call, "other", *call->score - 2 * x[0] + 1); /* a second objective */
  /* A draw from the call would make the score count as noisy. */
  unsigned short stream[3];
  memcpy(stream, x, sizeof stream);
  double radius = sqrt(-2 * log(1 - erand48(stream))),
         normal = radius * cos(2 * M_PI * erand48(stream));
  double seconds = self->seconds * exp(self->sigma * (normal - self->sigma / 2));
  struct timespec span = {(time_t)seconds, (long)(1e9 * fmod(seconds, 1))};
  nanosleep(&span, NULL);
  return DSML_OK;
}

DSML_EXPORT const dsml_system dsml_system_v1 = {
    .size = sizeof(dsml_system), .name = "slow-sphere", .setup = setup, .score = score};
