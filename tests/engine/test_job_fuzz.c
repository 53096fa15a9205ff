/* Mangles good jobs. Whatever comes of it is a job that resolves to itself, or a refusal that
 * names its place; the sanitizers watch the rest. */
#include "base/pcg.h"
#include "base/text.h"
#include "cli/job_file.h"
#include "engine/sweep.h"
#include "format/toml.h"
#include "support/suite.h"
#include "systems/catalog.h"

#include <stdlib.h>
#include <string.h>

static const char *const jobs[] = {
    ("seed = 1\n[system]\nname = \"ou\"\nreward_noise = 1.0\n[dsml]\nmutants = 10\nmu = 25\n"
     "tau = 100\nfutures = \"shared\"\n[stop]\ncost = 1e9\nwall_time = \"01:00:00\"\n"
     "[history]\nfields = [\"z\"]\n[sweep]\nseed = [1, 2]\n\"dsml.mu\" = [5, 25]\n"),
    ("[system]\nname = \"sphere\"\ndimension = 2\n[parameters.a]\nkind = \"log\"\nlower = 0.1\n"
     "upper = 10\n[parameters.b]\nchoices = [\"x\", \"y\"]\n[cns]\nsamples = 40\n"
     "[checkpoint]\nevery = \"60s\"\n"),
    ("[system]\nname = \"rastrigin\"\ndimension = 3\n[cns]\nmean = [1, 2, 3]\nsigma = 2.0\n"
     "lower = -5.12\nupper = 5.12\n")};

static const char *const words[] = {
    "0",          "-1",     "1e308",  "nan",       "inf",        "true",
    "[]",         "[[1]]",  "{}",     "{a=1}",     "\"\"",       "''",
    "0.5",        "1e-320", "\"%s\"", "2",         "1979-05-27", "9223372036854775807",
    "\n",         "=",      ".",      "[",         "]",          "\"",
    "#",          "\xff",   "\\",     ",",         "sweep",      "system",
    "parameters", "dsml",   "cns",    "[1, \"a\"]"};

static char *mangle(const char *good, pcg32 *stream) {
  size_t length = strlen(good), from = pcg_next(stream) % length;
  size_t to = smaller(from + pcg_next(stream) % 6, length);
  const char *equals = strchr(good + from, '=');
  if (equals && pcg_next(stream) % 3) { /* a whole value, which gets past the parser */
    from = (size_t)(equals - good) + 1;
    to = from + strcspn(equals + 1, "\n");
  }
  return text_format("%.*s%s%s", (int)from, good, words[pcg_next(stream) % COUNT_OF(words)],
                     good + to);
}

/* NULL on refusal. */
static char *resolve(const char *text, const char *assignment, error *err) {
  job_file file = {0};
  sweep runs = {0};
  char *resolved = NULL;
  if (toml_parse(text, strlen(text), "job.toml", &file.given, err) &&
      job_file_set(&file, "run.memory=0.2", err) &&
      (!assignment || job_file_set(&file, assignment, err)) &&
      sweep_create(&runs, &(job_request){&file.given, "job.toml", ".", "."}, "out", err)) {
    sweep_member member;
    sweep_member_create(&member, &runs, runs.count - 1);
    job *opened = job_open(&member.request, catalog_open, err);
    resolved = opened ? options_resolved(&opened->options, NULL) : NULL;
    job_close(opened);
    sweep_member_destroy(&member);
  }
  sweep_destroy(&runs);
  job_file_destroy(&file);
  return resolved;
}

static bool check(const char *text, const char *assignment) {
  error err;
  char *resolved = resolve(text, assignment, &err);
  if (!resolved) {
    bool placed =
        strncmp(err.message, "job.toml:", 9) == 0 || strncmp(err.message, "--set ", 6) == 0;
    ck_assert_msg(placed && err.status == STATUS_USAGE, "%s\nfrom\n%s", err.message, text);
    return false;
  }
  char *again = resolve(resolved, NULL, &err);
  ck_assert_msg(again, "%s\nfrom\n%s", err.message, resolved);
  ck_assert_str_eq(again, resolved);
  free(again);
  free(resolved);
  return true;
}

START_TEST(mangled_files) {
  pcg32 stream = pcg_from_key(1);
  int accepted = 0;
  for (size_t attempt = 0; attempt < 6000; attempt++) {
    char *once = mangle(jobs[attempt % COUNT_OF(jobs)], &stream), *twice = mangle(once, &stream);
    accepted += check(attempt % 4 ? once : twice, NULL);
    free(once);
    free(twice);
  }
  ck_assert_int_gt(accepted, 100);
}
END_TEST

START_TEST(mangled_assignments) {
  static const char *const assignments[] = {"dsml.tau=400", "stop.wall_time=1h30m",
                                            "history.rows=1e3", "sweep.seed=[3, 4]"};
  pcg32 stream = pcg_from_key(2);
  int accepted = 0;
  for (size_t attempt = 0; attempt < 1000; attempt++) {
    char *assignment = mangle(assignments[attempt % COUNT_OF(assignments)], &stream);
    accepted += check(jobs[0], assignment);
    free(assignment);
  }
  ck_assert_int_gt(accepted, 10);
}
END_TEST

RUN_TESTS(mangled_files, mangled_assignments)
