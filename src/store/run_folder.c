#include "store/run_folder.h"

#include "base/text.h"
#include "engine/doubt.h"
#include "engine/same_job.h"
#include "format/folder.h"
#include "format/hdf5.h"
#include "model/fingerprint.h"
#include "store/checkpoint.h"
#include "store/front_table.h"
#include "upgrade/rules.h"
#include "upgrade/upgrade.h"

#include <stdlib.h>
#include <string.h>

/* An upgraded run has no witnesses. If its answer has no score on record either, one evaluation
 * that only its journal had stands for the rest. */
static void keep_witness_ahead(run *source, archive *stored) {
  const job *task = source->job;
  const old_run old = {stored};
  size_t count, value_count, output_count, drew_count, width = task->constraints.output_count;
  const double *scores = old_values(&old, AHEAD_SCORES, DSML_F64, &count),
               *points = old_values(&old, AHEAD_POINTS, DSML_F64, &value_count),
               *outputs = old_values(&old, AHEAD_OUTPUTS, DSML_F64, &output_count);
  const int64_t *drew = old_values(&old, AHEAD_DREW, DSML_I64, &drew_count);
  if (!count || source->witnesses.most || task->setup.point_field < 0 || !task->algorithm->scoring)
    return;
  const field *part = &task->system->fields[task->setup.point_field];
  answer_scoring known;
  task->algorithm->scoring(task->search, &known);
  if (known.recorded || drew_count != count || value_count != count * part->count)
    return;
  size_t row = 0;
  while (row < count && (drew[row] || !isfinite(scores[row])))
    row++;
  if (row == count)
    return;
  char *state = memcpy(state_create(task->system), task->start, task->system->state_bytes);
  for (size_t i = 0; i < part->count; i++)
    field_write_real(part, state + part->offset, i, points[row * part->count + i]);
  known.mean = scores[row];
  known.outputs = width && output_count == count * width ? outputs + row * width : NULL;
  witnesses_create(&source->witnesses, task);
  witnesses_add_known(&source->witnesses, state, &known);
  free(state);
}

static bool load(run_folder *self, run *source, archive *stored, error *err) {
  archive_real(stored, "timing/seconds", &self->seconds_before);
  if (run_load(source, stored, err)) {
    keep_witness_ahead(source, stored);
    return true;
  }
  error_prefix(err, "%s/%s", self->lock.folder, CHECKPOINT_FILE);
  return false;
}

/* Takes over `changed`, the names of the files, which is NULL if there are none to name. */
static void raise_doubt(const run_folder *self, run *source, char *changed, bool is_callers) {
  char *old = path_absolute(self->lock.folder), *text = NULL, *quoted = NULL;
  text_append_quoted(&quoted, old);
  text_append(&text, "so the run in %s belongs to another model (changed: %s), and is kept. ",
              self->lock.folder,
              changed      ? changed
              : is_callers ? "the function, its arguments or its data"
                           : "one of its files");
  char *next = path_unused(old, "");
  if (is_callers)
    text_append(&text,
                "Start afresh with another output folder, or there from the old answer with "
                "x0=dsml.load(%s).state[\"x\"], which in a job is start.from = %s",
                quoted, quoted);
  else
    text_append(&text,
                "Start afresh with --fresh, or from the old answer with --set 'start.from=%s' "
                "--output '%s'. To dsml.train those are fresh, settings and output",
                quoted, next);
  if (source->job->system->opaque)
    text_append(&text, ". The old answer stays as it was built, whatever builds one now");
  doubt_raise(source, text);
  free(next);
  free(quoted);
  free(old);
  free(changed);
}

static void recall_result(const run_folder *self, run *source) {
  json_t *summary = json_read(self->lock.folder, SUMMARY_FILE);
  double cost, mean;
  json_int_t samples;
  if (json_unpack(summary, "{s:F, s:F, s:I}", "cost", &cost,
                  simulator_score_name(source->job->system), &mean, "samples", &samples) == 0 &&
      cost == run_cost(source)) {
    double spread = json_number_value(json_object_get(summary, "standard_error"));
    source->doubt.reported = (estimate){mean, spread, samples};
    source->doubt.reported_round = source->progress.rounds;
  }
  json_decref(summary);
}

static void check_model(run_folder *self, run *source, const char *fingerprint) {
  bool has_past = self->resumed || self->recording.journal.last_earlier_round > 0;
  char *lines = fingerprint ? text_format("%s%s", fingerprint, fingerprint_heard()) : text_copy("");
  char *changed =
      sources_open(&self->sources, source->job, has_past ? self->lock.folder : NULL, lines);
  free(lines);
  source->edition = self->sources.edition;
  if (fingerprint && !self->sources.count && !source->job->system->bridge)
    return; /* a built-in system, whose keys say it all */
  if (changed || (self->resumed && (!fingerprint || !self->sources.is_stored))) {
    self->sources.edition += fingerprint != NULL;
    self->sources.unsaved = fingerprint;
    raise_doubt(self, source, changed, !fingerprint);
    recall_result(self, source);
  } else if (!source->witnesses.most) {
    witnesses_create(&source->witnesses, source->job);
  }
}

bool run_folder_open(run_folder *self, run *source, const char *path, const char *fingerprint,
                     error *err) {
  archive stored = {0};
  bool is_later = false;
  const options *keys = &source->job->options;
  bool ok =
      lock_take(&self->lock, path, err) && checkpoint_read(path, &stored, &self->resumed, err);
  bool is_upgraded = ok && self->resumed && stored.format != FORMAT_VERSION;
  ok = ok && (self->resumed || job_can_be_stored(keys, err)) &&
       kept_states_open(&self->states, source->job, self->resumed ? &stored : NULL, &is_later,
                        err) &&
       (!self->resumed || (upgrade(&stored, path, err) && same_job(keys, &stored, path, err) &&
                           load(self, source, &stored, err))) &&
       recording_open(&self->recording, source, &self->lock, &self->states,
                      self->resumed ? &stored : NULL, err);
  archive_destroy(&stored);
  /* The file becomes the spare at the next save, and needs all of the journal that is there. */
  if (is_upgraded)
    self->recording.saved_round = 0;
  source->unsaved |= is_upgraded || is_later || !folder_has(path, CHECKPOINT_FILE);
  if (ok)
    check_model(self, source, fingerprint);
  return ok;
}

static bool save_sources(run_folder *self, error *err) {
  return !self->has_begun || !self->sources.unsaved ||
         (lock_check(&self->lock, err) && sources_save(&self->sources, self->lock.folder, err));
}

bool run_folder_begin(run_folder *self, error *err) {
  self->has_begun = true;
  self->recording.run->edition = self->sources.edition;
  folder_remove(self->lock.folder, SUMMARY_FILE);
  folder_remove(self->lock.folder, FAILED_PIECE_FILE);
  return save_sources(self, err);
}

bool run_folder_note_files(run_folder *self, const char *lines, error *err) {
  sources_note(&self->sources, lines);
  return save_sources(self, err);
}

void run_folder_check_files(run_folder *self) {
  char *changed = sources_changed(&self->sources);
  if (!changed)
    return;
  raise_doubt(self, self->recording.run, changed, false);
  doubt_test(self->recording.run);
}

void run_folder_close(run_folder *self) {
  recording_close(&self->recording);
  kept_states_close(&self->states);
  sources_close(&self->sources);
  lock_release(&self->lock);
  *self = (run_folder){.seconds_before = self->seconds_before};
}

static bool write_checkpoint(run_folder *self, double seconds, const rank_usage *usage,
                             error *err) {
  run *source = self->recording.run;
  size_t ranks = (size_t)usage->ranks;
  archive contents = {0};
  run_save(source, &contents);
  archive_real(&contents, "timing/seconds", &seconds);
  archive_reals(&contents, "timing/rank_busy_seconds", usage->busy_seconds, ranks);
  archive_bind(&contents, "timing/rank_cost", DSML_I64, 1, &ranks, usage->cost);
  if (source->job->system->objectives.count)
    front_table_save(source, &contents);
  evaluations_save(&self->recording.evaluations, &contents);
  timeline_save(&usage->timeline, &contents);
  bool ok = lock_check(&self->lock, err) && kept_states_attach(&self->states, &contents, err) &&
            checkpoint_write(self->lock.folder, &contents, err);
  kept_states_release(&self->states, ok ? &contents : NULL);
  archive_destroy(&contents);
  source->unsaved = !ok;
  return ok;
}

bool run_folder_save(run_folder *self, double seconds, const rank_usage *usage, error *err) {
  if (!self->has_begun)
    return true;
  bool is_due = run_needs_saving(self->recording.run);
  bool is_folded =
      recording_keep_up(&self->recording, INFINITY, err) && recording_fold(&self->recording, err);
  /* The checkpoint is worth writing even if the evaluations could not be. */
  bool ok = (!is_due || write_checkpoint(self, seconds, usage, is_folded ? err : &(error){0})) &&
            is_folded;
  if (ok && is_due)
    recording_drop_saved(&self->recording);
  return ok;
}

bool run_folder_drop_states(run_folder *self, double seconds, error *err) {
  archive contents = {0};
  run_save(self->recording.run, &contents);
  archive_real(&contents, "timing/seconds", &seconds);
  bool ok = lock_check(&self->lock, err) && kept_states_note(&self->states, &contents, err);
  archive_destroy(&contents);
  return ok;
}
