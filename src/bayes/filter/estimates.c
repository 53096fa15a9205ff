#include "bayes/filter/estimates.h"

#include "base/csv.h"
#include "base/files.h"
#include "base/text.h"
#include "bayes/filter/smoother.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { PARTS = 4 };

static const char *const suffixes[] = {"", "_sd", "_lower", "_upper", "_diffusion"};
static const char *const smoothed_suffixes[PARTS] = {"_smoothed", "_smoothed_sd", "_smoothed_lower",
                                                     "_smoothed_upper"};

/* Per row and value: the median, the deviation on its own scale, and two deviations either side. */
static void describe(const track *self, const double *means, const double *covariances,
                     double *parts) {
  size_t d = self->model->dimension;
  for (size_t cell = 0; cell < (size_t)self->rows * d; cell++) {
    const latent_value *value = &self->model->latent[cell % d];
    double mean = means[cell], sd = sqrt(covariances[cell * d + cell % d]);
    bool is_bounded = isfinite(value->prior.low) || isfinite(value->prior.high);
    *parts++ = latent_to_user(value, mean);
    *parts++ = is_bounded
                   ? (latent_on_scale(value, mean + sd) - latent_on_scale(value, mean - sd)) / 2
                   : sd;
    *parts++ = latent_to_user(value, mean - 2 * sd);
    *parts++ = latent_to_user(value, mean + 2 * sd);
  }
}

void estimates_add(const track *filtered, archive *store) {
  size_t d = filtered->model->dimension, rows = (size_t)filtered->rows;
  size_t shape[] = {rows, d, d}, of_parts[] = {rows, d, PARTS};
  double *means = archive_add(store, "inference/smoothed_mean", DSML_F64, 2, shape);
  double *covariances = archive_add(store, "inference/smoothed_covariance", DSML_F64, 3, shape);
  smooth(filtered, means, covariances);
  describe(filtered, filtered->means, filtered->covariances,
           archive_add(store, "inference/filtered", DSML_F64, 3, of_parts));
  describe(filtered, means, covariances,
           archive_add(store, "inference/smoothed", DSML_F64, 3, of_parts));
}

/* The moments are by the trapezoid rule, which under a Gaussian is exact to rounding. */
credible_interval estimate_interval(const latent_value *value, double mean, double deviation) {
  const double spacing = 0.25, z_95 = 1.959964; /* the normal's 97.5% point */
  const int nodes = 40;                         /* each way, to ten deviations */
  double median = latent_to_user(value, mean), shift = 0, square = 0;
  for (int node = -nodes; node <= nodes; node++) {
    double z = node * spacing, weight = spacing * exp(-z * z / 2) / sqrt(2 * M_PI);
    double gap = latent_to_user(value, mean + z * deviation) - median;
    shift += weight * gap;
    square += weight * gap * gap;
  }
  return (credible_interval){median, latent_to_user(value, mean - z_95 * deviation),
                             latent_to_user(value, mean + z_95 * deviation), median + shift,
                             sqrt(square - shift * shift)};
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
  for (size_t cell = 0; cell < model->dimension * PARTS; cell++)
    append_heading(&line, model, model->latent[cell / PARTS].name, smoothed_suffixes[cell % PARTS]);
  fprintf(out, "%s\n", line);
  free(line);
}

static void print_row(const track *self, const archive *derived, size_t row, FILE *out) {
  const observations *data = self->data;
  size_t d = self->model->dimension, first = row * d * PARTS;
  const double *filtered = archive_find(derived, "inference/filtered")->data;
  const double *smoothed = archive_find(derived, "inference/smoothed")->data;
  char *time = NULL;
  csv_append_cell(&time, data->dates ? data->dates[row] : real_text(data->times[row]).text);
  fputs(time, out);
  free(time);
  for (size_t i = 0; i < d; i++) {
    for (size_t part = 0; part < PARTS; part++)
      fprintf(out, ",%.17g", filtered[first + i * PARTS + part]);
    fprintf(out, ",%.17g", self->diffusions[row * d + i]);
  }
  double log_predictive = self->log_predictives[row];
  fprintf(out, ",%s", isnan(log_predictive) ? "" : real_text(log_predictive).text);
  for (size_t cell = 0; cell < d * PARTS; cell++)
    fprintf(out, ",%.17g", smoothed[first + cell]);
  fputc('\n', out);
}

bool estimates_write(const track *filtered, const char *folder, error *err) {
  char *text = NULL, *path = path_join(folder, "posterior.csv");
  size_t size;
  FILE *out = open_memstream(&text, &size);
  if (out) {
    archive derived = {0};
    estimates_add(filtered, &derived);
    print_header(filtered->model, out);
    for (size_t row = 0; row < (size_t)filtered->rows; row++)
      print_row(filtered, &derived, row, out);
    archive_destroy(&derived);
  }
  bool ok = out && fclose(out) == 0 ? file_replace(path, text, err)
                                    : FAIL(err, STATUS_FAILED, "%s: out of memory", path);
  free(text);
  free(path);
  return ok;
}
