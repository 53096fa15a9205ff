/* Plays rounds through the scheduler on imaginary ranks, where a step takes one unit of time. */
#include "base/pcg.h"
#include "run/scheduler.h"
#include "support/jobs.h"
#include "support/suite.h"

#include <stdlib.h>

typedef struct {
  int mutants, mu, tau;
  size_t ranks;
  double slowness; /* of rank 0 */
} scene;

typedef struct {
  double efficiency; /* against the bound set by the total work and the longest future */
  size_t pieces, cells_not_run_once;
} score;

static double run_piece(const trial *whole, rectangle part, int *runs) {
  double steps = (double)whole->rule.lead_steps;
  for (size_t column = part.column; column < part.column + part.columns; column++) {
    steps += (double)whole->lengths[column];
    for (size_t row = part.row; row < part.row + part.rows; row++)
      runs[column * whole->rows + row]++;
  }
  return steps * (double)part.rows;
}

static score play(scene given) {
  test_job *source =
      test_job_open("system.name = 'walk'\n[dsml]\ntuner = 'off'\nmutants = %d\nmu = %d\ntau = %d",
                    given.mutants, given.mu, given.tau);
  order work = {.job = source->job};
  error err;
  ck_assert(source->job->algorithm->ask(source->job->search, 0, &work.round, &err));
  const trial *whole = work.round.trials;
  int *runs = allocate(whole->rows * whole->columns, sizeof *runs);
  double *free_at = allocate(given.ranks, sizeof *free_at), end = 0;
  scheduler planner = {.ranks = given.ranks};
  scheduler_add(&planner, &work);
  score result = {0};
  while (planner.count) {
    size_t rank = 0;
    for (size_t other = 1; other < given.ranks; other++)
      rank = free_at[other] <= free_at[rank] ? other : rank;
    double slowness = rank ? 1 : given.slowness;
    queued_piece taken;
    double running = 0; /* a step and its score cost 2 */
    for (size_t other = 0; other < given.ranks; other++)
      running += isfinite(free_at[other]) ? 2 * (free_at[other] - free_at[rank]) : 0;
    if (!scheduler_take(&planner, slowness, running, &taken)) {
      free_at[rank] = INFINITY;
      continue;
    }
    free_at[rank] += slowness * run_piece(whole, taken.piece.part, runs);
    end = fmax(end, free_at[rank]);
    result.pieces++;
  }
  for (size_t cell = 0; cell < whole->rows * whole->columns; cell++)
    result.cells_not_run_once += runs[cell] != 1;
  double total = run_piece(whole, (rectangle){0, whole->rows, 0, whole->columns}, runs);
  double speed = (double)given.ranks - 1 + 1 / given.slowness;
  result.efficiency = fmax(total / speed, given.tau) / end;
  free(runs);
  free(free_at);
  scheduler_destroy(&planner);
  test_job_close(source);
  return result;
}

START_TEST(every_cell_runs_once_in_few_pieces) {
  pcg32 stream = pcg_from_key(1);
  for (int attempt = 0; attempt < 300; attempt++) {
    int mu = 1 + (int)(pcg_next(&stream) % 30), mutants = 1 + (int)(pcg_next(&stream) % 70);
    int tau = mu + 1 + (int)(pcg_next(&stream) % 600);
    size_t ranks = 2 + pcg_next(&stream) % 99;
    score result = play((scene){mutants, mu, tau, ranks, attempt % 2 ? 1 : 3});
    ck_assert_uint_eq(result.cells_not_run_once, 0);
    ck_assert_uint_le(result.pieces, 16 * ranks);
  }
}
END_TEST

START_TEST(ranks_finish_close_to_the_bound) {
  const scene scenes[] = {{10, 5, 20, 63, 1},     {10, 10, 100, 63, 1},    {10, 5, 400, 63, 1},
                          {16, 5, 400, 63, 1},    {20, 5, 400, 63, 1},     {32, 5, 400, 63, 1},
                          {10, 10, 10000, 63, 1}, {64, 2, 50, 63, 1},      {40, 5, 100, 63, 1},
                          {10, 1, 2000, 63, 1},   {10, 5, 400, 2, 1},      {10, 5, 20, 2, 1},
                          {10, 10, 100, 7, 1},    {100, 5, 2000, 1023, 1}, {10, 2, 200, 63, 1},
                          {10, 50, 100, 2, 1},    {10, 20, 100, 2, 1}};
  for (size_t i = 0; i < COUNT_OF(scenes); i++) {
    scene given = scenes[i];
    score even = play(given);
    given.slowness = 3;
    score uneven = play(given);
    ck_assert_double_ge(even.efficiency, 0.9);
    ck_assert_double_ge(uneven.efficiency, 0.8);
  }
}
END_TEST

RUN_TESTS(every_cell_runs_once_in_few_pieces, ranks_finish_close_to_the_bound)
