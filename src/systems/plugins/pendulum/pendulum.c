/* A damped pendulum under a random torque too weak to lift it, so it must be swung up:
 *
 *   speed <- speed - dt (sin angle + damping speed) + drive sqrt(dt) xi
 *   angle <- angle + dt speed
 *
 * The reward is its height, -cos angle: -1 at the start and 1 when it is balanced on top. */
#include <dsml/system.h>

enum { ANGLE, SPEED };

typedef struct {
  double dt, damping, kick, reward_noise;
} model;

static int setup(dsml_setup *host) {
  model *self = host->model = host->allocate(host, sizeof *self);
  if (!self)
    return DSML_FAILED;
  self->dt = host->real(host, "dt", 0.1, 1e-9, 1, "the time that a step takes");
  self->damping = host->real(host, "damping", 0.05, 0, INFINITY, "the friction");
  self->kick = sqrt(self->dt) * host->real(host, "drive", 0.05, 0, INFINITY, "the random torque");
  self->reward_noise =
      host->real(host, "reward_noise", 0, 0, INFINITY, "the deviation of noise on each reward");
  host->field(host, "angle", DSML_F64, 0, NULL, "from hanging straight down");
  host->field(host, "speed", DSML_F64, 0, NULL, "the angle's rate of change");
  host->lanes = 256;
  return DSML_OK;
}

static int score(dsml_call *call) {
  const model *self = call->model;
  const double *angle = call->fields[ANGLE];
  const double *xi = self->reward_noise > 0 ? call->normals(call, 1) : NULL;
  for (size_t l = 0; l < call->lanes; l++)
    call->score[l] = -cos(angle[l]) + (xi ? self->reward_noise * xi[l] : 0);
  return DSML_OK;
}

static int step(dsml_call *call) {
  const model *self = call->model;
  const double *xi = call->normals(call, 1);
  double *angle = call->fields[ANGLE], *speed = call->fields[SPEED];
  for (size_t l = 0; l < call->lanes; l++) {
    speed[l] += self->kick * xi[l] - self->dt * (sin(angle[l]) + self->damping * speed[l]);
    angle[l] += self->dt * speed[l];
  }
  return DSML_OK;
}

DSML_EXPORT const dsml_system dsml_system_v1 = {.size = sizeof(dsml_system),
                                                .name = "pendulum",
                                                .help = "a weakly driven pendulum, to be swung up",
                                                .setup = setup,
                                                .score = score,
                                                .step = step};
