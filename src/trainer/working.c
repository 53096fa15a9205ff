#include "trainer/working.h"

#include "base/clock.h"
#include "model/fingerprint.h"
#include "model/guard.h"
#include "trainer/blame.h"
#include "trainer/progress.h"
#include "trainer/serving.h"

static void retire(trainer *self, member *item) {
  trainer_write_records(self);
  error err;
  bool by_system, reports = item->job->system->table.report && !stop_status(item->run.stop);
  if (reports && !(item->metrics = recording_report(&item->kept.recording, &by_system, &err))) {
    if (by_system)
      blame_call(self, item, &err);
    else
      ending_fail(&self->end, item, &err);
  }
  if (reports && !run_folder_note_files(&item->kept, fingerprint_heard(), &err))
    ending_fail(&self->end, item, &err);
  self->current = NULL;
  if (!self->end.reason)
    members_retire(&self->all, item);
}

static size_t next_arrival(void *context) {
  trainer *self = context;
  error err;
  size_t slot;
  if (traffic_next(&self->current->traffic, &self->ranks->policy, &slot, &err))
    return slot;
  ending_fail(&self->end, self->current, &err);
  return NO_SLOT;
}

static bool between_rounds(void *context) {
  trainer *self = context;
  member *item = self->current;
  const run *source = &item->run;
  if (run_folder_may_begin(&item->kept))
    members_begin(&self->all, item);
  bool is_trained = source->phase == PHASE_SUMMARY, has_just_ended = is_trained && !item->ended;
  if (has_just_ended) {
    item->ended = clock_now();
    traffic_withdraw(&item->traffic, &self->ranks->policy);
  }
  bool has_answer = is_trained && !source->measurement.contenders_left;
  bool saves_each_generation = !is_trained && !item->job->checkpoint_every;
  if (has_answer || (saves_each_generation && !source->progress.mid_generation))
    members_save(&self->all, item);
  if (has_just_ended)
    run_folder_check_files(&item->kept);
  error err;
  if (!member_drop_states(item, &err))
    ending_fail(&self->end, item, &err);
  /* The second checkpoint replaces the spare. */
  for (int i = 0; i < 2 && !self->end.reason && kept_states_are_pinned(&item->kept.states); i++) {
    item->run.unsaved = true;
    members_save(&self->all, item);
  }
  progress_show_tracebacks(item);
  return !self->end.reason;
}

static void submit(trainer *self, member *item) {
  policy *schedule = &self->ranks->policy;
  error err;
  bool is_done;
  if (self->all.active_count > 1 && member_lend(item, schedule, self->all.active_count))
    return;
  if (!member_submit(item, schedule, &is_done, &err))
    ending_fail(&self->end, item, &err);
  else if (is_done)
    trainer_make_ready(self, item);
}

/* Arrivals that wait are taken together, for up to a tick, and their slots sent together. */
static step_result take_steps(trainer *self, member *item, error *err) {
  const uint64_t tick = guard_ticks();
  const double began = run_has_slots(&item->run) ? clock_now() : self->now;
  step_result result;
  do {
    result = run_step(&item->stepper, member_seconds(item, began), err);
    if (result == STEP_ARRIVED)
      traffic_renew(&item->traffic, item->stepper.arrived);
  } while (result == STEP_ARRIVED && tick == guard_ticks());
  if (result == STEP_PAUSED && !self->end.reason) /* before further replies make them wait */
    dispatcher_feed(self->ranks);
  return result;
}

static void step(trainer *self, member *item) {
  error err;
  step_result result =
      item->is_lent && !member_take_back(item, &err) ? STEP_FAILED : take_steps(self, item, &err);
  if (result == STEP_ASKED && !self->end.reason) {
    submit(self, item);
  } else if (result == STEP_ARRIVED) {
    trainer_make_ready(self, item);
  } else if (result == STEP_OVER) {
    retire(self, item);
  } else if (result == STEP_FAILED && item->run.phase == PHASE_RESCORING &&
             err.status == STATUS_USAGE) {
    ending_fail(&self->end, item, &err);
  } else if (result == STEP_FAILED) {
    blame_call(self, item, &err);
  }
}

static void advance(trainer *self) {
  const double slow_update_seconds = 0.2; /* long beside a sync, which then costs little */
  member *item = self->current = self->ready;
  self->ready = item->next;
  item->is_ready = false;
  error err;
  uint64_t tick = guard_ticks();
  if (item->updates_slowly && !recording_keep_up(&item->kept.recording, INFINITY, &err))
    ending_fail(&self->end, item, &err);
  else if (!member_check(item, &err))
    blame_member(self, item, &err);
  else
    step(self, item);
  if (self->current) /* or it has retired */
    item->updates_slowly = GUARD_TICK * (double)(guard_ticks() - tick) > slow_update_seconds;
  self->current = NULL;
}

static void open_next(trainer *self) {
  member *item = members_open_next(&self->all);
  if (!item)
    return;
  item->stepper = (stepper){&item->run, self, between_rounds, next_arrival};
  trainer_make_ready(self, item);
  if (self->all.started > 1)
    return;
  progress_announce(&self->all);
  self->interruption.folder = self->all.runs->folder;
  self->first_fraction = self->all.runs->axis_count ? 0 : run_fraction(&item->run);
  policy_prepare(&self->ranks->policy, &item->scheduled);
  self->preparing = true;
}

bool trainer_work(trainer *self) {
  members *all = &self->all;
  piece_report report;
  if (self->preparing) {
    /* Training time begins once every rank has set the system up. */
    self->preparing = self->ranks->policy.sent;
    all->began = all->active[0]->began = self->now = clock_now();
    return !self->preparing;
  }
  if (self->ready || (all->started < all->runs->count && all->active_count < all->most_active)) {
    guard_begin_series(); /* an algorithm may call the model many times, as for `feasible` */
    (self->ready ? advance : open_next)(self);
    guard_end_series();
    return true;
  }
  if (!dispatcher_run_own(self->ranks, &self->now, &report))
    return false;
  trainer_take_report(self, &report);
  trainer_write_records(self);
  return true;
}
