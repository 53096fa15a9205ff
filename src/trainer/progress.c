#include "trainer/progress.h"

#include "base/console.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdlib.h>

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

static char *progress_line(const members *all) {
  if (all->runs->axis_count)
    return text_format("%zu of %zu members done", all->retired, all->runs->count);
  const run *only = &all->active[0]->run;
  if (run_is_in_doubt(only))
    return text_copy("scoring earlier points again");
  if (!only->progress.generations)
    return text_copy("in the first generation");
  return text_format("%s %.6g  generation %" PRId64 "  cost %.3g",
                     simulator_score_name(only->job->system), only->progress.score,
                     only->progress.generations, run_cost(only));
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
