/* The plastic-rnn system: an agent whose weights, activations and ways of changing are all state.
 */
#include "agent.h"

static void read_laws(laws *self, dsml_setup *host) {
  self->units = (size_t)host->integer(host, "units", 16, 1, MOST_UNITS, "recurrent units");
  self->task = (task_kind)host->choice(
      host, "task", "xor|recall",
      "answer with the XOR of the latest bit and an old one, or with the old one");
  self->delay = (int)host->integer(host, "delay", 2, 1, LONGEST_DELAY, "that bit's age in steps");
  self->quiz = (int)host->integer(host, "quiz", 8, 1, 10000, "answers that make one score");
  self->gain = host->real(host, "gain", 0.8, 0, 10, "the spectral radius of the starting weights");
  self->decay = host->real(host, "decay", 1e-4, 0, 1, "the share of each weight lost in a step");
  self->plasticity =
      host->real(host, "plasticity", 1e-3, 0, 1, "where plasticity starts and rests");
  self->noise = host->real(host, "noise", 0.03, 0, 1, "where noise starts and rests");
  self->drift = host->real(host, "drift", 0.015, 0, 1,
                           "the deviation of a step in the logarithm of plasticity or noise");
  self->relaxation = host->real(host, "relaxation", 20000, 1, INFINITY,
                                "the steps in which plasticity and noise return to rest");
  self->report_steps =
      host->integer(host, "report_steps", 2000, 0, 10000000,
                    "steps without selection in each of the summary's experiments");
  self->damage =
      host->real(host, "damage", 0.5, 0, 1, "the share of weights that one of them cuts");
}

static int setup(dsml_setup *host) {
  laws *self = host->model = host->allocate(host, sizeof *self);
  if (!self)
    return DSML_FAILED;
  read_laws(self, host);
  const size_t *units = &self->units;
  host->field(host, "weights", DSML_F64, 2, (size_t[]){*units + EXTRA_INPUTS, *units},
              "from each unit, the bit and a constant, to each unit");
  host->field(host, "readout", DSML_F64, 1, units, "from each unit to the answer");
  host->field(host, "activations", DSML_F64, 1, units, "the agent's only memory of the bits");
  host->field(host, "plasticity", DSML_F64, 0, NULL, "how fast the weights follow the error");
  host->field(host, "noise", DSML_F64, 0, NULL, "how fast the weights wander");
  host->field(host, "heard", DSML_I64, 0, NULL, "the task's record of the last 64 bits");
  host->scratch_bytes = aftermath_scratch_bytes(self);
  return DSML_OK;
}

static int init(dsml_call *call) {
  agent_start(call->model, agent_of(call), call);
  return DSML_OK;
}

static int step(dsml_call *call) {
  agent_step(call->model, agent_of(call), call);
  return DSML_OK;
}

static int score(dsml_call *call) {
  *call->score = agent_quiz(call->model, agent_of(call), call);
  return DSML_OK;
}

DSML_EXPORT const dsml_system dsml_system_v1 = {
    .size = sizeof(dsml_system),
    .name = "plastic-rnn",
    .help = "a recurrent network that rewires itself, on a task that needs memory",
    .setup = setup,
    .init = init,
    .step = step,
    .score = score,
    .report = aftermath_report};
