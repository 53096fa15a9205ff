/* The rules for [inference] and [posterior]. */
#include "base/memory.h"
#include "base/text.h"
#include "upgrade/rules.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define DRAWS "posterior/draws"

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
  old_unpack(old, DRAWS "/tempering", DRAWS "/tempering",
             "reached:r aim:r misses:r mark:r count_at_mark:r");
}
