/* A MuJoCo model, the policy that drives it, and what it is rewarded for. */
#ifndef MUJOCO_ROBOT_H
#define MUJOCO_ROBOT_H

#include <dsml/system.h>
#include <mujoco/mujoco.h>
#include <stdbool.h>

/* MuJoCo's part of the state. A model may have none of some, and then has no such field. */
enum { PART_QPOS, PART_QVEL, PART_WARM_START, PART_TIME, PART_ACT, PART_SENSORS, PART_COUNT };

typedef enum {
  REWARD_FORWARD,
  REWARD_UPRIGHT,
  REWARD_HEIGHT,
  REWARD_REACH,
  REWARD_SENSOR
} reward_kind;

typedef struct {
  mjModel *model;
  /* Working memory: each call loads what it reads from the fields. */
  mjData *data;
  struct {
    mjtNum *values; /* in data */
    size_t count;
    int field;
  } parts[PART_COUNT];
  /* What else a newer MuJoCo carries from step to step: delay buffers and plug-ins' states. */
  size_t rest_count;
  int rest_field;

  bool *is_unseen; /* per joint: whether the policy is blind to its position */
  double period;
  size_t inputs, hidden, policy_size;

  reward_kind reward;
  int body, target, sensor;
  double control_cost, speed_cost;

  int keyframe; /* -1 for the model's reference pose */
  int64_t substeps, episode, report_steps;
  double drift, start_noise, control_noise;
} robot;

/* Declares the options and loads the model. With none to load, `model` stays NULL. */
int robot_read(robot *self, dsml_setup *host);

/* Sets `inputs` and `policy_size`, and returns the scratch bytes that policy_act needs. */
size_t policy_measure(robot *self);
/* From the state in `data`, an action in (-1, 1) for each actuator. They lie within `scratch`. */
double *policy_act(const robot *self, const double *policy, double *scratch);

/* Puts `data` at the start of an episode. */
void physics_start(const robot *self);
void physics_jostle(const robot *self, dsml_call *call);
/* Takes one step of the policy in `data`, and returns its reward: NAN if the simulation broke. */
double physics_step(const robot *self, const double *policy, dsml_call *call);
/* What MuJoCo has warned of since the start or the last step, or NULL. */
const char *physics_trouble(const robot *self);
/* How far along x the centre of mass of the body and its descendants is. */
double physics_place(const robot *self);

#endif
