/* CNS at the width of many ranks, against simulated time. */
#include "base/normal.h"
#include "base/pcg.h"
#include "optimise/cns/selection.h"
#include "support/jobs.h"
#include "support/suite.h"

#include <stdlib.h>

enum { SEEDS = 9, SLOTS = 63 };

#define ARRIVAL "order = 'arrival'\n"

typedef struct {
  const char *name, *keys;
  int dimension, parallel;
  double slow_below; /* a point whose first value is below this takes ten times as long */
} problem;

static test_job *open_problem(problem task, int seed) {
  return test_job_open("seed = %d\nparallel = %d\n[system]\nname = '%s'\ndimension = %d\n"
                       "[cns]\nmean = 3\nsigma = 2\n%s",
                       seed, task.parallel, task.name, task.dimension, task.keys);
}

/* Log-normal with a sigma of 1 and a mean of 1. */
static double duration(problem task, const trial *work, pcg32 *stream) {
  uint32_t radial = pcg_next(stream);
  double usual = exp(normal_from_bits(radial, pcg_next(stream)).first - 0.5);
  return *(const double *)work->row_values < task.slow_below ? 10 * usual : usual;
}

/* In mean evaluations, with a rank for each slot. */
static double time_by_arrival(problem task, int seed) {
  const double longest = 30000;
  test_job *run = open_problem(task, seed);
  const job *source = run->job;
  trial *slots = source->setup.slots.trials;
  pcg32 stream = pcg_from_key((uint64_t)seed);
  double ends[SLOTS], now = 0;
  for (int i = 0; i < task.parallel; i++)
    ends[i] = duration(task, &slots[i], &stream);
  outcome result = {0};
  error err;
  while (!(result.exact && result.score <= 1e-8) && now < longest) {
    size_t next = 0;
    for (int i = 1; i < task.parallel; i++)
      next = ends[i] < ends[next] ? (size_t)i : next;
    now = ends[next];
    if (!trial_run(&slots[next], source->system, &err))
      ck_abort_msg("%s", err.message);
    result = (outcome){0};
    source->algorithm->arrive(source->search, next, &result);
    ends[next] = now + duration(task, &slots[next], &stream);
  }
  test_job_close(run);
  return now;
}

static double spent_by_generations(problem task, int seed, bool counts_generations) {
  test_job *run = open_problem(task, seed);
  double generations = 1;
  while (!(test_job_generation(run).score <= 1e-8) && run->cost < 2000000)
    generations++;
  double cost = (double)run->cost;
  test_job_close(run);
  return counts_generations ? generations : cost;
}

static double generations_of(problem task, int seed) {
  return spent_by_generations(task, seed, true);
}

static double time_on_one_rank(problem task, int seed) {
  return spent_by_generations((problem){task.name, "", task.dimension, 1}, seed, false);
}

static double median_of(double (*measure)(problem, int), problem task) {
  double values[SEEDS];
  ranked order[SEEDS];
  for (int seed = 0; seed < SEEDS; seed++)
    values[seed] = measure(task, seed);
  rank_losses(values, SEEDS, order);
  return order[SEEDS / 2].loss;
}

/* pycma 4's medians. */
START_TEST(a_wide_batch_needs_no_more_generations_than_cma_es) {
  const int samples[] = {64, 256, 1024};
  const double ellipsoid[] = {158, 77, 45}, rosenbrock[] = {246, 135, 89};
  for (size_t i = 0; i < COUNT_OF(samples); i++) {
    ck_assert_double_le(median_of(generations_of, (problem){"ellipsoid", "", 10, samples[i]}),
                        ellipsoid[i]);
    ck_assert_double_le(median_of(generations_of, (problem){"rosenbrock", "", 10, samples[i]}),
                        rosenbrock[i]);
  }
}
END_TEST

static double cost_to_the_end(problem task, int seed) {
  test_job *run = open_problem(task, seed);
  outcome last = {0};
  while (!run->job->algorithm->finished(run->job->search))
    last = test_job_generation(run);
  ck_assert_double_le(last.score, 1e-16);
  double cost = (double)run->cost;
  test_job_close(run);
  return cost;
}

/* A region that only halves in a round takes over 15 rounds. */
START_TEST(a_wide_descent_ends_within_a_few_rounds_of_its_minimum) {
  problem task = {"sphere", "restarts = 0\ndescent = true", 6, 32};
  ck_assert_double_le(median_of(cost_to_the_end, task), 9 * task.parallel);
}
END_TEST

static double speed_up(const char *name, const char *keys, int dimension) {
  problem task = {name, keys, dimension, SLOTS, -INFINITY};
  return median_of(time_on_one_rank, task) / median_of(time_by_arrival, task);
}

START_TEST(by_arrival_63_slots_are_many_times_faster_than_one_rank) {
  ck_assert_double_ge(speed_up("ellipsoid", ARRIVAL, 10), 20);
  ck_assert_double_ge(speed_up("rosenbrock", ARRIVAL, 10), 14);
  ck_assert_double_ge(speed_up("ellipsoid", ARRIVAL "family = 'diagonal'", 10), 15);
}
END_TEST

/* Rosenbrock's optimum is at 1, and the others' at 0. Just above it, half of the last generations'
 * samples are quick. */
START_TEST(an_optimum_among_slow_points_is_found) {
  const problem tasks[] = {{"ellipsoid", ARRIVAL, 10, SLOTS, 1},
                           {"ellipsoid", ARRIVAL, 10, SLOTS, 1e-30},
                           {"rosenbrock", ARRIVAL, 10, SLOTS, 1.5},
                           {"rosenbrock", ARRIVAL, 10, SLOTS, 1 + 1e-12}};
  for (size_t i = 0; i < COUNT_OF(tasks); i++) {
    problem all_slow = tasks[i];
    all_slow.slow_below = INFINITY;
    ck_assert_double_le(median_of(time_by_arrival, tasks[i]),
                        1.2 * median_of(time_by_arrival, all_slow));
  }
}
END_TEST

START_TEST(restarts_by_arrival_solve_rastrigin) {
  problem task = {"rastrigin", ARRIVAL, 10, SLOTS, -INFINITY};
  ck_assert_double_le(SLOTS * median_of(time_by_arrival, task), 150000);
}
END_TEST

RUN_TESTS(a_wide_batch_needs_no_more_generations_than_cma_es,
          a_wide_descent_ends_within_a_few_rounds_of_its_minimum,
          by_arrival_63_slots_are_many_times_faster_than_one_rank,
          an_optimum_among_slow_points_is_found, restarts_by_arrival_solve_rastrigin)
