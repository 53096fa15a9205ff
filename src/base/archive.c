#include "base/archive.h"

#include "base/memory.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

static const struct {
  const char *name;
  size_t size;
} types[] = {[DSML_F64] = {"float64", 8},
             [DSML_F32] = {"float32", 4},
             [DSML_I64] = {"int64", 8},
             [DSML_I32] = {"int32", 4},
             [DSML_U8] = {"uint8", 1}};

size_t type_size(dsml_type type) {
  return types[type].size;
}

const char *type_name(dsml_type type) {
  return types[type].name;
}

void reals_widen(dsml_type type, void *room, size_t count) {
  for (size_t i = count; type != DSML_F64 && i-- > 0;) {
    double value = type_read(type, room, i);
    memcpy((char *)room + i * sizeof value, &value, sizeof value);
  }
}

bool type_is_whole(dsml_type type) {
  return type != DSML_F64 && type != DSML_F32;
}

int64_t type_read_whole(dsml_type type, const void *values, size_t index) {
  return type == DSML_I64 ? ((const int64_t *)values)[index]
                          : (int64_t)type_read(type, values, index);
}

size_t shape_count(int rank, const size_t *shape) {
  size_t count = 1;
  for (int axis = 0; axis < rank; axis++)
    count *= shape[axis];
  return count;
}

char *layout_text(dsml_type type, int rank, const size_t *shape) {
  char *text = text_copy(type_name(type));
  for (int axis = 0; axis < rank; axis++)
    text_append(&text, "[%zu]", shape[axis]);
  return text;
}

void archive_destroy(archive *self) {
  for (size_t i = 0; i < self->count; i++) {
    free(self->arrays[i].name);
    if (self->arrays[i].owned)
      free(self->arrays[i].data);
  }
  for (size_t i = 0; i < self->attribute_count; i++) {
    free(self->attributes[i].name);
    free(self->attributes[i].text);
  }
  free(self->arrays);
  free(self->attributes);
  free(self->mismatch);
  *self = (archive){0};
}

const array *archive_find(const archive *self, const char *name) {
  const char *prefix = self->prefix ? self->prefix : "";
  size_t skipped = strlen(prefix);
  for (size_t i = 0; i < self->count; i++)
    if (strncmp(self->arrays[i].name, prefix, skipped) == 0 &&
        strcmp(self->arrays[i].name + skipped, name) == 0)
      return &self->arrays[i];
  return NULL;
}

double archive_number(const archive *self, const char *name, double fallback) {
  const array *found = archive_find(self, name);
  return found && !found->rank ? type_read(found->type, found->data, 0) : fallback;
}

static array *append(archive *self, const char *name, dsml_type type, int rank,
                     const size_t *shape) {
  array *added = APPEND(self->arrays, self->count);
  *added = (array){.name = text_format("%s%s", self->prefix ? self->prefix : "", name),
                   .type = type,
                   .rank = rank};
  for (int axis = 0; axis < rank; axis++)
    added->shape[axis] = shape[axis];
  return added;
}

void *archive_add(archive *self, const char *name, dsml_type type, int rank, const size_t *shape) {
  array *added = append(self, name, type, rank, shape);
  added->owned = true;
  return added->data = allocate(shape_count(rank, shape), type_size(type));
}

void archive_bind(archive *self, const char *name, dsml_type type, int rank, const size_t *shape,
                  void *data) {
  if (!self->loading) {
    append(self, name, type, rank, shape)->data = data;
    return;
  }
  const array *stored = archive_find(self, name);
  bool same = stored && stored->type == type && stored->rank == rank;
  for (int axis = 0; same && axis < rank; axis++)
    same = stored->shape[axis] == shape[axis];
  if (!same)
    archive_reject(self, name);
  else if (shape_count(rank, shape))
    memcpy(data, stored->data, shape_count(rank, shape) * type_size(type));
}

void archive_real(archive *self, const char *name, double *value) {
  archive_bind(self, name, DSML_F64, 0, NULL, value);
}

void archive_integer(archive *self, const char *name, int64_t *value) {
  archive_bind(self, name, DSML_I64, 0, NULL, value);
}

void archive_reals(archive *self, const char *name, double *values, size_t count) {
  archive_bind(self, name, DSML_F64, 1, &count, values);
}

void archive_members(archive *self, const char *group, const named_member *members) {
  for (const named_member *each = members; each->name; each++) {
    char *name = text_format("%s/%s", group, each->name);
    archive_bind(self, name, each->type, 0, NULL, each->value);
    free(name);
  }
}

void archive_reject(archive *self, const char *name) {
  if (!self->mismatch)
    self->mismatch = text_format("/%s%s is missing or does not fit this job",
                                 self->prefix ? self->prefix : "", name);
}

void archive_refuse(archive *self, const char *message) {
  if (!self->mismatch)
    self->mismatch = text_copy(message);
}

bool archive_check(const archive *self, error *err) {
  return !self->mismatch || FAIL(err, STATUS_USAGE, "%s", self->mismatch);
}

static attribute *find_attribute(const archive *self, const char *name) {
  for (size_t i = 0; i < self->attribute_count; i++)
    if (strcmp(self->attributes[i].name, name) == 0)
      return &self->attributes[i];
  return NULL;
}

void archive_set_text(archive *self, const char *name, const char *text) {
  attribute *item = find_attribute(self, name);
  if (!item)
    *(item = APPEND(self->attributes, self->attribute_count)) = (attribute){text_copy(name)};
  char *copy = text_copy(text);
  free(item->text);
  item->text = copy;
}

const char *archive_text(const archive *self, const char *name) {
  const attribute *item = find_attribute(self, name);
  return item ? item->text : NULL;
}
