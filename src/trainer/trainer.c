/* The loop has two parts. `serve` calls no model: it takes results in, feeds workers and does all
 * that goes by the clock. `work` does one thing that may call a model. The main thread takes turns
 * at both, and the guard goes on serving while a call lasts. */
#include "trainer/trainer.h"

#include "base/clock.h"
#include "base/console.h"
#include "model/guard.h"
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
  member *ready, *last_ready; /* those whose round is done, or who have yet to begin */
  member *current;            /* whose engine the main thread is in */
  double now, idle_since, first_fraction;
  uint64_t tick;
  bool preparing, halted, concluded;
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

/* For a call that is no piece of work. */
static void fail_call(trainer *self, const member *culprit, error *err) {
  if (ending_blames_signal(&self->end))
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

static void take_report(trainer *self, piece_report *report) {
  member *owner = report->piece.source->owner;
  if (report->failed) {
    if (!self->end.reason)
      fail_piece(self, &report->piece, report->rank, &report->error);
    return;
  }
  rank_usage *usage = &self->ranks->policy.usage;
  if (usage->ranks > 1 && !self->preparing)
    timeline_add(&usage->timeline, report->rank,
                 (report->rank ? clock_now() : self->now) - self->all.began, report->seconds);
  if (report->piece.is_loan) {
    member_keep_returned(owner, report);
    make_ready(self, owner);
    return;
  }
  bool is_slot = report->piece.source->has_no_barrier;
  owner->traffic.in_flight -= is_slot;
  if (is_slot && owner->run.phase == PHASE_SUMMARY)
    return;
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
  int taken = 0;
  /* A few at a time, so that a stream of replies does not keep their senders idle. */
  for (; taken < 32 && !self->end.crashed && dispatcher_collect(self->ranks, &report); taken++)
    take_report(self, &report);
  if (self->tick != guard_ticks() || (guard_stop_signal() && is_under_way(self))) {
    self->tick = guard_ticks();
    keep_time(self);
  }
  if (!self->end.reason)
    dispatcher_feed(self->ranks);
  else if (!self->halted)
    halt(self);
  return taken;
}

static void retire(trainer *self, member *item) {
  error err;
  bool by_system, reports = item->job->system->table.report && !stop_status(item->run.stop);
  if (reports && !(item->metrics = recording_report(&item->kept.recording, &by_system, &err))) {
    if (by_system)
      fail_call(self, item, &err);
    else
      ending_fail(&self->end, item, &err);
  }
  self->current = NULL;
  if (!self->end.reason)
    members_retire(&self->all, item);
}

static void take_arrival(trainer *self, member *item) {
  error err;
  size_t slot;
  if (!traffic_next(&item->traffic, &self->ranks->policy, &slot, &err))
    ending_fail(&self->end, item, &err);
  else if (slot == NO_SLOT && !item->run.is_ending)
    return;
  else if (slot != NO_SLOT &&
           !traffic_arrive(&item->traffic, slot, member_seconds(item, clock_now()), &err))
    fail_call(self, item, &err);
  else
    make_ready(self, item);
}

static void submit_next(trainer *self, member *item) {
  run *source = &item->run;
  bool more = run_goes_on(source), is_done;
  if (source->phase == PHASE_SUMMARY && !item->ended) {
    item->ended = clock_now();
    traffic_withdraw(&item->traffic, &self->ranks->policy);
  }
  if (source->phase == PHASE_SUMMARY
          ? !source->measurement.contenders_left
          : !item->job->checkpoint_every && !source->progress.mid_generation)
    members_save(&self->all, item);
  error err;
  if (!member_drop_states(item, &err))
    ending_fail(&self->end, item, &err);
  if (self->end.reason)
    return;
  if (!more) {
    retire(self, item);
  } else if (run_takes_arrivals(source)) {
    take_arrival(self, item);
  } else if (!run_ask(source, &err)) {
    fail_call(self, item, &err);
  } else if (self->all.active_count > 1 &&
             member_lend(item, &self->ranks->policy, self->all.active_count)) {
    return;
  } else if (!member_submit(item, &self->ranks->policy, &is_done, &err)) {
    ending_fail(&self->end, item, &err);
  } else if (is_done) {
    make_ready(self, item);
  }
}

static void advance(trainer *self) {
  member *item = self->current = self->ready;
  self->ready = item->next;
  item->is_ready = false;
  bool has_results = item->run.pending.job && !run_takes_arrivals(&item->run) && !item->is_lent;
  error err;
  uint64_t tick = guard_ticks();
  if (item->updates_slowly && !recording_keep_up(&item->kept.recording, INFINITY, &err))
    ending_fail(&self->end, item, &err);
  else if (has_results ? !run_tell(&item->run, member_seconds(item, self->now), &err)
                       : !member_take_back(item, &err))
    fail_call(self, item, &err);
  else
    submit_next(self, item);
  if (self->current)
    item->updates_slowly = GUARD_TICK * (double)(guard_ticks() - tick) > 0.2;
  self->current = NULL;
}

static void open_next(trainer *self) {
  member *item = members_open_next(&self->all);
  if (!item)
    return;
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
  if (self->ready)
    advance(self);
  else if (all->started < all->runs->count && all->active_count < all->most_active)
    open_next(self);
  else if (dispatcher_run_own(self->ranks, &self->now, &report))
    take_report(self, &report);
  else
    return false;
  return true;
}

/* Evaluations that end as the run stops are still recorded. After TERM, a worker may be dead. */
static void await_last_replies(trainer *self) {
  double patience = guard_stop_signal() == SIGTERM ? 0.5 : 3;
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

/* `stuck` is for when the main thread will not come back from the model, be it from here. */
static void conclude(trainer *self, bool stuck) {
  members *all = &self->all;
  if (self->end.reason && !self->halted)
    halt(self);
  if (self->end.reason)
    await_last_replies(self);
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

/* The key is needed before the job can be opened, which reports a bad value. */
static double wall_time_of(const job_request *request) {
  options given;
  options_create(&given, request->given, request->source, request->folder);
  double seconds = options_duration(&given, "stop.wall_time", NULL, "");
  options_destroy(&given);
  return seconds;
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
      self.idle_since = self.idle_since ? self.idle_since : self.now;
      messages_pause(self.idle_since);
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
