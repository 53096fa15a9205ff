#include "trainer/progress.h"

#include "base/console.h"
#include "base/files.h"
#include "base/text.h"
#include "model/lineage.h"
#include "model/opaque.h"

#include <dirent.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

void progress_announce(const members *all) {
  const member *first = all->active[0];
  int ranks = all->usage->ranks;
  console_say("Training %s with %s on %d rank%s, into %s", first->job->system->table.name,
              first->job->algorithm->table, ranks, ranks == 1 ? "" : "s", all->runs->folder);
  if (all->runs->axis_count)
    console_say("A sweep of %zu members", all->runs->count);
  else if (first->kept.resumed)
    console_say("Resuming after generation %" PRId64, first->run.progress.generations);
  if (run_is_in_doubt(&first->run))
    console_say("The model may have changed, so a few earlier points are scored again");
  if (!job_has_stop_rule(first->job))
    console_say("The job has no stop rule, so it runs until stopped: Ctrl-C saves and stops it");
}

/* The age and the first few values of the line that a learner keeps. */
static void append_line(char **text, const job *task) {
  const size_t most_shown = 4;
  const simulator *system = task->system;
  const void *kept = task->algorithm->parent(task->search);
  text_append(text, "  step %" PRId64, state_steps(system, kept));
  for (size_t i = 0, shown = 0; i < system->parameters.count && shown < most_shown; i++) {
    if (lineage_is_held(system, i))
      continue;
    const dsml_parameter *named = system->parameters.views[i];
    double value = state_parameters(system, kept)[i];
    const char *choice = parameter_choice(named, value);
    if (choice)
      text_append(text, "  %s %.*s", named->name, (int)strcspn(choice, "\n\r\033"), choice);
    else
      text_append(text, "  %s %.*g", named->name, named->kind == DSML_INTEGER ? 15 : 3, value);
    shown++;
  }
}

static char *progress_line(const members *all) {
  if (all->runs->axis_count)
    return text_format("%zu of %zu members done", all->retired, all->runs->count);
  const run *only = &all->active[0]->run;
  if (run_is_in_doubt(only))
    return text_copy("scoring earlier points again");
  if (!only->progress.generations)
    return text_copy("in the first generation");
  char *line = text_format("%s %.6g  generation %" PRId64 "  cost %.3g",
                           simulator_score_name(only->job->system), only->progress.score,
                           only->progress.generations, run_cost(only));
  if (only->job->system->lineage.has_parameters && only->job->algorithm->parent)
    append_line(&line, only->job);
  return line;
}

void progress_show(const members *all, double now, double first_fraction, double allowed) {
  if (!all->active_count || !console_wants_progress(now))
    return;
  char *line = progress_line(all);
  double fraction = members_fraction(all), elapsed = now - all->began;
  double left = elapsed * (1 - fraction) / (fraction - first_fraction);
  console_progress(line,
                   isnan(fraction) && isfinite(allowed) ? elapsed / (elapsed + allowed) : fraction,
                   fmax(fmin(left, allowed), 0));
  free(line);
}

static void show_traceback(const char *folder, const char *name) {
  const size_t longest = 1 << 20;
  char *path = path_join(folder, name), *shown = text_format("%s" SHOWN_ENDING, path);
  size_t size;
  error unused;
  char *text = file_read(path, longest, &size, &unused);
  if (text && file_move(path, shown, &unused))
    console_note("a line has lost, as will others like it, because %s", text);
  free(text);
  free(shown);
  free(path);
}

/* While every line fails the job may be about to end, with the same traceback. */
void progress_show_tracebacks(member *item) {
  const run_progress *done = &item->run.progress;
  if (!item->job->system->opaque || item->failures_shown == done->non_finite ||
      (done->barren_generations && item->run.phase != PHASE_SUMMARY))
    return;
  item->failures_shown = done->non_finite;
  DIR *listing = opendir(item->job->states_folder);
  for (const struct dirent *found; listing && (found = readdir(listing));) {
    const char *dot = strrchr(found->d_name, '.');
    if (dot && strcmp(dot, TRACEBACK_ENDING) == 0)
      show_traceback(item->job->states_folder, found->d_name);
  }
  if (listing)
    closedir(listing);
}

void progress_conclude(const members *all) {
  stop_reason reason = all->end->reason;
  if (reason == STOP_ERROR)
    return;
  if (!all->started)
    console_say("Stopped (%s) while the system was being set up", stop_name(reason));
  else if (reason)
    console_say("Saved in %s; the same command goes on from there", all->runs->folder);
  else
    console_say("Results are in %s", all->runs->folder);
}
