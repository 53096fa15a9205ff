#include "dataset.h"

#include "base/memory.h"
#include "base/pcg.h"

#include <stdlib.h>
#include <string.h>

static int compare_labels(const void *left, const void *right) {
  double a = *(const double *)left, b = *(const double *)right;
  return (a > b) - (a < b);
}

static bool number_rows(examples *set, const double *labels, size_t classes, const char *path,
                        error *err) {
  for (size_t row = 0; row < set->rows; row++) {
    double label = set->targets[row];
    const double *found = bsearch(&label, labels, classes, sizeof label, compare_labels);
    if (label != floor(label))
      return FAIL(err, STATUS_USAGE,
                  "%s: example %zu has the label %g, which is no class; " REGRESSION_ADVICE, path,
                  row + 1, label);
    if (!found)
      return FAIL(err, STATUS_USAGE, "%s: example %zu has the label %g, which system.data lacks",
                  path, row + 1, label);
    set->targets[row] = (double)(found - labels);
  }
  return true;
}

/* Classes are numbered in the order of their labels. */
static bool number_classes(dataset *self, const char *path, const char *test_path, error *err) {
  size_t rows = self->known.rows;
  double *labels = allocate(rows, sizeof *labels);
  memcpy(labels, self->known.targets, rows * sizeof *labels);
  qsort(labels, rows, sizeof *labels, compare_labels);
  for (size_t row = 0; row < rows; row++)
    if (!self->classes || labels[row] != labels[self->classes - 1])
      labels[self->classes++] = labels[row];
  bool ok = number_rows(&self->known, labels, self->classes, path, err);
  if (ok && (self->classes < 2 || self->classes > MOST_CLASSES))
    ok = FAIL(err, STATUS_USAGE, "%s: classification needs from 2 to %d classes, and finds %zu",
              path, MOST_CLASSES, self->classes);
  ok = ok && number_rows(&self->test, labels, self->classes, test_path, err);
  free(labels);
  return ok;
}

/* Shuffled, since files are often sorted by class; and alike at every seed, so that runs compare.
 */
static void split(dataset *self, double holdout) {
  size_t rows = self->known.rows;
  for (size_t row = 0; row < rows; row++) {
    size_t other = key_child(0, row) % (row + 1);
    self->order[row] = self->order[other];
    self->order[other] = (uint32_t)row;
  }
  self->held_out = smaller(larger((size_t)llround(holdout * (double)rows), 1), rows - 1);
}

static double feature(const examples *set, size_t row, size_t column) {
  size_t at = row * set->width + column;
  return set->bytes ? (double)set->bytes[at] : (double)set->values[at];
}

/* Sums are of differences from the first row, so that a large offset does not swamp them. */
static double variance_of(double sum, double squares, double count) {
  return fmax(squares / count - (sum / count) * (sum / count), 0);
}

static double scale_for(double variance) {
  return variance > 1e-60 ? 1 / sqrt(variance) : 1;
}

/* Pixels share one scale: a corner that is nearly always blank would otherwise be magnified. */
DSML_SIMD static void measure_features(dataset *self, bool share_scale) {
  const examples set = self->known;
  double *origin = allocate(3 * set.width, sizeof *origin);
  double *sums = origin + set.width, *squares = sums + set.width;
  double count = (double)(set.rows - self->held_out), pooled = 0;
  for (size_t i = 0; i < set.width; i++)
    origin[i] = feature(&set, self->order[self->held_out], i);
  for (size_t k = self->held_out; k < set.rows; k++)
    for (size_t i = 0; i < set.width; i++) {
      double offset = feature(&set, self->order[k], i) - origin[i];
      sums[i] += offset;
      squares[i] += offset * offset;
    }
  for (size_t i = 0; i < set.width; i++)
    pooled += variance_of(sums[i], squares[i], count) / (double)set.width;
  for (size_t i = 0; i < set.width; i++) {
    self->mean[i] = (float)(origin[i] + sums[i] / count);
    self->scale[i] =
        (float)scale_for(share_scale ? pooled : variance_of(sums[i], squares[i], count));
  }
  free(origin);
}

static void measure_targets(dataset *self) {
  const double *targets = self->known.targets;
  double origin = targets[self->order[self->held_out]], sum = 0, squares = 0;
  for (size_t k = self->held_out; k < self->known.rows; k++) {
    double offset = targets[self->order[k]] - origin;
    sum += offset;
    squares += offset * offset;
  }
  double count = (double)(self->known.rows - self->held_out);
  self->target_mean = origin + sum / count;
  self->target_scale = scale_for(variance_of(sum, squares, count));
}

static const char *misuse(const dataset_request *request) {
  if (*request->test_labels && !*request->test_data)
    return "system.test_labels needs system.test_data";
  if (!*request->labels && (*request->test_labels || idx_recognise(request->data)))
    return "IDX data needs its file of labels, system.labels";
  if (*request->labels && *request->test_data && !*request->test_labels)
    return "IDX test data needs its file of labels, system.test_labels";
  if (*request->labels && (*request->target || request->ignored_count))
    return "system.target and system.ignore are for CSV data, and system.labels is for IDX";
  if (strcmp(request->data, request->test_data) == 0)
    return "system.test_data is the same file as system.data";
  return NULL;
}

bool dataset_load(dataset *self, const dataset_request *request, dsml_setup *host, error *err) {
  const char *fault = misuse(request);
  if (fault)
    return FAIL(err, STATUS_USAGE, "%s", fault);
  bool is_idx = *request->labels;
  if (!(is_idx ? dataset_read_idx : dataset_read_csv)(self, request, host, err))
    return false;
  if (self->known.rows < 2)
    return FAIL(err, STATUS_USAGE, "%s: one example cannot be both trained on and held out",
                request->data);
  if (!request->is_regression &&
      !number_classes(self, is_idx ? request->labels : request->data,
                      is_idx ? request->test_labels : request->test_data, err))
    return false;
  if (!(self->order = take_memory(host, self->known.rows, sizeof *self->order, err)) ||
      !(self->mean = take_memory(host, self->known.width, sizeof *self->mean, err)) ||
      !(self->scale = take_memory(host, self->known.width, sizeof *self->scale, err)))
    return false;
  split(self, request->holdout);
  measure_features(self, self->known.bytes);
  if (request->is_regression)
    measure_targets(self);
  return true;
}
