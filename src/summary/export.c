#include "summary/export.h"

#include "base/csv.h"
#include "base/memory.h"
#include "base/text.h"
#include "model/lineage.h"
#include "store/json.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* NULL for an array that is not a field of the state. */
static const char *field_name(const array *stored) {
  static const char group[] = "state/";
  const char *name = stored->name + strlen(group);
  return strncmp(stored->name, group, strlen(group)) == 0 &&
                 strncmp(name, LINEAGE_GROUP, strlen(LINEAGE_GROUP)) != 0
             ? name
             : NULL;
}

static const array *find_field(const stored_run *source, const char *name, error *err) {
  const array *found = stored_run_field(source, "state", name);
  if (found)
    return found;
  char *known = NULL;
  for (size_t i = 0; i < source->contents.count; i++)
    if (field_name(&source->contents.arrays[i]))
      text_append(&known, "%s%s", known ? ", " : "", field_name(&source->contents.arrays[i]));
  error_set(err, STATUS_USAGE, "the run has no field \"%s\"; it has %s", name,
            known ? known : "none");
  free(known);
  return NULL;
}

static short_text number_text(const array *stored, size_t index) {
  if (!type_is_whole(stored->type))
    return real_text(type_read(stored->type, stored->data, index));
  short_text result;
  snprintf(result.text, sizeof result.text, "%" PRId64,
           type_read_whole(stored->type, stored->data, index));
  return result;
}

static void print_pair(FILE *out, const char *name, const char *value) {
  char *line = NULL;
  csv_append_cell(&line, name);
  text_append(&line, ",");
  csv_append_cell(&line, value);
  fprintf(out, "%s\n", line);
  free(line);
}

static void print_rows(const array *stored, FILE *out) {
  for (size_t index = 0; index < shape_count(stored->rank, stored->shape); index++) {
    char *name = text_copy(field_name(stored));
    for (int axis = 0; axis < stored->rank; axis++) {
      size_t inner = shape_count(stored->rank - axis - 1, stored->shape + axis + 1);
      text_append(&name, "[%zu]", index / inner % stored->shape[axis]);
    }
    print_pair(out, name, number_text(stored, index).text);
    free(name);
  }
}

static void print_parameters(const parameter_list *list, const array *stored, FILE *out) {
  for (size_t i = 0; i < list->count; i++) {
    const parameter *named = &list->items[i];
    double value = type_read(stored->type, stored->data, i);
    const char *choice = parameter_choice(list->views[i], value);
    /* A real that is often whole must not read as an integer. */
    bool shows_type = named->public.kind == DSML_INTEGER || named->step || parameter_is_held(named);
    short_text number =
        shows_type ? parameter_number_text(list->views[i], value) : real_text(value);
    bool is_active = parameter_is_active(named, stored->type, stored->data);
    print_pair(out, list->views[i]->name, !is_active ? "" : choice ? choice : number.text);
  }
}

static void print_grid(const array *stored, FILE *out) {
  size_t width = stored->rank > 1 ? stored->shape[stored->rank - 1] : 1;
  for (size_t index = 0; index < shape_count(stored->rank, stored->shape); index++)
    fprintf(out, "%s%c", number_text(stored, index).text, (index + 1) % width ? ',' : '\n');
}

bool export_csv(const stored_run *source, const char *only, FILE *out, error *err) {
  if (only) {
    const array *stored = find_field(source, only, err);
    if (stored)
      print_grid(stored, out);
    return stored;
  }
  const array *named = stored_run_parameter_field(source);
  fputs("name,value\n", out);
  if (named)
    print_parameters(&source->parameters, named, out);
  for (size_t i = 0; i < source->contents.count; i++) {
    const array *stored = &source->contents.arrays[i];
    if (field_name(stored) && stored != named)
      print_rows(stored, out);
  }
  return true;
}

static json_t *json_nested(const array *stored, int axis, size_t *next) {
  if (axis == stored->rank)
    return json_element(stored, (*next)++);
  json_t *list = json_array();
  for (size_t i = 0; i < stored->shape[axis]; i++)
    json_array_append_new(list, json_nested(stored, axis + 1, next));
  return list;
}

static json_t *json_answer(const stored_run *source) {
  json_t *answer = json_object();
  const array *named = stored_run_parameter_field(source);
  const parameter_list *list = &source->parameters;
  for (size_t i = 0; named && i < list->count; i++)
    json_object_set_new(answer, list->views[i]->name, json_parameter(&list->items[i], named, i));
  for (size_t i = 0; i < source->contents.count; i++) {
    const array *stored = &source->contents.arrays[i];
    const char *name = field_name(stored);
    if (name && stored != named) /* a parameter keeps a name that a field shares */
      json_object_set_new(answer, json_object_get(answer, name) ? stored->name : name,
                          json_nested(stored, 0, &(size_t){0}));
  }
  return answer;
}

bool export_json(const stored_run *source, const char *only, FILE *out, error *err) {
  const array *stored = only ? find_field(source, only, err) : NULL;
  if (only && !stored)
    return false;
  json_t *answer = stored ? json_nested(stored, 0, &(size_t){0}) : json_answer(source);
  char *text = json_format(answer);
  fprintf(out, "%s\n", text);
  free(text);
  json_decref(answer);
  return true;
}
