#include "store/recording.h"

#include "base/clock.h"
#include "base/console.h"
#include "engine/doubt.h"
#include "engine/identity.h"
#include "format/folder.h"
#include "schedule/grain.h"

/* Half of the second that the manual promises. */
static const double sync_seconds = 0.5;
/* A file is folded in memory, so a larger one is ended without waiting for a save. */
enum { LARGEST_JOURNAL_FILE = 4000000 };

static bool move_old_aside(const char *folder, error *err) {
  static const char *const names[] = {JOURNAL_FOLDER, EVALUATIONS_FOLDER, BEST_FOLDER};
  bool ok = true;
  for (size_t i = 0; ok && i < COUNT_OF(names); i++) {
    char *path = path_join(folder, names[i]), *stem = text_format("%s.old", path);
    char *aside = path_exists(path) ? path_unused(stem, "") : NULL;
    if (aside && (ok = file_move(path, aside, err)))
      console_note("%s has no checkpoint beside it, and is kept as %s", path, aside);
    free(path);
    free(stem);
    free(aside);
  }
  return ok;
}

static bool fold(recording *self, journal *source, error *err) {
  const job *task = self->run->job;
  table_layout layout = {&task->system->parameters, job_dimension(task),
                         task->system->objectives.count ? NULL
                                                        : simulator_score_name(task->system)};
  return journal_end_file(source, err) &&
         evaluations_fold(&self->evaluations, source, &layout, err);
}

static void *fold_aside(void *context) {
  recording *self = context;
  self->aside.has_failed = !fold(self, &self->aside.full, &self->aside.failure);
  journal_close(&self->aside.full);
  return NULL;
}

static bool await_folding(folding *self, error *err) {
  if (self->is_under_way)
    self->calls.join(self->thread, NULL);
  bool has_failed = self->has_failed;
  self->is_under_way = self->has_failed = false;
  if (has_failed)
    *err = self->failure;
  return !has_failed;
}

static bool end_full_file(recording *self, error *err) {
  folding *aside = &self->aside;
  if (!await_folding(aside, err) || !journal_write(&self->journal, err) ||
      !lock_check(self->lock, err))
    return false;
  aside->full = journal_hand_over(&self->journal);
  self->synced_at = clock_now();
  aside->is_under_way =
      aside->calls.create && aside->calls.create(&aside->thread, NULL, fold_aside, self) == 0;
  if (!aside->is_under_way)
    fold_aside(self);
  return aside->is_under_way || await_folding(aside, err);
}

static bool append_entry(recording *self, error *err) {
  bool begins_file = !self->journal.size;
  bool ok = (!begins_file || lock_check(self->lock, err)) &&
            journal_append(&self->journal, &self->entry, err);
  if (self->entry.size > LARGEST_JOURNAL_FILE) {
    free(self->entry.data);
    self->entry = (byte_writer){0};
  }
  return ok && (self->journal.size < LARGEST_JOURNAL_FILE || end_full_file(self, err));
}

/* A record of something other than a piece of work: the job's digest, or the system's report. */
static bool append_mark(recording *self, uint64_t name, const cell_details *details, error *err) {
  const run_progress *done = &self->run->progress;
  record_begin(&self->entry, (record_heading){done->rounds, done->generations, name}, "");
  results_write(&self->entry, &(trial){.sums = &(double){0}}, 0, details, 0);
  record_end(&self->entry);
  return append_entry(self, err);
}

typedef struct {
  uint64_t name;
  bool found;
} name_search;

static void find_name(void *context, const record *found) {
  name_search *search = context;
  search->found |= found->heading->name == search->name;
}

/* A journal of arrivals can be replayed without a checkpoint, so it opens with its job's digest. */
static bool open_arrivals(recording *self, bool resumed, error *err) {
  const run *source = self->run;
  self->arrivals = source->progress.rounds;
  if (self->arrivals)
    return true;
  name_search search = {identity_digest(source->job, source->files)};
  if (!journal_recall(&self->journal, 0, 0, find_name, &search, err))
    return false;
  if (!search.found && !resumed && self->journal.last_earlier_round > 0)
    return FAIL(err, STATUS_USAGE,
                "%s is of another job. To replay it, use its job, seed and files, with parallel as "
                "a number; or start anew with --fresh or another --output",
                self->journal.folder);
  return search.found || append_mark(self, search.name, &(cell_details){0}, err);
}

bool recording_open(recording *self, run *source, const folder_lock *lock, kept_states *states,
                    const archive *checkpoint, error *err) {
  const simulator *system = source->job->system;
  *self = (recording){source, lock, .states = states, .saved_round = source->progress.rounds,
                      .fewest_failure_lines = INFINITY};
  bool replays = run_has_slots(source) && folder_has(lock->folder, JOURNAL_FOLDER);
  if (!checkpoint && !replays && !move_old_aside(lock->folder, err))
    return false;
  best_folder_open(&self->best, lock->folder, simulator_score_name(system),
                   system->objectives.count ? 0 : simulator_sign(system));
  evaluation_files *list = &self->evaluations;
  if (!evaluations_open(list, lock->folder, checkpoint, err))
    return false;
  if (list->lacks_rows)
    options_warn(&source->job->options, ROWS_ARE_LOST);
  int64_t used = list->folded > list->reached ? list->folded : list->reached;
  return journal_open(&self->journal, lock->folder, used, err) &&
         (!run_has_slots(source) || open_arrivals(self, checkpoint, err));
}

void recording_close(recording *self) {
  await_folding(&self->aside, &(error){0});
  journal_close(&self->journal);
  evaluations_close(&self->evaluations);
  free(self->entry.data);
}

static void recall_piece(void *context, const record *found) {
  recording *self = context;
  const results *made = &found->results;
  bool has_states = made->candidate_bytes != self->run->job->system->state_bytes ||
                    kept_states_has(self->states, made->candidates, made->details.rows);
  if (has_states && pending_recall(&self->run->pending, found) != NO_SLOT)
    self->recalled += (int64_t)(found->results.details.rows * found->results.details.columns);
}

bool recording_recall(recording *self, const round_part **missing, size_t *count, error *err) {
  pending_round *pending = &self->run->pending;
  bool may_hold = pending->number <= self->journal.last_earlier_round;
  /* Slots go on arriving while the target is checked, and the check's records have the number of
   * the latest arrival. */
  int64_t last = pending->number + (int64_t)self->run->slots.round.count;
  if ((may_hold && self->run->phase != PHASE_RESCORING &&
       !journal_recall(&self->journal, pending->number, last, recall_piece, self, err)) ||
      (run_is_in_doubt(self->run) && !doubt_intercept(self->run, err)))
    return false;
  *count = pending->round.count;
  *missing = may_hold && pending->trials ? pending_missing(pending, count) : NULL;
  return true;
}

typedef struct {
  pending_round *slots;
  size_t found;
} arrival_search;

/* After a damaged record two starts may have used a number, and the later one counts. */
static void recall_arrival(void *context, const record *found) {
  arrival_search *search = context;
  size_t slot = pending_recall(search->slots, found);
  search->found = slot == NO_SLOT ? search->found : slot;
}

bool recording_recall_arrival(recording *self, size_t *slot, error *err) {
  arrival_search search = {&self->run->slots, NO_SLOT};
  int64_t next = self->arrivals + 1;
  bool ok = journal_recall(&self->journal, next, next, recall_arrival, &search, err);
  *slot = search.found;
  self->arrivals += *slot != NO_SLOT;
  self->recalled += *slot != NO_SLOT;
  return ok;
}

bool recording_keep_up(recording *self, double now, error *err) {
  if (now - self->synced_at < sync_seconds)
    return true;
  if (self->journal.unsynced)
    self->synced_at = clock_now();
  return await_folding(&self->aside, err) && journal_sync(&self->journal, err);
}

bool recording_fold(recording *self, error *err) {
  return await_folding(&self->aside, err) &&
         (!self->journal.count || (journal_end_file(&self->journal, err) &&
                                   lock_check(self->lock, err) && fold(self, &self->journal, err)));
}

void recording_drop_saved(recording *self) {
  if (!run_has_slots(self->run))
    journal_drop(&self->journal, self->saved_round, self->evaluations.folded);
  self->saved_round = self->run->progress.rounds;
}

static bool meets_constraints(const constraint_list *limits, const cell_details *one_cell) {
  for (const constraint *each = limits->items; each < limits->items + limits->count; each++) {
    const double *value = details_output(one_cell, limits->outputs[each->output]);
    if (!value || !(each->sign * (*value - each->bound) <= 0))
      return false;
  }
  return true;
}

/* This precedes the piece's record. After a kill between the two the piece runs again, and its
 * equal score leaves the folder as it is. */
static bool offer_folder(recording *self, const pending_round *pending, finished_piece done,
                         error *err) {
  const piece *work = done.piece;
  int64_t cell = (int64_t)(work->part.row * piece_whole(work)->columns + work->part.column);
  const double *sums = piece_trial(work).sums;
  if (!sums)
    return true;
  char *folder = kept_folder(self->run->job->output, work->number);
  if (isnan(*sums) || !meets_constraints(&self->run->job->constraints, done.details)) {
    tree_remove(folder);
    free(folder);
    return true;
  }
  bool ok =
      lock_check(self->lock, err) &&
      best_folder_offer(&self->best, folder,
                        (best_evaluation){*sums, pending->generation, pending->number, cell}, err);
  work->source->keep_from = best_folder_threshold(&self->best, pending->number);
  free(folder);
  return ok;
}

/* The run judges a command's lines of failure once the round is whole. What is clear already goes
 * into the evaluations now, and is kept out of the best folder. */
static void screen_piece(recording *self, finished_piece done) {
  const run *source = self->run;
  double *sum = piece_trial(done.piece).sums;
  if (!sum || done.details->rows * done.details->columns != 1 || !isfinite(*sum))
    return;
  const double *printed = details_output(done.details, FAILURE_OUTPUT);
  double lines = printed ? *printed : 0,
         usual = source->witnesses.count ? (double)source->progress.failure_lines : INFINITY;
  usual = fmin(usual, self->fewest_failure_lines);
  self->fewest_failure_lines = fmin(usual, lines);
  if (lines < usual && isfinite(usual)) {
    best_folder_discard(&self->best);
    done.piece->source->keep_from = -INFINITY;
  }
  if (lines <= usual)
    return;
  *sum = NAN;
  if (done.details->fates)
    *(int32_t *)done.details->fates = FATE_FAILURE_TEXT;
  if (!self->has_disbelieved)
    console_note("an evaluation printed that it failed, as others do not, and loses; if such runs "
                 "are good, name what they print as system.success_text");
  self->has_disbelieved = true;
}

/* Whole states that are only scored are blends, which rank 0 has stored. */
static void keep_states(recording *self, trial done, size_t rows, int64_t round) {
  bool are_blends = done.rule.row_field == ROW_WHOLE_STATE && !done.rule.lead_steps;
  if (done.candidates || are_blends)
    kept_states_add(self->states, are_blends ? done.row_values : done.candidates, rows, round);
}

bool recording_take(recording *self, finished_piece done, error *err) {
  const cell_details *details = done.details;
  round_part part = {done.piece->trial, done.piece->part};
  bool is_arrival = done.piece->source->has_no_barrier;
  pending_round *pending = is_arrival ? &self->run->slots : &self->run->pending;
  if (is_arrival)
    pending->generation = self->run->progress.generations + 1;
  if (run_has_slots(self->run))
    pending->number = self->arrivals += is_arrival;
  if (self->states->system)
    keep_states(self, piece_trial(done.piece), details->rows, pending->number);
  pending_take(pending, part, details);
  if (self->run->phase == PHASE_RESCORING)
    return true;
  if (self->run->phase == PHASE_TRAINING && simulator_keeps_folders(self->run->job->system))
    screen_piece(self, done);
  /* Whatever the journal holds must follow some witness. */
  const witnesses *kept_points = &self->run->witnesses;
  bool may_witness =
      kept_points->most && !kept_points->count && !piece_whole(done.piece)->candidates;
  if (!is_arrival && !may_witness && !details->seconds && !details->kept &&
      self->run->phase != PHASE_SUMMARY && !piece_is_costly(done.piece, done.seconds))
    return true;
  /* The result is written even if its folder cannot be. */
  error unkept;
  bool kept = !details->kept || offer_folder(self, pending, done, &unkept);
  pending_record(pending, part, details, done.seconds, done.host, &self->entry);
  bool ok = append_entry(self, err);
  if (ok && !kept)
    *err = unkept;
  return ok && kept;
}

static json_t *metrics_of(const cell_details *details) {
  json_t *metrics = json_object();
  const char *name = details->names;
  for (size_t i = 0; i < details->output_count; i++, name += strlen(name) + 1)
    json_object_set_new(metrics, name, json_finite(details->outputs[i]));
  return metrics;
}

typedef struct {
  uint64_t name;
  json_t *metrics;
} report_search;

static void recall_report(void *context, const record *found) {
  report_search *search = context;
  const cell_details *details = &found->results.details;
  if (found->heading->name == search->name && details->rows * details->columns == 1 &&
      !search->metrics)
    search->metrics = metrics_of(details);
}

json_t *recording_report(recording *self, bool *by_system, error *err) {
  const run *source = self->run;
  const job *task = source->job;
  const void *answer = task->algorithm->answer(task->search);
  uint64_t key = key_child(task->key, KEY_SUMMARY);
  report_search search = {
      bytes_digest(key ^ run_files_digest(source), answer, task->system->state_bytes)};
  *by_system = false;
  int64_t round = source->progress.rounds;
  if (!journal_recall(&self->journal, round, round, recall_report, &search, err) || search.metrics)
    return search.metrics;
  recorder figures = {0};
  *by_system = !state_report(task->system, key, answer, &figures, err);
  if (!*by_system && append_mark(self, search.name, &figures.found, err))
    search.metrics = metrics_of(&figures.found);
  recorder_destroy(&figures);
  return search.metrics;
}
