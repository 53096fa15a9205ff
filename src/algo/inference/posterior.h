/* The posterior after each row of the data: in the checkpoint, and as CSV. */
#ifndef INFERENCE_POSTERIOR_H
#define INFERENCE_POSTERIOR_H

#include "algo/inference/observations.h"

typedef struct {
  const likelihood *model;
  const observations *data;
  int64_t rows; /* taken up so far */
  double *means, *covariances, *diffusions, *log_predictives;
} posterior;

/* With all that resuming and writing hold besides. */
double posterior_bytes(const likelihood *model, const observations *data);
void posterior_create(posterior *self, const likelihood *model, const observations *data);
void posterior_destroy(posterior *self);
/* Loading refuses data whose earlier rows have changed. `begun` rows more are being taken up. */
void posterior_bind(posterior *self, archive *store, size_t begun);
bool posterior_write(const posterior *self, const char *folder, error *err);

#endif
