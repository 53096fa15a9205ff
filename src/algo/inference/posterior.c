#include "algo/inference/posterior.h"

#include "base/csv.h"
#include "base/files.h"
#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ANEW "Put it back to resume, or start anew with --fresh or another --output"

static const char *const suffixes[] = {"", "_sd", "_lower", "_upper", "_diffusion"};

double posterior_bytes(const likelihood *model, const observations *data) {
  const double cell_bytes = 25;
  double d = (double)model->dimension, numbers = d * (d + 2) + (double)data->width + 3;
  size_t cells = COUNT_OF(suffixes) * model->dimension + 2;
  return 2 * (double)data->rows * (sizeof(double) * numbers + cell_bytes * (double)cells);
}

void posterior_create(posterior *self, const likelihood *model, const observations *data) {
  size_t d = model->dimension;
  *self = (posterior){.model = model,
                      .data = data,
                      .means = allocate(data->rows * d, sizeof(double)),
                      .covariances = allocate(data->rows * d * d, sizeof(double)),
                      .diffusions = allocate(data->rows * d, sizeof(double)),
                      .log_predictives = allocate(data->rows, sizeof(double))};
}

void posterior_destroy(posterior *self) {
  free(self->means);
  free(self->covariances);
  free(self->diffusions);
  free(self->log_predictives);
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

void posterior_bind(posterior *self, archive *store, size_t begun) {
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
}

static bool names_a_value(const likelihood *model, const char *name) {
  for (size_t i = 0; i < model->dimension; i++)
    if (strcmp(model->latent[i].name, name) == 0)
      return true;
  return false;
}

/* A value keeps its own name: beside a parameter k_sd, the deviation of k is k_sd_. */
static void append_heading(char **line, const likelihood *model, const char *stem,
                           const char *suffix) {
  char *name = text_format("%s%s", stem, suffix);
  while (*suffix && names_a_value(model, name))
    text_append(&name, "_");
  if (*line)
    text_append(line, ",");
  csv_append_cell(line, name);
  free(name);
}

static void print_header(const likelihood *model, FILE *out) {
  char *line = NULL;
  append_heading(&line, model, "", "time");
  for (size_t i = 0; i < model->dimension; i++)
    for (size_t part = 0; part < COUNT_OF(suffixes); part++)
      append_heading(&line, model, model->latent[i].name, suffixes[part]);
  append_heading(&line, model, "", "log_predictive");
  fprintf(out, "%s\n", line);
  free(line);
}

static void print_row(const posterior *self, size_t row, FILE *out) {
  const observations *data = self->data;
  size_t d = self->model->dimension;
  char *time = NULL;
  csv_append_cell(&time, data->dates ? data->dates[row] : real_text(data->times[row]).text);
  fputs(time, out);
  free(time);
  for (size_t i = 0; i < d; i++) {
    const latent_value *value = &self->model->latent[i];
    double mean = self->means[row * d + i], sd = sqrt(self->covariances[(row * d + i) * d + i]);
    double cells[COUNT_OF(suffixes)] = {
        latent_to_user(value, mean), sd, latent_to_user(value, mean - 2 * sd),
        latent_to_user(value, mean + 2 * sd), self->diffusions[row * d + i]};
    for (size_t part = 0; part < COUNT_OF(cells); part++)
      fprintf(out, ",%.17g", cells[part]);
  }
  double log_predictive = self->log_predictives[row];
  fprintf(out, ",%s\n", isnan(log_predictive) ? "" : real_text(log_predictive).text);
}

bool posterior_write(const posterior *self, const char *folder, error *err) {
  char *text = NULL, *path = path_join(folder, "posterior.csv");
  size_t size;
  FILE *out = open_memstream(&text, &size);
  if (out) {
    print_header(self->model, out);
    for (size_t row = 0; row < (size_t)self->rows; row++)
      print_row(self, row, out);
  }
  bool ok = out && fclose(out) == 0 ? file_replace(path, text, err)
                                    : FAIL(err, STATUS_FAILED, "%s: out of memory", path);
  free(text);
  free(path);
  return ok;
}
