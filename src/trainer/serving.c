#include "trainer/serving.h"

#include "base/clock.h"
#include "model/guard.h"
#include "schedule/grain.h"
#include "trainer/blame.h"
#include "trainer/progress.h"

void trainer_write_records(trainer *self) {
  error err;
  if (self->unwritten && !member_write_records(self->unwritten, &err))
    ending_fail(&self->end, self->unwritten, &err);
  self->unwritten = NULL;
}

void trainer_take_report(trainer *self, piece_report *report) {
  member *owner = report->piece.source->owner;
  if (report->failed) {
    if (!self->end.reason)
      blame_piece(self, &report->piece, report->rank, &report->error);
    return;
  }
  rank_usage *usage = &self->ranks->policy.usage;
  if (usage->ranks > 1 && !self->preparing)
    timeline_add(&usage->timeline, report->rank, self->now - self->all.began, report->seconds);
  if (!member_note_files(owner, self->ranks, &report->error))
    ending_fail(&self->end, owner, &report->error);
  if (report->piece.is_loan) {
    member_keep_returned(owner, report);
    trainer_make_ready(self, owner);
    return;
  }
  bool is_slot = report->piece.source->has_no_barrier;
  owner->traffic.in_flight -= is_slot;
  if (is_slot && owner->ended)
    return;
  if (self->unwritten != owner)
    trainer_write_records(self);
  self->unwritten = owner;
  if (!member_record(owner, report, &report->error)) {
    ending_fail(&self->end, owner, &report->error);
    return;
  }
  if (is_slot)
    traffic_take(&owner->traffic, report->piece.trial);
  if (is_slot ? run_takes_arrivals(&owner->run) : report->ends_round)
    trainer_make_ready(self, owner);
}

static void keep_time(trainer *self) {
  members *all = &self->all;
  double now = clock_now(), save_seconds = 0;
  for (size_t i = 0; i < all->active_count; i++) {
    member *item = all->active[i];
    save_seconds += item->save_seconds;
    if (item->is_lent && !item->scheduled.is_lent) /* to a worker that is lost */
      trainer_make_ready(self, item);
  }
  if (trainer_is_under_way(self))
    self->end.reason = interruption_check(&self->interruption, now, save_seconds);
  if (all->started && !self->end.reason) {
    members_keep_up(all, now);
    if (!self->preparing)
      idleness_observe(&self->idleness, all, &self->ranks->policy, now);
    progress_show(all, now, self->first_fraction, self->interruption.wall_time_end - now);
  }
}

/* Saving comes first: after TERM there may be no time for anything else. */
void trainer_halt(trainer *self) {
  self->halted = true;
  guard_cancel();
  dispatcher_halt(self->ranks);
  for (size_t i = 0; i < self->all.active_count; i++)
    members_save(&self->all, self->all.active[i]);
}

bool trainer_serve(trainer *self) {
  piece_report report;
  bool came = false, may_wait = true; /* whether the records can, until rank 0 is idle or a tick */
  /* Only those that came together, so that a stream of replies does not keep their senders idle. At
   * a tick all are, since silence is judged once none waits. */
  while (!self->end.crashed &&
         (!came || dispatcher_has_received(self->ranks) || self->tick != guard_ticks()) &&
         dispatcher_collect(self->ranks, &report)) {
    self->now = came ? self->now : clock_now();
    came = true;
    trainer_take_report(self, &report);
    may_wait &= !report.failed && !report.piece.is_loan &&
                pieces_crowd_rank_0(report.seconds, self->ranks->policy.queue.ranks);
  }
  if (!may_wait || self->tick != guard_ticks())
    trainer_write_records(self);
  if (self->tick != guard_ticks() || (guard_stop_signal() && trainer_is_under_way(self))) {
    self->tick = guard_ticks();
    keep_time(self);
  }
  if (!self->end.reason)
    dispatcher_feed(self->ranks);
  else if (!self->halted)
    trainer_halt(self);
  return came;
}
