#include "space/observed.h"

#include "base/csv_table.h"
#include "base/memory.h"

#include <math.h>
#include <stdlib.h>

static const char help[] = "the data, for a model with no likelihood: numbers, or a CSV file";

static bool flatten(const setting_value *given, double **values, size_t *count) {
  if (given->type == VALUE_LIST) {
    for (size_t i = 0; i < given->count; i++)
      if (!flatten(&given->items[i], values, count))
        return false;
    return true;
  }
  *APPEND(*values, *count) = given->type == VALUE_FLAG ? (double)given->integer : given->real;
  return given->type != VALUE_TEXT && given->type != VALUE_TABLE && !isinf(given->real);
}

static void read_file(options *job, double **values, size_t *count) {
  const char *path = options_path(job, OBSERVED_KEY, NULL, help);
  if (!path || job->failed)
    return;
  csv_table table;
  error err;
  bool ok = csv_table_read(&table, path, NULL, (csv_format){CSV_NO_MARK}, &err);
  size_t *columns = allocate(table.columns, sizeof *columns);
  for (size_t j = 0; j < table.columns; j++)
    columns[j] = j;
  if (ok)
    csv_use_columns(&table, columns, table.columns);
  for (size_t i = 0; ok && i < table.rows * table.columns; i++)
    ok = csv_number(&table, i / table.columns, i % table.columns, APPEND(*values, *count), &err);
  if (!ok)
    options_reject(job, OBSERVED_KEY, "cannot be read: %s", err.message);
  free(columns);
  csv_table_destroy(&table);
}

double *observed_read(options *job, size_t *count) {
  const setting *given = settings_find(job->given, OBSERVED_KEY);
  double *values = NULL;
  *count = 0;
  if (!given)
    return NULL;
  if (given->value.type == VALUE_TEXT)
    read_file(job, &values, count);
  else if (!flatten(options_value(job, OBSERVED_KEY, help), &values, count))
    options_reject(job, OBSERVED_KEY, "must be a list of finite numbers, or a CSV file's name");
  size_t known = 0;
  for (size_t i = 0; !job->failed && i < *count; i++)
    known += !isnan(values[i]);
  if (!known)
    options_reject(job, OBSERVED_KEY, "holds no number");
  *count = known ? *count : 0;
  return values;
}
