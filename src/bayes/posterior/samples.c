#include "bayes/posterior/samples.h"

#include "base/moments.h"
#include "numerics/ranking.h"

#include <stdlib.h>
#include <string.h>

sample_table samples_create(size_t count, size_t width, bool has_noises) {
  size_t size = count * (width + 2);
  double *values = allocate(size, sizeof *values), *losses = values + count * width;
  for (size_t i = 0; i < size; i++)
    values[i] = NAN;
  return (sample_table){count, width, values, losses, has_noises ? losses + count : NULL,
                        NAN,   NAN,   0,      NAN};
}

void samples_destroy(sample_table *self) {
  free(self->values);
}

void samples_put(sample_table *self, size_t row, const prior *before, const double *point,
                 double loss) {
  void *values = allocate(1, before->field->bytes);
  prior_decode(before, point, values);
  for (size_t j = 0; j < self->width; j++)
    self->values[row * self->width + j] = type_read(before->field->type, values, j);
  self->losses[row] = loss;
  free(values);
}

static void add_copy(archive *store, const char *name, int rank, const size_t *shape,
                     const double *values) {
  memcpy(archive_add(store, name, DSML_F64, rank, shape), values,
         shape_count(rank, shape) * sizeof *values);
}

void samples_save(const sample_table *self, archive *store) {
  const size_t shape[] = {self->count, self->width};
  add_copy(store, "posterior/samples", 2, shape, self->values);
  add_copy(store, "posterior/loss", 1, shape, self->losses);
  if (self->noises)
    add_copy(store, "posterior/noise", 1, shape, self->noises);
  add_copy(store, "posterior/log_evidence", 0, shape, &self->log_evidence);
  add_copy(store, "posterior/log_evidence_error", 0, shape, &self->log_evidence_error);
  add_copy(store, "posterior/effective_samples", 0, shape, &self->effective);
  if (self->precision > 0)
    add_copy(store, "posterior/precision", 0, shape, &self->precision);
  add_copy(store, "posterior/pareto_k", 0, shape, &self->pareto_k);
}

static double circular_mean(const axis *along, const double *column, size_t n, size_t stride) {
  double sine = 0, cosine = 0, middle = along->lower + along->period / 2;
  for (size_t i = 0; i < n; i++) {
    double angle = 2 * M_PI * (column[i * stride] - middle) / along->period;
    sine += sin(angle);
    cosine += cos(angle);
  }
  return middle + atan2(sine, cosine) / (2 * M_PI) * along->period;
}

/* The axis of a periodic value of the field, or NULL. */
static const axis *circle_at(const prior *before, size_t position) {
  for (const unknown *own = before->unknowns; own < before->unknowns + before->dimension; own++)
    if (own->axis.position == position && own->axis.period)
      return &own->axis;
  return NULL;
}

/* A circle is cut opposite its mean. */
static credible_interval interval_of(const double *column, size_t n, size_t stride,
                                     const axis *circle) {
  size_t tail = n / 40; /* 2.5% */
  double *values = allocate(n, sizeof *values);
  ranked *order = allocate(n, sizeof *order);
  moments all = {0};
  double centre = circle ? circular_mean(circle, column, n, stride) : 0;
  for (size_t i = 0; i < n; i++) {
    values[i] = column[i * stride];
    if (circle)
      values[i] -= circle->period * round((values[i] - centre) / circle->period);
    moments_add(&all, values[i]);
  }
  rank_losses(values, n, order);
  credible_interval found = {order[n / 2].loss, order[tail].loss, order[n - 1 - tail].loss,
                             moments_mean(&all), sqrt(all.squares / (double)(n - 1))};
  free(order);
  free(values);
  return found;
}

posterior_summary samples_summarise(const sample_table *self, const prior *before,
                                    credible_interval *intervals) {
  if (!(self->effective > 0))
    return (posterior_summary){0};
  for (size_t j = 0; j < self->width; j++)
    intervals[j] = interval_of(self->values + j, self->count, self->width, circle_at(before, j));
  if (self->noises)
    intervals[self->width] = interval_of(self->noises, self->count, 1, NULL);
  return (posterior_summary){intervals,
                             self->log_evidence,
                             self->log_evidence_error,
                             self->effective,
                             self->noises ? intervals + self->width : NULL,
                             self->precision};
}
