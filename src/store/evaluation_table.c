#include "store/evaluation_table.h"

#include "base/text.h"
#include "format/columns.h"

#include <stdio.h>
#include <stdlib.h>

/* A digest of a row's place in the run and its score, or 0 if that is not known. Work whose record
 * was lost is done again, and is known by this. dataset_name cannot make the name. */
#define ID_COLUMN "%id"

/* Ends the name of an output that is an array, so that a lone number may share its name. */
#define ARRAY_ENDING "[]"

enum { STATUS_WIDTH = sizeof "failed_text" };
/* The columns that follow the outputs. */
enum { STATUS, SECONDS, HOST, ID, LAST_COLUMNS };

/* HDF5 reads a slash, and a lone dot, as a path. */
static char *dataset_name(const char *heading) {
  char *name = text_copy(*heading ? "" : "%");
  for (const char *c = heading; *c; c++)
    text_append(&name, strchr("/%", *c) || strcmp(heading, ".") == 0 ? "%%%02X" : "%c", *c);
  return name;
}

/* The length of its name before the ending; SIZE_MAX if it is no output's array. */
static size_t array_stem(const array *column) {
  size_t stem = strlen(column->name) - strlen(ARRAY_ENDING);
  return column->rank == 2 && column->type == DSML_F64 && stem < strlen(column->name) &&
                 strcmp(column->name + stem, ARRAY_ENDING) == 0
             ? stem
             : SIZE_MAX;
}

char *table_heading(const array *column) {
  char *heading = text_copy("");
  size_t stem = array_stem(column);
  for (const char *c = column->name; *c && (size_t)(c - column->name) < stem; c++)
    if (*c != '%') {
      text_append(&heading, "%c", *c);
    } else if (c[1] && c[2]) {
      text_append(&heading, "%c", (int)strtol((char[]){c[1], c[2], 0}, NULL, 16));
      c += 2;
    }
  return heading;
}

size_t table_rows(const archive *table) {
  return table->count ? table->arrays->shape[0] : 0;
}

static size_t row_bytes(const array *column) {
  return type_size(column->type) * (column->rank > 1 ? column->shape[1] : 1);
}

size_t table_bytes(const archive *table) {
  size_t bytes = 0;
  for (size_t i = 0; i < table->count; i++)
    bytes += table_rows(table) * row_bytes(&table->arrays[i]);
  return bytes;
}

/* Reals begin as NAN. A width of 0 is a plain list; bytes with a width are texts. */
static void *add_column(archive *table, const char *name, dsml_type type, size_t rows,
                        size_t width) {
  void *data = archive_add(table, name, type, width ? 2 : 1, (size_t[]){rows, width});
  table->arrays[table->count - 1].is_text = type == DSML_U8;
  for (size_t i = 0; type == DSML_F64 && i < rows * larger(width, 1); i++)
    ((double *)data)[i] = NAN;
  return data;
}

/* Choices that are not all integers or all reals are stored as their texts. Where a parameter may
 * be inactive, the column needs a mark for that: NAN, or no text. */
static dsml_type column_type(const parameter *own) {
  const dsml_parameter *named = &own->public;
  if (own->has_when)
    return named->choice_count ? DSML_U8 : DSML_F64;
  if (!named->choice_count)
    return named->kind == DSML_INTEGER ? DSML_I64 : DSML_F64;
  dsml_choice_type first = named->choice_types[0];
  for (size_t i = 0; i < named->choice_count; i++)
    if (named->choice_types[i] != first)
      return DSML_U8;
  return first == DSML_CHOICE_INTEGER ? DSML_I64 : first == DSML_CHOICE_REAL ? DSML_F64 : DSML_U8;
}

static void add_parameter(archive *table, const parameter *own, size_t rows) {
  const dsml_parameter *named = &own->public;
  dsml_type type = column_type(own);
  size_t width = 0;
  for (size_t i = 0; type == DSML_U8 && i < named->choice_count; i++)
    width = larger(width, strlen(named->choices[i]) + 1);
  char *heading = column_of_parameter(named->name), *name = dataset_name(heading);
  add_column(table, name, type, rows, width);
  free(heading);
  free(name);
}

static void add_point(archive *table, const table_layout *layout, size_t rows) {
  for (size_t i = 0; layout->dimension && i < layout->parameters->count; i++)
    add_parameter(table, &layout->parameters->items[i], rows);
  if (layout->dimension && !layout->parameters->count)
    add_column(table, "x", DSML_F64, rows, layout->dimension);
}

/* Every column but the outputs. */
static archive table_create(const table_layout *layout, size_t rows, size_t host_width) {
  archive table = {0};
  add_column(&table, "generation", DSML_I64, rows, 0);
  add_point(&table, layout, rows);
  if (layout->score_name)
    add_column(&table, layout->score_name, DSML_F64, rows, 0);
  add_column(&table, "status", DSML_U8, rows, STATUS_WIDTH);
  add_column(&table, "seconds", DSML_F64, rows, 0);
  add_column(&table, "host", DSML_U8, rows, host_width);
  add_column(&table, ID_COLUMN, DSML_I64, rows, 0);
  return table;
}

static void write_status(char *text, int32_t fate, double score) {
  static const char *const failures[] = {[FATE_NO_SCORE] = "no_score",
                                         [FATE_TIME_LIMIT] = "time_limit",
                                         [FATE_FAILURE_TEXT] = "failed_text",
                                         [FATE_NO_SUCCESS] = "no_success"};
  bool has_failed = fate > FATE_NONE && (size_t)fate < COUNT_OF(failures);
  if (fate >= FATE_EXIT)
    snprintf(text, STATUS_WIDTH, "%s_%d", fate >= FATE_SIGNAL ? "signal" : "exit",
             fate % FATE_EXIT);
  else
    strncpy(text,
            has_failed        ? failures[fate]
            : isfinite(score) ? "ok"
                              : "non_finite",
            STATUS_WIDTH - 1);
}

static void *cell_of(const array *column, size_t row) {
  return (char *)column->data + row * row_bytes(column);
}

/* Returns the column after the point's. */
static const array *write_point(const table_layout *layout, const array *column, size_t row,
                                const double *point) {
  if (!layout->dimension)
    return column;
  if (!layout->parameters->count) {
    memcpy(cell_of(column, row), point, row_bytes(column));
    return column + 1;
  }
  for (size_t i = 0; i < layout->dimension; i++, column++) {
    const dsml_parameter *named = layout->parameters->views[i];
    const char *choice = parameter_choice(named, point[i]);
    if (!parameter_is_active(&layout->parameters->items[i], DSML_F64, point))
      continue;
    if (column->type == DSML_F64)
      *(double *)cell_of(column, row) = choice ? named->choice_numbers[(size_t)point[i]] : point[i];
    else if (column->type == DSML_I64 && choice)
      *(int64_t *)cell_of(column, row) = strtoll(choice, NULL, 10);
    else if (column->type == DSML_I64)
      *(int64_t *)cell_of(column, row) = fabs(point[i]) < 0x1p63 ? (int64_t)point[i]
                                         : point[i] > 0          ? INT64_MAX
                                                                 : INT64_MIN;
    else if (choice)
      strncpy(cell_of(column, row), choice, row_bytes(column));
  }
  return column;
}

archive table_of_points(const table_layout *layout, const double *points, size_t rows) {
  archive table = {0};
  add_point(&table, layout, rows);
  for (size_t row = 0; row < rows; row++)
    write_point(layout, table.arrays, row, points + row * layout->dimension);
  return table;
}

/* The record has a column after another; the table has all futures of a point together. */
static void write_record(const table_layout *layout, const archive *table, size_t row,
                         const record *found) {
  const cell_details *details = &found->results.details;
  for (size_t point = 0; point < details->rows; point++)
    for (size_t future = 0; future < details->columns; future++, row++) {
      size_t cell = future * details->stride + point;
      double score = found->results.sums[cell] / found->scores[future];
      *(int64_t *)cell_of(table->arrays, row) = found->heading->generation;
      const array *column =
          write_point(layout, table->arrays + 1, row, found->points + point * layout->dimension);
      const record_heading *where = found->heading;
      const uint64_t place[] = {(uint64_t)where->round, where->row + point, where->column + future};
      if (layout->score_name)
        *(double *)cell_of(column++, row) = score;
      write_status(cell_of(column + STATUS, row), details->fates[cell], score);
      *(double *)cell_of(column + SECONDS, row) = details->seconds[cell];
      strncpy(cell_of(column + HOST, row), found->host, row_bytes(column + HOST));
      *(uint64_t *)cell_of(column + ID, row) =
          bytes_digest(bytes_digest(where->name, place, sizeof place), &score, sizeof score);
    }
}

static void copy_column(const array *to, size_t first_row, size_t offset, const array *from) {
  size_t bytes = smaller(row_bytes(to) - offset, row_bytes(from));
  for (size_t row = 0; row < from->shape[0] && first_row + row < to->shape[0]; row++)
    memcpy((char *)cell_of(to, first_row + row) + offset, cell_of(from, row), bytes);
}

/* The index of an output's column, which is made, or made wider, if need be. */
static size_t column_for(archive *table, const char *name, size_t width) {
  const array *known = archive_find(table, name);
  size_t index = known ? (size_t)(known - table->arrays) : table->count;
  if (known && (known->rank == 1 || known->shape[1] >= width))
    return index;
  add_column(table, name, DSML_F64, table_rows(table), width);
  if (index == table->count - 1)
    return index;
  array old = table->arrays[index];
  table->arrays[index] = table->arrays[--table->count];
  copy_column(&table->arrays[index], 0, 0, &old);
  free(old.name);
  free(old.data);
  return index;
}

static bool names_a_parameter(const table_layout *layout, const output_name *output) {
  const char *name = output->name;
  size_t length = strlen(name);
  bool taken = layout->dimension && !layout->parameters->count &&
               (strcmp(name, "x") == 0 || strncmp(name, "x[", 2) == 0);
  for (size_t i = 0; layout->dimension && i < layout->parameters->count; i++) {
    const char *other = layout->parameters->views[i]->name;
    taken |= strncmp(name, other, length) == 0 && other[length] == (output->is_array ? '[' : 0);
  }
  return taken;
}

static size_t output_column(const table_layout *layout, archive *table, const output_name *output) {
  char *own = text_format("%s%s", output->name, output->is_array ? ARRAY_ENDING : ""),
       *heading = column_of_output(own, layout->score_name, names_a_parameter(layout, output)),
       *name = dataset_name(heading);
  size_t index = column_for(table, name, output->is_array ? output->length : 0);
  free(own);
  free(heading);
  free(name);
  return index;
}

double *table_output_column(const table_layout *layout, archive *table, const char *output) {
  size_t index = output_column(layout, table, &(output_name){output});
  return table->arrays[index].data;
}

/* The columns of the last record's outputs, since the next record usually has the same. */
typedef struct {
  const char *names;
  size_t names_size;
  size_t columns[MOST_OUTPUTS]; /* 0 for one that has none */
} output_cache;

static void write_outputs(const table_layout *layout, archive *table, size_t row,
                          const cell_details *details, output_cache *cache) {
  bool same = cache->names && cache->names_size == details->names_size &&
              memcmp(cache->names, details->names, details->names_size) == 0;
  cache->names = details->names;
  cache->names_size = details->names_size;
  output_name each = {0};
  for (size_t i = 0; i < MOST_OUTPUTS && details_next(details, &each); i++) {
    if (!same)
      cache->columns[i] =
          totals_index(each.name) != SIZE_MAX ? 0 : output_column(layout, table, &each);
    const array *column = &table->arrays[cache->columns[i]];
    const double *values = details->outputs + each.first * details->rows * details->columns;
    size_t length =
        cache->columns[i] ? smaller(each.length, row_bytes(column) / sizeof(double)) : 0;
    for (size_t k = 0; k < length; k++)
      for (size_t future = 0; future < details->columns; future++)
        for (size_t point = 0; point < details->rows; point++)
          ((double *)cell_of(column, row + point * details->columns + future))[k] = *values++;
  }
}

archive table_of_records(const table_layout *layout, byte_reader records) {
  record *listed = NULL;
  size_t count = 0, rows = 0, host_width = 1;
  for (record found; record_next(&records, &found);)
    if (found.heading->listed && found.heading->dimension == layout->dimension) {
      *APPEND(listed, count) = found;
      rows += found.results.details.rows * found.results.details.columns;
      host_width = larger(host_width, found.heading->host_size);
    }
  archive table = table_create(layout, rows, host_width);
  output_cache cache = {0};
  for (size_t i = 0, row = 0; i < count; i++) {
    const cell_details *details = &listed[i].results.details;
    write_record(layout, &table, row, &listed[i]);
    write_outputs(layout, &table, row, details, &cache);
    row += details->rows * details->columns;
  }
  free(listed);
  return table;
}

static int by_name(const void *a, const void *b) {
  return strcmp(((const array *)a)->name, ((const array *)b)->name);
}

/* Sorts the outputs, which are the columns from `first` on, and puts them before the last columns.
 */
static void order_outputs(archive *table, size_t first) {
  array last[LAST_COLUMNS], *outputs = table->arrays + first;
  size_t count = table->count - first;
  qsort(outputs, count, sizeof *outputs, by_name);
  memcpy(last, outputs - LAST_COLUMNS, sizeof last);
  memmove(outputs - LAST_COLUMNS, outputs, count * sizeof *outputs);
  memcpy(outputs - LAST_COLUMNS + count, last, sizeof last);
}

static void drop_repeated_rows(archive *table) {
  const uint64_t *ids = archive_find(table, ID_COLUMN)->data;
  size_t rows = table_rows(table), slots = 2 * rows + 1, kept = 0;
  uint64_t *seen = allocate(slots, sizeof *seen); /* a hash set, with linear probing */
  for (size_t row = 0; row < rows; row++) {
    size_t slot = ids[row] % slots;
    while (ids[row] && seen[slot] && seen[slot] != ids[row])
      slot = (slot + 1) % slots;
    if (ids[row] && seen[slot])
      continue;
    if (ids[row])
      seen[slot] = ids[row];
    for (size_t i = 0; kept < row && i < table->count; i++)
      memcpy(cell_of(&table->arrays[i], kept), cell_of(&table->arrays[i], row),
             row_bytes(&table->arrays[i]));
    kept++;
  }
  for (size_t i = 0; i < table->count; i++)
    table->arrays[i].shape[0] = kept;
  free(seen);
}

void table_drop_ids(archive *table) {
  array *ids = &table->arrays[--table->count];
  free(ids->name);
  free(ids->data);
}

/* The array that has a place for a column such as y[3], or NULL. */
static const array *array_with(const archive *table, const array *column, size_t *index) {
  size_t stem = 0;
  *index = column->rank == 1 ? element_index(column->name, &stem) : SIZE_MAX;
  if (*index == SIZE_MAX)
    return NULL;
  char *name = text_format("%.*s" ARRAY_ENDING, (int)stem, column->name);
  const array *whole = archive_find(table, name);
  free(name);
  return whole && whole->rank == 2 && *index < whole->shape[1] ? whole : NULL;
}

static void join_column(archive *table, size_t row, const array *column) {
  size_t index;
  const array *to = array_with(table, column, &index);
  size_t offset = to ? index * sizeof(double) : 0;
  if (!to && column->type == DSML_F64 && column->rank == 1)
    column_for(table, column->name, 0);
  to = to ? to : archive_find(table, column->name);
  if (to && to->type == column->type)
    copy_column(to, row, offset, column);
}

archive table_join(const table_layout *layout, archive *parts, size_t count) {
  size_t rows = 0, host_width = 1;
  for (size_t i = 0; i < count; i++) {
    const array *hosts = archive_find(&parts[i], "host");
    rows += table_rows(&parts[i]);
    host_width = larger(host_width, hosts ? row_bytes(hosts) : 0);
  }
  archive table = table_create(layout, rows, host_width);
  size_t first_output = table.count;
  for (size_t i = 0; i < count; i++)
    for (const array *each = parts[i].arrays; each < parts[i].arrays + parts[i].count; each++)
      if (array_stem(each) != SIZE_MAX && each->shape[1])
        column_for(&table, each->name, each->shape[1]);
  for (size_t i = 0, row = 0; i < count; i++) {
    for (size_t j = 0; j < parts[i].count; j++)
      join_column(&table, row, &parts[i].arrays[j]);
    row += table_rows(&parts[i]);
    archive_destroy(&parts[i]);
  }
  order_outputs(&table, first_output);
  drop_repeated_rows(&table);
  return table;
}
