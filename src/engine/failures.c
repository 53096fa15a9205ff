#include "engine/failures.h"

#include "base/text.h"
#include "engine/rescoring.h"
#include "model/lineage.h"

#include <stdlib.h>
#include <string.h>

#define GROUP "failures/"

/* What the first round's states may add to a checkpoint. */
static const double most_bytes = 8e6;

static char *state_at(const failures *self, const job *source, int64_t index) {
  return self->states + (size_t)index * source->system->state_bytes;
}

static void resize(failures *self, const job *source, int64_t count) {
  self->count = count;
  self->states = reallocate(self->states, (size_t)count, source->system->state_bytes);
}

void failures_destroy(failures *self) {
  free(self->states);
  *self = (failures){0};
}

void failures_bind(failures *self, const job *source, archive *store) {
  if (store->loading ? !archive_find(store, GROUP "count") : !self->count)
    return;
  archive_integer(store, GROUP "count", &self->count);
  if (self->count < 1 || self->count > MOST_FAILURES) {
    archive_reject(store, GROUP "count");
    self->count = 0;
    return;
  }
  if (store->loading)
    resize(self, source, self->count);
  size_t shape[] = {(size_t)self->count, sizeof(witness) / sizeof(int64_t)};
  archive_bind(store, GROUP "rollouts", DSML_I64, 2, shape, self->items);
  for (int64_t i = 0; i < self->count; i++)
    if (self->items[i].rule.row_field >= (int64_t)source->system->field_count)
      archive_reject(store, GROUP "rollouts");
  states_bind(source->system, store, GROUP "state", self->states, (size_t)self->count);
}

void failures_copy(failures *to, const failures *from, const job *source) {
  if (!from->count)
    return;
  resize(to, source, from->count);
  memcpy(to->items, from->items, sizeof to->items);
  memcpy(to->states, from->states, (size_t)from->count * source->system->state_bytes);
}

/* -1 if it is not to be kept. */
static int64_t place_for(const failures *self, const job *source, int64_t round) {
  int64_t count = self->count;
  if (round)
    return count - (count >= LATER_FAILURES && self->items[count - LATER_FAILURES].round);
  bool has_room = (double)count * (double)source->system->state_bytes < most_bytes;
  return has_room && count < FIRST_FAILURES ? count : -1;
}

static void keep(failures *self, const job *source, const trial *one, int64_t round) {
  const simulator *system = source->system;
  int64_t place = place_for(self, source, round), own = one->rule.row_field;
  if (place < 0)
    return;
  if (place == self->count)
    resize(self, source, place + 1);
  const void *origin = own == ROW_WHOLE_STATE ? one->row_values : one->start;
  char *state = memcpy(state_at(self, source, place), origin, system->state_bytes);
  if (own >= 0)
    trial_copy_field(one, system, 0, (int)own, state + system->fields[own].offset);
  witness *item = &self->items[place];
  *item = (witness){one->rule, *one->lengths, round, witness_is_start(source, origin)};
  item->rule.row_field = own >= 0 ? own : ROW_NO_VALUES;
  item->rule.may_fail = true;
}

/* Of each row, the longest future that has failed. */
void failures_observe(failures *self, const job *source, const trial *done, const bool *finished,
                      int64_t round) {
  for (size_t row = 0; source->algorithm->needs_steps && row < done->rows; row++)
    for (size_t column = 0; column < done->columns; column++) {
      if (isfinite(done->sums[column * done->sums_stride + row]) ||
          (finished && !finished[column * done->rows + row]))
        continue;
      trial one = trial_part(done, source->system, (rectangle){row, 1, column, 1});
      keep(self, source, &one, round);
      break;
    }
}

bool failures_ask(failures *self, const job *source, trial_round *round, error *err) {
  const simulator *system = source->system;
  const char *start = NULL;
  *round = (trial_round){self->trials, (size_t)self->count};
  for (int64_t i = 0; i < self->count; i++) {
    const witness *item = &self->items[i];
    char *state = state_at(self, source, i);
    if (item->from_start && start && system->opaque) /* which may take long to make */
      *state_name(system, state) = *state_name(system, start);
    else if (item->from_start && !rescoring_renew_start(source, item, state, err))
      return false;
    start = item->from_start ? state : start;
    int64_t own = item->rule.row_field;
    self->trials[i] = (trial){.rule = item->rule,
                              .rows = 1,
                              .columns = 1,
                              .start = state,
                              .row_values = own < 0 ? NULL : state + system->fields[own].offset,
                              .lengths = &item->length,
                              .sums = &self->sums[i],
                              .sums_stride = 1,
                              .row_noun = "earlier line",
                              .column_noun = "score"};
  }
  return true;
}

char *failures_mended(const failures *self, const job *source) {
  for (int64_t i = 0; i < self->count; i++)
    if (isfinite(self->sums[i]))
      return text_format(
          "a line that was given up for its failure now gives the %s %s",
          simulator_score_noun(source->system),
          real_text(self->sums[i] / (double)trial_scores_in(&self->trials[i], 0)).text);
  return NULL;
}
