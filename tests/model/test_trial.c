#include "base/pcg.h"
#include "base/text.h"
#include "model/trial.h"
#include "model/workspace.h"
#include "support/suite.h"
#include "systems/catalog.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
  setting_list given;
  options job;
  memory_budget memory;
  simulator *system;
  void *start;
} fixture;

static void open_table(fixture *self, const dsml_system *table, int64_t lanes) {
  *self = (fixture){.memory.limit = INFINITY};
  if (lanes)
    settings_add(&self->given, "run.lanes", "test",
                 (setting_value){.type = VALUE_INTEGER, .integer = lanes});
  if (strcmp(table->name, "ou") == 0 || strcmp(table->name, "walk") == 0)
    settings_add(&self->given, "system.reward_noise", "test",
                 (setting_value){.type = VALUE_REAL, .real = 0.5});
  options_create(&self->job, &self->given, "test", ".");
  error err;
  self->system = simulator_open(table, NULL,
                                &(simulator_request){&self->job, ".", &self->memory, false}, &err);
  ck_assert_msg(self->system, "%s", err.message);
  self->start = state_create(self->system);
  ck_assert(simulator_init(self->system, 5, self->start, &err));
}

static void close_fixture(fixture *self) {
  free(self->start);
  simulator_close(self->system);
  options_destroy(&self->job);
  settings_destroy(&self->given);
}

enum { MOST_ROWS = 40, MOST_COLUMNS = 30, MOST_STATE = 64 };

typedef struct {
  double sums[MOST_ROWS * MOST_COLUMNS];
  double candidates[MOST_ROWS * MOST_STATE / 8];
} results;

static trial random_trial(pcg32 *choices, int64_t *lengths) {
  trial work = {.rule = {.key = pcg_next(choices), .row_field = ROW_NO_VALUES}, .lengths = lengths};
  work.rule.lead_steps = pcg_next(choices) % 40;
  work.rule.scores = pcg_next(choices) % 3 ? 0 : 1 + pcg_next(choices) % 5;
  work.rule.shared_noise = pcg_next(choices) % 2;
  work.rows = work.sums_stride = 1 + pcg_next(choices) % MOST_ROWS;
  work.columns = 1 + pcg_next(choices) % MOST_COLUMNS;
  int64_t longest = pcg_next(choices) % 4 ? pcg_next(choices) % 90 : 0;
  for (size_t j = 0; j < work.columns; j++)
    lengths[j] = work.rule.scores ? longest : 1 + longest / (int64_t)(j + 1);
  return work;
}

/* Runs the trial as four rectangles that meet at (row, column), last first. */
static void run_cut(trial work, const fixture *on, size_t row, size_t column, results *into) {
  *into = (results){{0}, {0}};
  work.start = on->start;
  work.sums = into->sums;
  work.candidates = into->candidates;
  const rectangle parts[] = {{row, work.rows - row, column, work.columns - column},
                             {0, row, column, work.columns - column},
                             {row, work.rows - row, 0, column},
                             {0, row, 0, column}};
  for (size_t i = 0; i < COUNT_OF(parts); i++) {
    trial part = trial_part(&work, on->system, parts[i]);
    error err;
    ck_assert_msg(trial_run(&part, on->system, &err), "%s", err.message);
  }
}

static void check_same_bits(const dsml_system *one, const dsml_system *other) {
  pcg32 choices = pcg_from_key(3);
  for (int attempt = 0; attempt < 40; attempt++) {
    fixture whole, cut;
    open_table(&whole, one, 0);
    open_table(&cut, other, attempt % 4 ? 1 + pcg_next(&choices) % 70 : 1);
    int64_t lengths[MOST_COLUMNS];
    trial work = random_trial(&choices, lengths);
    static results expected, got;
    run_cut(work, &whole, 0, 0, &expected);
    size_t row = pcg_next(&choices) % work.rows;
    run_cut(work, &cut, row, pcg_next(&choices) % work.columns, &got);
    ck_assert_double_ne(expected.sums[0], 0);
    ck_assert_mem_eq(&got, &expected, sizeof got);
    close_fixture(&whole);
    close_fixture(&cut);
  }
}

static void check_long_futures(const dsml_system *one, const dsml_system *other) {
  enum { ROWS = 13, COLUMNS = 200 };
  static double sums[2][ROWS * COLUMNS];
  int64_t lengths[COLUMNS];
  for (size_t j = 0; j < COLUMNS; j++)
    lengths[j] = 3001 / (int64_t)(j + 1) - 15;
  for (int i = 0; i < 2; i++) {
    fixture own;
    open_table(&own, i ? other : one, 0);
    trial work = {{7, 3, 0, true, ROW_NO_VALUES},
                  ROWS,
                  COLUMNS,
                  own.start,
                  .lengths = lengths,
                  .sums = sums[i],
                  .sums_stride = ROWS};
    recorder timed = {.wanted.timed = true};
    error err;
    ck_assert(trial_record(&work, own.system, &timed, &err) && timed.found.drew);
    ck_assert_double_gt(timed.seconds[ROWS - 1], 0);
    recorder_destroy(&timed);
    close_fixture(&own);
  }
  ck_assert_mem_eq(sums[0], sums[1], sizeof sums[0]);
}

static int advance_and_draw(dsml_call *call, int64_t steps) {
  call->normals(call, 1);
  return DSML_OK;
}

START_TEST(a_system_that_has_shared_normals_may_not_draw_others) {
  error err;
  dsml_system table = *catalog_named("ou", &err);
  table.advance = advance_and_draw;
  fixture own;
  open_table(&own, &table, 0);
  trial work = {{.shared_noise = true, .row_field = ROW_NO_VALUES},
                1,
                1,
                own.start,
                .lengths = &(int64_t){5},
                .sums = &(double){0},
                .sums_stride = 1};
  ck_assert(!trial_run(&work, own.system, &err) && strstr(err.message, "may not draw"));
  close_fixture(&own);
}
END_TEST

START_TEST(any_cut_any_lane_count_and_either_entry_give_the_same_bits) {
  const char *names[] = {"ou", "walk", "taffy"};
  for (size_t i = 0; i < COUNT_OF(names); i++) {
    error err;
    const dsml_system *table = catalog_named(names[i], &err);
    dsml_system stepwise = *table;
    stepwise.advance = NULL;
    check_same_bits(table, table);
    check_same_bits(table, &stepwise);
    check_long_futures(table, &stepwise);
  }
}
END_TEST

/* Fields of every size, written once for lanes; a stride of 1 makes it a plain system. */
static int mixed_setup(dsml_setup *host) {
  host->field(host, "count", DSML_U8, 1, (size_t[]){3}, "");
  host->field(host, "x", DSML_F32, 2, (size_t[]){2, 2}, "");
  host->field(host, "time", DSML_I64, 0, NULL, "");
  return DSML_OK;
}

static int mixed_setup_with_lanes(dsml_setup *host) {
  host->lanes = 100;
  return mixed_setup(host);
}

static int mixed_step(dsml_call *call) {
  uint8_t *count = call->fields[0];
  float *x = call->fields[1];
  const double *xi = call->normals(call, 3), *u = call->uniforms(call, 1);
  const uint64_t *seeds = call->seeds(call);
  for (size_t l = 0; l < call->lanes; l++) {
    count[seeds[l] % 3 * call->stride + l]++;
    for (size_t i = 0; i < 3; i++)
      x[(i + 1) * call->stride + l] += (float)(xi[i * call->stride + l] * u[l]);
    ((int64_t *)call->fields[2])[l]++;
  }
  return DSML_OK;
}

static int mixed_score(dsml_call *call) {
  for (size_t l = 0; l < call->lanes; l++)
    call->score[l] = 1 + (double)((float *)call->fields[1])[3 * call->stride + l] +
                     ((uint8_t *)call->fields[0])[2 * call->stride + l];
  return DSML_OK;
}

static const dsml_system mixed = {.size = sizeof(dsml_system),
                                  .name = "mixed",
                                  .setup = mixed_setup,
                                  .step = mixed_step,
                                  .score = mixed_score};

START_TEST(lanes_give_the_bits_of_plain_arrays) {
  dsml_system with_lanes = mixed;
  with_lanes.setup = mixed_setup_with_lanes;
  check_same_bits(&mixed, &with_lanes);
}
END_TEST

static int score_time(dsml_call *call) {
  *call->score = (double)*(int64_t *)call->fields[2];
  return DSML_OK;
}

START_TEST(scores_fall_at_the_stated_times) {
  dsml_system clock = mixed;
  clock.score = score_time;
  fixture on;
  open_table(&on, &clock, 0);
  static results got;
  trial work = {.rule = {.lead_steps = 5, .row_field = ROW_NO_VALUES},
                .rows = 1,
                .columns = 3,
                .lengths = (int64_t[]){15, 5, 1},
                .sums_stride = 1};
  run_cut(work, &on, 0, 0, &got);
  ck_assert_double_eq(got.sums[0], 195); /* 6 + ... + 20 */
  ck_assert_double_eq(got.sums[1], 40);
  ck_assert_double_eq(got.sums[2], 6);
  ck_assert_int_eq(trial_cost(&work), 5 + 2 * 21);

  work.columns = 1;
  work.rule.scores = 4;
  run_cut(work, &on, 0, 0, &got);
  ck_assert_double_eq(got.sums[0], 8 + 12 + 16 + 20);
  close_fixture(&on);
}
END_TEST

START_TEST(shared_futures_are_the_same_in_every_row_and_independent_ones_are_not) {
  fixture on;
  open_table(&on, &mixed, 0);
  for (int shared = 0; shared < 2; shared++) {
    static results got;
    trial work = {.rule = {.shared_noise = shared, .row_field = ROW_NO_VALUES},
                  .rows = 2,
                  .columns = 2,
                  .lengths = (int64_t[]){9, 9},
                  .sums_stride = 2};
    run_cut(work, &on, 0, 0, &got);
    ck_assert_int_eq(got.sums[0] == got.sums[1], shared);
    ck_assert_double_ne(got.sums[0], got.sums[2]);
  }
  close_fixture(&on);
}
END_TEST

START_TEST(a_table_with_advance_and_no_step_is_refused) {
  error err;
  dsml_system table = mixed;
  table.step = NULL;
  table.advance = catalog_named("ou", &err)->advance;
  fixture on = {.memory.limit = INFINITY};
  options_create(&on.job, &on.given, "test", ".");
  ck_assert(
      !simulator_open(&table, NULL, &(simulator_request){&on.job, ".", &on.memory, false}, &err));
  ck_assert(strstr(err.message, "no step"));
  close_fixture(&on);
}
END_TEST

RUN_TESTS(a_system_that_has_shared_normals_may_not_draw_others,
          a_table_with_advance_and_no_step_is_refused,
          any_cut_any_lane_count_and_either_entry_give_the_same_bits,
          lanes_give_the_bits_of_plain_arrays, scores_fall_at_the_stated_times,
          shared_futures_are_the_same_in_every_row_and_independent_ones_are_not)
