/* Rank 0's loop, and its end. The main thread takes turns at serving and at working, and the guard
 * goes on serving while a call of the model lasts. */
#include "trainer/trainer.h"

#include "base/clock.h"
#include "base/console.h"
#include "model/guard.h"
#include "trainer/blame.h"
#include "trainer/progress.h"
#include "trainer/serving.h"
#include "trainer/working.h"
#include "transport/messages.h"
#include "transport/world.h"

#include <signal.h>

static exit_status exit_status_of(const trainer *self) {
  if (self->end.reason == STOP_ERROR)
    return self->end.failure.status;
  return self->end.reason    ? stop_status(self->end.reason)
         : self->all.failure ? STATUS_FAILED
                             : STATUS_OK;
}

/* Evaluations that end as the run stops are still recorded. */
static void await_last_replies(trainer *self) {
  /* In seconds. After TERM a worker may be dead, and mpirun's KILL is a second away. */
  const double patience = guard_stop_signal() == SIGTERM ? 0.5 : 3;
  for (double since = clock_now();
       self->ranks->policy.sent && !self->end.crashed && clock_now() - since < patience;)
    if (!trainer_serve(self))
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
    trainer_halt(self);
  if (self->end.reason)
    await_last_replies(self);
  trainer_write_records(self);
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
    blame_piece(self, own->held, 0, &err);
  } else if (call->fault) {
    error_set(&err, STATUS_FAILED, "%s, in %s: the system %s", trainer_rank_name(self, 0).text,
              call->name, call->fault);
    blame_member(self, self->current, &err);
  }
  if (!self->concluded)
    trainer_serve(self);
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
  trainer_write_records(self);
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
  while (trainer_is_under_way(&self)) {
    bool came = trainer_serve(&self);
    if (trainer_is_under_way(&self) && !trainer_work(&self) && !came) {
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
