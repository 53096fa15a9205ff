/* Takes up the rows of the data one by one: diffusion over the time between them, and flow under
 * each observation. A round is one step of that flow for all the filters of a bank. */
#ifndef BAYES_FILTER_FILTER_H
#define BAYES_FILTER_FILTER_H

#include "bayes/filter/bank.h"
#include "bayes/filter/track.h"

typedef struct {
  bool as_published, diffusion_given;
  double rate; /* the flow per observation */
  int64_t substeps;
  size_t samples;
  double diffusion[MAX_LATENT];
} filter_settings;

#define NO_ROW SIZE_MAX

typedef struct {
  const filter_settings *settings;
  const likelihood *model;
  const observations *data;
  const simulator *system;
  track record;
  bank settled; /* after the last row of the record */

  /* The next row. Until its first step is told, all of this is scratch. */
  int64_t steps, non_finite;
  bank flowing;
  double *remaining; /* flow, per filter */
  double misfit;     /* the likeliest filter's, over its flow so far */

  size_t previous; /* the last row that was no gap of the record, or NO_ROW */
  design design;
  trial trial;
  void *state;
  double *points, *losses;
} filter;

double filter_bytes(const filter_settings *settings, size_t dimension);
void filter_create(filter *self, const filter_settings *settings, const likelihood *model,
                   const observations *data, const algorithm_setup *setup);
void filter_destroy(filter *self);
void filter_bind(filter *self, archive *store);

static inline bool filter_has_ended(const filter *self) {
  return (size_t)self->record.rows == self->data->rows;
}

trial *filter_ask(filter *self, uint64_t key);
/* Whether that was the last step of an observation, and not of a row that proved to be a gap. */
bool filter_tell(filter *self);
/* Writes the last observation that was taken up, if any, into a state. */
void filter_fill_latest(const filter *self, void *state);

#endif
