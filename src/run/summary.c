#include "run/summary.h"

#include "base/clock.h"
#include "base/files.h"
#include "run/console.h"

#include <inttypes.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

json_t *json_finite(double value) {
  return isfinite(value) ? json_real(value) : json_null();
}

bool json_write(const char *folder, const char *file, json_t *contents, error *err) {
  char *text = json_dumps(contents, JSON_INDENT(2)), *path = path_join(folder, file);
  text_append(&text, "\n");
  bool ok = file_replace(path, text, err);
  free(text);
  free(path);
  json_decref(contents);
  return ok;
}

json_t *json_read(const char *folder, const char *file) {
  char *path = path_join(folder, file);
  json_t *contents = json_load_file(path, 0, NULL);
  free(path);
  if (json_is_object(contents))
    return contents;
  json_decref(contents);
  return NULL;
}

json_t *status_create(ending end, const char *message, double fraction, int ranks) {
  char host[256] = "";
  gethostname(host, sizeof host - 1);
  json_t *report = json_pack(
      "{s:s, s:s?, s:o, s:i, s:s, s:i, s:s*, s:I}", "state", ending_state(end), "stop_reason",
      end.name, "fraction", json_finite(fraction), "ranks", ranks, "host", host, "pid", getpid(),
      "slurm_job", getenv("SLURM_JOB_ID"), "updated", (json_int_t)time(NULL));
  /* Apart, since a model's message may not be UTF-8, and is then left out. */
  json_object_set_new(report, "message", json_string(message));
  return report;
}

static void add_progress(json_t *report, const run *source, double score) {
  json_object_set_new(report, "generations", json_integer(source->progress.generations));
  json_object_set_new(report, "cost", json_integer(source->progress.cost));
  json_object_set_new(report, "seconds", json_real(run_seconds(source)));
  json_object_set_new(report, simulator_score_name(source->job->system), json_finite(score));
}

json_t *status_of_run(const run *source, ending end, const char *message, int ranks) {
  json_t *report = status_create(end, message, run_fraction(source), ranks);
  double measured = end.name ? source->measurement.result.mean : NAN;
  add_progress(report, source, isnan(measured) ? source->progress.score : measured);
  return report;
}

static char *what_held_back(const executor *ranks, double seconds, double busy) {
  const rank_usage *usage = &ranks->usage;
  double coordinating = seconds - usage->waiting_seconds;
  double sharing = usage->waiting_seconds - usage->unshared_seconds;
  double useful = usage->shared_cost / fmax(usage->critical_cost, 1);
  if (busy >= 0.85)
    return text_copy("nothing");
  if (ranks->ranks > 1 && usage->unshared_seconds > sharing)
    return text_copy("rounds too short to share; one rank would do");
  if (ranks->ranks == 1 || coordinating > (1 - busy) * seconds / 2)
    return text_copy("rank 0's own work: the algorithm's updates and the checkpoints");
  if (useful < ranks->ranks)
    return text_format("the longest rollout, which cannot be split; about %.0f ranks would do",
                       ceil(useful));
  return text_copy("waiting for messages and for each round's last piece");
}

json_t *usage_summary(const executor *ranks, double seconds) {
  json_t *each = json_array();
  double busy = 0;
  for (int rank = 0; rank < ranks->ranks; rank++) {
    double fraction = fmin(ranks->usage.busy_seconds[rank] / seconds, 1);
    json_array_append_new(each, json_finite(round(1000 * fraction) / 1000));
    busy += fraction / ranks->ranks;
  }
  char *limit = what_held_back(ranks, seconds, busy);
  json_t *usage =
      json_pack("{s:i, s:i, s:o, s:s, s:o}", "count", ranks->ranks, "lost", ranks->usage.lost_ranks,
                "busy", json_finite(busy), "held_back_by", limit, "busy_each", each);
  free(limit);
  return usage;
}

void usage_say(const json_t *usage) {
  json_int_t count = json_integer_value(json_object_get(usage, "count"));
  console_say("  %lld rank%s, %.0f%% busy; held back by %s", count, count == 1 ? "" : "s",
              100 * json_real_value(json_object_get(usage, "busy")),
              json_string_value(json_object_get(usage, "held_back_by")));
}

void metric_add(void *metrics, const char *name, double value) {
  json_object_set_new(metrics, name, json_finite(value));
}

/* The answer under the user's names. */
static json_t *named_parameters(const job *source, const void *answer) {
  const simulator *system = source->system;
  const parameter_list *list = &system->parameters;
  if (!list->count || source->setup.parameter_field < 0)
    return NULL;
  const field *part = &system->fields[source->setup.parameter_field];
  json_t *named = json_object();
  for (size_t i = 0; i < list->count; i++) {
    const dsml_parameter *item = list->public[i];
    double value = type_read(part->type, (const char *)answer + part->offset, i);
    json_t *shown;
    if (item->kind == DSML_CATEGORICAL && value >= 0 && value < (double)item->choice_count)
      shown = json_string(item->choices[(size_t)value]);
    else if (item->kind == DSML_INTEGER && fabs(value) < 0x1p63)
      shown = json_integer((json_int_t)value);
    else
      shown = json_finite(value);
    json_object_set_new(named, item->name, shown);
  }
  return named;
}

json_t *summary_create(const run *source, json_t *metrics) {
  const job *task = source->job;
  const estimate *score = &source->measurement.result;
  const void *answer = task->algorithm->answer(task->search);
  json_t *summary = json_pack("{s:s}", "stop_reason", source->end.name);
  add_progress(summary, source, score->mean);
  json_object_set_new(summary, "standard_error", json_finite(score->standard_error));
  json_object_set_new(summary, "samples", json_integer(score->samples));
  json_object_set_new(summary, "non_finite_samples", json_integer(score->non_finite));
  json_object_set_new(summary, "non_finite", json_integer(source->progress.non_finite));
  json_object_set_new(summary, "parameters", named_parameters(task, answer));
  if (metrics)
    json_object_set(summary, "metrics", metrics);
  return summary;
}

static void say_each(json_t *object) {
  const char *name;
  json_t *item;
  json_object_foreach(object, name, item) {
    char *text = json_dumps(item, JSON_ENCODE_ANY | JSON_REAL_PRECISION(7));
    console_say("  %s = %s", name, text);
    free(text);
  }
}

void summary_say(const json_t *summary, const run *source) {
  const estimate *score = &source->measurement.result;
  const char *name = simulator_score_name(source->job->system);
  console_say("Run %s (%s) after %" PRId64 " generations, cost %.4g, %s", ending_state(source->end),
              source->end.name, source->progress.generations, (double)source->progress.cost,
              duration_text(run_seconds(source)).text);
  if (!source->measurement.done)
    console_say("  %s not measured", name);
  else if (isnan(score->mean))
    console_say("  %s is not finite", name);
  else if (!score->samples)
    console_say("  %s %.7g +- %.2g (standard error)", name, score->mean, score->standard_error);
  else
    console_say("  %s %.7g +- %.2g (standard error of %" PRId64 " fresh scores)", name, score->mean,
                score->standard_error, score->samples);
  if (source->progress.non_finite || score->non_finite)
    console_say("  non-finite: %" PRId64 " candidates in training, %" PRId64 " of the fresh scores",
                source->progress.non_finite, score->non_finite);
  if (json_object_size(json_object_get(summary, "parameters")) <= 50)
    say_each(json_object_get(summary, "parameters"));
  say_each(json_object_get(summary, "metrics"));
}
