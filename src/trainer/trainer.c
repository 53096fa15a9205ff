/* The loop has two parts. `serve` calls no model: it takes results in, feeds workers and does all
 * that goes by the clock. `work` does one thing that may call a model. The main thread takes turns
 * at both, and the guard goes on serving while a call lasts. */
#include "trainer/trainer.h"

#include "base/clock.h"
#include "base/console.h"
#include "model/fingerprint.h"
#include "model/guard.h"
#include "schedule/grain.h"
#include "store/failed_piece.h"
#include "trainer/idleness.h"
#include "trainer/interruption.h"
#include "trainer/progress.h"
#include "transport/messages.h"
#include "transport/world.h"

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>

typedef struct {
  dispatcher *ranks;
  members all;
  ending end;
  interruption interruption;
  idleness idleness;
  member *ready, *last_ready; /* a queue of those that can take a step */
  member *current;            /* the one that is taking a step */
  member *unwritten;          /* the one whose latest records are not yet in its journal */
  double now, idle_since, first_fraction;
  uint64_t tick;
  bool preparing; /* while workers set the first system up */
  bool halted, concluded;
} trainer;

static exit_status exit_status_of(const trainer *self) {
  if (self->end.reason == STOP_ERROR)
    return self->end.failure.status;
  return self->end.reason    ? stop_status(self->end.reason)
         : self->all.failure ? STATUS_FAILED
                             : STATUS_OK;
}

static bool is_under_way(const trainer *self) {
  return !self->end.reason && self->all.retired < self->all.runs->count;
}

static short_text name_of(const trainer *self, int rank) {
  return workers_name(&self->ranks->workers, rank);
}

static void fail_member(trainer *self, const member *culprit, error *err) {
  if (culprit && self->all.runs->axis_count)
    error_prefix(err, "%s", culprit->source.folder);
  ending_fail(&self->end, culprit, err);
}

/* For a call that is no piece of work. One that fails after a stop may have been cut short by it.
 */
static void fail_call(trainer *self, const member *culprit, error *err) {
  if (self->end.reason || ending_blames_signal(&self->end))
    return;
  error_prefix(err, "%s", name_of(self, 0).text);
  fail_member(self, culprit, err);
}

static void fail_piece(trainer *self, const piece *work, int rank, error *err) {
  if (self->end.reason == STOP_ERROR || ending_blames_signal(&self->end))
    return;
  const member *owner = work->source->owner;
  if (work->is_loan) {
    error_prefix(err, "%s, after generation %" PRId64, name_of(self, rank).text,
                 owner->run.progress.generations);
    fail_member(self, owner, err);
    return;
  }
  if (!work->part.rows) {
    error_prefix(err, "%s, in setup", name_of(self, rank).text);
    fail_member(self, NULL, err);
    return;
  }
  char *part = piece_describe(work);
  error_prefix(err, "%s, generation %" PRId64 ", %s", name_of(self, rank).text,
               owner->run.progress.generations + (owner->run.phase == PHASE_TRAINING), part);
  free(part);
  fail_member(self, owner, err);
  error unsaved;
  if (lock_check(&owner->kept.lock, &unsaved) &&
      piece_save(work, err->message, owner->source.folder, &unsaved))
    console_note("to run that piece alone: dsml replay %s", owner->source.folder);
}

static void make_ready(trainer *self, member *item) {
  if (item->is_ready)
    return;
  item->is_ready = true;
  item->next = NULL;
  *(self->ready ? &self->last_ready->next : &self->ready) = item;
  self->last_ready = item;
}

static void write_records(trainer *self) {
  error err;
  if (self->unwritten && !member_write_records(self->unwritten, &err))
    ending_fail(&self->end, self->unwritten, &err);
  self->unwritten = NULL;
}

/* Call write_records after the last. */
static void take_report(trainer *self, piece_report *report) {
  member *owner = report->piece.source->owner;
  if (report->failed) {
    if (!self->end.reason)
      fail_piece(self, &report->piece, report->rank, &report->error);
    return;
  }
  rank_usage *usage = &self->ranks->policy.usage;
  if (usage->ranks > 1 && !self->preparing)
    timeline_add(&usage->timeline, report->rank, self->now - self->all.began, report->seconds);
  if (!member_note_files(owner, self->ranks, &report->error))
    ending_fail(&self->end, owner, &report->error);
  if (report->piece.is_loan) {
    member_keep_returned(owner, report);
    make_ready(self, owner);
    return;
  }
  bool is_slot = report->piece.source->has_no_barrier;
  owner->traffic.in_flight -= is_slot;
  if (is_slot && owner->ended)
    return;
  if (self->unwritten != owner)
    write_records(self);
  self->unwritten = owner;
  if (!member_record(owner, report, &report->error)) {
    ending_fail(&self->end, owner, &report->error);
    return;
  }
  if (is_slot)
    traffic_take(&owner->traffic, report->piece.trial);
  if (is_slot ? run_takes_arrivals(&owner->run) : report->ends_round)
    make_ready(self, owner);
}

static void keep_time(trainer *self) {
  members *all = &self->all;
  double now = clock_now(), save_seconds = 0;
  for (size_t i = 0; i < all->active_count; i++) {
    member *item = all->active[i];
    save_seconds += item->save_seconds;
    if (item->is_lent && !item->scheduled.is_lent) /* to a worker that is lost */
      make_ready(self, item);
  }
  if (is_under_way(self))
    self->end.reason = interruption_check(&self->interruption, now, save_seconds);
  if (all->started && !self->end.reason) {
    members_keep_up(all, now);
    if (!self->preparing)
      idleness_observe(&self->idleness, all, &self->ranks->policy, now);
    progress_show(all, now, self->first_fraction, self->interruption.wall_time_end - now);
  }
}

/* Saving comes first: after TERM there may be no time for anything else. */
static void halt(trainer *self) {
  self->halted = true;
  guard_cancel();
  dispatcher_halt(self->ranks);
  for (size_t i = 0; i < self->all.active_count; i++)
    members_save(&self->all, self->all.active[i]);
}

/* True if anything came in. */
static bool serve(trainer *self) {
  piece_report report;
  bool came = false, may_wait = true; /* whether the records can, until rank 0 is idle or a tick */
  /* Only those that came together, so that a stream of replies does not keep their senders idle. At
   * a tick all are, since silence is judged once none waits. */
  while (!self->end.crashed &&
         (!came || dispatcher_has_received(self->ranks) || self->tick != guard_ticks()) &&
         dispatcher_collect(self->ranks, &report)) {
    self->now = came ? self->now : clock_now();
    came = true;
    take_report(self, &report);
    may_wait &= !report.failed && !report.piece.is_loan &&
                pieces_crowd_rank_0(report.seconds, self->ranks->policy.queue.ranks);
  }
  if (!may_wait || self->tick != guard_ticks())
    write_records(self);
  if (self->tick != guard_ticks() || (guard_stop_signal() && is_under_way(self))) {
    self->tick = guard_ticks();
    keep_time(self);
  }
  if (!self->end.reason)
    dispatcher_feed(self->ranks);
  else if (!self->halted)
    halt(self);
  return came;
}

static void retire(trainer *self, member *item) {
  write_records(self);
  error err;
  bool by_system, reports = item->job->system->table.report && !stop_status(item->run.stop);
  if (reports && !(item->metrics = recording_report(&item->kept.recording, &by_system, &err))) {
    if (by_system)
      fail_call(self, item, &err);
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
    make_ready(self, item);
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
  return result;
}

static void step(trainer *self, member *item) {
  error err;
  step_result result =
      item->is_lent && !member_take_back(item, &err) ? STEP_FAILED : take_steps(self, item, &err);
  if (result == STEP_ASKED && !self->end.reason) {
    submit(self, item);
  } else if (result == STEP_ARRIVED) {
    make_ready(self, item);
  } else if (result == STEP_OVER) {
    retire(self, item);
  } else if (result == STEP_FAILED && item->run.phase == PHASE_RESCORING &&
             err.status == STATUS_USAGE) {
    ending_fail(&self->end, item, &err);
  } else if (result == STEP_FAILED) {
    fail_call(self, item, &err);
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
    fail_member(self, item, &err);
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
  make_ready(self, item);
  if (self->all.started > 1)
    return;
  progress_announce(&self->all);
  self->interruption.folder = self->all.runs->folder;
  self->first_fraction = self->all.runs->axis_count ? 0 : run_fraction(&item->run);
  policy_prepare(&self->ranks->policy, &item->scheduled);
  self->preparing = true;
}

/* False if there is nothing to do but wait. */
static bool work(trainer *self) {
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
  take_report(self, &report);
  write_records(self);
  return true;
}

/* Evaluations that end as the run stops are still recorded. */
static void await_last_replies(trainer *self) {
  /* In seconds. After TERM a worker may be dead, and mpirun's KILL is a second away. */
  const double patience = guard_stop_signal() == SIGTERM ? 0.5 : 3;
  for (double since = clock_now();
       self->ranks->policy.sent && !self->end.crashed && clock_now() - since < patience;)
    if (!serve(self))
      messages_pause(since);
}

static void interrupt_runs(trainer *self) {
  for (size_t i = 0; i < self->all.active_count; i++) {
    member *item = self->all.active[i];
    bool bystander = self->end.culprit && self->end.culprit != item;
    item->ended = item->ended ? item->ended : clock_now();
    run_interrupt(&item->run, bystander ? STOP_OTHER_MEMBER : self->end.reason);
  }
}

/* If the main thread is `stuck` in the model, no more calls are made. That may happen within this
 * very function, which the guard then runs again. */
static void conclude(trainer *self, bool stuck) {
  members *all = &self->all;
  if (self->end.reason && !self->halted)
    halt(self);
  if (self->end.reason)
    await_last_replies(self);
  write_records(self);
  error err;
  for (size_t i = 0; !stuck && i < all->active_count; i++)
    if (!member_take_back(all->active[i], &err))
      ending_fail(&self->end, all->active[i], &err);
  interrupt_runs(self);
  if (!stuck && all->active_count && !all->runs->axis_count && self->end.reason != STOP_ERROR &&
      !member_measure_if_quick(all->active[0], self->ranks, &err))
    ending_fail(&self->end, all->active[0], &err);
  for (size_t i = 0; i < all->active_count; i++)
    members_end_run(all, all->active[i], !stuck);
  members_end(all);
  progress_conclude(all);
  self->concluded = true;
  dispatcher_dismiss(self->ranks, exit_status_of(self));
}

static void during_call(void *context, const call_state *call) {
  trainer *self = context;
  const rank_state *own = &self->ranks->policy.ranks[0];
  error err;
  self->end.crashed = call->crashed;
  if (call->fault && call->kind == CALL_TRIAL && own->held_count) {
    error_set(&err, STATUS_FAILED, "the system %s", call->fault);
    fail_piece(self, own->held, 0, &err);
  } else if (call->fault) {
    error_set(&err, STATUS_FAILED, "%s, in %s: the system %s", name_of(self, 0).text, call->name,
              call->fault);
    fail_member(self, self->current, &err);
  }
  if (!self->concluded)
    serve(self);
  /* Once every run has finished, a signal has only the teardown left to cut short. */
  if (guard_stop_signal())
    guard_cancel();
  if (!call->lost)
    return;
  if (!self->concluded)
    conclude(self, true);
  world_exit(exit_status_of(self));
}

static void take_doubt(void *owner, const char *text) {
  member *item = owner;
  console_warn(text);
  options_warn(&item->job->options, "%s", text);
}

/* It counts setup too, so it is read before the job is opened. That reports a bad value. */
static double wall_time_of(const job_request *request) {
  options given;
  options_create(&given, request->given, request->source, request->folder);
  double seconds = options_duration(&given, "stop.wall_time", NULL, "");
  options_destroy(&given);
  return seconds;
}

/* Where rank 0 only serves, all the others pay for its oversleeping. */
static void pause_for_replies(trainer *self) {
  const double keenness = 8, first_sleep = 200e-6;
  write_records(self);
  self->idle_since = self->idle_since ? self->idle_since : self->now;
  double waited = self->now - self->idle_since;
  bool is_keen = !self->ranks->policy.rank_0_works && waited > first_sleep;
  messages_pause(is_keen ? self->now - fmax(waited / keenness, first_sleep) : self->idle_since);
}

exit_status trainer_run(const sweep *runs, dispatcher *ranks) {
  trainer self = {ranks, {runs, &ranks->policy.usage, &self.end}};
  interruption_create(&self.interruption, wall_time_of(&runs->request));
  ranks->doubt = take_doubt;
  ranks->workers.write_loan = member_write_loan;
  guard_start(during_call, &self);
  members_check(&self.all);
  while (is_under_way(&self)) {
    bool came = serve(&self);
    if (is_under_way(&self) && !work(&self) && !came) {
      pause_for_replies(&self);
      ranks->policy.usage.idle_seconds += self.preparing ? 0 : clock_now() - self.now;
    } else {
      self.idle_since = 0;
    }
  }
  /* This dismisses the ranks, whose messages in flight point into the runs. */
  conclude(&self, false);
  members_destroy(&self.all);
  guard_stop();
  return exit_status_of(&self);
}
