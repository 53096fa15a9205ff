/* Reading the job's keys, and finding what they name in the model. */
#include "base/text.h"
#include "robot.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
  const char *path, *body, *target, *sensor, *keyframe;
  const char *const *unseen;
  size_t unseen_count;
} names;

static void read_reward(robot *self, names *given, dsml_setup *host) {
  self->reward = (reward_kind)host->choice(
      host, "reward", "forward|upright|height|reach|sensor",
      "the body's speed along x, how upright its z axis is, its height, its nearness to the "
      "target, or a sensor's reading");
  given->body = host->text(host, "body", "", "the body that is rewarded; if empty, the first");
  given->target = host->text(host, "target", "", "the site to reach");
  given->sensor = host->text(host, "sensor", "", "the sensor whose first value is the reward");
  self->control_cost = host->real(host, "control_cost", 0, 0, INFINITY,
                                  "times the mean squared action, is taken from the reward");
  self->speed_cost = host->real(host, "speed_cost", 0, 0, INFINITY,
                                "times the mean squared joint velocity, is taken from the reward");
}

static void read_policy(robot *self, names *given, dsml_setup *host) {
  self->hidden = (size_t)host->integer(host, "hidden", 0, 0, 4096,
                                       "units in the policy's hidden layer; 0 makes it linear");
  given->unseen = host->texts(host, "unseen", &given->unseen_count,
                              "joints whose position the policy does not see");
  self->period = host->real(host, "period", 0, 0, INFINITY,
                            "in seconds, of a sine and cosine that the policy sees; 0 for none");
  self->drift = host->real(host, "drift", 0, 0, 1000,
                           "the deviation of a step in each policy weight; DSML needs some");
}

static void read_episode(robot *self, names *given, dsml_setup *host) {
  self->substeps = host->integer(host, "substeps", 1, 1, 100000, "MuJoCo time steps in a step");
  self->episode = host->integer(host, "episode", 0, 0, INT64_MAX,
                                "steps after which the model starts again; 0 for never");
  given->keyframe =
      host->text(host, "keyframe", "", "the starting pose; if empty, the model's own");
  self->start_noise = host->real(host, "start_noise", 0, 0, 1000,
                                 "the deviation of the starting positions and velocities");
  self->control_noise =
      host->real(host, "control_noise", 0, 0, 1000, "the deviation of noise on each action");
  self->report_steps = host->integer(host, "report_steps", 1000, 0, 10000000,
                                     "steps in the episode that the summary describes");
}

static int count_of(const mjModel *model, mjtObj type) {
  return type == mjOBJ_BODY     ? model->nbody
         : type == mjOBJ_JOINT  ? model->njnt
         : type == mjOBJ_SITE   ? model->nsite
         : type == mjOBJ_SENSOR ? model->nsensor
                                : model->nkey;
}

/* Fails with the names that would do. */
static bool find(const robot *self, dsml_setup *host, const char *key, mjtObj type,
                 const char *name, int *id) {
  *id = *name ? mj_name2id(self->model, (int)type, name) : -1;
  if (*id >= 0)
    return true;
  char *known = NULL;
  for (int i = 0; i < count_of(self->model, type); i++) {
    const char *other = mj_id2name(self->model, (int)type, i);
    if (other && *other)
      text_append(&known, "%s%s", known ? ", " : "", other);
  }
  host->fail(host, "system.%s is \"%s\", but must name a %s of the model, which has %.1000s", key,
             name, mju_type2Str((int)type), known ? known : "none with a name");
  free(known);
  return false;
}

static bool find_all(robot *self, const names *given, dsml_setup *host) {
  for (size_t i = 0; i < given->unseen_count; i++) {
    int joint;
    if (!find(self, host, "unseen", mjOBJ_JOINT, given->unseen[i], &joint))
      return false;
    self->is_unseen[joint] = true;
  }
  self->body = 1;
  self->keyframe = -1;
  return (!*given->body || find(self, host, "body", mjOBJ_BODY, given->body, &self->body)) &&
         (!*given->keyframe ||
          find(self, host, "keyframe", mjOBJ_KEY, given->keyframe, &self->keyframe)) &&
         (self->reward != REWARD_REACH ||
          find(self, host, "target", mjOBJ_SITE, given->target, &self->target)) &&
         (self->reward != REWARD_SENSOR ||
          find(self, host, "sensor", mjOBJ_SENSOR, given->sensor, &self->sensor));
}

static int load(robot *self, const char *path, dsml_setup *host) {
  char message[1000] = "";
  self->model = mj_loadXML(path, NULL, message, sizeof message);
  if (!self->model) {
    size_t length = strlen(message);
    while (length && message[length - 1] == '\n')
      message[--length] = '\0';
    for (char *end = message; (end = strchr(end, '\n'));)
      *end = ' ';
    return host->fail(host, "%s: %s", path, message);
  }
  if (!self->model->nu)
    return host->fail(host, "%s has no actuator for a policy to drive", path);
#if mjVERSION_HEADER < 300
  if (self->model->opt.enableflags & mjENBL_SENSORNOISE)
    return host->fail(host,
                      "%s enables sensornoise, which draws on MuJoCo's own generator and so cannot "
                      "be repeated; use system.control_noise",
                      path);
#elif mjVERSION_HEADER >= 340
  if (self->model->opt.enableflags & mjENBL_SLEEP)
    return host->fail(host,
                      "%s enables sleep, whose state MuJoCo cannot save, so rollouts would affect "
                      "each other; remove that flag",
                      path);
#endif
  return DSML_OK;
}

int robot_read(robot *self, dsml_setup *host) {
  names given = {.path = host->path(host, "model", NULL, "the MJCF file")};
  read_reward(self, &given, host);
  read_policy(self, &given, host);
  read_episode(self, &given, host);
  if (host->declare_only(host))
    return DSML_OK;
  if (*given.target && self->reward != REWARD_REACH)
    return host->fail(host, "system.target needs system.reward = \"reach\"");
  if (*given.sensor && self->reward != REWARD_SENSOR)
    return host->fail(host, "system.sensor needs system.reward = \"sensor\"");
  if (load(self, given.path, host) != DSML_OK)
    return DSML_FAILED;
  self->is_unseen = host->allocate(host, (size_t)self->model->njnt * sizeof(bool));
  return self->is_unseen && find_all(self, &given, host) ? DSML_OK : DSML_FAILED;
}
