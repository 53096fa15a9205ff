#include "base/text.h"
#include "space/objectives.h"
#include "store/evaluations.h"
#include "summary/export.h"

#include <stdlib.h>

static void add_copy(archive *table, const char *name, const array *from) {
  void *data = archive_add(table, name, from->type, from->rank, from->shape);
  memcpy(data, from->data, shape_count(from->rank, from->shape) * type_size(from->type));
  table->arrays[table->count - 1].is_text = from->is_text;
}

static void add_if_whole(archive *table, const char *name, const array *from) {
  if (from && from->rank && from->shape[0] == table_rows(table) && !archive_find(table, name))
    add_copy(table, name, from);
}

bool export_samples(const stored_run *source, archive *table, error *err) {
  const array *samples = stored_run_field(source, "posterior", "samples");
  table_layout layout = evaluations_layout(source);
  *table = (archive){0};
  if (!samples || samples->rank != 2 || samples->type != DSML_F64 ||
      samples->shape[1] != layout.dimension)
    return FAIL(err, STATUS_USAGE,
                "the run has no samples, which come from a job with [posterior]");
  if (!(archive_number(&source->contents, "posterior/effective_samples", 0) > 0))
    return FAIL(err, STATUS_USAGE, "the run has no samples yet");
  *table = table_of_points(&layout, samples->data, samples->shape[0]);
  add_if_whole(table, archive_find(table, "noise") ? "posterior.noise" : "noise",
               stored_run_field(source, "posterior", "noise"));
  if (!stored_run_field(source, "posterior", "observed"))
    add_if_whole(table, "loss", stored_run_field(source, "posterior", "loss"));
  return true;
}

bool export_front(const stored_run *source, archive *table, error *err) {
  static const char group[] = "front/";
  const archive *contents = &source->contents;
  table_layout layout = evaluations_layout(source);
  /* HDF5 lists names by the alphabet, so the job gives the order: the point, then the objectives.
   */
  archive order = table_of_points(&layout, NULL, 0);
  options job;
  options_create(&job, &source->given, "the stored job", ".");
  objective_list goals;
  objectives_read(&goals, &job);
  for (size_t i = 0; i < goals.count; i++)
    table_output_column(&layout, &order, goals.names[i]);
  *table = (archive){0};
  for (size_t i = 0; i < order.count; i++) {
    const array *column = stored_run_field(source, "front", order.arrays[i].name);
    if (column && column->rank && !table->count)
      add_copy(table, order.arrays[i].name, column);
    add_if_whole(table, order.arrays[i].name, column);
  }
  for (const array *each = contents->arrays; each < contents->arrays + contents->count; each++)
    if (table->count && strncmp(each->name, group, strlen(group)) == 0)
      add_if_whole(table, each->name + strlen(group), each);
  archive_destroy(&order);
  options_destroy(&job);
  return table->count || FAIL(err, STATUS_USAGE, "the run has no front%s",
                              goals.count ? " yet" : ", which comes from a job with [objectives]");
}
