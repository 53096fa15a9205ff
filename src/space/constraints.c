#include "space/constraints.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double least_unmet = 1e200;

/* No search lands on one number exactly. An equality's tolerance is a part of its limit, or where
 * that is 0 of its output's scale. A limit such as a date is far larger than any change that
 * matters, so the tolerance is also at most a part of the scale, as far as round-off allows. */
static const double usual_part = 1e-6, most_of_scale = 1e-4, round_off = 1e-14;

void constraints_set_scale(const constraint_list *self, size_t output, double scale) {
  self->scales[output] = scale;
  for (constraint *each = self->items; each < self->items + self->count; each++) {
    if (each->output != output || each->has_own_tolerance)
      continue;
    double size = fabs(each->limit), tolerance = usual_part * (size > 0 ? size : scale);
    if (scale > 0)
      tolerance = fmin(tolerance, fmax(most_of_scale * scale, round_off * size));
    each->bound = each->limit + each->sign * tolerance;
  }
}

static void read_range(constraint_list *self, options *job, size_t output) {
  const char *table = options_key(job, "constraints.%s", self->outputs[output]);
  const setting *given = settings_find(job->given, table);
  if (given && given->value.type != VALUE_TABLE)
    options_reject(job, table, "must be a table, such as { upper = 1.5 }");
  double lower = options_real(job, options_key(job, "%s.lower", table), NAN, -INFINITY, INFINITY,
                              "the least that this output may be");
  double upper = options_real(job, options_key(job, "%s.upper", table), NAN, -INFINITY, INFINITY,
                              "the most that this output may be");
  double tolerance = options_real(
      job, options_key(job, "%s.tolerance", table), lower != upper ? 0 : NAN, 0, INFINITY,
      "how far past its limits it may be; by default 0, or measured for an equality");
  if (lower > upper || lower == INFINITY || upper == -INFINITY)
    options_reject(job, table, "must leave lower below upper");
  for (int sign = -1; sign <= 1; sign += 2) {
    double limit = sign < 0 ? lower : upper;
    if (isfinite(limit))
      *APPEND(self->items, self->count) = (constraint){
          output, sign, limit + sign * tolerance, limit, lower == upper, !isnan(tolerance)};
  }
  constraints_set_scale(self, output, 0);
}

static size_t find_output(const constraint_list *self, const char *name) {
  size_t output = 0;
  while (output < self->output_count && strcmp(self->outputs[output], name) != 0)
    output++;
  return output;
}

bool constraints_tell(const constraint_list *self, const char *name) {
  return find_output(self, name) < self->output_count;
}

static size_t list_output(constraint_list *self, const char *name) {
  size_t output = find_output(self, name);
  if (output == self->output_count)
    *APPEND(self->outputs, self->output_count) = name;
  return output;
}

static bool is_limited(const constraint_list *self, const char *name) {
  for (const constraint *each = self->items; each < self->items + self->count; each++)
    if (strcmp(self->outputs[each->output], name) == 0)
      return true;
  return false;
}

void constraints_read(constraint_list *self, options *job) {
  *self = (constraint_list){0};
  size_t objectives, count;
  const char *const *first = options_children(job, "objectives", &objectives);
  const char *const *names = options_children(job, "constraints", &count);
  self->scales = allocate(objectives + count, sizeof *self->scales);
  if (count > MOST_CONSTRAINED)
    options_reject(job, "constraints", "lists more than the limit of %d outputs", MOST_CONSTRAINED);
  for (size_t i = 0; i < objectives && !job->failed; i++)
    list_output(self, first[i]);
  for (size_t i = 0; i < count && !job->failed; i++)
    read_range(self, job, list_output(self, names[i]));
  /* A misspelt limit is reported as that. */
  error unknown;
  if (!count || !options_finish(job, "constraints", &unknown))
    return;
  for (size_t i = 0; i < count; i++)
    if (!is_limited(self, names[i]))
      options_reject(job, options_key(job, "constraints.%s", names[i]),
                     "needs a finite lower or upper");
}

void constraints_destroy(constraint_list *self) {
  free(self->outputs);
  free(self->items);
  free(self->scales);
}

double constraints_violation(const constraint_list *self, const double *outputs) {
  double sum = 0;
  for (size_t i = 0; i < self->count; i++) {
    const constraint *each = &self->items[i];
    double excess = constraint_excess(each, outputs), scale = self->scales[each->output];
    sum += excess <= 0 ? 0 : isnan(excess) ? INFINITY : excess / (scale > 0 ? scale : 1);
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
