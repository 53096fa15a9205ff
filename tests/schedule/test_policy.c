/* Plays rounds through the real policy on imaginary ranks, in imaginary time. */
#include "base/noise.h"
#include "base/pcg.h"
#include "base/text.h"
#include "schedule/policy.h"
#include "support/jobs.h"
#include "support/suite.h"

#include <stdlib.h>

typedef struct {
  const char *algorithm;
  int ranks, rounds;
  double unit;     /* seconds per cost */
  double sigma;    /* of the log of a row's time */
  double slowness; /* of rank 1 */
  int loses_after; /* rank 1 dies once so many pieces have ended; 0: never */
  uint64_t seed;
  bool timed;
} scene;

typedef struct {
  scene given;
  policy policy;
  scheduled_round source;
  double now, *ends; /* per rank, of its oldest piece; INFINITY if it has none */
  double *row_factors;
  int *runs;

  /* Results; times are summed over the rounds. */
  size_t pieces, cells_not_run_once;
  double total_work, first_come_seconds;
  double longest_on_rank_1; /* in the last round, as a fraction of the longest cell */
} cluster;

static double seconds_of(const cluster *self, int rank, const piece *work) {
  double factor = 0;
  for (size_t row = work->part.row; row < work->part.row + work->part.rows; row++)
    factor += self->row_factors[row] / (double)work->part.rows;
  return self->given.unit * work->cost * factor * (rank == 1 ? self->given.slowness : 1);
}

static void begin_oldest(cluster *self, int rank) {
  const rank_state *state = &self->policy.ranks[rank];
  self->ends[rank] = state->held_count ? self->now + seconds_of(self, rank, state->held) : INFINITY;
}

static void send(void *context, int rank, const piece *work, sending how) {
  cluster *self = context;
  if (isinf(self->ends[rank]))
    begin_oldest(self, rank);
}

static int first_to_end(const double *ends, int ranks) {
  int first = 0;
  for (int rank = 1; rank < ranks; rank++)
    first = ends[rank] < ends[first] ? rank : first;
  return first;
}

/* Every rank takes the next row as soon as it is free. */
static double first_come(const cluster *self, const trial *whole) {
  double *free_at = allocate((size_t)self->given.ranks, sizeof *free_at), end = 0;
  double row_seconds = self->given.unit * (double)trial_cost(whole) / (double)whole->rows;
  for (size_t row = 0; row < whole->rows; row++)
    end = fmax(end, free_at[first_to_end(free_at, self->given.ranks)] +=
                    row_seconds * self->row_factors[row]);
  free(free_at);
  return end;
}

/* True if that ended the round. */
static bool end_next_piece(cluster *self, const trial *whole) {
  int rank = first_to_end(self->ends, self->given.ranks);
  if (isinf(self->ends[rank]))
    ck_abort_msg("work is left, and no rank has any");
  piece done = *self->policy.ranks[rank].held;
  self->now = self->ends[rank];
  for (size_t column = done.part.column; column < done.part.column + done.part.columns; column++)
    for (size_t row = done.part.row; row < done.part.row + done.part.rows; row++)
      self->runs[column * whole->rows + row]++;
  if (rank == 1)
    self->longest_on_rank_1 =
        fmax(self->longest_on_rank_1, done.longest / round_critical_cost(&self->source.round));
  bool ended = policy_finish(&self->policy, rank, done.part.rows, seconds_of(self, rank, &done),
                             &(piece){0});
  begin_oldest(self, rank);
  if (++self->pieces == (size_t)self->given.loses_after) {
    policy_lose(&self->policy, 1);
    self->ends[1] = INFINITY;
  }
  return ended;
}

static void play_round(cluster *self, uint64_t key) {
  const trial *whole = self->source.round.trials;
  size_t cells = whole->rows * whole->columns;
  self->runs = allocate(cells, sizeof *self->runs);
  normals_fill(key, self->row_factors, whole->rows);
  for (size_t row = 0; row < whole->rows; row++)
    self->row_factors[row] = exp(self->given.sigma * self->row_factors[row]);
  self->first_come_seconds += first_come(self, whole);
  self->total_work += self->given.unit * (double)self->source.cost;
  self->longest_on_rank_1 = 0;
  policy_submit(&self->policy, &self->source, NULL, self->source.round.count);
  do {
    if (self->policy.may_feed)
      policy_feed(&self->policy, self->now);
    if (isinf(self->ends[0]) && policy_take_own(&self->policy, self->now))
      begin_oldest(self, 0);
  } while (!end_next_piece(self, whole));
  for (size_t cell = 0; cell < cells; cell++)
    self->cells_not_run_once += self->runs[cell] != 1;
  free(self->runs);
}

static cluster play(scene given) {
  test_job *opened = test_job_open("%s", given.algorithm);
  cluster self = {given, .source = {.system = opened->job->system, .timed = given.timed}};
  error err;
  ck_assert(job_first_round(opened->job, &self.source.round, &err));
  self.source.cost = round_cost(&self.source.round);
  self.row_factors = allocate(self.source.round.trials->rows, sizeof(double));
  self.ends = allocate((size_t)given.ranks, sizeof(double));
  for (int rank = 0; rank < given.ranks; rank++)
    self.ends[rank] = INFINITY;
  policy_create(&self.policy, given.ranks, send, &self);
  for (int round = 0; round < given.rounds; round++)
    play_round(&self, key_child(given.seed, (uint64_t)round));
  policy_destroy(&self.policy);
  free(self.ends);
  free(self.row_factors);
  test_job_close(opened);
  return self;
}

static cluster play_dsml(int mutants, int mu, int tau, scene given) {
  char *text =
      text_format("system.name = 'walk'\n[dsml]\ntuner = 'off'\nmutants = %d\nmu = %d\ntau = %d",
                  mutants, mu, tau);
  given.algorithm = text;
  cluster played = play(given);
  free(text);
  return played;
}

START_TEST(every_cell_runs_once_in_few_pieces_even_if_a_rank_dies) {
  pcg32 stream = pcg_from_key(1);
  for (int attempt = 0; attempt < 300; attempt++) {
    int mu = 1 + (int)(pcg_next(&stream) % 30), mutants = 1 + (int)(pcg_next(&stream) % 70);
    int tau = mu + 1 + (int)(pcg_next(&stream) % 600), ranks = 2 + (int)(pcg_next(&stream) % 99);
    scene given = {.ranks = ranks,
                   .rounds = 2,
                   .unit = 1e-5,
                   .sigma = attempt % 3 == 0,
                   .slowness = attempt % 2 ? 1 : 3,
                   .loses_after = attempt % 7};
    cluster played = play_dsml(mutants, mu, tau, given);
    ck_assert_uint_eq(played.cells_not_run_once, 0);
    ck_assert_uint_le(played.pieces, 2 * 24 * (size_t)ranks);
  }
}
END_TEST

START_TEST(ranks_finish_close_to_the_bound) {
  const struct {
    int mutants, mu, tau, ranks;
  } cases[] = {{10, 5, 20, 64},  {10, 10, 100, 64},    {10, 5, 400, 64},    {16, 5, 400, 64},
               {20, 5, 400, 64}, {32, 5, 400, 64},     {10, 10, 10000, 64}, {64, 2, 50, 64},
               {40, 5, 100, 64}, {10, 1, 2000, 64},    {10, 5, 400, 2},     {10, 5, 20, 2},
               {10, 10, 100, 7}, {100, 5, 2000, 1024}, {10, 2, 200, 64},    {10, 50, 100, 2},
               {10, 20, 100, 2}};
  for (size_t i = 0; i < 2 * COUNT_OF(cases); i++) {
    scene given = {
        .ranks = cases[i / 2].ranks, .rounds = 12, .unit = 1e-3, .slowness = i % 2 ? 3 : 1};
    int mu = cases[i / 2].mu, tau = cases[i / 2].tau;
    cluster played = play_dsml(cases[i / 2].mutants, mu, tau, given);
    double speed = working_ranks(given.ranks) - 1 + 1 / given.slowness;
    double bound = fmax(played.total_work / speed, given.rounds * given.unit * (2 * tau - mu));
    ck_assert_msg(bound / played.now >= (i % 2 ? 0.8 : 0.9), "case %zu: %g", i, bound / played.now);
  }
}
END_TEST

START_TEST(a_short_round_stays_on_rank_0_once_it_is_known_to_be_short) {
  cluster played =
      play_dsml(10, 1, 2, (scene){.ranks = 4, .rounds = 100, .unit = 1e-8, .slowness = 1});
  ck_assert_uint_le(played.pieces, 99 + 10);
  ck_assert_double_ge(played.policy.usage.unshared_seconds, 0.98 * played.total_work);
}
END_TEST

/* The first round scores the start as well as the samples. */
static cluster play_cns(int rows, scene given) {
  char *text = text_format("system.name = 'sphere'\nrun.lanes = 1\n[cns]\nsamples = %d", rows - 1);
  given.algorithm = text;
  cluster played = play(given);
  free(text);
  return played;
}

START_TEST(uneven_evaluations_take_no_longer_than_in_a_first_come_queue) {
  const int ranks[] = {2, 4, 8, 13, 16, 64, 256};
  for (size_t i = 0; i < COUNT_OF(ranks); i++)
    for (uint64_t seed = 0; seed < 6; seed++) {
      scene given = {.ranks = ranks[i],
                     .rounds = 10,
                     .unit = 0.1,
                     .sigma = 1,
                     .slowness = 1,
                     .seed = seed,
                     .timed = seed % 2};
      cluster played = play_cns(8 * ranks[i], given);
      ck_assert_uint_eq(played.pieces, 10 * 8 * (size_t)ranks[i]);
      ck_assert_msg(played.now <= 1.1 * played.first_come_seconds, "%d ranks: %g", ranks[i],
                    played.now / played.first_come_seconds);
    }
}
END_TEST

START_TEST(as_many_costly_evaluations_as_ranks_take_one_wave) {
  cluster played = play_cns(64, (scene){.ranks = 64, .rounds = 3, .unit = 60, .slowness = 1});
  ck_assert_double_eq_tol(played.now, 3 * 60, 1e-6);
}
END_TEST

START_TEST(a_slow_rank_is_spared_the_long_futures_and_its_control_is_not) {
  for (uint64_t seed = 0; seed < 10; seed++)
    for (int is_slow = 0; is_slow < 2; is_slow++) {
      scene given = {.ranks = 16,
                     .rounds = 8,
                     .unit = 1e-3,
                     .sigma = 0.2,
                     .slowness = is_slow ? 3 : 1,
                     .seed = seed};
      double longest = play_dsml(6, 5, 400, given).longest_on_rank_1;
      ck_assert_msg(is_slow ? longest < 0.3 : longest == 1, "seed %d: %g", (int)seed, longest);
    }
}
END_TEST

/* How often a rank counts as slow, over its last 500 of 1,000 evaluations among seven others. */
static double share_counted_slow(double factor, uint64_t seed) {
  enum { RANKS = 8, EACH = 1000 };
  static double lags[RANKS * EACH];
  rank_speed speeds[RANKS] = {0};
  lag_scatter scatter = {0};
  normals_fill(seed, lags, COUNT_OF(lags));
  int counted = 0;
  for (size_t i = 0; i < COUNT_OF(lags); i++) {
    speed_observe(&speeds[i % RANKS], &scatter, lags[i] + (i % RANKS ? 0 : log(factor)), true);
    counted +=
        2 * i >= COUNT_OF(lags) && i % RANKS == 0 && speed_slowness(speeds, &scatter) > SLOW_RANK;
  }
  return counted / (EACH / 2.0);
}

START_TEST(log_normal_times_do_not_make_a_rank_slow_and_a_slow_one_shows_through_them) {
  for (uint64_t seed = 0; seed < 20; seed++) {
    ck_assert_double_le(share_counted_slow(1, seed), 0.01);
    ck_assert_double_ge(share_counted_slow(4, seed), 0.8);
  }
}
END_TEST

START_TEST(one_long_evaluation_among_even_ones_is_no_sign_of_a_slow_rank) {
  rank_speed speed = {0};
  lag_scatter scatter = {0};
  for (int i = 0; i < 300; i++) {
    speed_observe(&speed, &scatter, i == 250 ? log(100) : 0, true);
    ck_assert_double_le(speed_slowness(&speed, &scatter), SLOW_RANK);
  }
}
END_TEST

RUN_TESTS(uneven_evaluations_take_no_longer_than_in_a_first_come_queue,
          as_many_costly_evaluations_as_ranks_take_one_wave,
          a_slow_rank_is_spared_the_long_futures_and_its_control_is_not,
          log_normal_times_do_not_make_a_rank_slow_and_a_slow_one_shows_through_them,
          one_long_evaluation_among_even_ones_is_no_sign_of_a_slow_rank,
          every_cell_runs_once_in_few_pieces_even_if_a_rank_dies, ranks_finish_close_to_the_bound,
          a_short_round_stays_on_rank_0_once_it_is_known_to_be_short)
