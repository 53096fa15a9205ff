#include "optimise/descent_round.h"

#include "optimise/columns.h"

/* The start is scored as the spare sample, which keeps its last bit. */
static bool begins_at_start(const search *self) {
  return search_wants_start(self) && !isfinite(self->restarts.record);
}

static size_t first_probe(const search *self) {
  return (size_t)self->descents.descent.now.handed + begins_at_start(self);
}

size_t descent_round_list(search *self, uint64_t key) {
  population *samples = &self->population;
  size_t first = first_probe(self), count = self->descents.descent.batch.count - first;
  size_t twins = search_wants_twins(self), taken = count + twins + search_wants_start(self);
  size_t drawn = round_up(taken, larger(self->settings.parallel, 1)) - taken;
  population_begin(samples, drawn + count + twins);
  if (drawn)
    population_draw_part(samples, &self->distribution, key, 0, drawn);
  for (size_t i = 0; i < count; i++) {
    descents_write(&self->descents, first + i, samples, drawn + i);
    population_list(samples, drawn + i);
  }
  if (twins && samples->listed_count)
    samples->listed[samples->listed_count++] = drawn + count;
  return count;
}

static void tell_sample(search *self, size_t probe, size_t sample) {
  const population *scored = &self->population;
  const trial *done = &scored->trial;
  const double *residuals = NULL;
  for (size_t row = 0; done->residuals && row < scored->listed_count; row++)
    if (scored->listed[row] == sample)
      residuals = done->residuals + row * done->residual_count;
  descents_tell(&self->descents, probe, scored->losses[sample], population_outputs(scored, sample),
                residuals, done->residual_count, &self->restarts);
}

bool descent_round_tell(search *self, size_t probe_count, outcome *result) {
  population *scored = &self->population;
  descent_progress *now = &self->descents.descent.now;
  size_t first = first_probe(self), drawn = scored->count - probe_count - !self->probed;
  bool has_start = begins_at_start(self);
  columns_fill(scored, &self->distribution, self->restarts.count, result);
  restarts_take_best(&self->restarts, scored, self->answer.noisy);
  now->handed = now->count;
  if (has_start && descents_are_under_way(&self->descents))
    tell_sample(self, 0, scored->count);
  for (size_t i = 0; i < probe_count && descents_are_under_way(&self->descents); i++)
    tell_sample(self, first + i, drawn + i);
  self->probed = true;
  /* A fit that stopped here would lack the slopes at its answer. */
  result->generation =
      !self->settings.system->has_residuals || now->stage != DESCENT_STENCIL || now->coarseness;
  bool are_enough = drawn >= self->settings.usual_samples && !self->answer.noisy;
  self->descents.so_far.probes += are_enough ? 0 : (double)drawn;
  population_keep(scored, drawn);
  return are_enough;
}
