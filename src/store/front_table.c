#include "store/front_table.h"

#include "base/text.h"
#include "store/evaluation_table.h"

#include <stdlib.h>
#include <string.h>

static void add_column(const table_layout *layout, archive *table, const char *name,
                       const double *values, size_t stride) {
  double *column = table_output_column(layout, table, name);
  for (size_t row = 0; row < table_rows(table); row++)
    column[row] = values[row * stride];
}

static void add_further(const run *source, const front_view *shown, const table_layout *layout,
                        archive *table) {
  const front_outputs *kept = &source->front_outputs;
  const job *task = source->job;
  size_t bytes = task->system->fields[task->setup.point_field].bytes;
  double *values = allocate(shown->rows * kept->width, sizeof *values);
  for (size_t row = 0; kept->width && row < shown->rows; row++)
    front_outputs_of(kept, task, shown->values + row * bytes, values + row * kept->width);
  for (size_t i = 0; i < kept->width; i++)
    add_column(layout, table, kept->names[i], values + i, kept->width);
  free(values);
}

static void add_errors(const job *task, const front_view *shown, const table_layout *layout,
                       archive *table) {
  for (size_t i = 0; i < task->constraints.output_count; i++) {
    char *name = text_format("%s.error", task->constraints.outputs[i]);
    add_column(layout, table, name, shown->errors + i, outputs_told(&task->setup));
    free(name);
  }
  double *repeats = table_output_column(layout, table, "front.repeats");
  for (size_t row = 0; row < shown->rows; row++)
    repeats[row] = (double)shown->repeats[row];
}

archive front_table(const run *source) {
  const job *task = source->job;
  const front_view *shown = task->algorithm->front(task->search);
  const field *part = &task->system->fields[task->setup.point_field];
  table_layout layout = {&task->system->parameters, part->count};
  double *points = allocate(shown->rows * part->count, sizeof *points);
  for (size_t i = 0; i < shown->rows * part->count; i++)
    points[i] = type_read(part->type, shown->values, i);
  archive table = table_of_points(&layout, points, shown->rows);
  free(points);
  for (size_t i = 0; i < task->constraints.output_count; i++)
    add_column(&layout, &table, task->constraints.outputs[i], shown->outputs + i,
               outputs_told(&task->setup));
  add_further(source, shown, &layout, &table);
  if (shown->rows && *shown->repeats)
    add_errors(task, shown, &layout, &table);
  return table;
}

void front_table_save(const run *source, archive *checkpoint) {
  archive table = front_table(source);
  for (array *column = table.arrays; column < table.arrays + table.count; column++) {
    char *name = text_format("front/%s", column->name);
    memcpy(archive_add(checkpoint, name, column->type, column->rank, column->shape), column->data,
           shape_count(column->rank, column->shape) * type_size(column->type));
    checkpoint->arrays[checkpoint->count - 1].is_text = column->is_text;
    free(name);
  }
  archive_destroy(&table);
}
