#include "base/files.h"
#include "base/memory.h"
#include "base/pcg.h"
#include "base/text.h"
#include "format/hdf5.h"
#include "support/suite.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LONG = 400, LARGEST_FILE = 1 << 20 };

/* HDF5 itself leaks a little when it gives up on a damaged file. */
__attribute__((visibility("default"))) const char *__lsan_default_suppressions(void) {
  return "leak:libhdf5";
}

/* One of each layout: a scalar, an empty array, a small one and a large one. */
static archive sample(void) {
  archive contents = {0};
  archive_set_text(&contents, "job", "seed = 1");
  *(int64_t *)archive_add(&contents, "progress/rounds", DSML_I64, 0, NULL) = 7;
  archive_add(&contents, "history/none", DSML_F32, 2, (size_t[]){0, 3});
  memset(archive_add(&contents, "state/small", DSML_U8, 2, (size_t[]){3, 5}), 9, 15);
  double *values = archive_add(&contents, "state/large", DSML_F64, 1, (size_t[]){LONG});
  for (size_t i = 0; i < LONG; i++)
    values[i] = i % 3 ? 1 / (double)i : 0;
  return contents;
}

static bool same(const archive *a, const archive *b) {
  const char *text = archive_text(b, "job");
  bool equal = a->count == b->count && text && strcmp(archive_text(a, "job"), text) == 0;
  for (size_t i = 0; equal && i < a->count; i++) {
    const array *x = &a->arrays[i], *y = archive_find(b, x->name);
    equal = y && x->type == y->type && x->rank == y->rank &&
            memcmp(x->shape, y->shape, sizeof x->shape) == 0 &&
            memcmp(x->data, y->data, shape_count(x->rank, x->shape) * type_size(x->type)) == 0;
  }
  return equal;
}

/* Flips a bit, truncates, or zeroes or scrambles a stretch. Returns the new size. */
static size_t damage(char *bytes, size_t size, uint64_t key) {
  size_t at = key_child(key, 0) % size, length = smaller(1 + key_child(key, 1) % 6000, size - at);
  switch (key % 8) {
  case 0:
    return at;
  case 1:
    memset(bytes + at, 0, length);
    return size;
  case 2:
    for (size_t i = 0; i < smaller(length, 8); i++)
      bytes[at + i] = (char)key_child(key, 2 + i);
    return size;
  default:
    bytes[at] = (char)(bytes[at] ^ 1 << length % 8);
    return size;
  }
}

static void overwrite(const char *path, const char *bytes, size_t size) {
  FILE *file = fopen(path, "wb");
  if (!file || fwrite(bytes, 1, size, file) != size || fclose(file) != 0)
    ck_abort_msg("cannot write %s", path);
}

START_TEST(damage_is_noticed_or_changes_nothing) {
  enum { TRIES = 3000 };
  char folder[] = "/tmp/dsml-test-XXXXXX";
  ck_assert_ptr_nonnull(mkdtemp(folder));
  char *path = path_join(folder, "file.h5");
  archive written = sample(), found;
  error err;
  ck_assert(hdf5_write(path, &written, &err) && hdf5_read(path, &found, &err));
  ck_assert(same(&written, &found));
  archive_destroy(&found);

  size_t size, noticed = 0, misread = 0;
  char *whole = file_read(path, LARGEST_FILE, &size, &err), *bytes = allocate(size, 1);
  for (uint64_t i = 0; i < TRIES; i++) {
    overwrite(path, bytes, damage(memcpy(bytes, whole, size), size, key_child(1, i)));
    if (hdf5_read(path, &found, &err))
      misread += !same(&written, &found);
    else
      noticed += err.status == STATUS_FAILED && strstr(err.message, "is damaged");
    archive_destroy(&found);
  }
  ck_assert_uint_eq(misread, 0);
  ck_assert_uint_gt(noticed, TRIES / 2); /* the rest fell on padding */
  unlink(path);
  rmdir(folder);
  free(path);
  free(whole);
  free(bytes);
  archive_destroy(&written);
}
END_TEST

RUN_TESTS(damage_is_noticed_or_changes_nothing)
