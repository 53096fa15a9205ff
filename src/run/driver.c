#include "run/driver.h"

#include "base/clock.h"
#include "base/pcg.h"
#include "model/workspace.h"
#include "run/members.h"
#include "run/outputs.h"
#include "run/summary.h"

#include <stdlib.h>

/* After a stop a short piece is let finish, so that the model is shut down in order. */
static const double piece_grace = 0.1;

static exit_status exit_status_of(const session *self) {
  return self->end.name ? self->end.status : self->member_failed ? STATUS_FAILED : STATUS_OK;
}

static bool is_under_way(const session *self) {
  return !self->end.name && self->retired < self->with.runs->count;
}

/* A stop signal also reaches the programs that a model starts, perhaps a moment sooner. Their death
 * is no failure, and a true one comes back at the next start. */
static bool is_due_to_signal(session *self) {
  if (self->crashed)
    return false;
  if (!guard_stop_signal())
    clock_sleep(0.02);
  if (guard_stop_signal() && !self->end.name)
    self->end = END_SIGNAL;
  return guard_stop_signal();
}

static void fail_piece(session *self, const piece_failure *failure) {
  if (!is_due_to_signal(self))
    outputs_failed_piece(self, failure);
}

static void fail_call(session *self, const run *owner, error *err) {
  if (is_due_to_signal(self))
    return;
  error_prefix(err, "rank 0");
  if (owner && self->is_sweep)
    error_prefix(err, "%s", owner->folder);
  session_fail(self, owner, err);
}

/* All that goes by the clock. */
static void keep_house(session *self) {
  double now = clock_now(), save_seconds = 0;
  for (size_t i = 0; i < self->active_count; i++)
    save_seconds += self->active[i]->run->save_seconds;
  if (is_under_way(self))
    self->end = interruption_check(&self->interruption, now, save_seconds);
  if (self->announced && !self->end.name)
    outputs_keep_up(self, now);
}

static void save_all(session *self) {
  for (size_t i = 0; i < self->active_count; i++)
    outputs_save(self, self->active[i]->run);
}

static void take_metrics(session *self, member *item) {
  const job *task = item->run->job;
  if (!task->system->table.report || item->run->end.status != STATUS_OK)
    return;
  json_t *metrics = json_object();
  error err;
  session_enter_model(self, (model_call){"report", item->run, piece_grace},
                      SETUP_PATIENCE * task->hang_limit);
  bool ok = simulator_report(task->system, key_child(task->key, KEY_SUMMARY),
                             task->algorithm->answer(task->search), metric_add, metrics, &err);
  session_leave_model(self);
  item->metrics = metrics;
  if (!ok)
    fail_call(self, item->run, &err);
}

static void retire(session *self, const run *source) {
  size_t at = 0;
  while (self->active[at]->run != source)
    at++;
  member *item = self->active[at];
  take_metrics(self, item);
  if (self->end.name)
    return;
  self->active[at] = self->active[--self->active_count];
  self->retired++;
  outputs_end_run(self, item);
  member_close(self, item);
}

static void ask(session *self, run *source) {
  bool calls_model = source->job->system->table.feasible;
  error err;
  if (calls_model)
    session_enter_model(self, (model_call){"feasible", source, piece_grace},
                        source->job->hang_limit);
  bool ok = run_ask(source, &err);
  if (calls_model)
    session_leave_model(self);
  if (!ok && calls_model && err.status == STATUS_FAILED)
    fail_call(self, source, &err);
  else if (!ok)
    session_fail(self, source, &err);
  else if (!self->end.name)
    self->with.ranks->submit(self->with.ranks, &source->order);
}

static void advance(session *self, run *source) {
  bool more = run_goes_on(source);
  if (source->phase == PHASE_SUMMARY)
    outputs_save(self, source);
  if (self->end.name)
    return;
  if (more)
    ask(self, source);
  else
    retire(self, source);
}

static bool keeps_waiting(void *context) {
  session *self = context;
  keep_house(self);
  return !self->end.name;
}

/* Once the first run is open, and its system is known. */
static void begin_training(session *self, run *first) {
  executor *ranks = self->with.ranks;
  outputs_announce(self, first);
  self->interruption.folder = self->with.runs->folder;
  self->first_fraction = self->is_sweep ? 0 : run_fraction(first);
  ranks->keeps_waiting = keeps_waiting;
  ranks->waiter = self;
  piece_failure failure;
  if (!self->end.name && !ranks->prepare(ranks, &first->order, &failure))
    fail_piece(self, &failure);
  self->began = first->began = clock_now();
}

static void start_member(session *self) {
  member *item = member_open(self, self->started);
  if (!item)
    return;
  self->started++;
  self->active[self->active_count++] = item;
  outputs_begin_run(self, item->run);
  if (!self->announced)
    begin_training(self, item->run);
  if (!self->end.name)
    advance(self, item->run);
}

static void end_runs(session *self) {
  for (size_t i = 0; i < self->active_count; i++) {
    run *source = self->active[i]->run;
    bool bystander = session_has_failed(self) && self->culprit && self->culprit != source;
    run_interrupt(source, bystander ? END_OTHER_MEMBER : self->end);
  }
}

static void measure_stopped_run(session *self) {
  run *only = self->active[0]->run;
  measurement scored;
  measurement_create(&scored, only->job);
  session_enter_model(self, (model_call){"scoring the answer", only, 1}, only->job->hang_limit);
  run_measure_if_quick(only, &scored);
  session_leave_model(self);
  measurement_destroy(&only->measurement);
  only->measurement = scored;
}

/* Saving comes first: after TERM there may be no time for anything else. The guard's thread may
 * take over in the middle, and start this again. */
static void conclude(session *self) {
  end_runs(self);
  save_all(self);
  if (!self->stuck && self->active_count && !self->is_sweep && !session_has_failed(self))
    measure_stopped_run(self);
  end_runs(self);
  for (size_t i = 0; i < self->active_count; i++)
    outputs_end_run(self, self->active[i]);
  outputs_end(self);
  self->concluded = true;
  self->with.ranks->dismiss(self->with.ranks, exit_status_of(self));
}

/* On the guard's thread. */
static void attend(void *context, const guard_alarm *alarm) {
  session *self = context;
  const model_call *call = &self->call;
  piece_failure failure;
  self->crashed = alarm->crashed;
  if (alarm->fault && call->name) {
    error_set(&failure.error, STATUS_FAILED, "rank 0, in %s: the system %s", call->name,
              alarm->fault);
    session_fail(self, call->owner, &failure.error);
  } else if ((alarm->fault || !self->end.name) && !self->concluded &&
             !self->with.ranks->attend(self->with.ranks, alarm, &failure)) {
    fail_piece(self, &failure);
  }
  if (!self->concluded) {
    keep_house(self);
    if (self->end.name)
      save_all(self);
  }
  /* Once every run has finished, a signal has only the teardown left to cut short. */
  bool stopping = self->end.name || guard_stop_signal();
  if (!alarm->fault && !(stopping && alarm->seconds >= (call->name ? call->grace : piece_grace)))
    return;
  self->stuck = true;
  if (!self->concluded)
    conclude(self);
  self->with.leave(exit_status_of(self));
}

static void take_round(session *self, run *source) {
  /* What came in after a stop signal may be from programs that the signal killed. */
  if (guard_stop_signal()) {
    self->end = END_SIGNAL;
    return;
  }
  if (run_take(source) && source->job->checkpoint_every == 0)
    outputs_save(self, source);
  if (!self->end.name)
    advance(self, source);
}

static void train(session *self) {
  executor *ranks = self->with.ranks;
  uint64_t tick = guard_ticks();
  while (is_under_way(self)) {
    if (self->announced && tick != guard_ticks()) {
      tick = guard_ticks();
      keep_house(self);
    } else if (self->started < self->with.runs->count && self->active_count < self->most_active) {
      start_member(self);
    } else {
      order *done;
      piece_failure failure;
      wait_result result = ranks->wait(ranks, &done, &failure);
      if (result == WAIT_FAILED && !self->end.name)
        fail_piece(self, &failure);
      else if (result == WAIT_DONE && !self->end.name)
        take_round(self, done->owner);
    }
  }
}

exit_status driver_train(const driver_request *request) {
  session *self = allocate(1, sizeof *self);
  *self = (session){.with = *request,
                    .is_sweep = request->runs->axis_count > 0,
                    .most_active = 1,
                    .summaries = json_array(),
                    .began = clock_now(),
                    .status_written = clock_now()};
  for (size_t i = 0; i < request->runs->count; i++)
    json_array_append_new(self->summaries, json_null());
  interruption_create(&self->interruption,
                      duration_given(&request->runs->request, "stop.wall_time"));
  guard_start(attend, self);
  if (self->is_sweep)
    members_check(self);
  self->active = allocate(self->most_active, sizeof(member *));
  train(self);
  /* This dismisses the ranks, whose messages in flight point into the runs. */
  conclude(self);
  while (self->active_count)
    member_close(self, self->active[--self->active_count]);
  guard_stop();
  exit_status code = exit_status_of(self);
  json_decref(self->summaries);
  free(self->active);
  free(self);
  return code;
}
