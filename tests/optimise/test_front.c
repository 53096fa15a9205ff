/* Fronts through libdsml, so that the sanitizers see them. */
#include "base/files.h"
#include "base/pcg.h"
#include "base/text.h"
#include "numerics/hypervolume.h"
#include "support/suite.h"

#include <dsml/dsml.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { D = 3, MOST_ROWS = 600 };

static const char *const names[] = {"a", "b", "c", "d", "e", "f", "size"};

/* Squared distances from the corners of an octahedron. A part of the space fails. */
static void tell_all(dsml_search *search, const double *points, size_t count, double deviation) {
  const uint64_t *seeds;
  ck_assert_int_eq(dsml_seeds(search, &seeds), DSML_SUCCESS);
  for (size_t k = count; k-- > 0;) {
    const double *x = points + k * D;
    pcg32 stream = pcg_from_key(seeds[k]);
    double size = x[0] * x[0] + x[1] * x[1] + x[2] * x[2], outputs[7] = {[6] = size};
    for (int i = 0; i < 6; i++)
      outputs[i] =
          size + 1 + (i < D ? -2 : 2) * x[i % D] + deviation * (pcg_uniform(&stream) - 0.5);
    dsml_evaluation told = {sizeof told, x[0] > 1.5 ? NAN : 0, .output_names = names,
                            .outputs = outputs, .output_count = 7};
    ck_assert_int_eq(dsml_tell_one(search, k, &told), DSML_SUCCESS);
  }
}

/* With `saves`, the search is put away and loaded again after so many batches, over and over. */
static dsml_table *front_of(const char *job, double deviation, int saves) {
  char path[] = "/tmp/dsml-front-XXXXXX";
  close(mkstemp(path));
  dsml_search *search;
  ck_assert_msg(!dsml_create(&search, job, NULL), "%s", dsml_error());
  const double *points;
  for (size_t count, batch = 1; !dsml_ask(search, &count, &points) && count; batch++) {
    tell_all(search, points, count, deviation);
    if (!saves || batch % (size_t)saves)
      continue;
    ck_assert(!dsml_save(search, path) && !dsml_close(search));
    ck_assert_msg(!dsml_load(&search, path), "%s", dsml_error());
  }
  dsml_table *front;
  ck_assert(!dsml_front(search, &front) && !dsml_close(search));
  unlink(path);
  return front;
}

static char *job_with(size_t objectives, const char *rest) {
  char *job = text_format("system.dimension = 3\n%s\n[objectives]\n", rest);
  for (size_t i = 0; i < objectives; i++)
    text_append(&job, "%s = \"min\"\n", names[i]);
  return job;
}

static void check_undominated(const dsml_table *front, size_t width) {
  static double rows[MOST_ROWS][MOST_COORDINATES];
  for (size_t row = 0; row < front->rows; row++)
    for (size_t i = 0; i < width; i++)
      rows[row][i] = ((const double *)front->columns[1 + i].values)[row];
  for (size_t row = 0; row < front->rows; row++)
    for (size_t other = 0; other < front->rows; other++)
      ck_assert(row == other || !covers(rows[other], rows[row], width));
}

START_TEST(any_number_of_objectives_gives_rows_that_none_beats) {
  for (size_t width = 2; width <= 6; width++) {
    char *job = job_with(width, "stop.cost = 100\nconstraints.size.upper = 0.8\n[cns]");
    dsml_table *front = front_of(job, 0, 0);
    ck_assert_uint_gt(front->rows, 20);
    ck_assert_str_eq(front->columns[1 + width].name, "size");
    for (size_t row = 0; row < front->rows; row++)
      ck_assert_double_le(((const double *)front->columns[1 + width].values)[row], 0.8);
    check_undominated(front, width);
    dsml_free_table(front);
    free(job);
  }
}
END_TEST

START_TEST(saving_and_loading_change_no_bit) {
  static const struct {
    const char *rest;
    double deviation;
  } cases[] = {{"stop.cost = 250\n[cns]\nlower = -2\nupper = 2", 0},
               {"stop.cost = 150\nconstraints.c.lower = 1.2\nparallel = 6\n[cns]", 0.2},
               {"stop.cost = 500\n[cns]\ncostly = false", 0}};
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    char *job = job_with(2, cases[i].rest);
    dsml_table *whole = front_of(job, cases[i].deviation, 0),
               *broken = front_of(job, cases[i].deviation, 11);
    ck_assert_uint_gt(whole->rows, 2);
    ck_assert_uint_eq(whole->rows, broken->rows);
    ck_assert_uint_eq(whole->column_count, broken->column_count);
    for (size_t k = 0; k < whole->column_count; k++)
      ck_assert_mem_eq(whole->columns[k].values, broken->columns[k].values,
                       whole->rows * (k ? 1 : D) * sizeof(double));
    check_undominated(whole, 2);
    dsml_free_table(whole);
    dsml_free_table(broken);
    free(job);
  }
}
END_TEST

RUN_TESTS(any_number_of_objectives_gives_rows_that_none_beats, saving_and_loading_change_no_bit)
