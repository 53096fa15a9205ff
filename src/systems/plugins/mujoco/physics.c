/* One step of the model under its policy, and the reward for it. */
#include "robot.h"

#include <string.h>

void physics_start(const robot *self) {
  if (self->keyframe >= 0)
    mj_resetDataKeyframe(self->model, self->data, self->keyframe);
  else
    mj_resetData(self->model, self->data);
  mj_forward(self->model, self->data);
}

void physics_jostle(const robot *self, dsml_call *call) {
  if (!(self->start_noise > 0))
    return;
  int freedoms = self->model->nv;
  const double *xi = call->normals(call, 2 * (size_t)freedoms);
  mj_integratePos(self->model, self->data->qpos, xi, self->start_noise);
  mju_addToScl(self->data->qvel, xi + freedoms, self->start_noise, freedoms);
}

double physics_place(const robot *self) {
  mj_kinematics(self->model, self->data);
  mj_comPos(self->model, self->data);
  return self->data->subtree_com[3 * self->body];
}

/* Returns the mean squared action. An action spans its actuator's range, if that has one. */
static double set_controls(const robot *self, const double *policy, dsml_call *call) {
  const mjModel *model = self->model;
  const double *actions = policy_act(self, policy, call->scratch);
  const double *xi = self->control_noise > 0 ? call->normals(call, (size_t)model->nu) : NULL;
  double squares = 0;
  for (int i = 0; i < model->nu; i++) {
    const mjtNum *range = model->actuator_ctrlrange + 2 * i;
    double action = xi ? fmin(fmax(actions[i] + self->control_noise * xi[i], -1), 1) : actions[i];
    self->data->ctrl[i] =
        range[0] < range[1] ? ((range[0] + range[1]) + action * (range[1] - range[0])) / 2 : action;
    squares += actions[i] * actions[i];
  }
  return squares / model->nu;
}

/* MuJoCo answers a blow-up by counting a warning and starting again, and drops contacts for which
 * it has no room. A policy could learn to live on either. */
const char *physics_trouble(const robot *self) {
  for (int kind = 0; kind < mjNWARNING; kind++)
    if (self->data->warning[kind].number)
      return mju_warningText(kind, self->data->warning[kind].lastinfo);
  return NULL;
}

static bool simulate(const robot *self) {
  memset(self->data->warning, 0, sizeof self->data->warning);
  for (int64_t i = 0; i < self->substeps; i++) {
    mj_step(self->model, self->data);
    if (physics_trouble(self))
      return false;
  }
  return true;
}

static double pose_reward(const robot *self) {
  const mjData *data = self->data;
  /* mj_step leaves the bodies where they were before it. */
  mj_kinematics(self->model, self->data);
  if (self->reward == REWARD_UPRIGHT)
    return (1 + data->xmat[9 * self->body + 8]) / 2;
  const mjtNum *centre = data->xipos + 3 * self->body;
  return self->reward == REWARD_HEIGHT ? centre[2]
                                       : -mju_dist3(centre, data->site_xpos + 3 * self->target);
}

double physics_step(const robot *self, const double *policy, dsml_call *call) {
  double cost = self->control_cost * set_controls(self, policy, call);
  double before = self->reward == REWARD_FORWARD ? physics_place(self) : 0;
  if (!simulate(self))
    return NAN;
  int freedoms = self->model->nv;
  cost += self->speed_cost * mju_dot(self->data->qvel, self->data->qvel, freedoms) / freedoms;
  if (self->reward == REWARD_FORWARD)
    return (physics_place(self) - before) / ((double)self->substeps * self->model->opt.timestep) -
           cost;
  if (self->reward == REWARD_SENSOR)
    return self->data->sensordata[self->model->sensor_adr[self->sensor]] - cost;
  return pose_reward(self) - cost;
}
