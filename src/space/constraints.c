#include "space/constraints.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>

static const double least_unmet = 1e200;

static void read_range(constraint_list *self, options *job, size_t output) {
  const char *table = options_key(job, "constraints.%s", self->outputs[output]);
  const setting *given = settings_find(job->given, table);
  if (given && given->value.type != VALUE_TABLE)
    options_reject(job, table, "must be a table, such as { upper = 1.5 }");
  double lower = options_real(job, options_key(job, "%s.lower", table), NAN, -INFINITY, INFINITY,
                              "the least that this output may be");
  double upper = options_real(job, options_key(job, "%s.upper", table), NAN, -INFINITY, INFINITY,
                              "the most that this output may be");
  /* No search lands on one number exactly. */
  double tolerance = options_real(job, options_key(job, "%s.tolerance", table),
                                  lower != upper ? 0 : 1e-6 * (lower ? fabs(lower) : 1), 0,
                                  INFINITY, "how far past its limits it may be");
  if (lower > upper || lower == INFINITY || upper == -INFINITY)
    options_reject(job, table, "must leave lower below upper");
  if (isfinite(lower))
    *APPEND(self->items, self->count) = (constraint){output, -1, lower - tolerance};
  if (isfinite(upper))
    *APPEND(self->items, self->count) = (constraint){output, 1, upper + tolerance};
}

void constraints_read(constraint_list *self, options *job) {
  *self = (constraint_list){0};
  self->outputs = options_children(job, "constraints", &self->output_count);
  if (self->output_count > MOST_CONSTRAINED)
    options_reject(job, "constraints", "lists more than the limit of %d outputs", MOST_CONSTRAINED);
  for (size_t output = 0; output < self->output_count && !job->failed; output++)
    read_range(self, job, output);
  /* A misspelt limit is reported as that. */
  error unknown;
  if (!self->output_count || !options_finish(job, "constraints", &unknown))
    return;
  for (size_t output = 0, item = 0; output < self->output_count; output++) {
    if (item == self->count || self->items[item].output != output)
      options_reject(job, options_key(job, "constraints.%s", self->outputs[output]),
                     "needs a finite lower or upper");
    while (item < self->count && self->items[item].output == output)
      item++;
  }
}

void constraints_destroy(constraint_list *self) {
  free(self->items);
}

double constraints_violation(const constraint_list *self, const double *outputs) {
  double sum = 0;
  for (size_t i = 0; i < self->count; i++) {
    const constraint *each = &self->items[i];
    double excess = constraint_excess(each, outputs);
    sum += excess <= 0     ? 0
           : isnan(excess) ? INFINITY
                           : excess / (each->bound ? fabs(each->bound) : 1);
  }
  return sum;
}

double constraints_standing(const constraint_list *self, double loss, const double *outputs) {
  double violation = isfinite(loss) ? constraints_violation(self, outputs) : 0;
  return violation > 0 ? least_unmet * (1 + fmin(violation, 1e100)) : loss;
}

bool constraints_are_met_at(const constraint_list *self, double standing) {
  return self->count ? standing < least_unmet : isfinite(standing);
}
