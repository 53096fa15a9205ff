#include "engine/output_marks.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

/* With all else that may depend on more than the job. */
#define GROUP "timing/witness_outputs/"

/* How often an output must repeat itself. One of few digits, such as a time in seconds, may do that
 * by chance. These are our own. */
enum { PASSES_FOR_FINE = 2, PASSES_FOR_COARSE = 4, MOST_COARSE_DIGITS = 4 };

void output_marks_destroy(output_marks *self) {
  free(self->items);
  *self = (output_marks){0};
}

void output_marks_copy(output_marks *to, const output_marks *from) {
  if (to == from)
    return;
  to->count = 0;
  for (size_t i = 0; i < from->count; i++)
    *APPEND(to->items, to->count) = from->items[i];
}

static uint64_t digest_of(const char *name) {
  return bytes_digest(0, name, strlen(name));
}

static double recorded(const output_marks *self, const char *name) {
  uint64_t digest = digest_of(name);
  for (size_t i = 0; i < self->count; i++)
    if (self->items[i].name == digest)
      return self->items[i].value;
  return NAN;
}

void output_marks_add(output_marks *self, const pending_trial *taken, size_t cell) {
  for (size_t i = 0; taken && i < taken->mark_count; i++) {
    const further_output *each = &taken->marks[i];
    if (isfinite(each->values[cell]) && isnan(recorded(self, each->name)))
      *APPEND(self->items, self->count) = (output_mark){digest_of(each->name), each->values[cell]};
  }
}

static void save(const output_marks *each, size_t count, archive *store) {
  size_t total = 0;
  for (size_t i = 0; i < count; i++)
    total += each[i].count;
  if (!total)
    return;
  int64_t *owners = archive_add(store, GROUP "witness", DSML_I64, 1, &total);
  uint64_t *names = archive_add(store, GROUP "name", DSML_I64, 1, &total);
  double *values = archive_add(store, GROUP "value", DSML_F64, 1, &total);
  for (size_t i = 0; i < count; i++)
    for (size_t k = 0; k < each[i].count; k++) {
      *owners++ = (int64_t)i;
      *names++ = each[i].items[k].name;
      *values++ = each[i].items[k].value;
    }
}

static void load(output_marks *each, size_t count, archive *store) {
  const array *stored = archive_find(store, GROUP "value");
  if (!stored)
    return;
  size_t total = shape_count(stored->rank, stored->shape);
  uint64_t *owners = allocate(2 * total, sizeof *owners), *names = owners + total;
  double *values = allocate(total, sizeof *values);
  archive_bind(store, GROUP "witness", DSML_I64, 1, &total, owners);
  archive_bind(store, GROUP "name", DSML_I64, 1, &total, names);
  archive_reals(store, GROUP "value", values, total);
  for (size_t i = 0; i < total; i++)
    if (owners[i] < count)
      *APPEND(each[owners[i]].items, each[owners[i]].count) = (output_mark){names[i], values[i]};
    else
      archive_reject(store, GROUP "witness");
  free(owners);
  free(values);
}

void output_marks_bind(output_marks *each, size_t count, archive *store) {
  if (store->loading)
    load(each, count, store);
  else
    save(each, count, store);
}

void output_test_destroy(output_test *self) {
  for (size_t i = 0; i < self->count; i++) {
    free(self->outputs[i].name);
    free(self->outputs[i].first);
  }
  free(self->outputs);
  free(self->difference);
}

static retested_output *retested(output_test *self, const further_output *given, size_t points) {
  for (size_t i = 0; i < self->count; i++)
    if (strcmp(self->outputs[i].name, given->name) == 0)
      return &self->outputs[i];
  retested_output *own = APPEND(self->outputs, self->count);
  *own = (retested_output){text_copy(given->name), .first = allocate(points, sizeof(double))};
  for (size_t i = 0; i < points; i++)
    own->first[i] = NAN;
  return own;
}

static bool is_coarse(double value) {
  double digits = value * pow(10, MOST_COARSE_DIGITS - 1 - floor(log10(fabs(value))));
  return value == floor(value) || fabs(digits - round(digits)) < 1e-9;
}

static bool is_flag(double value) {
  return value == 0 || value == 1;
}

/* Such as a date or a process's number: it says where an evaluation ran, and nothing of its point.
 */
static bool is_label(const retested_output *own, size_t points, double then) {
  bool is_same = points > 1;
  for (size_t i = 1; i < points; i++)
    is_same &= own->first[i] == *own->first;
  return is_same && is_coarse(then) && is_coarse(*own->first) &&
         !(is_flag(then) && is_flag(*own->first));
}

/* The first point at which it differs from the record, or else SIZE_MAX. */
static size_t changed_at(const retested_output *own, const output_marks *records, size_t points) {
  const double rounding = 1e-13; /* what is left of a 0, as a part of the output's usual size */
  double size = 0;
  for (size_t i = 0; i < points; i++)
    size = fmax(size, fabs(own->first[i]));
  for (size_t i = 0; !own->varies && i < points; i++) {
    double then = recorded(&records[i], own->name);
    if (fabs(own->first[i] - then) > rounding * fmin(size, 1) &&
        !scores_agree(own->first[i], then) && !is_label(own, points, then))
      return i;
  }
  return SIZE_MAX;
}

bool output_test_take(output_test *self, const output_marks *records, const pending_round *pass) {
  size_t points = pass->round.count;
  for (size_t i = 0; pass->trials && i < points; i++)
    for (size_t k = 0; k < pass->trials[i].mark_count; k++) {
      const further_output *given = &pass->trials[i].marks[k];
      retested_output *own = retested(self, given, points);
      own->is_array |= given->is_array;
      own->first[i] = self->passes ? own->first[i] : *given->values;
      own->varies |= !outputs_agree(own->first[i], *given->values);
    }
  self->passes++;
  bool is_settled = true;
  for (const retested_output *own = self->outputs; own < self->outputs + self->count; own++) {
    size_t at = changed_at(own, records, points);
    if (at == SIZE_MAX)
      continue;
    /* An array's mark does not show its digits. */
    bool may_be_chance = own->is_array || is_coarse(own->first[at]);
    is_settled = self->passes >= (may_be_chance ? PASSES_FOR_COARSE : PASSES_FOR_FINE);
    if (!is_settled)
      continue;
    self->difference =
        own->is_array
            ? text_format("an evaluation now gives other numbers in its output %s", own->name)
            : text_format("an evaluation that gave the %s %s now gives %s", own->name,
                          real_text(recorded(&records[at], own->name)).text,
                          real_text(own->first[at]).text);
    break;
  }
  return is_settled;
}
