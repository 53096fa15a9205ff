/* Examples from CSV: a row each, with one column to predict and the others as features. */
#include "base/csv_table.h"
#include "base/memory.h"
#include "dataset.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef struct {
  const dataset_request *request;
  csv_table known, test;
  size_t width;
  size_t *columns; /* of the table being read: each feature's, then the target's */
  /* The classes in alphabetical order, where labels are words, and whether each occurs twice. */
  const char **words;
  bool *is_repeated;
  size_t word_count;
} reader;

static bool open_table(csv_table *table, const char *path, const dataset_request *request,
                       error *err) {
  csv_format format = {request->decimal_mark, "system.decimal_mark"};
  return csv_table_read(table, path, *request->target ? request->target : NULL, format, err) &&
         (table->rows || FAIL(err, STATUS_USAGE, "%s has no examples", path));
}

static bool choose_columns(reader *self, error *err) {
  const dataset_request *request = self->request;
  const csv_table *table = &self->known;
  size_t target = table->columns - 1;
  if (*request->target && !csv_find_column(table, request->target, &target, err))
    return false;
  bool *is_left_out = allocate(table->columns, sizeof *is_left_out), ok = true;
  is_left_out[target] = true;
  for (size_t i = 0, column; ok && i < request->ignored_count; i++)
    if ((ok = csv_find_column(table, request->ignored[i], &column, err)))
      is_left_out[column] = true;
  self->columns = allocate(table->columns, sizeof *self->columns);
  /* A column that the header leaves unnamed is the row index that pandas and R write. */
  for (size_t column = 0; column < table->columns; column++)
    if (!is_left_out[column] && (!table->has_header || *csv_name(table, column)))
      self->columns[self->width++] = column;
  self->columns[self->width] = target;
  free(is_left_out);
  return ok &&
         (self->width || FAIL(err, STATUS_USAGE, "%s has no column to predict from", table->path));
}

/* By name where both files have names, and otherwise by place. */
static bool match_test_columns(reader *self, error *err) {
  if (!self->known.has_header || !self->test.has_header)
    return self->test.columns == self->known.columns ||
           FAIL(err, STATUS_USAGE, "%s has %zu columns, and %s has %zu", self->test.path,
                self->test.columns, self->known.path, self->known.columns);
  for (size_t i = 0; i <= self->width; i++) {
    const char *name = csv_name(&self->known, self->columns[i]);
    bool is_in_place = self->columns[i] < self->test.columns &&
                       strcmp(csv_name(&self->test, self->columns[i]), name) == 0;
    if (!is_in_place && !csv_find_column(&self->test, name, &self->columns[i], err))
      return false;
  }
  return true;
}

static int compare_words(const void *a, const void *b) {
  return strcasecmp(*(const char *const *)a, *(const char *const *)b);
}

/* The first label says which kind they are, so that a slip among numbers is not a new class. */
static void collect_words(reader *self, size_t rows) {
  size_t target = self->columns[self->width];
  if (self->request->is_regression || csv_possible_marks(csv_text(&self->known, 0, target)))
    return;
  self->words = allocate(rows, sizeof *self->words);
  for (size_t row = 0; row < rows; row++)
    self->words[row] = csv_text(&self->known, row, target);
  qsort(self->words, rows, sizeof *self->words, compare_words);
  self->is_repeated = allocate(rows, sizeof *self->is_repeated);
  for (size_t row = 0; row < rows; row++)
    if (row && strcasecmp(self->words[row], self->words[self->word_count - 1]) == 0)
      self->is_repeated[self->word_count - 1] = true;
    else
      self->words[self->word_count++] = self->words[row];
}

static bool read_number(const csv_table *table, size_t row, size_t column, double *value,
                        error *err) {
  if (!csv_number(table, row, column, value, err))
    return false;
  if (isnan(*value))
    return csv_reject(table, row, column, err, "the value is missing; fill it in or drop the row");
  return fabs(*value) <= FLT_MAX ||
         csv_reject(table, row, column, err, "%g is too large for a 32-bit number", *value);
}

static bool read_target(const reader *self, const csv_table *table, size_t row, double *value,
                        error *err) {
  size_t column = self->columns[self->width];
  const char *word = csv_text(table, row, column);
  /* "none" is a fair name for a class, though elsewhere it marks a gap. */
  if (!self->words || (csv_is_missing(word) && strcasecmp(word, "none") != 0))
    return read_number(table, row, column, value, err) &&
           (self->request->is_regression || *value == floor(*value) ||
            csv_reject(table, row, column, err, "%g is no class; " REGRESSION_ADVICE, *value));
  const char **found = bsearch(&word, self->words, self->word_count, sizeof word, compare_words);
  if (!found)
    return csv_reject(table, row, column, err, "system.data has no class \"%.80s\"", word);
  *value = (double)(found - self->words);
  return self->is_repeated[found - self->words] ||
         csv_reject(table, row, column, err,
                    "no other row has the class \"%.80s\"; is it misspelt?", word);
}

/* A fault in the very first row is more likely the column's than the cell's. */
static bool advise_on_column(error *err) {
  error cause = *err;
  return FAIL(err, STATUS_USAGE,
              "%s (if it is no feature, name it in system.target or system.ignore)", cause.message);
}

static bool read_rows(const reader *self, csv_table *table, size_t rows, examples *set,
                      dsml_setup *host, error *err) {
  csv_use_columns(table, self->columns, self->width + !self->words);
  *set = (examples){.rows = rows, .width = self->width};
  if (!(set->values = take_memory(host, rows * set->width, sizeof(float), err)) ||
      !(set->targets = take_memory(host, rows, sizeof(double), err)))
    return false;
  for (size_t row = 0; row < rows; row++) {
    for (size_t i = 0; i < set->width; i++) {
      double value;
      if (!read_number(table, row, self->columns[i], &value, err))
        return row || csv_possible_marks(csv_text(table, 0, self->columns[i]))
                   ? false
                   : advise_on_column(err);
      set->values[row * set->width + i] = (float)value;
    }
    if (!read_target(self, table, row, &set->targets[row], err))
      return false;
  }
  return true;
}

static bool read_tables(reader *self, dataset *data, dsml_setup *host, error *err) {
  const dataset_request *request = self->request;
  if (!open_table(&self->known, request->data, request, err) || !choose_columns(self, err))
    return false;
  size_t rows = smaller(self->known.rows, request->max_rows);
  collect_words(self, rows);
  if (!read_rows(self, &self->known, rows, &data->known, host, err))
    return false;
  return !*request->test_data ||
         (open_table(&self->test, request->test_data, request, err) &&
          match_test_columns(self, err) &&
          read_rows(self, &self->test, self->test.rows, &data->test, host, err));
}

bool dataset_read_csv(dataset *self, const dataset_request *request, dsml_setup *host, error *err) {
  reader tables = {.request = request};
  bool ok = read_tables(&tables, self, host, err);
  csv_table_destroy(&tables.known);
  csv_table_destroy(&tables.test);
  free(tables.columns);
  free(tables.words);
  free(tables.is_repeated);
  return ok;
}
