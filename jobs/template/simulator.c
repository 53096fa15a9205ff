/* A gusty pendulum, and a controller that has to hold it upright. Put your simulator in its place.
 */
#include <dsml/system.h>

enum { MOTION, GAINS }; /* the fields, in the order that setup declares them */

static int setup(dsml_setup *host) {
  double *gust = host->model = host->allocate(host, sizeof *gust);
  if (!gust)
    return DSML_FAILED;
  *gust = host->real(host, "gust", 0.1, 0, 10, "the deviation of the wind's kicks");
  host->field(host, "motion", DSML_F64, 1, (size_t[]){2}, "the angle from upright, and its rate");
  host->field(host, "gains", DSML_F64, 1, (size_t[]){2}, "the torque per unit of each");
  return DSML_OK;
}

static int step(dsml_call *call) {
  const double *gust = call->model, *gains = call->fields[GAINS], dt = 0.02;
  double *motion = call->fields[MOTION];
  double torque = fmax(-5, fmin(5, -gains[0] * motion[0] - gains[1] * motion[1]));
  motion[1] += dt * (9.81 * sin(motion[0]) + torque) + *gust * dsml_normal(call);
  motion[0] += dt * motion[1];
  return DSML_OK;
}

static int score(dsml_call *call) {
  const double *motion = call->fields[MOTION];
  *call->score = cos(motion[0]);
  return DSML_OK;
}

DSML_EXPORT const dsml_system dsml_system_v1 = {
    .size = sizeof(dsml_system), .name = "pendulum", .setup = setup, .step = step, .score = score};
