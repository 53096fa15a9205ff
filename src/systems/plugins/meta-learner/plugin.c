/* The meta-learner system: the agent of agent.h, on a stream of tasks that fade into one another.
 * The task follows from the age alone, so no mutant can win by drawing an easy one. */
#include "agent.h"

/* Task k is the stretch of a pool of random signs that begins at TASK_STRIDE k. */
enum { TASKS = 4096, TASK_STRIDE = 16 };

static void read_laws(laws *self, dsml_setup *host) {
  int64_t units = host->integer(host, "units", 32, 2, MOST_UNITS, "inputs, and as many outputs");
  self->units = (size_t)units;
  self->span = host->integer(host, "span", 4 * units, 1, 1000000000,
                             "the steps in which one task fades into the next");
  self->answer_noise =
      host->real(host, "answer_noise", 0.5, 0, 1000, "the deviation of an example's answer");
  self->answer_sign =
      host->flag(host, "negated", 0, "whether examples show the answer with its sign turned") ? -1
                                                                                              : 1;
  self->leak = host->real(host, "leak", 0.1 / (double)units, 0, 1,
                          "the share of each weight lost in a step");
  self->wander =
      host->real(host, "wander", 0.01, 0, 10, "the deviation of a step in the mutator's weights");
  self->relaxation =
      host->real(host, "relaxation", 700, 1, 1e12, "the steps in which they fade by a factor of e");
  self->exam_tasks =
      host->integer(host, "exam_tasks", 4, 0, 10000, "unseen tasks behind the summary's metrics");
}

/* The top bits of Knuth's MMIX generator. */
static void fill_with_signs(float *pool, size_t count) {
  uint64_t state = 0;
  for (size_t k = 0; k < count; k++) {
    state = state * 6364136223846793005u + 1442695040888963407u;
    pool[k] = state >> 63 ? 1 : -1;
  }
}

static int setup(dsml_setup *host) {
  laws *self = host->model = host->allocate(host, sizeof *self);
  if (!self)
    return DSML_FAILED;
  read_laws(self, host);
  const size_t n = self->units, pool_size = n * n + (size_t)TASKS * TASK_STRIDE;
  host->field(host, "weights", DSML_F32, 2, (size_t[]){n, n}, "from each input to each output");
  host->field(host, "mutator", DSML_F64, 1, (size_t[]){MUTATOR_SIZE},
              "the networks that shape the weights' mutations");
  host->field(host, "messages", DSML_F32, 2, (size_t[]){2, n},
              "what they last said, at each output and each input");
  host->field(host, "age", DSML_I64, 0, NULL, "the place in the stream of tasks, in steps");
  host->sense = DSML_LOSS;
  host->scratch_bytes = exam_scratch_bytes(self);
  float *pool = host->allocate(host, pool_size * sizeof *pool);
  if (!pool)
    return DSML_FAILED;
  fill_with_signs(pool, pool_size);
  self->pool = pool;
  return DSML_OK;
}

static uint64_t *age_of(const dsml_call *call) {
  return call->fields[AGE];
}

/* The squares of the two shares add to 1, so every mix is as large as a task. */
static task task_now(const dsml_call *call) {
  const laws *rules = call->model;
  const uint64_t age = *age_of(call), span = (uint64_t)rules->span;
  const double next = (double)(age % span) / (double)span;
  const double size = sqrt(next * next + (1 - next) * (1 - next));
  return (task){rules->pool + age / span % TASKS * TASK_STRIDE,
                rules->pool + (age / span + 1) % TASKS * TASK_STRIDE, (float)((1 - next) / size),
                (float)(next / size)};
}

static int init(dsml_call *call) {
  const laws *rules = call->model;
  agent_start(agent_of(call), call);
  *age_of(call) = (uint64_t)(TASKS * dsml_uniform(call)) * (uint64_t)rules->span;
  return DSML_OK;
}

static int step(dsml_call *call) {
  ++*age_of(call);
  agent_step(call->model, agent_of(call), task_now(call), call);
  return DSML_OK;
}

static int score(dsml_call *call) {
  *call->score = agent_loss(call->model, agent_of(call).weights, task_now(call));
  return DSML_OK;
}

DSML_EXPORT const dsml_system dsml_system_v1 = {
    .size = sizeof(dsml_system),
    .name = "meta-learner",
    .help = "an agent with no rule for learning, whose way of mutating is part of its state",
    .setup = setup,
    .init = init,
    .step = step,
    .score = score,
    .report = exam_report};
