#include "upgrade/rules.h"

#include "base/memory.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

const setting_value *old_key(const old_run *old, const char *key) {
  const setting *found = settings_find(&old->job, key);
  return found ? &found->value : NULL;
}

bool old_key_is(const old_run *old, const char *key, const char *value) {
  return old_key(old, key) && value_is(old_key(old, key), value);
}

void old_loosen(old_run *old, const char *key) {
  text_append(&old->loose_keys, "%s\n", key);
}

void *old_values(const old_run *old, const char *name, dsml_type type, size_t *count) {
  const array *found = archive_find(old->stored, name);
  bool fits = found && found->type == type;
  *count = fits ? shape_count(found->rank, found->shape) : 0;
  return fits ? found->data : NULL;
}

double old_number(const old_run *old, const char *name, double fallback) {
  return archive_number(old->stored, name, fallback);
}

void *old_set(old_run *old, const char *name, dsml_type type, int rank, const size_t *shape) {
  old_remove(old, name);
  return archive_add(old->stored, name, type, rank, shape);
}

void old_set_number(old_run *old, const char *name, dsml_type type, double value) {
  if (type == DSML_I64)
    *(int64_t *)old_set(old, name, type, 0, NULL) = (int64_t)value;
  else
    *(double *)old_set(old, name, DSML_F64, 0, NULL) = value;
}

void old_default(old_run *old, const char *name, dsml_type type, double value) {
  if (!archive_find(old->stored, name))
    old_set_number(old, name, type, value);
}

void old_defaults(old_run *old, const char *group, const char *names, dsml_type type,
                  double value) {
  char *list = text_copy(names), *rest = list;
  for (const char *name; (name = strsep(&rest, " "));) {
    char *path = text_format("%s/%s", group, name);
    old_default(old, path, type, value);
    free(path);
  }
  free(list);
}

const array *old_point(const old_run *old) {
  const setting_value *searched = old_key(old, "cns.field");
  char *name = text_format("state/%s", searched && searched->text ? searched->text : "");
  const array *point = archive_find(old->stored, name);
  free(name);
  return point;
}

static bool is_within(const array *item, const char *name) {
  size_t length = strlen(name);
  return strncmp(item->name, name, length) == 0 && strchr("/", item->name[length]);
}

void old_remove(old_run *old, const char *name) {
  archive *store = old->stored;
  size_t kept = 0;
  for (array *item = store->arrays; item < store->arrays + store->count; item++) {
    if (!is_within(item, name)) {
      store->arrays[kept++] = *item;
      continue;
    }
    free(item->name);
    free(item->owned ? item->data : NULL);
  }
  store->count = kept;
}

void old_rename(old_run *old, const char *from, const char *to) {
  archive *store = old->stored;
  for (array *item = store->arrays; item < store->arrays + store->count; item++)
    if (is_within(item, from)) {
      char *name = text_format("%s%s", to, item->name + strlen(from));
      free(item->name);
      item->name = name;
    }
}

void old_unpack(old_run *old, const char *dump, const char *group, const char *members) {
  const array *found = archive_find(old->stored, dump);
  if (!found || type_size(found->type) != sizeof(int64_t))
    return;
  size_t count = shape_count(found->rank, found->shape);
  int64_t *words = memcpy(allocate(count, sizeof *words), found->data, count * sizeof *words);
  old_remove(old, dump);
  char *list = text_copy(members), *rest = list, *member;
  for (size_t i = 0; i < count && (member = strsep(&rest, " ")); i++) {
    char *name = text_format("%s/%s", group, member);
    memcpy(old_set(old, name, DSML_F64, 0, NULL), &words[i], sizeof *words);
    free(name);
  }
  free(list);
  free(words);
}

void old_add_column(old_run *old, const char *name) {
  char *path = text_format("history/%s", name);
  size_t rows;
  if (old_values(old, "history/generation", DSML_I64, &rows) && !archive_find(old->stored, path)) {
    double *values = old_set(old, path, DSML_F64, 1, &rows);
    for (size_t row = 0; row < rows; row++)
      values[row] = NAN;
  }
  free(path);
}
