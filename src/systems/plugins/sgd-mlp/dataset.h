/* The user's examples: read, split into training and held-out rows, and measured for scaling. */
#ifndef SGD_MLP_DATASET_H
#define SGD_MLP_DATASET_H

#include "base/csv_number.h"
#include "base/error.h"

#include <dsml/system.h>

#define REGRESSION_ADVICE "to predict a number, set system.task = \"regression\""

enum { MOST_CLASSES = 10000, MOST_FEATURES = 10000000 };

/* Rows of features, as bytes where the file has bytes and otherwise as floats. */
typedef struct {
  size_t rows, width;
  uint8_t *bytes;
  float *values;
  double *targets; /* labels as read; for classification, dataset_load makes them class numbers */
} examples;

typedef struct {
  const char *data, *labels, *test_data, *test_labels, *target;
  const char *const *ignored;
  size_t ignored_count, max_rows;
  csv_mark decimal_mark;
  bool is_regression;
  double holdout;
} dataset_request;

typedef struct {
  examples known, test;
  size_t classes;  /* 0 for regression */
  uint32_t *order; /* of the known rows: the held-out ones, then those to train on */
  size_t held_out;
  /* From the training rows alone. A scaled value is (value - mean) * scale. */
  float *mean, *scale;
  double target_mean, target_scale;
} dataset;

/* The host owns all of the memory. Where it refuses some, its own message stands. */
bool dataset_load(dataset *self, const dataset_request *request, dsml_setup *host, error *err);

/* Each fills `known`, and `test` if the request has test data. */
bool dataset_read_idx(dataset *self, const dataset_request *request, dsml_setup *host, error *err);
bool dataset_read_csv(dataset *self, const dataset_request *request, dsml_setup *host, error *err);

/* Whether the file, gzipped or not, begins as IDX does. */
bool idx_recognise(const char *path);

static inline void *take_memory(dsml_setup *host, size_t count, size_t size, error *err) {
  void *block = host->allocate(host, count * size);
  if (!block)
    error_set(err, STATUS_USAGE, "the data does not fit in memory");
  return block;
}

#endif
