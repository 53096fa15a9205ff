/* The global model by itself, on losses that the test works out. */
#include "base/noise.h"
#include "optimise/global/global.h"
#include "optimise/portfolio.h"
#include "support/jobs.h"
#include "support/suite.h"

#include <stdlib.h>

typedef double objective(const double *x, double *outputs);

typedef struct {
  test_job *job;
  evaluator *known;
  point_table *recent, round;
  global_model model;
} rig;

static void open_rig(rig *self, int seed, int dimension, const char *keys) {
  self->job = test_job_open("seed = %d\n[system]\nname = 'sphere'\ndimension = %d\n[cns]\n"
                            "costly = true\n%s",
                            seed, dimension, keys);
  self->known = &((portfolio *)self->job->job->search)->evaluator;
  self->recent = &self->known->archive.recent;
  ck_assert(space_is_boxed(&self->known->settings->space));
  global_create(&self->model, self->known);
  points_create(&self->round, self->known->settings, WITH_ALL);
}

static void close_rig(rig *self) {
  global_proposer.destroy(&self->model);
  points_destroy(&self->round);
  test_job_close(self->job);
}

static void propose(rig *self, size_t places) {
  self->round.count = 0;
  global_proposer.propose(&self->model, self->recent->count, places, &self->round);
}

static void run(rig *self, objective *loss, int rounds, size_t places) {
  for (int i = 0; i < rounds; i++) {
    propose(self, places);
    for (size_t row = 0; row < self->round.count; row++) {
      self->round.losses[row] =
          loss(point_values(&self->round, row), point_outputs(&self->round, row));
      point_archive_record(&self->known->archive, &self->round, row, false);
    }
  }
}

static const double *answer_of(rig *self) {
  size_t row = global_estimate(&self->model);
  ck_assert(row != NO_POINT);
  return point_values(self->recent, row);
}

static const char square[] = "lower = 0\nupper = 1\n";

static double bowl(const double *x, double *outputs) {
  return pow(x[0] - 0.3, 2) + pow(x[1] - 0.8, 2);
}

START_TEST(a_first_round_fills_each_coordinate_evenly) {
  rig self;
  open_rig(&self, 1, 6, square);
  propose(&self, 63);
  ck_assert_int_eq(self.round.count, 63);
  int counts[6][7] = {0};
  for (size_t cell = 0; cell < 63 * 6; cell++)
    counts[cell % 6][(int)(7 * ((double *)point_values(&self.round, 0))[cell])]++;
  for (size_t cell = 0; cell < 6 * 7; cell++)
    ck_assert_int_le(abs(counts[cell / 7][cell % 7] - 9), 3);
  ck_assert(global_estimate(&self.model) == NO_POINT);
  ck_assert(isnan(global_estimate_at(&self.model, point_values(&self.round, 0)).mean));
  close_rig(&self);
}
END_TEST

static double disguised_bowl(const double *x, double *outputs) {
  return 1e-6 + 1e-9 * bowl((double[]){x[0] * 1e9, (x[1] - 1.7e9) / 1e5}, outputs);
}

START_TEST(units_and_offsets_do_not_matter) {
  rig plain, disguised;
  open_rig(&plain, 1, 2, square);
  open_rig(&disguised, 1, 2, "lower = [0, 1.7e9]\nupper = [1e-9, 1.7001e9]");
  run(&plain, bowl, 14, 1);
  run(&disguised, disguised_bowl, 14, 1);
  ck_assert_double_lt(bowl(answer_of(&plain), NULL), 1e-3);
  for (size_t row = 0; row < 14; row++)
    ck_assert_double_eq_tol(plain.recent->losses[row], (disguised.recent->losses[row] - 1e-6) * 1e9,
                            1e-8);
  close_rig(&plain);
  close_rig(&disguised);
}
END_TEST

/* Least at a rate of 0.001, a phase on the seam, the third method and a depth of 7. */
static double tuning(const double *x, double *outputs) {
  return pow(log10(x[0]) + 3, 2) + 1 - cos(x[1]) + (x[2] == 2 ? pow(x[3] - 7, 2) / 50 : 1.5);
}

START_TEST(every_kind_of_parameter_is_searched) {
  rig self;
  open_rig(&self, 1, 4,
           "[parameters]\na = {kind = 'log', lower = 1e-6, upper = 1}\n"
           "b = {kind = 'periodic', lower = 0, upper = 6.283185307179586}\n"
           "c = {choices = ['x', 'y', 'z']}\n"
           "d = {kind = 'integer', lower = 1, upper = 20, when = {c = 'z'}}");
  run(&self, tuning, 15, 4);
  ck_assert_double_lt(tuning(answer_of(&self), NULL), 0.01);
  close_rig(&self);
}
END_TEST

static int leaves_out_the_diagonal(dsml_call *call) {
  const double *x = call->fields[0];
  *call->score = x[0] != x[call->stride];
  return DSML_OK;
}

START_TEST(no_point_is_known_pending_or_infeasible) {
  rig self;
  open_rig(&self, 1, 2,
           "[parameters]\na = {kind = 'integer', lower = 0, upper = 5}\n"
           "b = {kind = 'integer', lower = 0, upper = 5}");
  ((simulator *)self.known->settings->system)->table.feasible = leaves_out_the_diagonal;
  run(&self, bowl, 2, 8);
  batch slot;
  batch_create(&slot, self.known->settings);
  global_proposer.propose(&self.model, 1, 5, &slot.points);
  self.known->slots = &slot;
  self.known->slot_count = 1;
  run(&self, bowl, 1, 63);
  for (size_t row = 0; row < slot.points.count; row++)
    point_archive_record(&self.known->archive, &slot.points, row, false);
  ck_assert_int_eq(self.recent->count, 30);
  bool seen[6][6] = {0};
  for (size_t row = 0; row < 30; row++) {
    const double *x = point_values(self.recent, row);
    ck_assert(x[0] != x[1] && !seen[(int)x[0]][(int)x[1]]);
    seen[(int)x[0]][(int)x[1]] = true;
  }
  batch_destroy(&slot);
  close_rig(&self);
}
END_TEST

/* Only a disc of 1% of the square is feasible, and the model fails well before its edge. */
static double walled(const double *x, double *outputs) {
  for (int i = 0; i < 5; i++)
    outputs[i] = 1e6 * (x[0] - 0.9 - 0.01 * i);
  outputs[5] = 1e-6 * (bowl(x, NULL) - 0.0032);
  return outputs[5] > 1e-8 ? INFINITY : x[0] + x[1];
}

START_TEST(the_outputs_of_failures_lead_to_the_constrained_minimum) {
  rig self;
  open_rig(&self, 1, 2,
           "lower = 0\nupper = 1\n[constraints]\na.upper = 0\nb.upper = 0\n"
           "c.upper = 0\nd.upper = 0\ne.upper = 0\nf.upper = 0");
  run(&self, walled, 40, 1);
  const double *x = answer_of(&self);
  ck_assert_double_le(bowl(x, NULL), 0.0032);
  ck_assert_double_eq_tol(x[0] + x[1], 1.02, 0.005);
  close_rig(&self);
}
END_TEST

static double stand_in;

static double half_fails(const double *x, double *outputs) {
  return x[0] > 0.45 ? stand_in : bowl(x, outputs);
}

START_TEST(failures_and_stand_ins_are_avoided) {
  for (int i = 0; i < 2; i++) {
    rig self;
    stand_in = i ? 1e20 : INFINITY;
    open_rig(&self, 1, 2, square);
    run(&self, half_fails, 25, 1);
    int failures = 0;
    for (size_t row = 10; row < 25; row++)
      failures += self.recent->losses[row] == stand_in;
    ck_assert_int_le(failures, 5);
    ck_assert_double_lt(bowl(answer_of(&self), NULL), 2e-3);
    close_rig(&self);
  }
}
END_TEST

static double noisy_bowl(const double *x, double *outputs) {
  static uint64_t calls;
  double z[2];
  normals_fill(calls++, z, 2);
  return 100 + bowl(x, outputs) + 0.05 * *z;
}

START_TEST(the_estimate_is_not_the_luckiest_score) {
  rig self;
  open_rig(&self, 1, 2, "lower = 0\nupper = 1\nnoisy = true");
  run(&self, noisy_bowl, 2, 200);
  ck_assert_int_eq(self.recent->count, 400);
  const double *x = answer_of(&self);
  loss_estimate there = global_estimate_at(&self.model, x);
  ck_assert_double_lt(bowl(x, NULL), 0.01);
  ck_assert_double_lt(there.deviation, 0.01);
  ck_assert_double_eq_tol(there.mean, 100 + bowl(x, NULL), 3 * there.deviation);
  close_rig(&self);
}
END_TEST

/* So it needs nothing from a checkpoint. */
START_TEST(a_new_model_proposes_the_same_bits) {
  rig self;
  open_rig(&self, 1, 2,
           "lower = 0\nupper = 1\n[constraints]\na.upper = 0\nb.upper = 0\n"
           "c.upper = 0\nd.upper = 0\ne.upper = 0\nf.upper = 0");
  for (int round = 0; round < 14; round++) {
    global_model resumed;
    point_table again;
    global_create(&resumed, self.known);
    points_create(&again, self.known->settings, WITH_ALL);
    global_proposer.propose(&resumed, self.recent->count, 3, &again);
    propose(&self, 5);
    run(&self, walled, 1, 3);
    ck_assert_mem_eq(again.values, self.round.values, 6 * sizeof(double));
    global_proposer.destroy(&resumed);
    points_destroy(&again);
  }
  close_rig(&self);
}
END_TEST

RUN_TESTS(a_first_round_fills_each_coordinate_evenly, units_and_offsets_do_not_matter,
          every_kind_of_parameter_is_searched, no_point_is_known_pending_or_infeasible,
          the_outputs_of_failures_lead_to_the_constrained_minimum,
          failures_and_stand_ins_are_avoided, the_estimate_is_not_the_luckiest_score,
          a_new_model_proposes_the_same_bits)
