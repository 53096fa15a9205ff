/* Named arrays: what a checkpoint holds. One function lists an object's arrays through
 * archive_bind, and that one list serves both saving and loading. */
#ifndef BASE_ARCHIVE_H
#define BASE_ARCHIVE_H

#include "base/error.h"

#include <dsml/system.h>
#include <stdint.h>

/* A history adds one axis to a field's. */
enum { ARRAY_MAX_RANK = DSML_MAX_RANK + 1 };

typedef struct {
  char *name; /* a path such as "cns/mean" */
  dsml_type type;
  int rank;
  size_t shape[ARRAY_MAX_RANK];
  void *data;
  bool owned;
  bool is_text; /* bytes of rank 2, of which each row is a text that ends in a NUL */
} array;

typedef struct {
  char *name, *text;
} attribute;

typedef struct {
  bool loading; /* false: binding adds a view of live memory. True: it copies out of the archive. */
  array *arrays;
  size_t count;
  attribute *attributes;
  size_t attribute_count;
  char *prefix;   /* if not NULL, it goes before each name that is bound or added */
  char *mismatch; /* what was first found wrong in loading */
  int format;     /* the version of the file that it was read from */
} archive;

static inline double type_read(dsml_type type, const void *values, size_t index) {
  switch (type) {
  case DSML_F64:
    return ((const double *)values)[index];
  case DSML_F32:
    return ((const float *)values)[index];
  case DSML_I64:
    return (double)((const int64_t *)values)[index];
  case DSML_I32:
    return ((const int32_t *)values)[index];
  default:
    return ((const uint8_t *)values)[index];
  }
}

size_t type_size(dsml_type type);
const char *type_name(dsml_type type);
/* Turns the values at the beginning of `room` into doubles, which fill it. */
void reals_widen(dsml_type type, void *room, size_t count);
bool type_is_whole(dsml_type type);
/* Keeps the last digits of a 64-bit integer, which a double would lose. */
int64_t type_read_whole(dsml_type type, const void *values, size_t index);
size_t shape_count(int rank, const size_t *shape);
/* Such as "float64[3][2]", for the caller to free. */
char *layout_text(dsml_type type, int rank, const size_t *shape);

void archive_destroy(archive *self);
const array *archive_find(const archive *self, const char *name);
/* A lone number of any type, or else `fallback`. */
double archive_number(const archive *self, const char *name, double fallback);
/* Adds an array that the archive owns, and returns its zeroed data. */
void *archive_add(archive *self, const char *name, dsml_type type, int rank, const size_t *shape);

/* A length that varies is bound first as an integer; the caller checks it and makes room. */
void archive_bind(archive *self, const char *name, dsml_type type, int rank, const size_t *shape,
                  void *data);
void archive_real(archive *self, const char *name, double *value);
void archive_integer(archive *self, const char *name, int64_t *value);
void archive_reals(archive *self, const char *name, double *values, size_t count);

/* Binds members of a struct, each a double or an int64_t, as GROUP/MEMBER:
 *   ARCHIVE_MEMBERS(store, "tuner", MEMBER(self, count), MEMBER(self, budget)); */
typedef struct {
  const char *name;
  dsml_type type;
  void *value;
} named_member;
/* Versions of the formatter disagree here. */
/* clang-format off */
#define NUMBER_TYPE(value) _Generic((value), double: DSML_F64, int64_t: DSML_I64)
#define MEMBER(object, member) {#member, NUMBER_TYPE((object)->member), &(object)->member}
/* clang-format on */
#define ARCHIVE_MEMBERS(store, group, ...)                                                         \
  archive_members(store, group, (named_member[]){__VA_ARGS__, {0}})
void archive_members(archive *self, const char *group, const named_member *members);

/* Marks a loaded value as impossible. */
void archive_reject(archive *self, const char *name);
/* The same, with a message of the caller's own. */
void archive_refuse(archive *self, const char *message);
/* Whether everything that was bound has loaded. */
bool archive_check(const archive *self, error *err);

/* Adds an attribute, or replaces it. */
void archive_set_text(archive *self, const char *name, const char *text);
/* NULL if there is no such attribute. */
const char *archive_text(const archive *self, const char *name);

#endif
