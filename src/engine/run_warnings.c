/* What a run says of its result: why it has failed, or what leaves that in doubt. */
#include "base/text.h"
#include "engine/run.h"

#include <inttypes.h>

char *run_failure(const run *self) {
  const char *score = simulator_score_noun(self->job->system);
  if (self->stop == STOP_INFEASIBLE)
    return text_copy("no point was found that meets the constraints");
  if (self->stop == STOP_UNRELIABLE)
    return run_refusal(self);
  if (self->stop != STOP_NON_FINITE)
    return NULL;
  if (!self->progress.generations)
    return text_format("no candidate had a finite %s", score);
  return text_format("no candidate had a finite %s in the last %" PRId64 " generations", score,
                     self->progress.barren_generations);
}

static void warn_of_constraints(const run *self, char **text) {
  const constraint_list *limits = &self->job->constraints;
  const measurement *answer = &self->measurement;
  for (const constraint *each = limits->items; each < limits->items + limits->count; each++)
    if (self->phase == PHASE_SUMMARY && answer->done && !measurement_meets(answer, each) &&
        !isnan(answer->outputs[each->output].mean))
      text_append(text,
                  "no point was found that meets the constraints, and the answer is the nearest: "
                  "its %s is %.7g, and must be at %s %.7g\n",
                  limits->outputs[each->output], answer->outputs[each->output].mean,
                  each->sign > 0 ? "most" : "least", each->bound);
}

static void warn_of_missing(const run *self, char **text) {
  const nan_places *seen = &(run_has_slots(self) ? &self->slots : &self->pending)->nans;
  const double *at = seen->values;
  if (self->progress.residual_count || !seen->any || seen->differ)
    return;
  if (at[NAN_COUNT] == 1)
    text_append(text, "residual %.0f is", at[NAN_FIRST]);
  else if (at[NAN_COUNT] == 2)
    text_append(text, "residuals %.0f and %.0f are", at[NAN_FIRST], at[NAN_LAST]);
  else
    text_append(text, "%.0f residuals, from %.0f to %.0f, are", at[NAN_COUNT], at[NAN_FIRST],
                at[NAN_LAST]);
  text_append(text, " NaN at every point (counting from 0), so none has a loss; give a missing "
                    "observation the residual 0, or mask it with numpy.ma\n");
}

char *run_warnings(const run *self) {
  const job *source = self->job;
  const char *score = simulator_score_noun(source->system);
  const estimate *result = &self->measurement.result;
  char *text = text_copy(source->options.warnings ? source->options.warnings : "");
  warn_of_missing(self, &text);
  if (self->progress.non_finite && !source->algorithm->judges_failures)
    text_append(
        &text,
        "%" PRId64
        " candidates failed or had a %s that is not finite, and lost whatever else they did\n",
        self->progress.non_finite, score);
  if (result->non_finite)
    text_append(&text,
                "%" PRId64 " of the answer's %" PRId64
                " fresh scores were not finite, and its %s leaves them out\n",
                result->non_finite, result->non_finite + result->samples, score);
  warn_of_constraints(self, &text);
  if (self->stop == STOP_DIVERGED)
    text_append(&text,
                "the search diverged, so the %s may have no limit; give the parameters bounds\n",
                score);
  if (source->setup.may_decline &&
      history_has_declined(&self->history, simulator_sign(source->system)))
    text_append(&text,
                "the %s was worse in the last generations than in the first, so the answer may be "
                "worse than the start\n",
                score);
  if (source->algorithm->doubts && !self->unsound)
    source->algorithm->doubts(source->search, &text);
  return text;
}
