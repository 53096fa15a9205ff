#include "engine/start.h"

#include "base/text.h"
#include "engine/stored_run.h"
#include "format/folder.h"
#include "model/lineage.h"

#include <string.h>

static bool copy_field(void *state, const field *part, const array *stored, error *err) {
  if (!stored)
    return FAIL(err, STATUS_USAGE, "it has no field \"%s\"; list those to take in start.fields",
                part->name);
  char *theirs = layout_text(stored->type, stored->rank, stored->shape);
  char *ours = layout_text(part->type, part->rank, part->shape);
  bool same = strcmp(theirs, ours) == 0;
  if (same)
    memcpy((char *)state + part->offset, stored->data, part->bytes);
  else
    error_set(err, STATUS_USAGE, "its field \"%s\" is %s, and this job's is %s", part->name, theirs,
              ours);
  free(theirs);
  free(ours);
  return same;
}

static char *names_text(const parameter_list *list) {
  char *text = text_copy("");
  for (size_t i = 0; i < list->count; i++)
    text_append(&text, "%s%s", i ? ", " : "", list->views[i]->name);
  return text;
}

/* A value's place in the field is all that ties it to a name. */
static bool same_names(const simulator *system, const stored_run *source, error *err) {
  char *theirs = names_text(&source->parameters), *ours = names_text(&system->parameters);
  bool same = !*theirs || !*ours || strcmp(theirs, ours) == 0 ||
              FAIL(err, STATUS_USAGE, "its parameters are %s, and this job's are %s", theirs, ours);
  free(theirs);
  free(ours);
  return same;
}

/* A choice is stored as its index, which means something else in another list. */
static bool translate(const dsml_parameter *theirs, const parameter *own, double *value,
                      error *err) {
  const dsml_parameter *ours = &own->public;
  const char *choice = parameter_choice(theirs, *value);
  if ((!choice && !ours->choice_count) || !isnan(own->value))
    return true;
  short_text digits = parameter_number_text(theirs, *value);
  const char *text = choice ? choice : digits.text;
  double number = choice ? theirs->choice_numbers[(size_t)*value] : *value;
  size_t count = ours->choice_count, index = parameter_find_choice(ours, text);
  for (size_t i = 0; index == count && i < count; i++)
    if (ours->choice_numbers[i] == number ||
        (ours->choice_types[i] == DSML_CHOICE_REAL &&
         strcmp(real_text(ours->choice_numbers[i]).text, text) == 0))
      index = i;
  *value = count ? (double)index : number;
  return (count ? index < count : isfinite(number)) ||
         FAIL(err, STATUS_USAGE, "its %s is %.80s, which is %s", ours->name, text,
              count ? "none of this job's choices" : "no number");
}

/* A parameter that was inactive has no value to hand on. A search takes NAN for that. */
static bool translate_choices(const simulator *system, const stored_run *source, const field *part,
                              bool is_search, void *state, error *err) {
  void *values = (char *)state + part->offset;
  const void *stored = stored_run_parameter_field(source)->data;
  for (size_t i = 0; !type_is_whole(part->type) && i < system->parameters.count; i++) {
    double value = type_read(part->type, values, i);
    if (is_search && !parameter_is_active(&source->parameters.items[i], part->type, stored))
      value = NAN;
    else if (!translate(source->parameters.views[i], &system->parameters.items[i], &value, err))
      return false;
    field_write_real(part, values, i, value);
  }
  return true;
}

/* An instance cannot be built again, so it keeps the values that it was built with. */
static bool take_fixed(const simulator *system, const stored_run *source, void *state, error *err) {
  const array *stored = stored_run_parameter_field(source);
  const parameter_list *theirs = &source->parameters;
  for (size_t i = 0; i < system->parameters.count; i++) {
    const parameter *own = &system->parameters.items[i];
    if (!lineage_is_fixed(system, i) || parameter_is_held(own))
      continue;
    size_t found = 0;
    while (found < theirs->count && strcmp(theirs->views[found]->name, own->public.name) != 0)
      found++;
    if (!stored || found >= smaller(theirs->count, shape_count(stored->rank, stored->shape)))
      return FAIL(err, STATUS_USAGE,
                  "its answer is built already, and had no parameter %s for __init__ to take",
                  own->public.name);
    double *value = state_parameters(system, state) + i;
    *value = type_read(stored->type, stored->data, found);
    if (!translate(theirs->views[found], own, value, err))
      return false;
  }
  return true;
}

static bool is_listed(const char *name, const char *const *names, size_t count) {
  for (size_t i = 0; i < count; i++)
    if (strcmp(name, names[i]) == 0)
      return true;
  return !count;
}

/* Puts a row of the front in place of the balanced one, which is the stored state. */
static bool choose_row(const stored_run *source, int64_t row, error *err) {
  const array *rows = archive_find(&source->contents, "cns/front/shown");
  const char *name = archive_text(&source->contents, "point_field");
  const array *point = name ? stored_run_field(source, "state", name) : NULL;
  if (!rows || !point || rows->type != point->type ||
      rows->shape[1] != shape_count(point->rank, point->shape))
    return FAIL(err, STATUS_USAGE, "it has no front for start.row to choose from");
  if ((size_t)row >= rows->shape[0])
    return FAIL(err, STATUS_USAGE, "its front has %zu rows, which start.row counts from 0",
                rows->shape[0]);
  size_t bytes = rows->shape[1] * type_size(rows->type);
  memcpy(point->data, (const char *)rows->data + (size_t)row * bytes, bytes);
  return true;
}

static bool take_from_run(const simulator *system, bool is_search, void *state, const char *path,
                          int64_t row, const char *const *names, size_t count, error *err) {
  stored_run source;
  bool ok = stored_run_open(&source, path, err) && (row < 0 || choose_row(&source, row, err));
  if (ok && system->opaque && !stored_run_field(&source, "state", NAME_FIELD))
    ok = FAIL(err, STATUS_USAGE, "its model is not stateful, and this job's is");
  ok = ok && take_fixed(system, &source, state, err);
  for (size_t i = 0; ok && i < system->field_count; i++) {
    const field *part = &system->fields[i];
    if (!is_listed(part->name, names, count) || strchr(part->name, '/'))
      continue;
    const array *stored = stored_run_field(&source, "state", part->name);
    bool named = stored && stored == stored_run_parameter_field(&source);
    ok = (!named || same_names(system, &source, err)) && copy_field(state, part, stored, err) &&
         (!named || translate_choices(system, &source, part, is_search, state, err));
  }
  stored_run_close(&source);
  return ok;
}

bool start_read(options *in, const simulator *system, archive *own, void *state,
                char **opaque_source, error *err) {
  /* Not a path option, which would have to exist on resume as well. */
  const char *from = options_text(
      in, "start.from", NULL, "a run's folder or checkpoint, whose answer this run starts from");
  size_t count;
  const char *const *names =
      options_texts(in, "start.fields", &count, "the fields to take from it; by default all");
  int64_t row =
      options_integer(in, "start.row", -1, 0, INT32_MAX,
                      "the row of its front to take, from 0; by default the balanced one");
  options_text(in, "start.evaluations", NULL, ""); /* to suggest for a misspelt key */
  if (options_has(in, "start") && (count || row >= 0 || !options_has(in, "start.evaluations")))
    options_require(in, "start.from");
  for (size_t i = 0; i < count; i++)
    if (simulator_field(system, names[i]) < 0)
      options_reject(in, "start.fields", "names \"%s\", which is no field of %s", names[i],
                     system->table.name);
  /* With evaluations, the algorithm has keys to declare. */
  if (!(options_has(in, "start.evaluations") ? options_check(in, err)
                                             : options_finish(in, "start", err)))
    return false;
  if (from && own)
    state_bind(system, own, "start", state);
  if (!from || (own && !own->mismatch))
    return true;
  char *path = path_join(in->folder, from);
  bool is_search = options_has(in, "cns") || system->objectives.count;
  if (!take_from_run(system, is_search, state, path, row, names, count, err))
    options_reject(in, "start.from", "cannot be used: %s", err->message);
  if (system->opaque)
    *opaque_source = text_copy(path);
  free(path);
  return options_check(in, err);
}
