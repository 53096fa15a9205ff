#include "trainer/slot_traffic.h"

#include "base/console.h"

#include <inttypes.h>

static void push(slot_queue *self, size_t slot) {
  self->slots[(self->first + self->count++) % self->room] = slot;
}

static size_t pop(slot_queue *self) {
  size_t slot = self->slots[self->first];
  self->first = (self->first + 1) % self->room;
  self->count--;
  return slot;
}

static bool journal_has_more(const slot_traffic *self) {
  return !self->is_live && self->recording->journal.last_earlier_round > self->recording->arrivals;
}

static void note_expected(slot_traffic *self) {
  self->recording->run->expects_arrivals = self->untold.count || journal_has_more(self);
}

void traffic_create(slot_traffic *self, recording *kept, const scheduled_round *model) {
  trial_round slots = kept->run->slots.round;
  *self = (slot_traffic){kept,
                         *model,
                         {allocate(slots.count, sizeof(size_t)), slots.count},
                         {allocate(slots.count, sizeof(size_t)), slots.count}};
  self->scheduled.round = slots;
  self->scheduled.has_no_barrier = true;
  note_expected(self);
}

void traffic_destroy(slot_traffic *self) {
  free(self->unsent.slots);
  free(self->untold.slots);
}

void traffic_take(slot_traffic *self, size_t slot) {
  push(&self->untold, slot);
  note_expected(self);
}

static void go_live(slot_traffic *self) {
  const recording *kept = self->recording;
  if (journal_has_more(self))
    console_note("%s has no arrival %" PRId64 " that fits, so the run goes its own way from there",
                 kept->journal.folder, kept->arrivals + 1);
  self->is_live = true;
  for (size_t slot = 0; slot < self->scheduled.round.count; slot++)
    if (self->scheduled.round.trials[slot].rows)
      push(&self->unsent, slot);
  note_expected(self);
}

/* Trials under way count against the budget, so that none begins that it cannot pay for. */
static bool is_affordable(const slot_traffic *self) {
  const run *source = self->recording->run;
  const trial *next = &self->scheduled.round.trials[self->unsent.slots[self->unsent.first]];
  double spent = run_cost(source), rounds = (double)source->progress.rounds;
  double each = source->progress.reported.scores ? spent / rounds : (double)trial_cost(next);
  return !source->job->stop.cost ||
         spent + each * (double)(self->in_flight + self->untold.count) < source->job->stop.cost;
}

static void send_due(slot_traffic *self, policy *schedule) {
  const recording *kept = self->recording;
  if (simulator_keeps_folders(self->scheduled.system))
    self->scheduled.keep_from = best_folder_threshold(&kept->best, kept->arrivals + 1);
  for (; self->unsent.count && !kept->run->is_ending && !run_is_in_doubt(kept->run) &&
         is_affordable(self);
       self->in_flight++)
    policy_submit_trial(schedule, &self->scheduled, pop(&self->unsent));
}

bool traffic_next(slot_traffic *self, policy *schedule, size_t *slot, error *err) {
  *slot = run_settled_slot(self->recording->run);
  if (*slot == NO_SLOT && journal_has_more(self) &&
      !recording_recall_arrival(self->recording, slot, err))
    return false;
  if (*slot == NO_SLOT && !self->is_live)
    go_live(self);
  send_due(self, schedule);
  slot_queue *untold = &self->untold;
  if (*slot == NO_SLOT && untold->count)
    *slot = pop(untold);
  for (size_t ahead = 0; ahead < smaller(untold->count, TRIAL_DEPTHS); ahead++)
    trial_foresee(
        &self->scheduled.round.trials[untold->slots[(untold->first + ahead) % untold->room]],
        TRIAL_DEPTHS - 1 - (int)ahead);
  return true;
}

void traffic_renew(slot_traffic *self, size_t slot) {
  if (slot != NO_SLOT && self->is_live && self->scheduled.round.trials[slot].rows)
    push(&self->unsent, slot);
  note_expected(self);
}

void traffic_withdraw(slot_traffic *self, policy *schedule) {
  if (self->in_flight)
    self->in_flight -= queue_withdraw(&schedule->queue, &self->scheduled);
}
