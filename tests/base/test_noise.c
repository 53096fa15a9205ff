#include "base/memory.h"
#include "base/noise.h"
#include "base/normal.h"
#include "base/pcg.h"
#include "support/pcg_reference.h"
#include "support/suite.h"

#include <dsml/system.h>
#include <stdlib.h>

static pcg32 seeded_as_published(uint64_t seed, uint64_t sequence) {
  pcg32 stream = {0, sequence << 1 | 1};
  pcg_next(&stream);
  stream.state += seed;
  pcg_next(&stream);
  return stream;
}

START_TEST(pcg_matches_the_reference) {
  pcg32 check = seeded_as_published(42, 54);
  ck_assert_uint_eq(pcg_next(&check), 0xa15c02b7);
  for (uint64_t i = 0; i < 100; i++) {
    uint32_t expected[1000], got[1000];
    pcg_reference(key_child(1, i), key_child(2, i), expected, COUNT_OF(expected));
    pcg32 stream = seeded_as_published(key_child(1, i), key_child(2, i));
    for (size_t k = 0; k < COUNT_OF(got); k++)
      got[k] = pcg_next(&stream);
    ck_assert_mem_eq(got, expected, sizeof got);
  }
}
END_TEST

/* This file is compiled for the oldest instruction set, and the noise for the newest there is. */
static size_t lane_mismatches(const noise *lanes, size_t streams, const double *values, size_t rows,
                              size_t rows_before) {
  size_t wrong = 0;
  for (size_t lane = 0; lane < streams * lanes->group; lane++) {
    pcg32 stream = pcg_from_key(key_child(lanes->keys[lane / lanes->group], 0));
    normal_pair pair = {0, 0};
    for (size_t row = 0; row < rows_before + rows; row++) {
      if (row % 2 == 0) {
        uint32_t radial = pcg_next(&stream);
        pair = normal_from_bits(radial, pcg_next(&stream));
      }
      if (row >= rows_before)
        wrong += values[(row - rows_before) * lanes->stride + lane] !=
                 (row % 2 ? pair.second : pair.first);
    }
  }
  return wrong;
}

START_TEST(a_stream_is_the_same_in_any_lane_group_and_grouping_of_draws) {
  pcg32 choices = pcg_from_key(7);
  for (int attempt = 0; attempt < 200; attempt++) {
    bool plain = attempt % 8 == 0;
    size_t group = plain || attempt % 2 ? 1 : 1 + pcg_next(&choices) % 20;
    size_t streams = plain ? 1 : 1 + pcg_next(&choices) % (attempt % 5 ? 20 : 600 / group + 300);
    noise lanes;
    noise_create(&lanes, plain ? 1 : round_up(streams * group, DSML_LANE_BLOCK) + DSML_LANE_BLOCK);
    for (size_t s = 0; s < streams; s++)
      lanes.keys[s] = key_child((uint64_t)attempt, s);
    noise_restart(&lanes, group);
    for (size_t draw = 0, before = 0; draw < (plain ? 40 : 5); draw++) {
      size_t rows = pcg_next(&choices) % (!plain ? 40 : draw % 9 == 4 ? 1500 : 20);
      noise_uniforms(&lanes, streams, draw);
      const double *values = noise_normals(&lanes, streams, rows);
      ck_assert_uint_eq(lane_mismatches(&lanes, streams, values, rows, before), 0);
      before += rows;
      streams -= pcg_next(&choices) % streams / 2;
    }
    noise_destroy(&lanes);
  }
}
END_TEST

START_TEST(uniforms_are_each_streams_own_and_strictly_inside_the_interval) {
  noise lanes;
  noise_create(&lanes, 48);
  for (size_t s = 0; s < 7; s++)
    lanes.keys[s] = s;
  noise_restart(&lanes, 3);
  const double *values = noise_uniforms(&lanes, 7, 5);
  for (size_t lane = 0; lane < 21; lane++) {
    pcg32 stream = pcg_from_key(key_child(lane / 3, 1));
    for (size_t row = 0; row < 5; row++)
      ck_assert_double_eq(values[row * 48 + lane], pcg_uniform(&stream));
  }
  ck_assert_double_gt(uniform_from_bits(0, 0), 0);
  ck_assert_double_lt(uniform_from_bits(UINT32_MAX, UINT32_MAX), 1);
  noise_destroy(&lanes);
}
END_TEST

static double exact_radius(uint32_t bits) {
  return sqrt(-2 * log((bits + 0.5) * 0x1p-32));
}

static double radius_of(normal_pair pair) {
  return hypot((double)pair.first, (double)pair.second);
}

START_TEST(tails_are_exact_out_to_six_and_three_quarter_sigma) {
  double worst = 0;
  for (uint64_t bits = 0; bits < 0xf0000000; bits += 1 + bits / 5000)
    worst =
        fmax(worst, fabs(radius_of(normal_from_bits((uint32_t)bits, (uint32_t)key_child(3, bits))) -
                         exact_radius((uint32_t)bits)));
  ck_assert_double_lt(worst, 3e-6);
  ck_assert_double_gt(normal_from_bits(0, 0x80000000).first, 6.75);
  ck_assert_double_lt(normal_from_bits(0, 0x80000001).first, -6.75);
  ck_assert_double_lt(radius_of(normal_from_bits(UINT32_MAX, 0)), 1e-3);

  /* Beyond 5 sigma the radii are few enough to count through, against the exact tail. */
  const int angles = 1024;
  for (int halves = 10; halves <= 13; halves++) {
    double beyond = 0, sigma = halves / 2.0;
    for (uint32_t bits = 0; exact_radius(bits) > sigma - 0.01; bits++)
      for (int a = 0; a < angles; a++)
        beyond += normal_from_bits(bits, (uint32_t)key_child(bits, (uint64_t)a)).first > sigma;
    ck_assert_double_eq_tol(beyond / angles * 0x1p-32 / (erfc(sigma / sqrt(2)) / 2), 1,
                            halves < 13 ? 0.05 : 0.25);
  }
}
END_TEST

START_TEST(normals_have_the_moments_and_the_distribution) {
  enum { COUNT = 1 << 22, BINS = 256 };
  double *values = allocate(COUNT, sizeof *values), sums[7] = {0}, counts[BINS] = {0};
  normals_fill(11, values, COUNT);
  for (size_t i = 0; i < COUNT; i++) {
    double power = 1;
    for (int k = 1; k <= 6; k++)
      sums[k] += power *= values[i];
    counts[(int)(BINS * erfc(values[i] / sqrt(2)) / 2)]++;
  }
  const double moments[] = {1, 0, 1, 0, 3, 0, 15}, variances[] = {0, 1, 2, 15, 96, 945, 10170};
  for (int k = 1; k <= 6; k++)
    ck_assert_double_eq_tol(sums[k] / COUNT, moments[k], 4 * sqrt(variances[k] / COUNT));
  double chi_square = 0, expected = (double)COUNT / BINS;
  for (int bin = 0; bin < BINS; bin++)
    chi_square += pow(counts[bin] - expected, 2) / expected;
  ck_assert_double_eq_tol(chi_square, BINS - 1, 4 * sqrt(2 * (BINS - 1)));
  free(values);
}
END_TEST

enum { STREAMS = 64, LENGTH = 4096 };

/* The mean square of the correlations between streams, scaled to be 1 if they are independent. */
static double cross_correlation(double (*values)[LENGTH], int lag, bool of_squares) {
  double squares = 0;
  for (int a = 0; a < STREAMS; a++)
    for (int b = 0; b < a; b++) {
      double sum = 0;
      for (int t = lag; t < LENGTH; t++) {
        double x = values[a][t], y = values[b][t - lag];
        sum += of_squares ? (x * x - 1) * (y * y - 1) / 2 : x * y;
      }
      squares += sum * sum / (LENGTH - lag);
    }
  return squares / (STREAMS * (STREAMS - 1) / 2.0);
}

START_TEST(streams_with_neighbouring_keys_are_uncorrelated) {
  static double values[STREAMS][LENGTH];
  const double tolerance = 4 * sqrt(2 / (STREAMS * (STREAMS - 1) / 2.0));
  for (int s = 0; s < STREAMS; s++)
    normals_fill(key_child(key_child(0, (uint64_t)s / 8), (uint64_t)s % 8), values[s], LENGTH);
  for (int lag = 0; lag < 3; lag++) {
    ck_assert_double_eq_tol(cross_correlation(values, lag, false), 1, tolerance);
    ck_assert_double_eq_tol(cross_correlation(values, lag, true), 1, tolerance);
  }
  /* The control: the statistic notices one stream that stands twice. */
  normals_fill(key_child(key_child(0, 0), 0), values[1], LENGTH);
  ck_assert_double_gt(cross_correlation(values, 0, false), 1 + tolerance);
}
END_TEST

RUN_TESTS(pcg_matches_the_reference, a_stream_is_the_same_in_any_lane_group_and_grouping_of_draws,
          uniforms_are_each_streams_own_and_strictly_inside_the_interval,
          tails_are_exact_out_to_six_and_three_quarter_sigma,
          normals_have_the_moments_and_the_distribution,
          streams_with_neighbouring_keys_are_uncorrelated)
