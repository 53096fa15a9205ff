/* The upgrade of a job, and when the user's job is still that one. */
#include "engine/same_job.h"
#include "format/toml.h"
#include "support/suite.h"
#include "upgrade/upgrade.h"

#include <math.h>
#include <string.h>

static error err;

static archive upgraded(const char *job, const char *given) {
  archive stored = {.loading = true, .format = 1};
  archive_set_text(&stored, "job", job);
  archive_set_text(&stored, "given_job", given);
  ck_assert_msg(upgrade(&stored, NULL, &err), "%s", err.message);
  return stored;
}

START_TEST(a_job_loses_its_retired_keys_and_nothing_else) {
  archive stored = upgraded("[cns]", "CNS = {repel = false}\n[parameters]\n'b.c' = {choices = [1, "
                                     "2.0], typed = true}\n'a.typed' = 3\ng.h = {}");
  ck_assert_str_eq(archive_text(&stored, "given_job"), "CNS = {}\n"
                                                       "parameters.\"b.c\".\"choices\" = [1, 2.0]\n"
                                                       "parameters.\"a.typed\" = 3\n"
                                                       "parameters.\"g\".\"h\" = {}\n");
  archive_destroy(&stored);
}
END_TEST

/* Today's defaults are 10 samples, 1000 steps and the tuner "auto". */
static bool goes_on(const char *then, const char *now) {
  archive stored = upgraded(then, "");
  setting_list given = {0};
  options job;
  ck_assert(toml_parse(now, strlen(now), "job.toml", &given, &err));
  options_create(&job, &given, "job.toml", ".");
  options_integer(&job, "cns.samples", 10, 1, 9999, "");
  options_integer(&job, "cns.steps", 1000, 1, 9999, "");
  options_text(&job, "dsml.tuner", "auto", "");
  bool same = same_job(&job, &stored, "run", &err);
  options_destroy(&job);
  settings_destroy(&given);
  archive_destroy(&stored);
  return same;
}

START_TEST(only_what_the_user_changed_makes_another_job) {
  ck_assert(goes_on("cns = {samples = 8, steps = 1000, repel = true}", ""));
  ck_assert(goes_on("cns.samples = 8", "cns.samples = 8"));
  ck_assert(!goes_on("cns.samples = 8", "cns.samples = 10"));
  ck_assert(!goes_on("cns.steps = 500", ""));
  ck_assert(!goes_on("cns.samples = 10", "cns.steps = 500"));
  ck_assert(goes_on("dsml.tuner = 'cns'", ""));
  ck_assert(goes_on("dsml.tuner = 'rdsa-scaled'", "dsml.tuner = 'rdsa'"));
  ck_assert(!goes_on("dsml.tuner = 'rdsa'", ""));
}
END_TEST

/* Two residuals whose squares add up to s have the likelihood 1 / (2 pi s), with the noise unknown.
 */
START_TEST(a_posterior_that_took_squares_for_its_loss_infers_the_noise) {
  archive stored = {.loading = true, .format = 2};
  archive_set_text(&stored, "job", "[posterior]");
  archive_add(&stored, "posterior/draws/points", DSML_F64, 2, (size_t[]){1, 1});
  archive_add(&stored, "posterior/draws/log_prior", DSML_F64, 1, (size_t[]){1});
  double *loss = archive_add(&stored, "posterior/draws/loss", DSML_F64, 1, (size_t[]){1});
  *(int64_t *)archive_add(&stored, "posterior/draws/residual_count", DSML_I64, 0, NULL) = 2;
  *(int64_t *)archive_add(&stored, "posterior/draws/ending", DSML_I64, 0, NULL) = 1;
  *loss = 3;
  ck_assert(upgrade(&stored, NULL, &err) && upgrade(&stored, NULL, &err));
  ck_assert_double_eq_tol(*loss, log(6 * M_PI), 1e-12);
  ck_assert(archive_number(&stored, "posterior/draws/has_converged", 1) == 0);
  archive_destroy(&stored);
}
END_TEST

RUN_TESTS(a_posterior_that_took_squares_for_its_loss_infers_the_noise,
          a_job_loses_its_retired_keys_and_nothing_else,
          only_what_the_user_changed_makes_another_job)
