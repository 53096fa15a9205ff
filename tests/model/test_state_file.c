/* An opaque state's file gives back what was written, and any damage shows. */
#include "model/state_file.h"
#include "support/suite.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static double matrix[2][3] = {{1, 2, 3}, {4, 5, 6}};
static uint8_t odd[5] = {9, 8, 7, 6, 5};

static FILE *written(void) {
  archive contents = {0};
  archive_bind(&contents, "net/weight", DSML_F64, 2, (size_t[]){2, 3}, matrix);
  archive_bind(&contents, "files/odd", DSML_U8, 1, (size_t[]){sizeof odd}, odd);
  archive_bind(&contents, "files/empty", DSML_U8, 1, (size_t[]){0}, NULL);
  FILE *file = tmpfile();
  ck_assert(file && state_file_print(&contents, file));
  archive_destroy(&contents);
  return file;
}

static bool is_whole(FILE *file) {
  state_file mapped;
  error err;
  bool whole = state_file_map(&mapped, fileno(file), "it", &err) && state_file_is_whole(&mapped);
  state_file_close(&mapped);
  return whole;
}

START_TEST(arrays_come_back_with_their_names_and_shapes) {
  FILE *file = written();
  state_file mapped;
  error err;
  ck_assert(state_file_map(&mapped, fileno(file), "it", &err) && state_file_is_whole(&mapped));
  ck_assert_uint_eq(mapped.contents.count, 3);
  const array *weight = archive_find(&mapped.contents, "net/weight");
  ck_assert(weight->rank == 2 && weight->shape[0] == 2 && weight->shape[1] == 3);
  ck_assert_mem_eq(weight->data, matrix, sizeof matrix);
  ck_assert_mem_eq(archive_find(&mapped.contents, "files/odd")->data, odd, sizeof odd);
  state_file_close(&mapped);
  fclose(file);
}

START_TEST(every_flipped_bit_and_every_cut_shows) {
  FILE *file = written();
  int descriptor = fileno(file), missed = 0;
  off_t size = lseek(descriptor, 0, SEEK_END);
  for (off_t bit = 0; bit < 8 * size; bit++) {
    uint8_t byte = 0;
    missed += pread(descriptor, &byte, 1, bit / 8) != 1;
    missed +=
        pwrite(descriptor, &(uint8_t){byte ^ 1 << bit % 8}, 1, bit / 8) != 1 || is_whole(file);
    missed += pwrite(descriptor, &byte, 1, bit / 8) != 1;
  }
  ck_assert(is_whole(file));
  while (size--)
    missed += ftruncate(descriptor, size) != 0 || is_whole(file);
  ck_assert_int_eq(missed, 0);
  fclose(file);
}

RUN_TESTS(arrays_come_back_with_their_names_and_shapes, every_flipped_bit_and_every_cut_shows)
