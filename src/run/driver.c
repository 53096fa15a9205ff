#include "run/driver.h"

#include "base/clock.h"
#include "run/console.h"
#include "run/folder.h"
#include "run/interruption.h"
#include "run/replay.h"
#include "run/summary.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct {
  size_t index;
  sweep_member source;
  run *run;
} member;

typedef struct {
  driver_request with;
  bool is_sweep, announced;
  int lock; /* of a sweep's own folder */
  member **active;
  size_t active_count, most_active, started, retired;
  json_t *summaries;
  interruption interruption;
  double began, status_written, first_fraction;
  ending end; /* once set, nothing more starts */
  error failure;
  bool member_failed;
  bool stuck, crashed; /* the main thread is in a model; this process cannot be trusted */
} driver;

/* The first failure is the one to report. */
static void fail_with(driver *self, const error *err) {
  if (self->end.name && self->end.status != STATUS_STOPPED)
    return;
  self->end = ENDED(END_ERROR.name, err->status);
  self->failure = *err;
}

static void fail_piece(driver *self, const piece_failure *failure) {
  error err = failure->error, unsaved;
  err.status = STATUS_FAILED;
  if (!failure->piece.order) {
    error_prefix(&err, "rank %d", failure->rank);
    fail_with(self, &err);
    return;
  }
  const run *owner = failure->piece.order->owner;
  char *part = piece_describe(&failure->piece);
  char *where = text_format("rank %d, generation %" PRId64 ", %s", failure->rank,
                            owner->progress.generations + (owner->phase == PHASE_TRAINING), part);
  error_prefix(&err, "%s", where);
  if (piece_save(&failure->piece, where, owner->folder, self->with.formats, &unsaved)) {
    error cause = err;
    error_set(&err, STATUS_FAILED, "%s\nTo run that piece alone: dsml replay %s", cause.message,
              owner->folder);
  }
  fail_with(self, &err);
  free(part);
  free(where);
}

static void save(driver *self, run *source) {
  error err;
  if (source->unsaved && !self->crashed && !run_save(source, self->with.ranks, &err))
    fail_with(self, &err);
}

static void write_json(driver *self, const char *folder, const char *file, json_t *contents) {
  error err;
  if (!json_write(folder, file, contents, &err))
    fail_with(self, &err);
}

static const char *failure_message(const driver *self) {
  return self->failure.status != STATUS_OK ? self->failure.message : NULL;
}

static double fraction_done(const driver *self) {
  double done = (double)self->retired;
  for (size_t i = 0; i < self->active_count; i++) {
    double fraction = run_fraction(self->active[i]->run);
    done += self->is_sweep && isnan(fraction) ? 0 : fraction;
  }
  return done / (double)self->with.runs->count;
}

static void write_sweep_status(driver *self, ending end, double fraction) {
  json_t *report = status_create(end, failure_message(self), fraction, self->with.ranks->ranks);
  json_object_set_new(report, "members", json_integer((json_int_t)self->with.runs->count));
  json_object_set_new(report, "members_done", json_integer((json_int_t)self->retired));
  write_json(self, self->with.runs->folder, STATUS_FILE, report);
}

static void write_status(driver *self, const run *source, const char *message) {
  write_json(self, source->folder, STATUS_FILE,
             status_of_run(source, message, self->with.ranks->ranks));
}

/* For a run that has ended and been saved. */
static void write_results(driver *self, const member *item) {
  run *source = item->run;
  const job *task = source->job;
  error err;
  if (task->algorithm->write && !self->crashed &&
      !task->algorithm->write(task->search, source->folder, &err))
    fail_with(self, &err);
  if (failure_message(self))
    run_interrupt(source, self->end);

  char *barren = NULL;
  if (source->end.status == STATUS_FAILED && !failure_message(self)) {
    barren = text_format("no candidate had a finite %s in the last %" PRId64 " generations",
                         simulator_score_name(task->system), source->progress.barren_generations);
    console_note("%s: %s", source->folder, barren);
    self->member_failed = true;
  }
  json_t *summary = summary_create(source, source->end.status == STATUS_OK && !self->stuck);
  json_t *usage = usage_summary(self->with.ranks, clock_now() - self->began);
  json_object_set_new(summary, "ranks", usage);
  json_array_set(self->summaries, item->index, summary);
  write_json(self, source->folder, SUMMARY_FILE, summary);
  write_status(self, source, barren ? barren : failure_message(self));
  free(barren);
  if (!self->is_sweep && !failure_message(self)) {
    summary_say(summary, source);
    usage_say(usage);
  }
}

static void member_close(member *item) {
  run_close(item->run);
  sweep_member_destroy(&item->source);
  free(item);
}

static void retire(driver *self, const run *source) {
  size_t at = 0;
  while (self->active[at]->run != source)
    at++;
  member *item = self->active[at];
  self->active[at] = self->active[--self->active_count];
  self->retired++;
  write_results(self, item);
  member_close(item);
}

static void advance(driver *self, run *source) {
  bool more;
  error err;
  if (!run_next(source, &more, &err)) {
    fail_with(self, &err);
    return;
  }
  if (source->phase == PHASE_SUMMARY)
    save(self, source);
  if (more)
    self->with.ranks->submit(self->with.ranks, &source->order);
  else
    retire(self, source);
}

static void announce(driver *self, const run *first) {
  const job *task = first->job;
  int ranks = self->with.ranks->ranks;
  console_say("Training %s with %s on %d rank%s, into %s", task->system->table.name,
              task->algorithm->table, ranks, ranks == 1 ? "" : "s", self->with.runs->folder);
  if (self->is_sweep)
    console_say("A sweep of %zu members", self->with.runs->count);
  else if (first->resumed)
    console_say("Resuming after generation %" PRId64, first->progress.generations);
  if (!job_has_stop_rule(task))
    console_say("The job has no stop rule, so it runs until stopped: Ctrl-C saves and stops it");
  self->announced = true;
}

/* Once the first run is open, and its system is known. */
static void begin_training(driver *self, run *first) {
  announce(self, first);
  piece_failure failure;
  if (!self->with.ranks->prepare(self->with.ranks, &first->order, &failure))
    fail_piece(self, &failure);
  self->began = self->status_written = first->began = clock_now();
  interruption_create(&self->interruption, self->with.runs->folder, first->job->stop.wall_time);
  if (self->is_sweep)
    write_sweep_status(self, GOING_ON, 0);
}

static bool make_way(driver *self, error *err) {
  const sweep *runs = self->with.runs;
  if (self->with.fresh && !folder_move_aside(runs->folder, runs->request.folder, err))
    return false;
  if (folder_has(runs->folder, self->is_sweep ? CHECKPOINT_FILE : SWEEP_FILE))
    return FAIL(err, STATUS_USAGE, "%s holds a %s; use --fresh or another --output", runs->folder,
                self->is_sweep ? "single run, and this job is a sweep"
                               : "sweep, and this job is a single run");
  return !self->is_sweep || folder_lock(runs->folder, &self->lock, err);
}

static void start_member(driver *self) {
  member *item = allocate(1, sizeof *item);
  item->index = self->started++;
  sweep_member_create(&item->source, self->with.runs, item->index);
  error err;
  job *task = job_open(&item->source.request, &err);
  if (task && (self->announced || make_way(self, &err)))
    item->run = run_open(task, item->source.folder, self->with.formats, &err);
  else
    job_close(task);
  if (!item->run) {
    fail_with(self, &err);
    member_close(item);
    return;
  }
  *APPEND(self->active, self->active_count) = item;
  folder_remove(item->run->folder, SUMMARY_FILE);
  write_status(self, item->run, NULL);
  save(self, item->run);
  if (!self->announced)
    begin_training(self, item->run);
  if (!self->end.name)
    advance(self, item->run);
}

/* Every member is checked before any runs, and as many run at once as memory allows. */
static bool check_members(driver *self, error *err) {
  for (size_t i = 0; i < self->with.runs->count; i++) {
    sweep_member source;
    sweep_member_create(&source, self->with.runs, i);
    job *task = job_open(&source.request, err);
    if (task) {
      size_t asked =
          (size_t)(task->members_at_once ? task->members_at_once : self->with.ranks->ranks);
      size_t fitting = (size_t)fmin(task->memory.limit / task->memory.claimed, (double)asked);
      self->most_active = i ? smaller(self->most_active, fitting) : fitting;
    }
    job_close(task);
    sweep_member_destroy(&source);
    if (!task)
      return false;
  }
  return true;
}

static void show_progress(driver *self, double now) {
  char *line;
  if (self->is_sweep) {
    line = text_format("%zu of %zu members done", self->retired, self->with.runs->count);
  } else {
    const run *only = self->active[0]->run;
    line = text_format("%s %.6g  generation %" PRId64 "  cost %.3g",
                       simulator_score_name(only->job->system), only->progress.score,
                       only->progress.generations, (double)only->progress.cost);
  }
  double fraction = fraction_done(self), elapsed = now - self->began;
  double left = elapsed * (1 - fraction) / (fraction - self->first_fraction);
  double allowed = self->interruption.wall_time_end - now;
  console_progress(line,
                   isnan(fraction) && isfinite(allowed) ? elapsed / (elapsed + allowed) : fraction,
                   fmax(fmin(left, allowed), 0));
  free(line);
}

/* All that goes by the clock. */
static void keep_house(driver *self) {
  double now = clock_now(), save_seconds = 0;
  bool status_due = now - self->status_written >= STATUS_SECONDS;
  for (size_t i = 0; i < self->active_count; i++)
    save_seconds += self->active[i]->run->save_seconds;
  if (!self->end.name)
    self->end = interruption_check(&self->interruption, now, save_seconds);
  for (size_t i = 0; i < self->active_count && !self->end.name; i++) {
    run *source = self->active[i]->run;
    if (now - source->saved_at >= source->job->checkpoint_every)
      save(self, source);
    if (status_due && !source->end.name)
      write_status(self, source, NULL);
  }
  if (status_due && self->is_sweep)
    write_sweep_status(self, GOING_ON, fraction_done(self));
  if (status_due)
    self->status_written = now;
  if (self->active_count && console_wants_progress(now))
    show_progress(self, now);
}

static void conclude_sweep(driver *self) {
  error err;
  if (!sweep_report(self->with.runs, self->summaries, &err))
    fail_with(self, &err);
  ending end = self->end.name ? self->end : self->member_failed ? END_NON_FINITE : END_SWEEP;
  write_sweep_status(self, end, fraction_done(self));
  double seconds = clock_now() - self->began;
  json_t *usage = usage_summary(self->with.ranks, seconds);
  console_say("Sweep %s after %s", ending_state(end), duration_text(seconds).text);
  usage_say(usage);
  write_json(self, self->with.runs->folder, SUMMARY_FILE,
             json_pack("{s:s, s:I, s:f, s:o}", "stop_reason", end.name, "members",
                       (json_int_t)self->with.runs->count, "seconds", seconds, "ranks", usage));
}

/* Saving comes first: after TERM there may be no time for anything else. */
static exit_status conclude(driver *self) {
  for (size_t i = 0; i < self->active_count; i++) {
    run_interrupt(self->active[i]->run, self->end);
    save(self, self->active[i]->run);
  }
  for (size_t i = 0; i < self->active_count; i++) {
    write_status(self, self->active[i]->run, failure_message(self));
    if (!self->is_sweep && !self->stuck && !failure_message(self))
      run_measure_if_quick(self->active[i]->run);
    write_results(self, self->active[i]);
  }
  if (self->is_sweep && self->announced)
    conclude_sweep(self);
  if (failure_message(self))
    console_note("%s", failure_message(self));
  else if (self->end.name)
    console_say("Saved in %s; the same command goes on from there", self->with.runs->folder);
  else
    console_say("Results are in %s", self->with.runs->folder);
  return self->end.name ? self->end.status : self->member_failed ? STATUS_FAILED : STATUS_OK;
}

static void attend(void *context, const guard_alarm *alarm) {
  /* A short piece is let finish, so that the model is shut down in order. */
  const double grace_seconds = 0.1;
  driver *self = context;
  piece_failure failure;
  self->crashed = alarm->crashed;
  if (!self->with.ranks->attend(self->with.ranks, alarm, &failure))
    fail_piece(self, &failure);
  keep_house(self);
  if (self->end.name && (alarm->fault || alarm->seconds >= grace_seconds)) {
    self->stuck = true;
    exit_status code = conclude(self);
    self->with.ranks->dismiss(self->with.ranks, code);
    self->with.leave(code);
  }
}

static void train(driver *self) {
  executor *ranks = self->with.ranks;
  uint64_t tick = guard_ticks() - 1;
  self->first_fraction = NAN;
  while (!self->end.name && self->retired < self->with.runs->count) {
    if (self->started < self->with.runs->count && self->active_count < self->most_active) {
      start_member(self);
      continue;
    }
    if (tick != guard_ticks()) {
      tick = guard_ticks();
      self->first_fraction =
          isnan(self->first_fraction) ? fraction_done(self) : self->first_fraction;
      keep_house(self);
      continue;
    }
    order *done;
    piece_failure failure;
    wait_result result = ranks->wait(ranks, &done, &failure);
    if (result == WAIT_FAILED)
      fail_piece(self, &failure);
    if (result != WAIT_DONE)
      continue;
    run *source = done->owner;
    if (run_take(source) && source->job->checkpoint_every == 0)
      save(self, source);
    if (!self->end.name)
      advance(self, source);
  }
}

exit_status driver_train(const driver_request *request) {
  driver *self = allocate(1, sizeof *self);
  *self = (driver){.with = *request,
                   .is_sweep = request->runs->axis_count > 0,
                   .lock = -1,
                   .most_active = 1,
                   .summaries = json_array()};
  for (size_t i = 0; i < request->runs->count; i++)
    json_array_append_new(self->summaries, json_null());
  error err;
  if (self->is_sweep && !check_members(self, &err))
    fail_with(self, &err);
  guard_start(attend, self);
  train(self);
  exit_status code = conclude(self);
  guard_stop();
  /* Messages in flight point into the runs, so the ranks go first. */
  request->ranks->dismiss(request->ranks, code);
  for (size_t i = 0; i < self->active_count; i++)
    member_close(self->active[i]);
  if (self->lock >= 0)
    close(self->lock);
  json_decref(self->summaries);
  free(self->active);
  free(self);
  return code;
}
