#include "summary/summary.h"

#include "base/clock.h"
#include "base/console.h"
#include "base/text.h"
#include "model/lineage.h"
#include "summary/front.h"
#include "summary/status.h"

#include <float.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* More values than fill a screen are left to summary.json. */
enum { MOST_SHOWN = 50 };
enum { SCORE_DIGITS = 7, INTERVAL_DIGITS = 3 };

/* The answer under the user's names. */
static json_t *named_parameters(const job *source, const void *answer) {
  const simulator *system = source->system;
  const parameter_list *list = &system->parameters;
  if (!list->count || source->setup.parameter_field < 0)
    return NULL;
  const field *part = &system->fields[source->setup.parameter_field];
  array values = {.type = part->type, .data = (char *)answer + part->offset};
  json_t *named = json_object();
  for (size_t i = 0; i < list->count; i++)
    json_object_set_new(named, list->views[i]->name, json_parameter(&list->items[i], &values, i));
  return named;
}

/* By name, or as a list where the parameters have none. */
static json_t *standard_errors_of(const job *source, const json_t *named) {
  const algorithm *table = source->algorithm;
  const double *errors = table->standard_errors ? table->standard_errors(source->search) : NULL;
  const parameter_list *list = &source->system->parameters;
  json_t *all = !errors ? json_null() : list->count ? json_object() : json_array();
  for (size_t i = 0; errors && i < job_dimension(source); i++)
    if (list->count)
      json_object_set_new(all, list->views[i]->name,
                          json_is_null(json_object_get(named, list->views[i]->name))
                              ? json_null()
                              : json_finite(errors[i]));
    else
      json_array_append_new(all, json_finite(errors[i]));
  return all;
}

static json_t *interval_of(credible_interval own) {
  return json_pack("{s:o,s:o,s:o,s:o,s:o}", "median", json_finite(own.median), "lower",
                   json_finite(own.lower), "upper", json_finite(own.upper), "mean",
                   json_finite(own.mean), "deviation", json_finite(own.deviation));
}

static void add_posterior(json_t *summary, const job *source) {
  posterior_summary found = source->algorithm->summarise(source->search);
  const parameter_list *list = &source->system->parameters;
  const field *point = &source->system->fields[source->setup.point_field];
  json_t *all = json_object();
  for (size_t i = 0; found.intervals && i < point->count; i++) {
    char *name = list->count        ? text_copy(list->views[i]->name)
                 : point->count > 1 ? text_format("%s[%zu]", point->name, i)
                                    : text_copy(point->name);
    json_object_set_new(all, name, interval_of(found.intervals[i]));
    free(name);
  }
  if (found.noise) /* a parameter may have taken the name */
    json_object_set_new(all, json_object_get(all, "noise") ? "posterior.noise" : "noise",
                        interval_of(*found.noise));
  json_object_set_new(summary, "intervals", all);
  if (!found.effective_samples)
    return;
  json_object_set_new(summary, "log_evidence", json_finite(found.log_evidence));
  json_object_set_new(summary, "log_evidence_error", json_finite(found.log_evidence_error));
  json_object_set_new(summary, "effective_samples", json_finite(floor(found.effective_samples)));
  if (found.precision > 0)
    json_object_set_new(summary, "precision", json_finite(found.precision));
}

static json_t *constrained_outputs(const measurement *answer) {
  const constraint_list *limits = &answer->job->constraints;
  json_t *all = json_object();
  for (size_t i = 0; i < limits->output_count; i++)
    json_object_set_new(all, limits->outputs[i], json_finite(answer->outputs[i].mean));
  return all;
}

static json_t *warnings_of(const run *source) {
  json_t *list = json_array();
  char *lines = run_warnings(source), *rest = lines;
  for (const char *line; (line = strsep(&rest, "\n"));)
    if (*line)
      json_array_append_new(list, json_text(line));
  free(lines);
  return list;
}

json_t *summary_create(const run *source, double seconds, json_t *metrics) {
  const job *task = source->job;
  const estimate *score = &source->measurement.result;
  const void *answer = task->algorithm->answer(task->search);
  json_t *summary = json_pack("{s:s?}", "stop_reason", stop_name(source->stop));
  status_add_progress(summary, source, seconds, score->mean);
  json_object_set_new(summary, "standard_error", json_finite(score->standard_error));
  json_object_set_new(summary, "samples", json_integer(score->samples));
  json_object_set_new(summary, "non_finite_samples", json_integer(score->non_finite));
  json_object_set_new(summary, "non_finite", json_integer(source->progress.non_finite));
  json_object_set_new(summary, "parameters", named_parameters(task, answer));
  if (task->system->lineage.has_parameters || task->system->opaque)
    json_object_set_new(summary, "steps", json_integer(state_steps(task->system, answer)));
  if (task->system->lineage.has_parameters)
    json_object_set_new(summary, "steps_at_parameters",
                        json_integer(lineage_steps_at_values(task->system, answer)));
  if (task->system->has_residuals && task->algorithm->standard_errors)
    json_object_set_new(summary, "standard_errors",
                        standard_errors_of(task, json_object_get(summary, "parameters")));
  if (task->algorithm->summarise && !source->unsound)
    add_posterior(summary, task);
  if (task->system->objectives.count)
    json_object_set_new(summary, "front", front_summary(task));
  if (task->constraints.count) {
    json_object_set_new(summary, "feasible",
                        json_boolean(measurement_is_feasible(&source->measurement)));
    json_object_set_new(summary, "outputs", constrained_outputs(&source->measurement));
  }
  if (metrics)
    json_object_set(summary, "metrics", metrics);
  json_object_set_new(summary, "warnings", warnings_of(source));
  return summary;
}

void summary_warn(const json_t *summary) {
  const json_t *warnings = json_object_get(summary, "warnings");
  for (size_t i = 0; i < json_array_size(warnings); i++)
    console_warn(json_string_value(json_array_get(warnings, i)));
}

/* The significant digits that show a change of `least`, but no fewer than `fewest`. */
static int digits_for(double value, double least, int fewest) {
  return (int)fmin(fmax(floor(log10(fabs(value))) - floor(log10(least)) + 1, fewest),
                   DBL_DECIMAL_DIG);
}

/* A score or a metric may be a small change on a large offset, so it gets four decimals. */
static int usual_digits(double value) {
  return (int)fmin(digits_for(value, 1e-4, SCORE_DIGITS), DBL_DIG);
}

static void say_each(json_t *object, const json_t *errors, bool in_full) {
  const char *name;
  json_t *item;
  json_object_foreach(object, name, item) {
    if (in_full && json_is_null(item)) /* an inactive parameter */
      continue;
    size_t digits = (size_t)usual_digits(json_number_value(item));
    char *text = in_full ? json_format(item)
                         : json_dumps(item, JSON_ENCODE_ANY | JSON_REAL_PRECISION(digits));
    const json_t *doubt = json_object_get(errors, name);
    if (json_is_real(doubt))
      text_append(&text, " +- %.4g", json_real_value(doubt));
    console_say("  %s = %s", name, text);
    free(text);
  }
}

static double number_in(const json_t *object, const char *key) {
  return json_is_number(json_object_get(object, key))
             ? json_number_value(json_object_get(object, key))
             : NAN;
}

static void say_posterior(const json_t *summary) {
  const char *name;
  json_t *own;
  json_object_foreach(json_object_get(summary, "intervals"), name, own) {
    double median = number_in(own, "median"), lower = number_in(own, "lower"),
           upper = number_in(own, "upper");
    int digits = digits_for(median, (upper - lower) / 100, INTERVAL_DIGITS);
    if (lower == upper)
      console_say("  %s = %s", name, real_text(median).text);
    else
      console_say("  %s = %.*g, 95%% interval %.*g to %.*g", name, digits, median, digits, lower,
                  digits, upper);
  }
  if (json_is_number(json_object_get(summary, "log_evidence")))
    console_say("  log evidence %.2f +- %.2f, from %.0f effective samples",
                number_in(summary, "log_evidence"), number_in(summary, "log_evidence_error"),
                number_in(summary, "effective_samples"));
  if (json_object_get(summary, "precision"))
    console_say("  %s, its precision is %.2g deviations",
                json_is_number(json_object_get(summary, "log_evidence"))
                    ? "from a model of the loss; by fresh evaluations"
                    : "learnt from simulations; by their two halves",
                number_in(summary, "precision"));
}

/* The values are only the latest of a schedule. */
static void say_steps(const json_t *summary, const job *source) {
  double steps = number_in(summary, "steps"), latest = number_in(summary, "steps_at_parameters");
  const char *since = options_has(&source->options, "start.from") ? " since start.from" : "";
  if (latest < steps)
    console_say("  steps taken%s: %.0f, the last %.0f of them with these values", since, steps,
                latest);
  else if (!isnan(steps))
    console_say("  steps taken%s: %.0f", since, steps);
}

void summary_say(const json_t *summary, const run *source) {
  const estimate *score = &source->measurement.result;
  const char *name = simulator_score_name(source->job->system);
  int digits = score->standard_error > 0
                   ? digits_for(score->mean, score->standard_error / 10, SCORE_DIGITS)
                   : usual_digits(score->mean);
  console_say("Run %s (%s) after %" PRId64 " generations, cost %.4g, %s", stop_state(source->stop),
              stop_name(source->stop), source->progress.generations, run_cost(source),
              duration_text(json_real_value(json_object_get(summary, "seconds"))).text);
  if (source->job->system->objectives.count) {
    front_say(json_object_get(summary, "front"), source->job, score->mean);
    return;
  }
  if (!source->measurement.done)
    console_say("  %s not measured", name);
  else if (isnan(score->mean))
    console_say("  %s is not finite", name);
  else if (score->samples && score->samples <= 2 && score->standard_error == 0)
    console_say("  %s %.*g", name, digits, score->mean);
  else if (!score->samples)
    console_say("  %s %.*g +- %.2g (standard error)", name, digits, score->mean,
                score->standard_error);
  else
    console_say("  %s %.*g +- %.2g (standard error of %" PRId64 " fresh scores)", name, digits,
                score->mean, score->standard_error, score->samples);
  say_steps(summary, source->job);
  if (json_object_size(json_object_get(summary, "intervals")))
    say_posterior(summary);
  else if (json_object_size(json_object_get(summary, "parameters")) <= MOST_SHOWN)
    say_each(json_object_get(summary, "parameters"), json_object_get(summary, "standard_errors"),
             true);
  if (json_object_size(json_object_get(summary, "outputs")) <= MOST_SHOWN)
    say_each(json_object_get(summary, "outputs"), NULL, false);
  say_each(json_object_get(summary, "metrics"), NULL, false);
}
