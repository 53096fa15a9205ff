/* The posterior after each row of the data, given that row and those before it. */
#ifndef BAYES_FILTER_TRACK_H
#define BAYES_FILTER_TRACK_H

#include "bayes/filter/observations.h"

typedef struct {
  const likelihood *model;
  const observations *data;
  int64_t rows; /* taken up so far */
  double *means, *covariances, *diffusions, *log_predictives;
  double *predicted_variances; /* before the row was seen */
  double *misfits;             /* how far its likelihood was from a quadratic, in nats */
} track;

/* With all that resuming and writing hold besides. */
double track_bytes(const likelihood *model, const observations *data);
void track_create(track *self, const likelihood *model, const observations *data);
void track_destroy(track *self);
/* Loading refuses data whose earlier rows have changed. `begun` rows more are being taken up. */
void track_bind(track *self, archive *store, size_t begun);

#endif
