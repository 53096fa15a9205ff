/* Experiments on copies of the final agent, which run under its laws with no selection. */
#include "agent.h"

#include <string.h>

enum { QUIZZES = 200, REPEATS = 5 };

typedef enum { INTACT, DAMAGED, NEW_TASK } ordeal;

size_t aftermath_scratch_bytes(const laws *rules) {
  return ((rules->units + EXTRA_INPUTS + 2) * rules->units + 3) * sizeof(double);
}

static double *copy_values(double **spare, const double *values, size_t count) {
  double *copy = memcpy(*spare, values, count * sizeof *values);
  *spare += count;
  return copy;
}

static agent copy_agent(const laws *rules, dsml_call *call) {
  size_t n = rules->units;
  agent from = agent_of(call), to = {.heard = call->scratch};
  double *spare = (double *)call->scratch + 1;
  *to.heard = *from.heard;
  to.weights = copy_values(&spare, from.weights, (n + EXTRA_INPUTS) * n);
  to.readout = copy_values(&spare, from.readout, n);
  to.activations = copy_values(&spare, from.activations, n);
  to.plasticity = copy_values(&spare, from.plasticity, 1);
  to.noise = copy_values(&spare, from.noise, 1);
  return to;
}

static void cut_synapses(const laws *rules, agent self, dsml_call *call) {
  for (size_t k = 0; k < (rules->units + EXTRA_INPUTS) * rules->units; k++)
    if (dsml_uniform(call) < rules->damage)
      self.weights[k] = 0;
}

static double reward_after(dsml_call *call, ordeal kind, int64_t steps, int keeps_levels) {
  laws rules = *(const laws *)call->model;
  if (kind == NEW_TASK)
    rules.delay += rules.delay > 1 ? -1 : 1;
  double sum = 0;
  for (int repeat = 0; repeat < REPEATS; repeat++) {
    agent self = copy_agent(&rules, call);
    if (kind == DAMAGED)
      cut_synapses(&rules, self, call);
    if (!keeps_levels)
      agent_reset_levels(&rules, self);
    for (int64_t t = 0; t < steps; t++)
      agent_step(&rules, self, call);
    for (int quiz = 0; quiz < QUIZZES; quiz++)
      sum += agent_quiz(&rules, self, call);
  }
  return sum / (REPEATS * QUIZZES);
}

int aftermath_report(dsml_call *call) {
  static const char *const names[][3] = {
      [INTACT] = {"intact", "intact_later", "intact_later_reset"},
      [DAMAGED] = {"damaged", "damaged_later", "damaged_later_reset"},
      [NEW_TASK] = {"new_task", "new_task_later", "new_task_later_reset"}};
  const laws *rules = call->model;
  call->metric(call, "plasticity", *agent_of(call).plasticity);
  call->metric(call, "noise", *agent_of(call).noise);
  for (ordeal kind = INTACT; rules->report_steps && kind <= NEW_TASK; kind++) {
    call->metric(call, names[kind][0], reward_after(call, kind, 0, 1));
    call->metric(call, names[kind][1], reward_after(call, kind, rules->report_steps, 1));
    call->metric(call, names[kind][2], reward_after(call, kind, rules->report_steps, 0));
  }
  return DSML_OK;
}
