#include "base/pcg.h"
#include "numerics/hypervolume.h"
#include "numerics/ranking.h"
#include "support/suite.h"

#include <math.h>

enum { MOST = 10 };

static double by_inclusion_and_exclusion(point_cloud all) {
  double sum = 0;
  for (unsigned subset = 1; subset < 1U << all.count; subset++) {
    double box = __builtin_parity(subset) ? 1 : -1;
    for (size_t i = 0; i < all.width; i++) {
      double corner = -INFINITY;
      for (size_t row = 0; row < all.count; row++)
        corner = subset >> row & 1 ? fmax(corner, all.rows[row * all.width + i]) : corner;
      box *= fmax(all.reference - corner, 0);
    }
    sum += box;
  }
  return sum;
}

/* Half of them are on a coarse grid, with ties, twins and points past the reference. */
static point_cloud draw_cloud(uint64_t seed, double *rows) {
  pcg32 stream = pcg_from_key(seed);
  point_cloud all = {rows, 1 + pcg_next(&stream) % MOST, 2 + seed % (MOST_COORDINATES - 1), 1};
  for (size_t i = 0; i < all.count * all.width; i++)
    rows[i] = seed % 2 ? pcg_next(&stream) % 7 / 4.0 - 0.25 : pcg_uniform(&stream);
  return all;
}

START_TEST(any_points_have_the_volume_of_their_union) {
  double rows[MOST * MOST_COORDINATES];
  for (uint64_t seed = 0; seed < 500; seed++) {
    point_cloud all = draw_cloud(seed, rows), rest = all;
    double whole = by_inclusion_and_exclusion(all), *last = rows + --rest.count * all.width;
    double added = whole - by_inclusion_and_exclusion(rest);
    ck_assert_double_eq_tol(hypervolume(all), whole, 1e-12);
    ck_assert_double_eq_tol(hypervolume_added(rest, last), added, 1e-12);
    ck_assert_double_eq_tol(hypervolume_added(all, last), added, 1e-12);
    ck_assert_int_eq(lead_over(rest, last) > 0, added > 1e-12);
  }
}
END_TEST

/* The points of a grid of n steps whose three coordinates sum to 1 leave n (n + 1) (n + 2) / 6 of
 * its cubes undominated. */
START_TEST(a_simplex_has_its_closed_form) {
  enum { N = 40 };
  static double rows[(N + 1) * (N + 2) / 2][3];
  size_t count = 0;
  for (int i = 0; i <= N; i++)
    for (int j = 0; i + j <= N; j++, count++) {
      rows[count][0] = i;
      rows[count][1] = j;
      rows[count][2] = N - i - j;
    }
  ck_assert_double_eq(hypervolume((point_cloud){*rows, count, 3, N}),
                      N * N * N - N * (N + 1) * (N + 2) / 6.0);
}
END_TEST

START_TEST(the_least_are_the_first_of_a_whole_ranking) {
  enum { COUNT = 100 };
  double losses[COUNT];
  ranked all[COUNT], least[COUNT];
  pcg32 stream = pcg_from_key(1);
  for (size_t i = 0; i < COUNT; i++)
    losses[i] = i % 9 ? (double)(pcg_next(&stream) % 30) : INFINITY;
  rank_losses(losses, COUNT, all);
  for (size_t most = 0; most <= COUNT; most++) {
    ck_assert_uint_eq(rank_least(losses, COUNT, most, least), most);
    for (size_t i = 0; i < most; i++)
      ck_assert_uint_eq(least[i].sample, all[i].sample);
  }
}
END_TEST

RUN_TESTS(any_points_have_the_volume_of_their_union, a_simplex_has_its_closed_form,
          the_least_are_the_first_of_a_whole_ranking)
