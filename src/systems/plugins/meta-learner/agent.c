#include "agent.h"

agent agent_of(const dsml_call *call) {
  return (agent){call->fields[WEIGHTS], call->fields[MUTATOR], call->fields[MESSAGES]};
}

/* The deviation is about that which the default laws keep up without selection. */
void agent_start(agent self, dsml_call *call) {
  const double *xi = call->normals(call, MUTATOR_SIZE), deviation = 0.2;
  for (size_t k = 0; k < MUTATOR_SIZE; k++)
    self.mutator[k] = deviation * xi[k];
}

/* Each unit's message, from its own senses alone. */
DSML_SIMD static void speak(const double *mutator, size_t senses, const float *const *sensed,
                            size_t n, float *restrict messages) {
  float drive[MOST_UNITS];
  for (size_t i = 0; i < n; i++)
    messages[i] = 0;
  for (size_t h = 0; h < HIDDEN; h++, mutator += senses + 2) {
    const float bias = (float)mutator[senses], say = (float)mutator[senses + 1];
    for (size_t i = 0; i < n; i++)
      drive[i] = bias;
    for (size_t s = 0; s < senses; s++)
      for (size_t i = 0; i < n; i++)
        drive[i] += (float)mutator[s] * sensed[s][i];
    for (size_t i = 0; i < n; i++)
      messages[i] += say * drive[i] / (1 + fabsf(drive[i]));
  }
}

DSML_SIMD static void respond(size_t n, const float *weights, task teacher, const float *inputs,
                              float *restrict outputs, float *restrict answers) {
  for (size_t i = 0; i < n; i++)
    outputs[i] = answers[i] = 0;
  for (size_t j = 0, k = 0; j < n; j++, k += n)
    for (size_t i = 0; i < n; i++) {
      outputs[i] += inputs[j] * weights[k + i];
      answers[i] += inputs[j] * (teacher.of_first * teacher.first[k + i] +
                                 teacher.of_second * teacher.second[k + i]);
    }
}

DSML_SIMD void agent_step(const laws *rules, agent self, task teacher, dsml_call *call) {
  const size_t n = rules->units;
  const double *xi = call->normals(call, 4 * n + MUTATOR_SIZE);
  const float scale = (float)(1 / sqrt((double)n)), kept = (float)(1 - rules->leak);
  float draws[4 * MOST_UNITS], outputs[MOST_UNITS], answers[MOST_UNITS], said[2 * MOST_UNITS];
  for (size_t part = 0; part < 4; part++)
    for (size_t i = 0; i < n; i++)
      draws[part * n + i] = (float)xi[part * n + i];
  const float *inputs = draws, *answer_draws = draws + n, *own_draws = draws + 2 * n;
  respond(n, self.weights, teacher, inputs, outputs, answers);
  const float sign = (float)rules->answer_sign, noise = (float)rules->answer_noise;
  for (size_t i = 0; i < n; i++) {
    outputs[i] *= scale;
    answers[i] = sign * scale * answers[i] + noise * answer_draws[i];
  }
  speak(self.mutator, OUTPUT_SENSES, (const float *[]){outputs, answers, self.messages, own_draws},
        n, said);
  speak(self.mutator + OUTPUT_MUTATOR, INPUT_SENSES,
        (const float *[]){inputs, self.messages + n, own_draws + n}, n, said + n);
  for (size_t i = 0; i < 2 * n; i++)
    self.messages[i] = said[i];
  for (size_t j = 0; j < n; j++) {
    float *restrict row = self.weights + j * n, heard = scale * said[n + j];
    for (size_t i = 0; i < n; i++)
      row[i] = kept * row[i] + heard * said[i];
  }
  const double wander = rules->wander, stays = 1 - 1 / rules->relaxation;
  for (size_t k = 0; k < MUTATOR_SIZE; k++)
    self.mutator[k] = stays * self.mutator[k] + wander * xi[4 * n + k];
}

/* The sums are kept apart in a fixed way, so that every instruction set gives the same bits. */
DSML_SIMD double agent_loss(const laws *rules, const float *weights, task teacher) {
  enum { SUMS = 32 };
  const size_t count = rules->units * rules->units;
  float sums[SUMS] = {0};
  for (size_t k = 0; k < count; k += SUMS)
    for (size_t i = 0; i < (count - k < SUMS ? count - k : SUMS); i++) {
      float gap = teacher.of_first * teacher.first[k + i] +
                  teacher.of_second * teacher.second[k + i] - weights[k + i];
      sums[i] += gap * gap;
    }
  double total = 0;
  for (size_t i = 0; i < SUMS; i++)
    total += sums[i];
  return total / (double)count;
}
