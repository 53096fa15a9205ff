#include "bayes/filter/track.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

#define ANEW "Put it back to resume, or start anew with --fresh or another --output"

double track_bytes(const likelihood *model, const observations *data) {
  const double cell_bytes = 25;
  double d = (double)model->dimension, numbers = d * (2 * d + 8) + (double)data->width + 4;
  size_t cells = 9 * model->dimension + 2;
  return 2 * (double)data->rows * (sizeof(double) * numbers + cell_bytes * (double)cells);
}

void track_create(track *self, const likelihood *model, const observations *data) {
  size_t d = model->dimension;
  *self = (track){.model = model,
                  .data = data,
                  .means = allocate(data->rows * d, sizeof(double)),
                  .covariances = allocate(data->rows * d * d, sizeof(double)),
                  .diffusions = allocate(data->rows * d, sizeof(double)),
                  .log_predictives = allocate(data->rows, sizeof(double)),
                  .predicted_variances = allocate(data->rows * d, sizeof(double)),
                  .misfits = allocate(data->rows, sizeof(double))};
}

void track_destroy(track *self) {
  free(self->means);
  free(self->covariances);
  free(self->diffusions);
  free(self->log_predictives);
  free(self->predicted_variances);
  free(self->misfits);
}

/* The data stay as they were read; loading only compares them. */
static void bind_data(const observations *data, archive *store, const char *name, int rank,
                      const size_t *shape, double *values) {
  size_t count = shape_count(rank, shape);
  double *stored = store->loading ? allocate(count, sizeof(double)) : NULL;
  archive_bind(store, name, DSML_F64, rank, shape, stored ? stored : values);
  for (size_t i = 0; stored && i < count && !store->mismatch; i++) {
    if (stored[i] == values[i] || (isnan(stored[i]) && isnan(values[i])))
      continue;
    char *message = text_format("%s:%u: this row has %s where the run took up %s. " ANEW,
                                data->path, data->lines[i / (count / shape[0])],
                                real_text(values[i]).text, real_text(stored[i]).text);
    archive_refuse(store, message);
    free(message);
  }
  free(stored);
}

void track_bind(track *self, archive *store, size_t begun) {
  const observations *data = self->data;
  archive_integer(store, "inference/filter/rows", &self->rows);
  size_t rows = (size_t)self->rows, d = self->model->dimension;
  if (self->rows < 0 || rows + begun > data->rows) {
    char *message = text_format("%s: the file has %zu rows, and the run took up %zu. " ANEW,
                                data->path, data->rows, rows + begun);
    archive_refuse(store, message);
    free(message);
    self->rows = 0;
    return;
  }
  size_t shape[] = {rows, d, d}, seen[] = {rows, data->width};
  bind_data(data, store, "inference/time", 1, seen, data->times);
  bind_data(data, store, "inference/observations", 2, seen, data->values);
  if (begun) {
    observations rest = {.path = data->path, .lines = data->lines + rows};
    seen[0] = begun;
    bind_data(&rest, store, "inference/filter/time", 1, seen, data->times + rows);
    bind_data(&rest, store, "inference/filter/observation", 2, seen,
              data->values + rows * data->width);
  }
  archive_bind(store, "inference/mean", DSML_F64, 2, shape, self->means);
  archive_bind(store, "inference/covariance", DSML_F64, 3, shape, self->covariances);
  archive_bind(store, "inference/diffusion", DSML_F64, 2, shape, self->diffusions);
  archive_reals(store, "inference/log_predictive", self->log_predictives, rows);
  archive_reals(store, "inference/misfit", self->misfits, rows);
  archive_bind(store, "inference/predicted_variance", DSML_F64, 2, shape,
               self->predicted_variances);
}
