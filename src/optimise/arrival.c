#include "optimise/arrival.h"

#include "base/pcg.h"

#include <stdlib.h>
#include <string.h>

static uint64_t key_for(const arrivals *self, uint64_t purpose, int64_t number) {
  return key_child(key_child(self->key, purpose), (uint64_t)number);
}

static void plan_generation(arrivals *self) {
  search *source = self->search;
  self->now.found_new = false;
  self->now.twins_due |= search_wants_twins(source);
  self->now.duel_due = answer_wants_duel(&source->answer, &source->distribution,
                                         &source->population, source->generations);
}

/* Leaves the point in self->drawn, and returns the kind of its task. */
static int choose_point(arrivals *self, int64_t *probe) {
  search *source = self->search;
  arrival_progress *now = &self->now;
  population *drawn = &self->drawn;
  descent_progress *descending = &source->descents.descent.now;
  bool has_probe =
      descents_are_under_way(&source->descents) && descending->handed < descending->count;
  if (now->start_due) {
    population_begin(drawn, 1);
    population_list_start(drawn);
    now->start_due = false;
    now->has_start = drawn->lists_start;
    if (now->has_start && has_probe && !isfinite(source->restarts.record))
      *probe = ++descending->handed;
    if (now->has_start)
      return TASK_POINT;
  }
  if (has_probe) {
    population_begin(drawn, 1);
    descents_write(&source->descents, (size_t)descending->handed, drawn, 0);
    population_list(drawn, 0);
    *probe = ++descending->handed;
    return drawn->listed_count ? TASK_POINT : TASK_INFEASIBLE;
  }
  if (search_uses_memo(source) && memo_wants_listing(&source->memo))
    now->listings_due = (int64_t)source->settings.samples;
  if (now->listings_due > 0) {
    memo_list_unknown(&source->memo, drawn, 1);
    memo_end_round(&source->memo, true);
    now->listings_due--;
    if (drawn->listed_count)
      return TASK_POINT;
  }
  population_draw(drawn, &source->distribution, key_for(self, KEY_SAMPLES, now->draws++), 1);
  return drawn->listed_count ? TASK_SAMPLE : TASK_INFEASIBLE;
}

static void copy_point(arrivals *self, size_t index) {
  const search_space *space = &self->search->settings.space;
  const population *drawn = &self->drawn;
  size_t sample = drawn->listed_count ? drawn->listed[0] : 0;
  double *point = slot_point(&self->slots, index), *choices = point + space->counts[NUMBERS];
  char *values = slot_values(&self->slots, index);
  for (int f = 0; f < FACTORS; f++)
    memcpy(f == NUMBERS ? point : choices, population_part(drawn, f, sample, 1).points,
           space->counts[f] * sizeof *point);
  if (drawn->lists_start)
    memcpy(values, space->start_values, space->field->bytes);
  else
    space_decode(space, point, choices, values);
  self->slots.tasks[index].digest = point_digest(space->field, values);
}

/* False if it has to be scored. */
static bool look_up(arrivals *self, size_t index) {
  slot_table *slots = &self->slots;
  const task *item = &slots->tasks[index];
  double sum = NAN;
  /* The memo has no residuals. */
  bool wants_residuals = slots->probes[index] && self->search->settings.system->has_residuals;
  if (item->kind != TASK_INFEASIBLE && (!search_uses_memo(self->search) || wants_residuals))
    return false;
  if (item->kind == TASK_INFEASIBLE ||
      memo_find(&self->search->memo, item->digest, &sum, self->outputs))
    slot_settle(slots, index, sum, self->outputs);
  else if (slots_find(slots, SLOT_RUNNING, &item->digest) != NO_SLOT)
    slot_set_state(slots, index, SLOT_WAITING);
  return item->state != SLOT_IDLE;
}

static void set_task(arrivals *self, size_t index) {
  search *source = self->search;
  slot_table *slots = &self->slots;
  task *item = &slots->tasks[index];
  char *values = slot_values(slots, index);
  slots->probes[index] = 0;
  slot_set_state(slots, index, SLOT_IDLE);
  if (search_ending(source))
    return;
  *item = (task){.restarts = source->restarts.count,
                 .generation = source->generations,
                 .rollouts = (int64_t)search_size(source).rollouts + search_wants_probe(source),
                 .key = key_for(self, KEY_ROLLOUTS, source->generations)};
  if (self->now.duel_due) {
    self->now.duel_due = false;
    item->kind = TASK_DUEL;
    answer_write_duel(&source->answer, &source->distribution, values);
    slot_set_state(slots, index, SLOT_RUNNING);
    return;
  }
  item->kind = choose_point(self, &slots->probes[index]);
  item->rollouts = slots->probes[index] ? 1 : item->rollouts;
  copy_point(self, index);
  if (look_up(self, index))
    return;
  self->now.found_new = true;
  if (item->kind == TASK_SAMPLE && self->now.twins_due && !source->answer.noisy) {
    self->now.twins_due = false;
    item->kind = TASK_TWINS;
    size_t bytes = source->settings.space.field->bytes;
    memcpy(values + bytes, values, bytes);
  }
  slot_set_state(slots, index, SLOT_RUNNING);
}

/* NULL unless a call of the system has failed, or nothing has been feasible for too long. */
static const error *failure_of(arrivals *self, size_t index) {
  population *drawn = &self->drawn;
  bool is_infeasible = self->slots.tasks[index].kind == TASK_INFEASIBLE;
  if (!drawn->failed && is_infeasible)
    drawn->failed = !search_bears_infeasible(self->search, &drawn->failure);
  return drawn->failed ? &drawn->failure : NULL;
}

bool arrivals_create(arrivals *self, search *source, trial_round *trials, error *err) {
  *self = (arrivals){source, key_child(source->settings.key, KEY_ARRIVALS)};
  slots_create(&self->slots, &source->settings);
  population_create(&self->drawn, &source->settings);
  self->outputs = allocate(2 * source->settings.constraints->output_count, sizeof(double));
  *trials = (trial_round){self->slots.trials, self->slots.count};
  self->now.start_due = search_wants_start(source);
  plan_generation(self);
  for (size_t i = 0; i < self->slots.count; i++)
    set_task(self, i);
  const population *culprit = self->drawn.failed ? &self->drawn : &source->population;
  if (culprit->failed)
    *err = culprit->failure;
  return !culprit->failed;
}

void arrivals_destroy(arrivals *self) {
  slots_destroy(&self->slots);
  arrived_destroy(&self->arrived);
  population_destroy(&self->drawn);
  free(self->outputs);
}

void arrivals_bind(arrivals *self, archive *store) {
  archive_bind(store, "cns/arrival/progress", DSML_I64, 1, &(size_t){sizeof self->now / 8},
               &self->now);
  slots_bind(&self->slots, store);
  arrived_bind(&self->arrived, self->search, store);
  for (size_t i = 0; i < self->slots.count; i++)
    if (self->slots.probes[i] < 0 ||
        self->slots.probes[i] > self->search->descents.descent.now.handed)
      archive_reject(store, "cns/arrival/probes");
}

size_t arrivals_settled(const arrivals *self) {
  const slot_table *slots = &self->slots;
  if (slots->in_state[SLOT_DONE])
    return slots_find(slots, SLOT_DONE, NULL);
  return slots->in_state[SLOT_IDLE] && !search_ending(self->search)
             ? slots_find(slots, SLOT_IDLE, NULL)
             : NO_SLOT;
}

static double loss_of(const cns_settings *settings, double sum) {
  double scores = (double)(settings->scores ? settings->scores : settings->steps);
  return isfinite(sum) ? -simulator_sign(settings->system) * sum / scores : INFINITY;
}

static double half_loss(const arrivals *self, size_t index, int half) {
  return loss_of(&self->search->settings, slot_half_mean(&self->slots, index, half));
}

/* A point that breaks the constraints loses, as one that fails does. */
static double duel_loss(const arrivals *self, size_t index, int half) {
  slot_mean_outputs(&self->slots, index, half, self->outputs);
  return constraints_violation(self->search->settings.constraints, self->outputs)
             ? INFINITY
             : half_loss(self, index, half);
}

static bool twins_agree(arrivals *self, size_t index) {
  size_t width = self->search->settings.constraints->output_count;
  bool agree = answer_take_twins(&self->search->answer, half_loss(self, index, 0),
                                 half_loss(self, index, 1));
  slot_mean_outputs(&self->slots, index, 0, self->outputs);
  slot_mean_outputs(&self->slots, index, 1, self->outputs + width);
  for (size_t i = 0; i < width; i++)
    agree &= outputs_agree(self->outputs[i], self->outputs[width + i]);
  return agree;
}

static void meet_noise(arrivals *self) {
  search *source = self->search;
  if (source->answer.noisy)
    return;
  /* The best so far may have been luck, and it is the start that must not be lost. */
  if (self->now.has_start && !self->now.is_steady && !source->settings.evaluations)
    answer_import(&source->answer, source->settings.space.start_values, INFINITY);
  search_meet_noise(source, NULL);
}

/* For a point that has just been scored. */
static void remember(arrivals *self, size_t index) {
  search *source = self->search;
  slot_table *slots = &self->slots;
  const task *item = &slots->tasks[index];
  if (item->kind == TASK_TWINS && !twins_agree(self, index))
    meet_noise(self);
  else if (item->kind == TASK_TWINS)
    self->now.is_steady = true;
  double sum = slot_mean(slots, index), known;
  slot_mean_outputs(slots, index, -1, self->outputs);
  if (search_uses_memo(source) && !memo_find(&source->memo, item->digest, &known, NULL))
    memo_add(&source->memo, item->digest, sum, self->outputs);
  for (size_t other; (other = slots_find(slots, SLOT_WAITING, &item->digest)) != NO_SLOT;)
    slot_settle(slots, other, sum, self->outputs);
}

static void end_generation(arrivals *self, outcome *result) {
  search *source = self->search;
  arrived_learn(&self->arrived, source, key_for(self, KEY_RESET, source->generations), result);
  if (search_uses_memo(source) && source->population.listed_count)
    memo_end_round(&source->memo, self->now.found_new);
  plan_generation(self);
}

/* `scored` is the slot's last trial. */
static void use_point(arrivals *self, size_t index, const trial *scored, outcome *result) {
  search *source = self->search;
  const task *item = &self->slots.tasks[index];
  const double *point = slot_point(&self->slots, index);
  double loss = loss_of(&source->settings, slot_mean(&self->slots, index));
  bool is_feasible = item->kind != TASK_INFEASIBLE, has_halves = item->rollouts > 1;
  slot_mean_outputs(&self->slots, index, -1, self->outputs);
  double standing = constraints_standing(source->settings.constraints, loss, self->outputs);
  answer_offer(&source->answer, slot_values(&self->slots, index), standing, self->outputs);
  if (!source->answer.noisy)
    restarts_offer(&source->restarts, point, point + source->settings.space.counts[NUMBERS],
                   standing);
  arrival sample = {is_feasible ? loss : NAN, has_halves ? half_loss(self, index, 0) : NAN,
                    has_halves ? half_loss(self, index, 1) : NAN,
                    (double)(source->generations - item->generation)};
  if (isfinite(loss))
    result->best = -simulator_sign(source->settings.system) * loss;
  size_t probe = (size_t)self->slots.probes[index];
  if (probe && descents_are_under_way(&source->descents)) {
    descents_tell(&source->descents, probe - 1, loss, self->outputs, scored->residuals,
                  scored->residual_count, &source->restarts);
    search_after_probes(source,
                        key_for(self, KEY_DESCENT, (int64_t)source->descents.so_far.probes));
  }
  if (item->kind != TASK_POINT && !probe && item->restarts == source->restarts.count &&
      !search_ending(source) && arrived_add(&self->arrived, source, sample, point, self->outputs))
    end_generation(self, result);
  result->non_finite = is_feasible && !isfinite(loss);
}

void arrivals_take(arrivals *self, size_t index, outcome *result) {
  search *source = self->search;
  slot_table *slots = &self->slots;
  const task *item = &slots->tasks[index];
  trial scored = slots->trials[index];
  result->best = NAN;
  if (item->state == SLOT_RUNNING) {
    bool was_twins = item->kind == TASK_TWINS;
    if (slots->trials[index].drew)
      meet_noise(self);
    bool ends = slot_take_cell(slots, index);
    self->now.twins_due |= was_twins && item->kind != TASK_TWINS;
    if (!ends)
      return;
    if (item->kind != TASK_DUEL)
      remember(self, index);
  }
  if (item->state == SLOT_DONE && item->kind != TASK_DUEL)
    use_point(self, index, &scored, result);
  else if (item->state == SLOT_DONE && item->restarts == source->restarts.count)
    answer_take_duel(&source->answer, duel_loss(self, index, 0) - duel_loss(self, index, 1));
  set_task(self, index);
  search_conclude(source, result);
  /* Until twins have agreed, a good score may be luck. */
  result->exact &= self->now.is_steady != 0;
  result->failure = result->failure ? result->failure : failure_of(self, index);
}
