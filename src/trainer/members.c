#include "trainer/members.h"

#include "base/clock.h"
#include "base/console.h"
#include "format/folder.h"
#include "model/guard.h"
#include "model/recorder.h"
#include "summary/status.h"
#include "summary/usage.h"
#include "trainer/admission.h"

static bool is_sweep(const members *self) {
  return self->runs->axis_count;
}

static const char *message_for(const members *self, stop_reason reason) {
  return stop_status(reason) && self->end->reason == STOP_ERROR ? self->end->failure.message : NULL;
}

static void write_sweep_status(members *self, stop_reason reason) {
  json_t *report =
      status_create(reason, message_for(self, reason), members_fraction(self), self->usage);
  json_object_set_new(report, "members", json_integer((json_int_t)self->runs->count));
  json_object_set_new(report, "members_done", json_integer((json_int_t)self->retired));
  error err;
  if (!json_write(&self->lock, STATUS_FILE, report, &err))
    ending_fail(self->end, NULL, &err);
}

static void write_status(members *self, member *item, stop_reason reason, const char *message) {
  json_t *report =
      status_of_run(&item->run, member_seconds(item, clock_now()), reason, message, self->usage);
  error err;
  if (!json_write(&item->kept.lock, STATUS_FILE, report, &err))
    ending_fail(self->end, item, &err);
}

static void fail_to_open(members *self, const error *err) {
  if (!ending_blames_signal(self->end))
    ending_fail(self->end, NULL, err);
}

void members_check(members *self) {
  self->began = self->status_written = clock_now();
  self->most_active = self->runs->count;
  self->summaries = json_array();
  for (size_t i = 0; i < self->runs->count; i++)
    json_array_append_new(self->summaries, json_null());
  for (size_t i = 0; is_sweep(self) && i < self->runs->count && !self->end->reason; i++) {
    error err;
    member *item = admission_open(self->runs, i, &err);
    if (!item) {
      fail_to_open(self, &err);
      return;
    }
    self->most_active = smaller(self->most_active, admission_limit(item->job, self->usage->ranks));
    member_close(item);
    if (!self->end->reason && guard_stop_signal())
      self->end->reason = STOP_SIGNAL;
  }
}

static bool holds_sweep(const char *folder) {
  json_t *report = json_read(folder, STATUS_FILE);
  bool holds = json_object_get(report, "members") || folder_has(folder, SWEEP_FILE);
  json_decref(report);
  return holds;
}

static bool take_output_folder(members *self, error *err) {
  const sweep *runs = self->runs;
  if (runs->request.fresh && !lock_move_aside(runs->folder, runs->request.folder, err))
    return false;
  if (is_sweep(self) ? folder_has(runs->folder, CHECKPOINT_FILE) : holds_sweep(runs->folder))
    return FAIL(err, STATUS_USAGE, "%s holds a %s; use --fresh or another --output", runs->folder,
                is_sweep(self) ? "single run, and this job is a sweep"
                               : "sweep, and this job is a single run");
  return !is_sweep(self) || lock_take(&self->lock, runs->folder, err);
}

/* Those that commands left for evaluations whose results never arrived. */
static void remove_kept_folders(const members *self) {
  char *kept = kept_folder(self->runs->request.output, 0);
  tree_remove(kept);
  free(kept);
}

/* A mended model loses nothing by leaving a run that has only failed, so it needs no --fresh. */
static bool leave_if_void(members *self, member **item, error *err) {
  const sweep *runs = self->runs;
  if (is_sweep(self) || !run_is_void(&(*item)->run))
    return true;
  member_close(*item);
  bool is_left = lock_move_aside(runs->folder, runs->request.folder, err);
  *item = is_left ? admission_open(runs, 0, err) : NULL;
  return *item && member_resume(*item, err);
}

member *members_open_next(members *self) {
  error err;
  member *item = admission_open(self->runs, self->started, &err);
  if (!item || !(self->started || take_output_folder(self, &err)) || !member_resume(item, &err) ||
      !leave_if_void(self, &item, &err)) {
    fail_to_open(self, &err);
    if (item)
      member_close(item);
    return NULL;
  }
  self->active = grow_by_one(self->active, self->active_count, sizeof(member *));
  self->active[self->active_count++] = item;
  self->started++;
  if (run_folder_may_begin(&item->kept))
    members_begin(self, item);
  return item;
}

void members_begin(members *self, member *item) {
  error err;
  if (!run_folder_begin(&item->kept, &err))
    ending_fail(self->end, item, &err);
  write_status(self, item, STOP_NONE, NULL);
  members_save(self, item);
  if (self->has_begun)
    return;
  self->has_begun = true;
  remove_kept_folders(self);
  if (is_sweep(self)) {
    folder_remove(self->runs->folder, SUMMARY_FILE);
    write_sweep_status(self, STOP_NONE);
  }
}

void members_save(members *self, member *item) {
  error err;
  if (!self->end->crashed && !member_save(item, self->usage, &err))
    ending_fail(self->end, item, &err);
}

/* `item` is NULL for a sweep's own folder. */
static void beat(members *self, member *item) {
  error err;
  if (!lock_renew(item ? &item->kept.lock : &self->lock, &err))
    ending_fail(self->end, item, &err);
  else if (item && item->kept.has_begun)
    write_status(self, item, STOP_NONE, NULL);
  else if (!item && self->has_begun)
    write_sweep_status(self, STOP_NONE);
}

void members_keep_up(members *self, double now) {
  /* More often at first, when someone is likeliest to be looking. */
  const double first_interval = 0.25, part_of_age = 1.0 / 3;
  double interval =
      fmin(fmax(part_of_age * (now - self->began), first_interval), HEARTBEAT_SECONDS);
  bool beat_due = now - self->status_written >= interval;
  for (size_t i = 0; i < self->active_count && !self->end->reason; i++) {
    member *item = self->active[i];
    error err;
    if (!recording_keep_up(&item->kept.recording, now, &err))
      ending_fail(self->end, item, &err);
    else if (member_save_is_due(item, now))
      members_save(self, item);
    if (beat_due)
      beat(self, item);
  }
  if (beat_due && is_sweep(self))
    beat(self, NULL);
  if (beat_due)
    self->status_written = now;
}

/* A run whose write has failed, this one or an earlier, ends with an error. */
static void check_write(members *self, member *item, bool ok, const error *err) {
  if (!ok)
    ending_fail(self->end, item, err);
  if (self->end->culprit == item)
    run_interrupt(&item->run, STOP_ERROR);
}

void members_end_run(members *self, member *item, bool say_usage) {
  run *source = &item->run;
  const algorithm *table = item->job->algorithm;
  error err;
  if (!item->kept.has_begun) {
    lock_release(&item->kept.lock);
    return;
  }
  bool writes = table->write && !self->end->crashed;
  check_write(self, item,
              !writes || (lock_check(&item->kept.lock, &err) &&
                          table->write(item->job->search, item->source.folder, &err)),
              &err);
  members_save(self, item);
  check_write(self, item, true, NULL);
  if (!item->run.unsaved && stop_status(source->stop) == STATUS_OK)
    recording_drop_saved(&item->kept.recording);
  if (!is_sweep(self) && lock_check(&item->kept.lock, &err))
    remove_kept_folders(self);
  char *failure = run_failure(source);
  if (failure)
    console_note("%s: %s", item->source.folder, failure);
  self->failure = failure && self->failure != STOP_NON_FINITE ? source->stop : self->failure;
  json_t *summary = summary_create(source, member_seconds(item, clock_now()), item->metrics);
  json_t *usage = usage_summary(self->usage, clock_now() - self->began);
  json_object_set_new(summary, "ranks", usage);
  json_array_set(self->summaries, item->index, summary);
  check_write(self, item, json_write(&item->kept.lock, SUMMARY_FILE, summary, &err), &err);
  write_status(self, item, source->stop, failure ? failure : message_for(self, source->stop));
  free(failure);
  if (!is_sweep(self) && self->end->reason != STOP_ERROR) {
    summary_say(summary, source);
    if (say_usage)
      usage_say(usage);
    summary_warn(summary);
  }
  lock_release(&item->kept.lock);
}

static void close_lingering(members *self, bool all) {
  for (member **link = &self->lingering, *item; (item = *link);)
    if (item->traffic.in_flight && !all) {
      link = &item->next;
    } else {
      *link = item->next;
      member_close(item);
    }
}

void members_retire(members *self, member *item) {
  size_t at = 0;
  while (self->active[at] != item)
    at++;
  self->active[at] = self->active[--self->active_count];
  self->retired++;
  members_end_run(self, item, true);
  item->next = self->lingering;
  self->lingering = item;
  close_lingering(self, false);
}

/* Members that this start did not reach keep their summaries from earlier starts. */
static void recall_summaries(members *self) {
  for (size_t i = 0; i < self->runs->count; i++) {
    if (!json_is_null(json_array_get(self->summaries, i)))
      continue;
    sweep_member source;
    sweep_member_create(&source, self->runs, i);
    json_t *summary = json_read(source.folder, SUMMARY_FILE);
    if (summary)
      json_array_set_new(self->summaries, i, summary);
    sweep_member_destroy(&source);
  }
}

static stop_reason sweep_ending(const members *self) {
  return self->end->reason ? self->end->reason : self->failure ? self->failure : STOP_SWEEP_DONE;
}

static void end_sweep(members *self) {
  error err;
  recall_summaries(self);
  if (lock_check(&self->lock, &err))
    remove_kept_folders(self);
  if (!lock_check(&self->lock, &err) || !sweep_report(self->runs, self->summaries, &err))
    ending_fail(self->end, NULL, &err);
  double seconds = clock_now() - self->began;
  json_t *usage = usage_summary(self->usage, seconds);
  console_say("Sweep %s after %s", stop_state(sweep_ending(self)), duration_text(seconds).text);
  usage_say(usage);
  json_t *summary =
      json_pack("{s:s, s:I, s:f, s:o, s:o}", "stop_reason", stop_name(sweep_ending(self)),
                "members", (json_int_t)self->runs->count, "seconds", seconds, "ranks", usage,
                "warnings", sweep_warnings(self->summaries));
  summary_warn(summary);
  if (!json_write(&self->lock, SUMMARY_FILE, summary, &err))
    ending_fail(self->end, NULL, &err);
  write_sweep_status(self, sweep_ending(self));
}

void members_end(members *self) {
  if (is_sweep(self) && self->has_begun)
    end_sweep(self);
  lock_release(&self->lock);
}

void members_destroy(members *self) {
  while (self->active_count)
    member_close(self->active[--self->active_count]);
  close_lingering(self, true);
  json_decref(self->summaries);
  free(self->active);
}

double members_fraction(const members *self) {
  double done = (double)self->retired;
  for (size_t i = 0; i < self->active_count; i++) {
    double fraction = run_fraction(&self->active[i]->run);
    done += is_sweep(self) && isnan(fraction) ? 0 : fraction;
  }
  return done / (double)self->runs->count;
}
