#include "bayes/filter/observations.h"

#include "base/text.h"
#include "bayes/filter/date.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define NO_COLUMN SIZE_MAX

void observations_declare(observations *self, const likelihood *model, options *job) {
  static const double units[] = {86400, 3600, 60, 1};
  size_t count;
  *self = (observations){.width = model->observed_count};
  options_require(job, "inference.data");
  self->path = options_path(job, "inference.data", NULL, "a CSV file of observations");
  if (self->path && !*self->path)
    options_reject(job, "inference.data", "must name a file");
  self->time_column = options_text(job, "inference.time", NULL,
                                   "the column of times, or \"\" to count rows; by default time, "
                                   "t, timestamp, date or datetime");
  self->columns = options_texts(job, "inference.columns", &count,
                                "the observed columns, in the order of the fields; by default the "
                                "fields' names, or the only column of numbers");
  if (!count)
    self->columns = NULL;
  else if (count != self->width)
    options_reject(job, "inference.columns", "lists %zu columns, and the system observes %zu",
                   count, self->width);
  self->time_unit = units[options_choice(job, "inference.time_unit", "days|hours|minutes|seconds",
                                         0, "what times count, where they are dates")];
  self->time_format = options_text(job, "inference.time_format", NULL,
                                   "how dates are written, as for strptime; \"\" for numbers");
  self->format.key = "inference.decimal_mark";
  self->format.decimal_mark =
      options_choice(job, self->format.key, CSV_MARK_CHOICES, 0,
                     "the data's decimal mark, where the file leaves it open");
}

static bool advise(error *err, const char *remedy) {
  error cause = *err;
  return FAIL(err, STATUS_USAGE, "%s. %s", cause.message, remedy);
}

static bool is_named_as_time(const char *name) {
  static const char *const usual[] = {"time", "t", "timestamp", "date", "datetime"};
  for (size_t i = 0; i < COUNT_OF(usual); i++)
    if (strcasecmp(name, usual[i]) == 0)
      return true;
  return false;
}

static bool find_time(const observations *self, const csv_table *table, size_t *column,
                      error *err) {
  *column = NO_COLUMN;
  if (self->time_column)
    return !*self->time_column || csv_find_column(table, self->time_column, column, err);
  for (size_t i = 0; i < table->columns; i++) {
    if (!is_named_as_time(csv_name(table, i)))
      continue;
    if (*column != NO_COLUMN)
      return FAIL(err, STATUS_USAGE, "%s:%u: \"%s\" or \"%s\" may be the time; set inference.time",
                  self->path, table->header.line, csv_name(table, *column), csv_name(table, i));
    *column = i;
  }
  /* Counting rows would be a guess if some other column could hold the times. */
  return *column != NO_COLUMN || table->columns <= self->width ||
         csv_find_column(table, "time", column, err) ||
         advise(err, "Name the column of times in inference.time, or set it to \"\" to count rows");
}

/* $5 and 21.3 C count too, lest some other column be observed in their place. */
static bool holds_numbers(const csv_table *table, size_t column) {
  for (size_t row = 0; row < table->rows; row++) {
    const char *text = csv_text(table, row, column), *end = strchr(text, '\0');
    while (*text && !isalnum((unsigned char)*text))
      text++;
    while (end > text && !isdigit((unsigned char)end[-1]))
      end--;
    char *digits = text_format("%.*s", (int)(end - text), text);
    bool is_number = csv_possible_marks(digits);
    free(digits);
    if (is_number)
      return true;
  }
  return false;
}

/* Remarks, and the index that pandas writes without a name, are no observations. */
static bool find_lone_column(const csv_table *table, size_t time, size_t *column) {
  size_t found = 0;
  for (size_t i = 0; i < table->columns; i++)
    if (i != time && *csv_name(table, i) &&
        (table->columns == 1U + (time != NO_COLUMN) || holds_numbers(table, i))) {
      *column = i;
      found++;
    }
  return found == 1;
}

static bool find_values(const observations *self, const likelihood *model, const csv_table *table,
                        size_t time, size_t *columns, error *err) {
  bool may_guess = self->width == 1 && !self->columns;
  for (size_t i = 0; i < self->width; i++) {
    const char *name = self->columns ? self->columns[i] : model->observed[i].name;
    if (!csv_find_column(table, name, &columns[i], err) &&
        !(may_guess && find_lone_column(table, time, columns)))
      return advise(err, "inference.columns names the observed columns");
  }
  return true;
}

/* The first row says whether the times are dates. */
static bool choose_times(observations *self, const csv_table *table, size_t column, instant *first,
                         error *err) {
  const char *text = csv_text(table, 0, column), *format = self->time_format;
  if (!format && strlen(text) == 8 && strcmp(text, "19") > 0 && strcmp(text, "21") < 0 &&
      date_read(text, "%Y%m%d", first))
    return csv_reject(
        table, 0, column, err,
        "%s may be a date or a number; set inference.time_format to \"%%Y%%m%%d\" or \"\"", text);
  if (format ? *format != '\0' : !csv_possible_marks(text)) {
    self->dates = allocate(self->rows, sizeof *self->dates);
    date_read(text, format, first);
  }
  return true;
}

/* Dates count from the first, which keeps the digits of short intervals. */
static bool read_time(observations *self, const csv_table *table, size_t row, size_t column,
                      instant *first, error *err) {
  const char *text = csv_text(table, row, column);
  instant now;
  if (csv_is_missing(text))
    return csv_reject(table, row, column, err, "the time is missing");
  if (!row && !choose_times(self, table, column, first, err))
    return false;
  if (!self->dates)
    return csv_number(table, row, column, &self->times[row], err);
  if (!date_read(text, self->time_format, &now))
    return self->time_format
               ? csv_reject(table, row, column, err,
                            "\"%.60s\" is no date in inference.time_format, \"%s\"", text,
                            self->time_format)
               : csv_reject(table, row, column, err,
                            "\"%.60s\" is not a date such as 2024-03-31 12:00; for another form "
                            "set inference.time_format, as \"%%d/%%m/%%Y\" or \"%%m/%%d/%%Y\"",
                            text);
  self->dates[row] = text_copy(text);
  self->times[row] =
      ((double)(now.seconds - first->seconds) + (now.fraction - first->fraction)) / self->time_unit;
  return true;
}

static bool read_times(observations *self, const likelihood *model, const csv_table *table,
                       size_t column, error *err) {
  instant first = {0};
  for (size_t row = 0; row < self->rows; row++) {
    self->times[row] = (double)row;
    if (column != NO_COLUMN && !read_time(self, table, row, column, &first, err))
      return false;
    if (row && self->times[row] < self->times[row - 1])
      return csv_reject(table, row, column, err,
                        "%.60s is before the time on line %u; sort the rows, oldest first",
                        csv_text(table, row, column), table->body[row - 1].line);
    if (row && self->times[row] == self->times[row - 1] && model->elapsed != NO_OFFSET)
      return csv_reject(table, row, column, err,
                        "%.60s is also the time on line %u, and this likelihood needs time to pass",
                        csv_text(table, row, column), table->body[row - 1].line);
  }
  return true;
}

static bool read_values(observations *self, const csv_table *table, const size_t *columns,
                        error *err) {
  for (size_t row = 0; row < self->rows; row++) {
    self->lines[row] = table->body[row].line;
    for (size_t i = 0; i < self->width; i++)
      if (!csv_number(table, row, columns[i], &self->values[row * self->width + i], err))
        return false;
  }
  return true;
}

size_t observation_count(const observations *self, size_t row) {
  size_t count = 0;
  for (size_t i = 0; i < self->width; i++)
    count += !isnan(observation_at(self, row)[i]);
  return count;
}

static bool check_enough(const observations *self, const likelihood *model, error *err) {
  size_t usable = 0, needed = 1U + model->looks_back;
  for (size_t row = 0; row < self->rows && usable < needed; row++)
    usable += observation_is_usable(self, model, row);
  return usable == needed || FAIL(err, STATUS_USAGE, "%s: the likelihood needs at least %s with %s",
                                  self->path, model->looks_back ? "two rows" : "one row",
                                  model->takes_partial ? "a value" : "no value missing");
}

bool observations_load(observations *self, const likelihood *model, error *err) {
  const char *known = self->columns                             ? self->columns[0]
                      : self->time_column && *self->time_column ? self->time_column
                                                                : model->observed[0].name;
  csv_table table;
  size_t time, *columns = allocate(self->width + 1, sizeof *columns);
  bool ok = csv_table_read(&table, self->path, known, self->format, err) &&
            find_time(self, &table, &time, err) &&
            find_values(self, model, &table, time, columns, err);
  if (ok) {
    columns[self->width] = time;
    csv_use_columns(&table, columns, self->width + (time != NO_COLUMN));
    self->rows = table.rows;
    self->times = allocate(self->rows, sizeof *self->times);
    self->values = allocate(self->rows * self->width, sizeof *self->values);
    self->lines = allocate(self->rows, sizeof *self->lines);
    ok = read_times(self, model, &table, time, err) && read_values(self, &table, columns, err) &&
         check_enough(self, model, err);
  }
  csv_table_destroy(&table);
  free(columns);
  return ok;
}

void observations_destroy(observations *self) {
  for (size_t row = 0; self->dates && row < self->rows; row++)
    free(self->dates[row]);
  free(self->dates);
  free(self->times);
  free(self->values);
  free(self->lines);
}
