/* An Ornstein-Uhlenbeck process z, and a reward y that follows z^3 with a lag:
 *
 *   z <- z - z dt + sqrt(dt) xi        y <- y + dt (z^3 - y)        both from the old z */
#include <dsml/system.h>
#include <string.h>

enum { Z, Y };
enum { BLOCK = DSML_LANE_BLOCK };

typedef struct {
  double dt, root_dt, reward_noise, z, y;
} model;

static int setup(dsml_setup *host) {
  model *self = host->model = host->allocate(host, sizeof *self);
  if (!self)
    return DSML_FAILED;
  self->dt = host->real(host, "dt", 0.01, 1e-9, 1, "the time that a step takes");
  self->root_dt = sqrt(self->dt);
  self->reward_noise =
      host->real(host, "reward_noise", 0, 0, INFINITY, "the deviation of noise on each reward");
  self->z = host->real(host, "start_z", 0, -INFINITY, INFINITY, "where z starts");
  self->y = host->real(host, "start_y", 0, -INFINITY, INFINITY, "where y starts");
  host->field(host, "z", DSML_F64, 0, NULL, "the hidden quality");
  host->field(host, "y", DSML_F64, 0, NULL, "the reward, which follows z^3");
  host->lanes = 256;
  host->max_steps = 32;
  return DSML_OK;
}

static int init(dsml_call *call) {
  const model *self = call->model;
  *(double *)call->fields[Z] = self->z;
  *(double *)call->fields[Y] = self->y;
  return DSML_OK;
}

DSML_SIMD static int score(dsml_call *call) {
  const model *self = call->model;
  const double *y = call->fields[Y];
  const double *xi = self->reward_noise > 0 ? call->normals(call, 1) : NULL;
  for (size_t l = 0; l < call->lanes; l++)
    call->score[l] = xi ? y[l] + self->reward_noise * xi[l] : y[l];
  return DSML_OK;
}

/* One block of lanes stays in registers through all the steps. */
static inline __attribute__((always_inline)) void
advance_blocks(dsml_call *call, int64_t steps, const int scored, const int noisy) {
  const model self = *(const model *)call->model;
  const size_t stride = call->stride, draws = noisy ? 2 : 1;
  const double *normals = call->normals(call, (size_t)steps * draws);
  for (size_t first = 0; first < call->lanes; first += BLOCK) {
    double z[BLOCK], y[BLOCK], sum[BLOCK];
    double *z_lanes = (double *)call->fields[Z] + first,
           *y_lanes = (double *)call->fields[Y] + first;
    memcpy(z, z_lanes, sizeof z);
    memcpy(y, y_lanes, sizeof y);
    if (scored)
      memcpy(sum, call->score + first, sizeof sum);
    const double *xi = normals + first;
    for (int64_t t = 0; t < steps; t++, xi += draws * stride)
#pragma omp simd
      for (size_t l = 0; l < BLOCK; l++) {
        y[l] += self.dt * (z[l] * z[l] * z[l] - y[l]);
        z[l] = z[l] - z[l] * self.dt + self.root_dt * xi[l];
        if (scored)
          sum[l] += noisy ? y[l] + self.reward_noise * xi[stride + l] : y[l];
      }
    memcpy(z_lanes, z, sizeof z);
    memcpy(y_lanes, y, sizeof y);
    if (scored)
      memcpy(call->score + first, sum, sizeof sum);
  }
}

DSML_SIMD static int advance(dsml_call *call, int64_t steps) {
  if (!call->score)
    advance_blocks(call, steps, 0, 0);
  else if (((const model *)call->model)->reward_noise > 0)
    advance_blocks(call, steps, 1, 1);
  else
    advance_blocks(call, steps, 1, 0);
  return DSML_OK;
}

static int step(dsml_call *call) {
  call->score = NULL;
  return advance(call, 1);
}

const dsml_system ou_system = {.size = sizeof(dsml_system),
                               .name = "ou",
                               .help = "a random quality whose reward comes with a lag",
                               .setup = setup,
                               .init = init,
                               .score = score,
                               .step = step,
                               .advance = advance};
