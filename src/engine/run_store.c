/* What a checkpoint holds of a run, and how a run goes on from one. */
#include "base/text.h"
#include "engine/run.h"

#include <stdlib.h>
#include <string.h>

static void bind_progress(run_progress *self, archive *store) {
  ARCHIVE_MEMBERS(store, "progress", MEMBER(self, rounds), MEMBER(self, generations),
                  MEMBER(self, mid_generation), MEMBER(self, cost), MEMBER(self, non_finite),
                  MEMBER(self, barren_generations), MEMBER(self, score));
  ARCHIVE_MEMBERS(store, "progress/target", MEMBER(self, proven), MEMBER(self, check_due),
                  MEMBER(self, checked_at), MEMBER(self, check_cost));
  if (store->loading ? archive_find(store, "progress/failure_lines") != NULL
                     : self->failure_lines > 0)
    archive_integer(store, "progress/failure_lines", &self->failure_lines);
  if (store->loading ? !archive_find(store, "progress/reported/scores") : !self->reported.scores)
    return;
  archive_integer(store, "progress/reported/scores", &self->reported.scores);
  archive_real(store, "progress/reported/cost", &self->reported.cost);
}

static void bind_run(run *self, archive *store, void *answer) {
  const job *source = self->job;
  bind_progress(&self->progress, store);
  if (source->system->has_residuals)
    archive_integer(store, "progress/residual_count", &self->progress.residual_count);
  if (source->constraints.output_count)
    archive_integer(store, "progress/has_outputs", &self->progress.has_outputs);
  front_outputs_bind(&self->front_outputs, store);
  if (self->progress.reported.scores)
    history_use_real_costs(&self->history);
  history_bind(&self->history, store);
  witnesses_bind(&self->witnesses, source, store);
  failures_bind(&self->failures, source, store);
  kept_residuals_bind(&self->residuals, source, store);
  state_bind(source->system, store, "state", answer);
  source->algorithm->bind(source->search, store, store->loading ? answer : NULL);
}

void run_save(run *self, archive *store) {
  const job *source = self->job;
  char *resolved = options_resolved(&source->options, NULL);
  archive_set_text(store, "version", DSML_VERSION);
  archive_set_text(store, "job", resolved);
  archive_set_text(store, "job_folder", source->options.folder);
  archive_set_text(store, "files", self->files);
  if (source->options.warnings)
    archive_set_text(store, "warnings", source->options.warnings);
  job_save(source, store);
  bind_run(self, store, (void *)source->algorithm->answer(source->search));
  free(resolved);
}

bool run_take_over(run *self, archive *stored, error *err) {
  void *answer = state_create(self->job->system);
  bind_run(self, stored, answer);
  const field *totals = self->job->system->totals;
  if (totals)
    memcpy((char *)self->job->start + totals->offset, (char *)answer + totals->offset,
           totals->bytes);
  free(answer);
  return archive_check(stored, err);
}

static bool had_reached(const run *self, const char *key, double amount) {
  const setting *budget = settings_find(&self->job->began_with, key);
  return budget && amount >= budget->value.real;
}

static bool had_ended(const run *self) {
  return run_ending(self) || had_reached(self, "stop.cost", run_cost(self)) ||
         had_reached(self, "stop.generations", (double)self->progress.generations);
}

bool run_load(run *self, archive *stored, error *err) {
  const char *files = archive_text(stored, "files");
  /* A changed data file may change the state without a round. */
  self->unsaved = strcmp(self->files, files ? files : "") != 0;
  if (!run_take_over(self, stored, err))
    return false;
  char *earlier =
           text_copy(archive_text(stored, "warnings") ? archive_text(stored, "warnings") : ""),
       *rest = earlier;
  for (const char *line; (line = strsep(&rest, "\n")) && *line;)
    options_warn(&self->job->options, "%s", line);
  free(earlier);
  /* What made evaluations fail may have been mended, or have passed. A run that was only stopped
   * goes on as if it had not been. */
  const algorithm *table = self->job->algorithm;
  if (table->retry_failures && (self->unsaved || had_ended(self)))
    table->retry_failures(self->job->search);
  if (self->progress.barren_generations >= self->job->stop.non_finite)
    self->progress.barren_generations = 0;
  /* Readers of the evaluations go by the checkpoint. */
  const setting *kept = settings_find(&self->job->began_with, "run.evaluations");
  self->unsaved |= self->job->keeps_evaluations && !(kept && kept->value.integer);
  return true;
}
