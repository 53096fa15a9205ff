/* A random walk whose noisy reward lags. Some steps are fatal, and that shows only `late` steps on.
 */
#include <dsml/system.h>

enum { SKILL, REWARD, DOOM };
enum { NOT_FINITE, PENALTY };

typedef struct {
  double risk, late;
  int death;
} model;

static int setup(dsml_setup *host) {
  model *self = host->model = host->allocate(host, sizeof *self);
  if (!self)
    return DSML_FAILED;
  self->risk = host->real(host, "risk", 0.02, 0, 1, "the chance that a step is fatal");
  self->late = host->real(host, "late", 5, 0, 1000, "the steps before that shows");
  self->death = host->choice(host, "death", "undefined|penalty", "what the reward then is");
  host->field(host, "skill", DSML_F64, 0, NULL, "the walk");
  host->field(host, "reward", DSML_F64, 0, NULL, "which this follows");
  host->field(host, "doom", DSML_F64, 0, NULL, "steps since a fatal one, or 0");
  return DSML_OK;
}

static int step(dsml_call *call) {
  const model *self = call->model;
  double *skill = call->fields[SKILL], *reward = call->fields[REWARD], *doom = call->fields[DOOM];
  *reward += (*skill - *reward) / 10;
  *skill += dsml_normal(call) - 0.05;
  *doom += dsml_uniform(call) < self->risk || *doom > 0;
  return DSML_OK;
}

static int score(dsml_call *call) {
  const model *self = call->model;
  const double *reward = call->fields[REWARD], *doom = call->fields[DOOM];
  double dead = self->death == PENALTY ? -100 : NAN;
  *call->score = (*doom > self->late ? dead : *reward) + dsml_normal(call);
  return DSML_OK;
}

DSML_EXPORT const dsml_system dsml_system_v1 = {
    .size = sizeof(dsml_system), .name = "doomed", .setup = setup, .step = step, .score = score};
