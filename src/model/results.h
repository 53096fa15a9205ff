/* All that running part of a trial gave, as bytes: a worker's reply, and the body of a record in
 * the journal. docs/checkpoint.md has the layout, which is released. */
#ifndef MODEL_RESULTS_H
#define MODEL_RESULTS_H

#include "model/trial.h"

/* A view. */
typedef struct {
  double seconds;
  const double *sums; /* laid out as the details are */
  const void *candidates;
  size_t candidate_bytes; /* of each */
  cell_details details;
} results;

/* Of the rows of `part` that `details` has. */
void results_write(byte_writer *to, const trial *part, size_t state_bytes,
                   const cell_details *details, double seconds);
/* False if the bytes are no results. */
bool results_read(byte_reader *from, results *found);
/* Copies the sums and candidates into the first rows of a part. False if they do not fit it. */
bool results_fill(const results *self, const trial *part, size_t state_bytes);

#endif
