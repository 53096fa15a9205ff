#include "optimise/earlier.h"

#include "base/csv_table.h"
#include "base/moments.h"
#include "format/columns.h"
#include "optimise/point_set.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define NO_COLUMN SIZE_MAX

typedef struct {
  const search_settings *settings;
  csv_table table;
  size_t *columns; /* per value of the field */
  bool *is_held;   /* the same; such a column may be left out */
  size_t *outputs; /* per output that is constrained */
  size_t score, status;
} reader;

static char *heading_of(const search_settings *settings, size_t position) {
  const parameter_list *named = &settings->system->parameters;
  return named->count ? column_of_parameter(named->views[position]->name)
                      : text_format("x[%zu]", position);
}

/* Where there is no score, the first objective tells whether a row has been scored. */
static const char *score_heading(const search_settings *settings) {
  const simulator *system = settings->system;
  return system->objectives.count ? *system->objectives.names : simulator_score_name(system);
}

static bool has_choices(const search_settings *settings, size_t position) {
  const parameter_list *named = &settings->system->parameters;
  return named->count && named->views[position]->choice_count;
}

static size_t optional_column(const reader *self, const char *name) {
  size_t column;
  error absent;
  return csv_find_column(&self->table, name, &column, &absent) ? column : NO_COLUMN;
}

/* Scores that depend on more than this job's parameters would be taken for something else. An
 * export has its parameters between the generation and the score. */
static bool check_no_other_parameter(const reader *self, error *err) {
  const csv_table *table = &self->table;
  size_t count = self->settings->space.field->count,
         generation = optional_column(self, "generation");
  bool is_export = !self->settings->system->objectives.count && generation != NO_COLUMN &&
                   self->status != NO_COLUMN && optional_column(self, "host") != NO_COLUMN &&
                   self->score < self->status;
  for (size_t column = 0; column < table->columns; column++) {
    const char *name = csv_name(table, column);
    bool is_other = (is_export && column > generation && column < self->score && *name) ||
                    strncasecmp(name, "x[", 2) == 0;
    for (size_t i = 0; is_other && i < count; i++)
      is_other = self->columns[i] != column;
    if (is_other)
      return FAIL(err, STATUS_USAGE,
                  "%s:%u: column \"%.60s\": this job has no such parameter; keep the rows that "
                  "apply, and remove the column",
                  table->path, table->header.line, name);
  }
  return true;
}

static bool find_columns(reader *self, error *err) {
  const search_space *space = &self->settings->space;
  const constraint_list *limits = self->settings->constraints;
  size_t count = space->field->count;
  size_t *numeric = allocate(count + limits->output_count + 1, sizeof *numeric);
  self->outputs = allocate(limits->output_count, sizeof *self->outputs);
  self->columns = allocate(count, sizeof *self->columns);
  self->is_held = memset(allocate(count, sizeof(bool)), true, count);
  for (size_t i = 0; i < space->counts[NUMBERS]; i++)
    self->is_held[space->axes[i].position] = false;
  for (size_t i = 0; i < space->counts[CHOICES]; i++)
    self->is_held[space->choice_positions[i]] = false;
  bool ok = csv_find_column(&self->table, score_heading(self->settings), &self->score, err);
  for (size_t i = 0; ok && i < count; i++) {
    char *heading = heading_of(self->settings, i);
    self->columns[i] = optional_column(self, heading);
    ok = self->is_held[i] || (space->conditional && space->conditional[i].condition_count) ||
         csv_find_column(&self->table, heading, &self->columns[i], err);
    free(heading);
  }
  self->status = optional_column(self, "status");
  for (size_t i = 0; i < count; i++)
    self->status = self->columns[i] == self->status ? NO_COLUMN : self->status;
  size_t numbers = 0;
  for (size_t i = 0; i < count; i++)
    if (self->columns[i] != NO_COLUMN && !has_choices(self->settings, i))
      numeric[numbers++] = self->columns[i];
  for (size_t i = 0; ok && i < limits->output_count; i++) {
    ok = csv_find_column(&self->table, limits->outputs[i], &self->outputs[i], err);
    numeric[numbers++] = self->outputs[i];
  }
  numeric[numbers] = self->score;
  if (ok)
    csv_use_columns(&self->table, numeric, numbers + 1);
  free(numeric);
  return ok && check_no_other_parameter(self, err);
}

/* Whether two numbers differ by no more than the field's rounding, and far less than `gap`. */
static bool is_alike(const reader *self, double a, double b, double gap) {
  double precision = self->settings->space.field->type == DSML_F32 ? 3e-7 : 1e-14;
  return fabs(a - b) <= fmin(precision * fmax(fabs(b), isfinite(gap) ? gap : 0), gap / 4);
}

static bool read_number(const reader *self, size_t row, const axis *along, double *value,
                        error *err) {
  size_t column = self->columns[along->position];
  const csv_table *table = &self->table;
  if (!csv_number(table, row, column, value, err))
    return false;
  const char *text = csv_text(table, row, column);
  if (isnan(*value))
    return csv_reject(table, row, column, err, "the value is missing");
  *value = axis_wrap(along, *value);
  const grid *steps = &along->steps;
  bool are_integers = steps->step == 1 && steps->origin == 0;
  if (are_integers && *value != floor(*value))
    return csv_reject(table, row, column, err, "%.60s is not a whole number", text);
  if (along->is_log && *value <= 0)
    return csv_reject(table, row, column, err, "%.60s is not above 0, as a log scale needs", text);
  if (fabs(*value) > 1e100)
    return csv_reject(table, row, column, err, "%.60s is too large", text);
  /* Another program's third step of 0.1 is 0.30000000000000004. */
  if (steps->step && is_alike(self, *value, axis_nearest(along, *value), steps->step))
    *value = axis_nearest(along, *value);
  else if (steps->step && (along->period || (*value > along->lower && *value < along->upper)))
    return csv_reject(table, row, column, err, "%.60s is not on the job's steps of %s", text,
                      real_text(steps->step).text);
  return (*value >= along->lower && *value <= along->upper) ||
         csv_reject(table, row, column, err, "%.60s is outside the job's bounds, %s to %s", text,
                    real_text(along->lower).text, real_text(along->upper).text);
}

/* 2 for the same text. 1 for what a spreadsheet makes of it: another case, or 0.5 for 0.50. */
static int likeness(const reader *self, size_t row, size_t column, const char *choice) {
  const char *text = csv_text(&self->table, row, column);
  if (strcmp(text, choice) == 0)
    return 2;
  double value;
  error no_number;
  return strcasecmp(text + (*text == '\''), choice) == 0 ||
         (!isnan(csv_parse_number(choice, CSV_POINT)) &&
          csv_number(&self->table, row, column, &value, &no_number) &&
          value == csv_parse_number(choice, CSV_POINT));
}

static bool read_choice(const reader *self, size_t row, size_t position, double *value,
                        error *err) {
  const dsml_parameter *named = self->settings->system->parameters.views[position];
  size_t column = self->columns[position], alike = 0;
  for (size_t i = 0; i < named->choice_count; i++) {
    int match = likeness(self, row, column, named->choices[i]);
    *value = match ? (double)i : *value;
    alike += (size_t)match;
    if (match == 2)
      return true;
  }
  return alike == 1 ||
         csv_reject(&self->table, row, column, err, "\"%.60s\" is %s of the job's choices",
                    csv_text(&self->table, row, column), alike ? "like several" : "none");
}

/* A score from another value of a parameter that is held still is that of another problem. */
static bool check_held(const reader *self, size_t row, size_t position, error *err) {
  const search_space *space = &self->settings->space;
  size_t column = self->columns[position];
  double held = type_read(space->field->type, space->start_values, position), value = NAN;
  bool is_choice = has_choices(self->settings, position);
  if (!(is_choice ? read_choice(self, row, position, &value, err)
                  : csv_number(&self->table, row, column, &value, err)))
    return false;
  return is_alike(self, value, held, INFINITY) ||
         csv_reject(&self->table, row, column, err,
                    "\"%.60s\" is not the value at which the job holds it still; keep the rows "
                    "that apply",
                    csv_text(&self->table, row, column));
}

/* A column may be left out if its parameter is active in no row. */
static bool has_column(const reader *self, size_t position, error *err) {
  if (self->columns[position] != NO_COLUMN)
    return true;
  size_t column;
  char *heading = heading_of(self->settings, position);
  csv_find_column(&self->table, heading, &column, err);
  free(heading);
  return false;
}

/* A choice is read once those that it depends on have been, and is NAN until then. */
static bool read_choices(const reader *self, size_t row, void *values, error *err) {
  const search_space *space = &self->settings->space;
  for (size_t i = 0; i < space->counts[CHOICES]; i++)
    field_write_real(space->field, values, space->choice_positions[i], NAN);
  for (bool has_read = true; has_read;) {
    has_read = false;
    for (size_t i = 0; i < space->counts[CHOICES]; i++) {
      size_t position = space->choice_positions[i];
      double value = type_read(space->field->type, values, position);
      if (!isnan(value) || !space_is_active(space, position, values))
        continue;
      if (!has_column(self, position, err) || !read_choice(self, row, position, &value, err))
        return false;
      field_write_real(space->field, values, position, value);
      has_read = true;
    }
  }
  return true;
}

/* The cell of an inactive parameter may hold anything. */
static bool read_point(const reader *self, size_t row, void *values, error *err) {
  const search_space *space = &self->settings->space;
  double value = 0;
  memcpy(values, space->start_values, space->field->bytes);
  if (!read_choices(self, row, values, err))
    return false;
  for (const axis *along = space->axes; along < space->axes + space->counts[NUMBERS]; along++) {
    if (!space_is_active(space, along->position, values))
      continue;
    if (!has_column(self, along->position, err) || !read_number(self, row, along, &value, err))
      return false;
    space_write(space, along, value, values);
  }
  for (size_t i = 0; i < space->field->count; i++)
    if (self->is_held[i] && self->columns[i] != NO_COLUMN && space_is_active(space, i, values) &&
        !check_held(self, row, i, err))
      return false;
  space_reset_inactive(space, values);
  return true;
}

/* The statuses that dsml writes for a failure. A spreadsheet's own say nothing here. */
static bool has_failed(const char *status) {
  static const char *const failures[] = {"non_finite", "no_score", "no_success", "time_limit",
                                         "exit_",      "signal_",  "fail",       "error"};
  for (size_t i = 0; i < COUNT_OF(failures); i++)
    if (strncasecmp(status, failures[i], strlen(failures[i])) == 0)
      return true;
  return false;
}

/* Infinite for a point that failed, and NAN for one that has not been scored. */
static bool read_loss(const reader *self, size_t row, double *loss, error *err) {
  const char *text = csv_text(&self->table, row, self->score);
  *loss = INFINITY;
  if ((self->status != NO_COLUMN && has_failed(csv_text(&self->table, row, self->status))) ||
      strcasecmp(text + strspn(text, "+-"), "inf") == 0)
    return true;
  bool ok = csv_number(&self->table, row, self->score, loss, err);
  const simulator *system = self->settings->system;
  *loss *= system->objectives.count ? *system->objectives.signs : -simulator_sign(system);
  return ok;
}

/* Into their means over `repeats` rows, of which this is the last. */
static bool read_outputs(const reader *self, size_t row, double repeats, double *means,
                         error *err) {
  for (size_t i = 0; i < self->settings->constraints->output_count; i++) {
    double value;
    if (!csv_number(&self->table, row, self->outputs[i], &value, err))
      return false;
    means[i] += (value - means[i]) / repeats;
  }
  return true;
}

/* An equality has no tolerance until its output has a scale. */
static void guess_scales(const earlier_points *self, const constraint_list *limits) {
  for (const constraint *each = limits->items; each < limits->items + limits->count; each++) {
    moments distances = {0};
    for (size_t point = 0; each->is_equality && point < self->count; point++)
      moments_add(&distances, log(fabs(self->outputs[point * limits->output_count + each->output] -
                                       each->limit)));
    if (distances.count)
      constraints_set_scale(limits, each->output, exp(distances.mean));
  }
}

static bool read_rows(earlier_points *self, const reader *from, error *err) {
  const field *part = from->settings->space.field;
  const constraint_list *limits = from->settings->constraints;
  size_t rows = from->table.rows, width = limits->output_count;
  double *losses = self->losses = allocate(rows, sizeof *losses);
  double *repeats = allocate(2 * rows, sizeof *repeats), *standings = repeats + rows;
  self->outputs = allocate(rows * width, sizeof(double));
  self->values = allocate(rows, part->bytes);
  point_set seen = {0};
  bool ok = true;
  for (size_t row = 0; ok && row < rows; row++) {
    void *values = self->values + seen.count * part->bytes;
    double loss;
    ok = read_point(from, row, values, err) && read_loss(from, row, &loss, err);
    if (!ok || isnan(loss))
      continue;
    uint64_t digest = point_digest(part, values);
    size_t point = point_set_find(&seen, digest);
    point = point == NO_POINT ? point_set_add(&seen, digest) : point;
    if (!isfinite(loss))
      continue;
    losses[point] += (loss - losses[point]) / ++repeats[point];
    ok = read_outputs(from, row, repeats[point], self->outputs + point * width, err);
  }
  self->count = seen.count;
  guess_scales(self, limits);
  for (size_t point = 0; point < self->count; point++) {
    losses[point] = repeats[point] ? losses[point] : INFINITY;
    standings[point] = constraints_standing(limits, losses[point], self->outputs + point * width);
  }
  rank_losses(standings, self->count, self->order = allocate(self->count, sizeof *self->order));
  point_set_destroy(&seen);
  free(repeats);
  return ok && (self->count || FAIL(err, STATUS_USAGE, "%s: no row has a %s", from->table.path,
                                    score_heading(from->settings)));
}

bool earlier_read(earlier_points *self, const search_settings *settings, memory_budget *memory,
                  error *err) {
  *self = (earlier_points){0};
  reader from = {settings};
  bool ok =
      csv_table_read(&from.table, settings->evaluations, score_heading(settings),
                     settings->evaluations_format, err) &&
      find_columns(&from, err) &&
      memory_claim(memory, (double)from.table.rows * (double)(settings->space.field->bytes + 64),
                   "shorten start.evaluations", err) &&
      read_rows(self, &from, err);
  csv_table_destroy(&from.table);
  free(from.columns);
  free(from.is_held);
  free(from.outputs);
  return ok;
}

void earlier_destroy(earlier_points *self) {
  free(self->values);
  free(self->losses);
  free(self->outputs);
  free(self->order);
}
