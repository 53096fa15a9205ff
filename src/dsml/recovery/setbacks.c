#include "dsml/recovery/setbacks.h"

#include "base/text.h"
#include "model/lineage.h"

#include <stdlib.h>
#include <string.h>

#define GROUP "dsml/setbacks"

/* Our own. The first is three surveys of the start, or one way back to an ancestor, and the second
 * comes after two ways back. */
enum { FEW = 3, MANY = 7 };

static bool can_raise(const setbacks *self) {
  const opaque_calls *opaque = self->settings->system->opaque;
  return opaque && opaque->can_raise;
}

void setbacks_destroy(setbacks *self) {
  free(self->origin);
}

static void make_room(setbacks *self) {
  self->origin = self->origin ? self->origin : state_create(self->settings->system);
}

void setbacks_bind(setbacks *self, archive *store) {
  if (!can_raise(self))
    return;
  ARCHIVE_MEMBERS(store, GROUP, MEMBER(self, has_begun), MEMBER(self, count), MEMBER(self, wall),
                  MEMBER(self, since), MEMBER(self, is_due), MEMBER(self, is_tested));
  if (!self->is_due)
    return;
  trial_rule *rule = &self->rule;
  archive_integer(store, GROUP "/key", (int64_t *)&rule->key);
  ARCHIVE_MEMBERS(store, GROUP, MEMBER(rule, lead_steps), MEMBER(rule, scores),
                  MEMBER(rule, shared_noise), MEMBER(rule, first_row), MEMBER(self, length));
  make_room(self);
  state_bind(self->settings->system, store, GROUP "/origin", self->origin);
}

void setbacks_allow(const setbacks *self, trial_round *round) {
  for (size_t i = 0; can_raise(self) && i < round->count; i++) {
    trial *each = &round->trials[i];
    each->rule.may_fail =
        each->rule.lead_steps || !each->start || state_steps(self->settings->system, each->start);
  }
}

/* The trial of the round's first mutants, if all mutants have failed. */
static const trial *all_failed(const trial_round *round) {
  const trial *first = NULL;
  for (const trial *each = round->trials; each < round->trials + round->count; each++)
    for (size_t row = 0; each->rule.lead_steps && each->columns && row < each->rows; row++) {
      double sum = 0;
      for (size_t column = 0; column < each->columns; column++)
        sum += each->sums[column * each->sums_stride + row];
      if (isfinite(sum))
        return NULL;
      first = first ? first : each;
    }
  return first;
}

static bool is_hopeless(const setbacks *self) {
  const algorithm_setup *run = self->settings->run;
  bool has_lost_half = run->budget && run->spent - self->since >= run->budget - run->spent;
  return self->count >= (!self->has_begun ? FEW : has_lost_half ? FEW + 1 : MANY);
}

/* The rollout that is kept is the first mutant's, with its longest future. */
void setbacks_take(setbacks *self, const trial_round *round) {
  const simulator *system = self->settings->system;
  const trial *failed = can_raise(self) ? all_failed(round) : NULL;
  if (!failed)
    return;
  make_room(self);
  for (size_t i = 0; i < system->field_count; i++)
    memcpy((char *)self->origin + system->fields[i].offset,
           trial_row_field(failed, system, 0, (int)i), system->fields[i].bytes);
  self->rule = failed->rule;
  self->length = *failed->lengths;
  int64_t wall = state_steps(system, self->origin) + self->rule.lead_steps + self->length;
  self->since = self->count ? self->since : self->settings->run->spent;
  self->wall = self->count++ && self->wall < wall ? self->wall : wall;
  self->is_due = !self->is_tested && is_hopeless(self);
}

trial_round setbacks_ask(setbacks *self) {
  self->trial = (trial){self->rule,
                        1,
                        1,
                        self->origin,
                        .lengths = &self->length,
                        .sums = &self->sum,
                        .sums_stride = 1,
                        .row_noun = "mutant",
                        .column_noun = "future"};
  self->trial.rule.row_field = ROW_NO_VALUES;
  self->trial.rule.may_fail = false;
  return (trial_round){&self->trial, 1};
}

void setbacks_tell(setbacks *self) {
  self->is_due = false;
  self->is_tested = true;
}

void setbacks_observe(setbacks *self, const void *parent) {
  int64_t age = can_raise(self) ? state_steps(self->settings->system, parent) : 0;
  self->has_begun |= age > 0;
  if (age >= self->wall)
    self->count = self->wall = self->is_tested = 0;
}

void setbacks_doubt(const setbacks *self, char **text) {
  if (self->count >= FEW)
    text_append(text, "every line failed before step %lld, so the answer has had fewer\n",
                (long long)self->wall);
}
