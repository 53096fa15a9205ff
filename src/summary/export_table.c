#include "base/csv.h"
#include "base/text.h"
#include "format/columns.h"
#include "store/evaluation_table.h"
#include "store/json.h"
#include "summary/export.h"

#include <inttypes.h>
#include <stdlib.h>

/* An unnamed point has a column for each coordinate. */
static size_t width_of(const array *column) {
  return column->rank > 1 && !column->is_text ? column->shape[1] : 1;
}

static char *heading_of(const array *column, size_t coordinate) {
  char *heading = table_heading(column);
  if (column->rank > 1 && !column->is_text)
    text_append(&heading, "[%zu]", coordinate);
  return heading;
}

static char *text_of(const array *column, size_t row) {
  return text_format("%.*s", (int)column->shape[1],
                     (const char *)column->data + row * column->shape[1]);
}

/* Each takes over the text. */
static void print_csv_text(char *text, FILE *out) {
  char *cell = NULL;
  csv_append_cell(&cell, text);
  fputs(cell, out);
  free(cell);
  free(text);
}

static void print_json_text(char *text, FILE *out) {
  json_t *item = json_text(text);
  json_dumpf(item, out, JSON_ENCODE_ANY);
  json_decref(item);
  free(text);
}

/* The parameter of a column, or NULL. */
static const dsml_parameter *parameter_of(const archive *table, const parameter_list *named,
                                          const array *column) {
  size_t index =
      (size_t)(column - table->arrays) - (strcmp(table->arrays->name, "generation") == 0);
  if (index >= named->count)
    return NULL;
  char *ours = column_of_parameter(named->views[index]->name), *heading = table_heading(column);
  bool same = strcmp(ours, heading) == 0;
  free(ours);
  free(heading);
  return same ? named->views[index] : NULL;
}

/* A choice that is stored as its text gets its type back. An inactive one has no text. */
static void print_json_choice(const dsml_parameter *named, char *text, FILE *out) {
  size_t index = parameter_find_choice(named, text);
  if (index == named->choice_count ? *text != 0 : !isfinite(named->choice_numbers[index])) {
    print_json_text(text, out);
    return;
  }
  fputs(*text ? text : "null", out);
  free(text);
}

static void print_cell(const array *column, const dsml_parameter *named, size_t row,
                       size_t coordinate, bool as_json, FILE *out) {
  size_t at = row * width_of(column) + coordinate;
  double value = type_read(column->type, column->data, at);
  if (column->is_text && as_json && named)
    print_json_choice(named, text_of(column, row), out);
  else if (column->is_text)
    (as_json ? print_json_text : print_csv_text)(text_of(column, row), out);
  else if (type_is_whole(column->type))
    fprintf(out, "%" PRId64, type_read_whole(column->type, column->data, at));
  else if (as_json ? isfinite(value) : !isnan(value))
    fputs((named ? parameter_number_text(named, value) : real_text(value)).text, out);
  else if (as_json)
    fputs("null", out);
}

void export_table_csv(const archive *table, const parameter_list *named, FILE *out) {
  const dsml_parameter **owners = allocate(table->count, sizeof(dsml_parameter *));
  for (size_t i = 0; i < table->count; i++)
    owners[i] = parameter_of(table, named, &table->arrays[i]);
  for (size_t line = 0; line <= table_rows(table); line++) {
    for (const array *column = table->arrays; column < table->arrays + table->count; column++)
      for (size_t i = 0; i < width_of(column); i++) {
        if (i || column > table->arrays)
          fputc(',', out);
        if (line)
          print_cell(column, owners[column - table->arrays], line - 1, i, false, out);
        else
          print_csv_text(heading_of(column, i), out);
      }
    fputc('\n', out);
  }
  free(owners);
}

void export_table_json(const archive *table, const parameter_list *named, FILE *out) {
  for (const array *column = table->arrays; column < table->arrays + table->count; column++)
    for (size_t i = 0; i < width_of(column); i++) {
      fputs(i || column > table->arrays ? ",\n  " : "{\n  ", out);
      print_json_text(heading_of(column, i), out);
      fputs(": [", out);
      const dsml_parameter *owner = parameter_of(table, named, column);
      for (size_t row = 0; row < table_rows(table); row++) {
        fputs(row ? ", " : "", out);
        print_cell(column, owner, row, i, true, out);
      }
      fputc(']', out);
    }
  fputs("\n}\n", out);
}
