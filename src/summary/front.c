#include "summary/front.h"

#include "base/console.h"
#include "base/text.h"
#include "store/json.h"

#include <stdlib.h>

/* More values than fill a line or two are left to summary.json. */
enum { MOST_SHOWN = 12, DIGITS = 6 };

static json_t *describe_row(const job *source, const front_view *shown, size_t row) {
  const simulator *system = source->system;
  const field *part = &system->fields[source->setup.point_field];
  const parameter_list *list = &system->parameters;
  array values = {.type = part->type, .data = shown->values + row * part->bytes};
  json_t *objectives = json_object(), *named = json_object();
  for (size_t i = 0; i < system->objectives.count; i++)
    json_object_set_new(objectives, system->objectives.names[i],
                        json_finite(shown->outputs[row * outputs_told(&source->setup) + i]));
  for (size_t i = 0; i < list->count; i++)
    json_object_set_new(named, list->views[i]->name, json_parameter(&list->items[i], &values, i));
  return json_pack("{s:I, s:o, s:o}", "row", (json_int_t)row, "objectives", objectives,
                   "parameters", named);
}

json_t *front_summary(const job *source) {
  const front_view *shown = source->algorithm->front(source->search);
  const objective_list *objectives = &source->system->objectives;
  size_t width = outputs_told(&source->setup);
  json_t *ends = json_object();
  for (size_t i = 0; shown->rows && i < objectives->count; i++) {
    const double *column = shown->outputs + i;
    size_t best = 0;
    for (size_t row = 1; row < shown->rows; row++)
      best = objectives->signs[i] * (column[row * width] - column[best * width]) < 0 ? row : best;
    json_object_set_new(ends, objectives->names[i], describe_row(source, shown, best));
  }
  return json_pack("{s:I, s:o, s:o?}", "rows", (json_int_t)shown->rows, "ends", ends, "balanced",
                   shown->rows ? describe_row(source, shown, shown->balanced) : NULL);
}

static void append_each(char **line, const char *lead, json_t *object) {
  const char *name;
  json_t *item;
  json_object_foreach(object, name, item) {
    if (json_is_null(item) || json_object_size(object) > MOST_SHOWN)
      continue;
    char *text = json_dumps(item, JSON_ENCODE_ANY | JSON_REAL_PRECISION(DIGITS));
    text_append(line, "%s%s = %s", lead, name, text);
    lead = ", ";
    free(text);
  }
}

static void say_row(const char *kind, const char *name, const json_t *row) {
  char *line =
      text_format("%s%s, row %d", kind, name, (int)json_integer_value(json_object_get(row, "row")));
  append_each(&line, ": ", json_object_get(row, "objectives"));
  append_each(&line, " at ", json_object_get(row, "parameters"));
  console_say("  %s", line);
  free(line);
}

void front_say(const json_t *described, const job *source, double hypervolume) {
  const objective_list *objectives = &source->system->objectives;
  int rows = (int)json_integer_value(json_object_get(described, "rows"));
  if (!rows) {
    console_say("  the front has no point");
    return;
  }
  console_say("  a front of %d point%s, with the hypervolume %.4f", rows, rows == 1 ? "" : "s",
              hypervolume);
  for (size_t i = 0; i < objectives->count; i++)
    say_row(objectives->signs[i] > 0 ? "least " : "most ", objectives->names[i],
            json_object_get(json_object_get(described, "ends"), objectives->names[i]));
  say_row("balanced", "", json_object_get(described, "balanced"));
}
