/* What the policy sees, and how it acts: layers of tanh units, each a row of weights and a bias. */
#include "base/memory.h"
#include "robot.h"

#include <stdlib.h>
#include <string.h>

static double *append(double *to, const mjtNum *values, int count) {
  memcpy(to, values, (size_t)count * sizeof *to);
  return to + count;
}

static double *append_angle(double *to, double angle) {
  to[0] = sin(angle);
  to[1] = cos(angle);
  return to + 2;
}

static double *append_position(const robot *self, int joint, double *to) {
  const mjModel *model = self->model;
  const mjtNum *position = self->data->qpos + model->jnt_qposadr[joint];
  int type = model->jnt_type[joint];
  /* A walker need not know where on the floor it is, but needs its height and attitude. */
  if (type == mjJNT_FREE)
    return self->is_unseen[joint] ? append(to, position + 2, 5) : append(to, position, 7);
  if (self->is_unseen[joint])
    return to;
  if (type == mjJNT_HINGE && !model->jnt_limited[joint])
    return append_angle(to, *position);
  return append(to, position, type == mjJNT_BALL ? 4 : 1);
}

static size_t observe(const robot *self, double *inputs) {
  double *to = inputs;
  for (int joint = 0; joint < self->model->njnt; joint++)
    to = append_position(self, joint, to);
  to = append(to, self->data->qvel, self->model->nv);
  if (self->model->nsensordata)
    to = append(to, self->data->sensordata, self->model->nsensordata);
  if (self->period > 0)
    to = append_angle(to, 2 * M_PI * self->data->time / self->period);
  return (size_t)(to - inputs);
}

size_t policy_measure(robot *self) {
  const mjModel *model = self->model;
  double *room = allocate(
      2 * (size_t)model->nq + (size_t)model->nv + (size_t)model->nsensordata + 2, sizeof *room);
  self->inputs = observe(self, room);
  free(room);
  size_t actions = (size_t)model->nu, last = self->hidden ? self->hidden : self->inputs;
  self->policy_size = self->hidden * (self->inputs + 1) + actions * (last + 1);
  return (self->inputs + self->hidden + actions) * sizeof(double);
}

/* The outputs follow the inputs in memory. Returns the next layer's weights. */
static const double *apply_layer(const double *weights, double *values, size_t inputs,
                                 size_t outputs) {
  for (size_t unit = 0; unit < outputs; unit++, weights += inputs + 1) {
    double sum = weights[inputs];
    for (size_t i = 0; i < inputs; i++)
      sum += weights[i] * values[i];
    values[inputs + unit] = tanh(sum);
  }
  return weights;
}

double *policy_act(const robot *self, const double *policy, double *scratch) {
  size_t width = observe(self, scratch);
  if (self->hidden) {
    policy = apply_layer(policy, scratch, width, self->hidden);
    scratch += width;
    width = self->hidden;
  }
  apply_layer(policy, scratch, width, (size_t)self->model->nu);
  return scratch + width;
}
