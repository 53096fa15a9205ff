#include "summary/status.h"

#include <stdlib.h>
#include <time.h>
#include <unistd.h>

json_t *status_create(stop_reason reason, const char *message, double fraction,
                      const rank_usage *ranks) {
  char host[256] = "";
  gethostname(host, sizeof host - 1);
  json_t *report = json_pack(
      "{s:s, s:s?, s:o, s:i, s:s, s:i, s:s*, s:I}", "state", stop_state(reason), "stop_reason",
      stop_name(reason), "fraction", json_finite(fraction), "ranks", ranks->ranks, "host", host,
      "pid", getpid(), "slurm_job", getenv("SLURM_JOB_ID"), "updated", (json_int_t)time(NULL));
  if (ranks->lost_ranks)
    json_object_set_new(report, "lost", json_integer(ranks->lost_ranks));
  if (message)
    json_object_set_new(report, "message", json_text(message));
  return report;
}

void status_add_progress(json_t *report, const run *source, double seconds, double score) {
  json_object_set_new(report, "generations", json_integer(source->progress.generations));
  json_object_set_new(report, "cost",
                      source->progress.reported.scores ? json_finite(run_cost(source))
                                                       : json_integer(source->progress.cost));
  json_object_set_new(report, "seconds", json_real(seconds));
  json_object_set_new(report, simulator_score_name(source->job->system), json_finite(score));
}

json_t *status_of_run(const run *source, double seconds, stop_reason reason, const char *message,
                      const rank_usage *ranks) {
  json_t *report = status_create(reason, message, run_fraction(source), ranks);
  double measured = reason ? source->measurement.result.mean : NAN;
  status_add_progress(report, source, seconds, isnan(measured) ? source->progress.score : measured);
  return report;
}
