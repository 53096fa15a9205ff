/* The mujoco system: moves the state between the host's fields and MuJoCo's data. */
#include "robot.h"

#include <setjmp.h>
#include <stdio.h>
#include <string.h>

enum { POLICY, REWARD, STEPS };

#if mjVERSION_HEADER >= 236
/* The integration state, less the named parts and the inputs, which stay as a reset leaves them or
 * are set at every step. So a model that needs no more has the same fields in every release. */
enum {
  REST = mjSTATE_INTEGRATION & ~(mjSTATE_QPOS | mjSTATE_QVEL | mjSTATE_WARMSTART | mjSTATE_TIME |
                                 mjSTATE_ACT | mjSTATE_USER)
};
#else
#define mj_stateSize(model, parts) 0
#define mj_getState(model, data, state, parts) (void)0
#define mj_setState(model, data, state, parts) (void)0
#endif

/* MuJoCo's own handlers write a log file, and on an error wait for a key and exit. */
static jmp_buf escape;
static char complaint[1000];

static void on_error(const char *message) {
  snprintf(complaint, sizeof complaint, "%s", message);
  longjmp(escape, 1);
}

static void on_warning(const char *message) {}

static void declare_part(robot *self, dsml_setup *host, int part, const char *name, mjtNum *values,
                         int count, const char *help) {
  self->parts[part].values = values;
  self->parts[part].count = (size_t)count;
  if (count)
    self->parts[part].field =
        host->field(host, name, DSML_F64, part != PART_TIME, &self->parts[part].count, help);
}

static int build(robot *self, dsml_setup *host) {
  int status = robot_read(self, host);
  if (status != DSML_OK || !self->model)
    return status;
  const mjModel *model = self->model;
  mjData *data = self->data = mj_makeData(model);
  if (!data)
    return host->fail(host, "MuJoCo has no memory for the model's data");
  physics_start(self);
  if (physics_trouble(self))
    return host->fail(host, "system.model fails in its starting pose: %s", physics_trouble(self));
  host->scratch_bytes = policy_measure(self);
  host->field(host, "policy", DSML_F64, 1, &self->policy_size,
              "each unit's weights, then its bias");
  host->field(host, "reward", DSML_F64, 0, NULL, "the last step's");
  host->field(host, "steps", DSML_I64, 0, NULL, "taken in this episode");
  declare_part(self, host, PART_QPOS, "qpos", data->qpos, model->nq, "positions");
  declare_part(self, host, PART_QVEL, "qvel", data->qvel, model->nv, "velocities");
  declare_part(self, host, PART_WARM_START, "qacc_warmstart", data->qacc_warmstart, model->nv,
               "where the constraint solver starts");
  declare_part(self, host, PART_TIME, "time", &data->time, 1, "in seconds");
  declare_part(self, host, PART_ACT, "act", data->act, model->na, "actuators' activations");
  declare_part(self, host, PART_SENSORS, "sensordata", data->sensordata, model->nsensordata,
               "sensors' readings");
  self->rest_count = (size_t)mj_stateSize(model, REST);
  if (self->rest_count)
    self->rest_field = host->field(host, "other_state", DSML_F64, 1, &self->rest_count,
                                   "the rest of MuJoCo's integration state");
  return DSML_OK;
}

static int setup(dsml_setup *host) {
  host->model = host->allocate(host, sizeof(robot));
  if (!host->model)
    return DSML_FAILED;
  mju_user_error = on_error;
  mju_user_warning = on_warning;
  if (setjmp(escape))
    return host->fail(host, "MuJoCo: %s", complaint);
  return build(host->model, host);
}

static void teardown(void *model) {
  robot *self = model;
  mj_deleteData(self->data);
  mj_deleteModel(self->model);
  mj_freeLastXML();
}

static void load(const robot *self, const dsml_call *call) {
  if (self->rest_count)
    mj_setState(self->model, self->data, call->fields[self->rest_field], REST);
  for (int i = 0; i < PART_COUNT; i++)
    if (self->parts[i].count)
      memcpy(self->parts[i].values, call->fields[self->parts[i].field],
             self->parts[i].count * sizeof(double));
}

static void store(const robot *self, const dsml_call *call) {
  if (self->rest_count)
    mj_getState(self->model, self->data, call->fields[self->rest_field], REST);
  for (int i = 0; i < PART_COUNT; i++)
    if (self->parts[i].count)
      memcpy(call->fields[self->parts[i].field], self->parts[i].values,
             self->parts[i].count * sizeof(double));
}

static void start(const robot *self, dsml_call *call) {
  physics_start(self);
  store(self, call);
}

static void move(const robot *self, dsml_call *call) {
  double *policy = call->fields[POLICY], *reward = call->fields[REWARD];
  int64_t *steps = call->fields[STEPS];
  if (self->episode && *steps >= self->episode) {
    start(self, call);
    *steps = 0;
    *reward = 0;
  }
  /* A broken simulation stays broken until its episode ends. */
  if (isnan(*reward)) {
    ++*steps;
    return;
  }
  if (self->drift > 0)
    mju_addToScl(policy, call->normals(call, self->policy_size), self->drift,
                 (int)self->policy_size);
  load(self, call);
  /* Here and not in init, so that each rollout from the starting state differs. */
  if (!(*steps)++)
    physics_jostle(self, call);
  *reward = physics_step(self, policy, call);
  if (!isnan(*reward))
    store(self, call);
}

/* One episode from the start, with the policy held. */
static void describe(const robot *self, dsml_call *call) {
  if (!self->report_steps)
    return;
  physics_start(self);
  physics_jostle(self, call);
  double from = physics_place(self), sum = 0, late_least = INFINITY;
  for (int64_t t = 0; t < self->report_steps && !isnan(sum); t++) {
    double reward = physics_step(self, call->fields[POLICY], call);
    sum += reward;
    if (t >= self->report_steps / 2)
      late_least = fmin(late_least, reward);
  }
  bool broke = isnan(sum);
  call->metric(call, "mean_reward", sum / (double)self->report_steps);
  call->metric(call, "least_late_reward", broke ? NAN : late_least);
  call->metric(call, "distance", broke ? NAN : physics_place(self) - from);
}

static int guarded(void (*work)(const robot *, dsml_call *), dsml_call *call) {
  if (setjmp(escape))
    return call->fail(call, "MuJoCo: %s", complaint);
  work(call->model, call);
  return DSML_OK;
}

static int init(dsml_call *call) {
  return guarded(start, call);
}

static int step(dsml_call *call) {
  return guarded(move, call);
}

static int report(dsml_call *call) {
  return guarded(describe, call);
}

static int score(dsml_call *call) {
  *call->score = *(const double *)call->fields[REWARD];
  return DSML_OK;
}

DSML_EXPORT const dsml_system dsml_system_v1 = {
    .size = sizeof(dsml_system),
    .name = "mujoco",
    .help = "your own MJCF model, driven by a linear or small neural policy",
    .setup = setup,
    .teardown = teardown,
    .init = init,
    .step = step,
    .score = score,
    .report = report};
