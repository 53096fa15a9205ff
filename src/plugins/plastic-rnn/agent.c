#include "agent.h"

#include <string.h>

agent agent_of(const dsml_call *call) {
  void *const *fields = call->fields;
  return (agent){fields[WEIGHTS],        fields[READOUT],   fields[ACTIVATIONS],
                 fields[LOG_PLASTICITY], fields[LOG_NOISE], fields[HEARD]};
}

void agent_start(const laws *rules, agent self, dsml_call *call) {
  size_t n = rules->units;
  for (size_t j = 0; j < n + EXTRA_INPUTS; j++) {
    const double *xi = call->normals(call, n);
    double spread = j < n ? rules->gain / sqrt((double)n) : 0.3;
    for (size_t i = 0; i < n; i++)
      self.weights[j * n + i] = spread * xi[i];
  }
  for (size_t i = 0; i < n; i++) {
    self.log_plasticity[i] = rules->log_plasticity;
    self.log_noise[i] = rules->log_noise;
  }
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
  return answer(rules, heard) - squash(drive);
}

DSML_SIMD static void rewire(const laws *rules, const agent *self, const double *restrict inputs,
                             double error, const double *restrict xi) {
  const size_t n = rules->units;
  const double kept = 1 - rules->decay;
  double change[MOST_UNITS];
  for (size_t i = 0; i < n; i++) {
    double x = self->activations[i], room = 1 - x * x;
    double lesson = exp(self->log_plasticity[i]) * error, noise = exp(self->log_noise[i]);
    change[i] = lesson * self->readout[i] * room * sqrt(room) + noise * xi[i];
    self->readout[i] = kept * self->readout[i] + (lesson + noise * xi[n + i]) * x;
  }
  double *restrict weights = self->weights;
  for (size_t j = 0; j < n + EXTRA_INPUTS; j++)
    for (size_t i = 0; i < n; i++)
      weights[j * n + i] = kept * weights[j * n + i] + change[i] * inputs[j];
}

/* A level stays below 1, which keeps the weights finite. */
static void drift(const laws *rules, double *log_levels, double rest, const double *xi) {
  for (size_t i = 0; i < rules->units; i++) {
    double moved =
        log_levels[i] + rules->relaxation_rate * (rest - log_levels[i]) + rules->drift * xi[i];
    log_levels[i] = moved > 0 ? -moved : moved;
  }
}

void agent_step(const laws *rules, agent self, dsml_call *call) {
  size_t n = rules->units;
  const double *xi = call->normals(call, 4 * n + 1);
  double inputs[MOST_UNITS + EXTRA_INPUTS];
  drift(rules, self.log_plasticity, rules->log_plasticity, xi);
  drift(rules, self.log_noise, rules->log_noise, xi + n);
  *self.heard = *self.heard << 1 | (xi[4 * n] > 0);
  double error = hear(rules, &self, *self.heard, inputs, self.activations);
  rewire(rules, &self, inputs, error, xi + 2 * n);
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
