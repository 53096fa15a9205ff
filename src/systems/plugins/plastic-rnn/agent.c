#include "agent.h"

#include <string.h>

agent agent_of(const dsml_call *call) {
  void *const *fields = call->fields;
  return (agent){fields[WEIGHTS],    fields[READOUT], fields[ACTIVATIONS],
                 fields[PLASTICITY], fields[NOISE],   fields[HEARD]};
}

void agent_start(const laws *rules, agent self, dsml_call *call) {
  size_t n = rules->units;
  for (size_t j = 0; j < n + EXTRA_INPUTS; j++) {
    const double *xi = call->normals(call, n);
    double spread = j < n ? rules->gain / sqrt((double)n) : 0.3;
    for (size_t i = 0; i < n; i++)
      self.weights[j * n + i] = spread * xi[i];
  }
  agent_reset_levels(rules, self);
}

void agent_reset_levels(const laws *rules, agent self) {
  *self.plasticity = rules->plasticity;
  *self.noise = rules->noise;
}

static inline double squash(double drive) {
  return drive / sqrt(1 + drive * drive);
}

static double answer(const laws *rules, uint64_t heard) {
  uint64_t bit = heard >> rules->delay;
  if (rules->task == TASK_XOR)
    bit ^= heard;
  return bit & 1 ? 1 : -1;
}

/* Fills `inputs`, renews `activations`, and returns the error. */
DSML_SIMD static double hear(const laws *rules, const agent *self, uint64_t heard,
                             double *restrict inputs, double *restrict activations) {
  const size_t n = rules->units;
  const double *restrict weights = self->weights;
  memcpy(inputs, activations, n * sizeof *inputs);
  inputs[n] = heard & 1 ? 1 : -1;
  inputs[n + 1] = 1;
  for (size_t i = 0; i < n; i++)
    activations[i] = inputs[n] * weights[n * n + i] + weights[(n + 1) * n + i];
  for (size_t j = 0; j < n; j++)
    for (size_t i = 0; i < n; i++)
      activations[i] += inputs[j] * weights[j * n + i];
  for (size_t i = 0; i < n; i++)
    activations[i] = squash(activations[i]);
  double drive = 0;
  for (size_t i = 0; i < n; i++)
    drive += self->readout[i] * activations[i];
  return answer(rules, heard) - (drive > 1 ? 1 : drive < -1 ? -1 : drive);
}

DSML_SIMD static void rewire(const laws *rules, const agent *self, const double *restrict inputs,
                             double error, const double *restrict xi) {
  const size_t n = rules->units;
  const double kept = 1 - rules->decay, lesson = *self->plasticity * error, noise = *self->noise;
  double change[MOST_UNITS];
  for (size_t i = 0; i < n; i++) {
    double x = self->activations[i], room = 1 - x * x;
    change[i] = lesson * self->readout[i] * room * sqrt(room) + noise * xi[i];
    self->readout[i] = kept * self->readout[i] + (lesson + noise * xi[n + i]) * x;
  }
  double *restrict weights = self->weights;
  for (size_t j = 0; j < n + EXTRA_INPUTS; j++)
    for (size_t i = 0; i < n; i++)
      weights[j * n + i] = kept * weights[j * n + i] + change[i] * inputs[j];
}

/* A level is reflected at 1, and one that rests at 0 is switched off. */
static double drifted(const laws *rules, double level, double rest, double xi) {
  if (!(level > 0 && rest > 0))
    return rest;
  level *= exp(log(rest / level) / rules->relaxation + rules->drift * xi);
  return level > 1 ? 1 / level : level;
}

void agent_step(const laws *rules, agent self, dsml_call *call) {
  size_t n = rules->units;
  const double *xi = call->normals(call, 2 * n + 3);
  double inputs[MOST_UNITS + EXTRA_INPUTS];
  *self.plasticity = drifted(rules, *self.plasticity, rules->plasticity, xi[0]);
  *self.noise = drifted(rules, *self.noise, rules->noise, xi[1]);
  *self.heard = *self.heard << 1 | (xi[2] > 0);
  double error = hear(rules, &self, *self.heard, inputs, self.activations);
  rewire(rules, &self, inputs, error, xi + 3);
}

double agent_quiz(const laws *rules, agent self, dsml_call *call) {
  double inputs[MOST_UNITS + EXTRA_INPUTS], activations[MOST_UNITS], squares = 0;
  memcpy(activations, self.activations, rules->units * sizeof *activations);
  /* Only answers about fresh bits count, so that what a mutant last heard is no advantage. */
  const double *chances = call->uniforms(call, (size_t)rules->delay + (size_t)rules->quiz);
  uint64_t heard = 0;
  for (int t = 0; t < rules->delay + rules->quiz; t++) {
    heard = heard << 1 | (chances[t] > 0.5);
    double error = hear(rules, &self, heard, inputs, activations);
    squares += t >= rules->delay ? error * error : 0;
  }
  return 1 - squares / rules->quiz;
}
