/* A random walk against a drift: x <- x + drift + xi, with reward x. */
#include <dsml/system.h>

typedef struct {
  double drift, reward_noise;
} model;

static int setup(dsml_setup *host) {
  model *self = host->model = host->allocate(host, sizeof *self);
  if (!self)
    return DSML_FAILED;
  self->drift = host->real(host, "drift", -0.1, -INFINITY, INFINITY, "the mean of a step");
  self->reward_noise =
      host->real(host, "reward_noise", 0, 0, INFINITY, "the deviation of noise on each reward");
  host->field(host, "x", DSML_F64, 0, NULL, "the position, which is the reward");
  host->lanes = 256;
  host->max_steps = 32;
  return DSML_OK;
}

DSML_SIMD static int score(dsml_call *call) {
  const model *self = call->model;
  const double *x = call->fields[0];
  const double *xi = self->reward_noise > 0 ? call->normals(call, 1) : NULL;
  for (size_t l = 0; l < call->lanes; l++)
    call->score[l] = xi ? x[l] + self->reward_noise * xi[l] : x[l];
  return DSML_OK;
}

DSML_SIMD static int advance(dsml_call *call, int64_t steps) {
  const model self = *(const model *)call->model;
  const int noisy = call->score && self.reward_noise > 0;
  const size_t stride = call->stride, draws = noisy ? 2 : 1;
  const double *normals = call->normals(call, (size_t)steps * draws);
  double unread[DSML_LANE_BLOCK] = {0};
  for (size_t first = 0; first < call->lanes; first += DSML_LANE_BLOCK) {
    double *restrict x = (double *)call->fields[0] + first;
    double *restrict sum = call->score ? call->score + first : unread;
    const double *restrict xi = normals + first;
    for (int64_t t = 0; t < steps; t++, xi += draws * stride)
#pragma omp simd
      for (size_t l = 0; l < DSML_LANE_BLOCK; l++) {
        x[l] = x[l] + self.drift + xi[l];
        sum[l] += noisy ? x[l] + self.reward_noise * xi[stride + l] : x[l];
      }
  }
  return DSML_OK;
}

static int step(dsml_call *call) {
  call->score = NULL;
  return advance(call, 1);
}

const dsml_system walk_system = {.size = sizeof(dsml_system),
                                 .name = "walk",
                                 .help = "a random walk against a drift",
                                 .setup = setup,
                                 .score = score,
                                 .step = step,
                                 .advance = advance};
