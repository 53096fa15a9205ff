/* The rules for [inference] and [posterior]. */
#include "base/memory.h"
#include "base/text.h"
#include "format/toml.h"
#include "upgrade/rules.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define DRAWS "posterior/draws"
#define SCORER "posterior/scorer"

/* Makes each column of a table, whose rows were structs, an array of its own in `group`. */
static void split_table(old_run *old, const char *table, dsml_type type, const char *group,
                        const char *const *members, size_t width) {
  size_t count, size = type_size(type);
  const char *cells = old_values(old, table, type, &count);
  old_rename(old, table, "split");
  for (size_t j = 0, rows = count / width; cells && j < width; j++) {
    char *name = text_format("%s/%s", group, members[j]);
    char *column = old_set(old, name, type, 1, &rows);
    for (size_t i = 0; i < rows; i++)
      memcpy(column + i * size, cells + (i * width + j) * size, size);
    free(name);
  }
  old_remove(old, "split");
}

/* The first release kept nothing for the filter's checks, which pass over a NAN. */
static void upgrade_filter(old_run *old) {
  const array *means = archive_find(old->stored, "inference/mean");
  old_default(old, "inference/filter/misfit", DSML_F64, 0);
  if (!means || means->rank != 2 || archive_find(old->stored, "inference/misfit"))
    return;
  size_t shape[] = {means->shape[0], means->shape[1]};
  old_set(old, "inference/misfit", DSML_F64, 1, shape);
  double *variances = old_set(old, "inference/predicted_variance", DSML_F64, 2, shape);
  for (size_t i = 0; i < shape[0] * shape[1]; i++)
    variances[i] = NAN;
}

void upgrade_bayes(old_run *old) {
  static const char *const of_draw[] = {"loss", "log_prior", "log_own", "log_all"};
  static const char *const of_stage[] = {"first", "end", "tried", "first_component", "count"};
  if (old_key(old, "inference"))
    upgrade_filter(old);
  split_table(old, DRAWS "/values", DSML_F64, DRAWS, of_draw, COUNT_OF(of_draw));
  split_table(old, DRAWS "/stages", DSML_I64, DRAWS "/stages", of_stage, COUNT_OF(of_stage));
  old_unpack(old, DRAWS "/tempering", DRAWS "/tempering", "reached aim misses mark count_at_mark");
}

/* Without posterior.noise, the loss was the plain sum of squares. The noise is now inferred. */
static void infer_noise(old_run *old) {
  size_t count, prior_count;
  double *losses = old_values(old, DRAWS "/loss", DSML_F64, &count), height = -INFINITY;
  const double *log_priors = old_values(old, DRAWS "/log_prior", DSML_F64, &prior_count);
  double half = old_number(old, SCORER "/residual_count", 0) / 2;
  int sign;
  for (size_t i = 0; i < smaller(count, prior_count); i++) {
    losses[i] = half * log(M_PI * losses[i]) + M_LN2 - lgamma_r(half, &sign);
    height = fmax(height, log_priors[i] - losses[i]);
  }
  old_set_number(old, SCORER "/height", DSML_F64, height);
  old_set_number(old, DRAWS "/has_converged", DSML_I64, false);
}

/* For one that was sampled without a search for modes. */
bool complete_posterior(old_run *old, error *err) {
  enum { MOST_SAMPLED = 50, NUMBERS_OF_BEND = 6, NUMBERS_OF_TERM = 8 };
  const array *points = archive_find(old->stored, DRAWS "/points");
  const char *job = archive_text(old->stored, "job");
  if (!job || !points || points->rank != 2 || !archive_find(old->stored, DRAWS "/ending"))
    return true;
  size_t count = points->shape[0],
         shape[] = {0, NUMBERS_OF_BEND * smaller(points->shape[1], MOST_SAMPLED)};
  old_values(old, DRAWS "/stages/end", DSML_I64, &shape[0]);
  old_set(old, DRAWS "/stages/terms_end", DSML_I64, 1, shape);
  old_set(old, DRAWS "/stages/terms", DSML_F64, 2, (size_t[]){0, NUMBERS_OF_TERM});
  old_set(old, DRAWS "/stages/charts", DSML_F64, 2, shape);
  old_set_number(old, DRAWS "/has_converged", DSML_I64, old_number(old, DRAWS "/ending", 0) == 1);
  old_remove(old, DRAWS "/ending");
  old_defaults(old, DRAWS "/tempering", "has_leapt on_trial", DSML_I64, 0);
  old_default(old, "posterior/search/stage", DSML_I64, 0);
  old_rename(old, DRAWS "/answer_height", SCORER "/height");
  old_rename(old, DRAWS "/answer_score", SCORER "/best_score");
  old_rename(old, DRAWS "/drew", SCORER "/drew");
  old_rename(old, DRAWS "/residual_count", SCORER "/residual_count");
  old_default(old, SCORER "/scored", DSML_I64, (double)count);
  old_default(old, SCORER "/worst_score", DSML_F64, -INFINITY);
  old_default(old, SCORER "/worst_count", DSML_I64, 0);
  bool ok = toml_parse_own(job, &old->job, err);
  if (ok && old_number(old, SCORER "/residual_count", 0) > 0 && !old_key(old, "posterior.noise"))
    infer_noise(old);
  settings_destroy(&old->job);
  return ok;
}
