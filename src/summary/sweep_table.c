/* A sweep's table of results, for the terminal and as CSV. */
#include "base/console.h"
#include "base/csv.h"
#include "base/text.h"
#include "format/folder.h"
#include "summary/summary.h"

#include <string.h>

static const char *const figures[] = {"stop_reason", "generations", "cost",           "reward",
                                      "loss",        "hypervolume", "standard_error", "seconds"};

static bool any_has(const json_t *summaries, const char *key) {
  for (size_t i = 0; i < json_array_size(summaries); i++)
    if (json_object_get(json_array_get(summaries, i), key))
      return true;
  return false;
}

static char *result_text(const json_t *item, bool in_full) {
  if (json_is_string(item))
    return text_copy(json_string_value(item));
  if (json_is_integer(item))
    return text_format("%lld", json_integer_value(item));
  if (!json_is_real(item))
    return text_copy("");
  double number = json_real_value(item);
  return in_full ? text_copy(real_text(number).text) : text_format("%.6g", number);
}

/* Row 0 is the heading. NULL past the last column. */
static char *cell(const sweep *self, const json_t *summaries, const char *const *shown, size_t row,
                  size_t column, bool in_full) {
  if (column < self->axis_count)
    return row ? sweep_value_text(sweep_value(self, row - 1, column))
               : text_copy(self->axes[column].key);
  const char *key = shown[column - self->axis_count];
  if (!key)
    return NULL;
  return row ? result_text(json_object_get(json_array_get(summaries, row - 1), key), in_full)
             : text_copy(key);
}

static void say_table(const sweep *self, const json_t *summaries, const char *const *shown) {
  int *widths = allocate(self->axis_count + COUNT_OF(figures), sizeof *widths);
  for (int printing = 0; printing < 2; printing++)
    for (size_t row = 0; row <= self->count; row++) {
      char *line = NULL, *text;
      for (size_t column = 0; (text = cell(self, summaries, shown, row, column, false)); column++) {
        widths[column] = (int)larger((size_t)widths[column], strlen(text));
        text_append(&line, "  %*s", widths[column], text);
        free(text);
      }
      if (printing)
        console_say("%s", line);
      free(line);
    }
  free(widths);
}

json_t *sweep_warnings(const json_t *summaries) {
  json_t *counts = json_object(), *list = json_array(), *count;
  for (size_t i = 0; i < json_array_size(summaries); i++) {
    const json_t *own = json_object_get(json_array_get(summaries, i), "warnings");
    for (size_t k = 0; k < json_array_size(own); k++) {
      const char *text = json_string_value(json_array_get(own, k));
      json_object_set_new(counts, text,
                          json_integer(json_integer_value(json_object_get(counts, text)) + 1));
    }
  }
  const char *text;
  json_object_foreach(counts, text, count) {
    json_array_append_new(list,
                          json_sprintf("in %lld of %zu members: %s", json_integer_value(count),
                                       json_array_size(summaries), text));
  }
  json_decref(counts);
  return list;
}

bool sweep_report(const sweep *self, const json_t *summaries, error *err) {
  const char *shown[COUNT_OF(figures) + 1] = {0};
  for (size_t i = 0, count = 0; i < COUNT_OF(figures); i++)
    if (any_has(summaries, figures[i]))
      shown[count++] = figures[i];
  say_table(self, summaries, shown);

  char *table = NULL;
  for (size_t row = 0; row <= self->count; row++) {
    char *line = NULL, *text;
    for (size_t column = 0; (text = cell(self, summaries, shown, row, column, true)); column++) {
      csv_append_cell(&line, text);
      text_append(&line, ",");
      free(text);
    }
    sweep_member member;
    sweep_member_create(&member, self, row ? row - 1 : 0);
    csv_append_cell(&line, row ? member.name : "folder");
    sweep_member_destroy(&member);
    text_append(&table, "%s\n", line);
    free(line);
  }
  char *path = path_join(self->folder, SWEEP_FILE);
  bool ok = file_replace(path, table, err);
  free(path);
  free(table);
  return ok;
}
