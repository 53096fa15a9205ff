#include "dsml/learners/lines.h"

#include <stdlib.h>

void lines_create(line_set *self, const dsml_settings *settings, const void *start, size_t room) {
  *self = (line_set){settings, .states = allocate_aligned(room, settings->system->state_bytes),
                     .advanced = allocate_aligned(room, settings->system->state_bytes),
                     .leader = state_create(settings->system)};
  line_copy(self, self->leader, start);
}

void lines_destroy(line_set *self) {
  offspring_destroy(&self->offspring);
  free(self->states);
  free(self->advanced);
  free(self->leader);
}

void lines_set_count(line_set *self, size_t count) {
  self->count = (int64_t)count;
  offspring_destroy(&self->offspring);
  offspring_create(&self->offspring, self->settings, count);
}

void lines_fill(line_set *self, const void *state, size_t wanted) {
  lines_set_count(self, larger(wanted, self->settings->parallel));
  for (size_t i = 0; i < (size_t)self->count; i++)
    line_copy(self, line_at(self, i), state);
}

void lines_ask(line_set *self, uint64_t key, int64_t steps, bool advances) {
  offspring_ask(&self->offspring, (timescales){steps, steps}, key, &self->trial);
  self->trial.rule.lead_steps = advances ? steps : 0;
  self->trial.rule.row_field = ROW_WHOLE_STATE;
  self->trial.row_values = self->states;
  self->trial.candidates = advances ? self->advanced : NULL;
}

const double *lines_losses(line_set *self) {
  double *scores = self->offspring.means, sign = simulator_sign(self->settings->system);
  for (size_t i = 0; i < (size_t)self->count; i++)
    scores[i] = isfinite(scores[i]) ? -sign * scores[i] : INFINITY;
  return scores;
}

ranked *lines_rank(line_set *self, size_t *finite) {
  ranked *order = allocate((size_t)self->count, sizeof *order);
  rank_losses(lines_losses(self), (size_t)self->count, order);
  for (*finite = (size_t)self->count; *finite && isinf(order[*finite - 1].loss);)
    --*finite;
  return order;
}
