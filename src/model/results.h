/* All that running part of a trial gave, as bytes: a worker's reply, and the body of a record in
 * the journal. The layout is released. A table of cells is stored column by column.
 *
 *   shape        64-bit integers: rows, columns, bytes per candidate, outputs, size of their names,
 *                flags (1 drew random numbers, 2 timed, 4 folder kept, 8 residuals); then seconds
 *   sums         a double per cell
 *   if timed     a double per cell, then a 32-bit fate: 0 none, 1 no score, 2 time limit, 3 failure
 *                text, 4 no success text, 256 + an exit status, 512 + a signal
 *   outputs      a double per cell for each, then their names, each with a NUL. An array has one
 *                name: the byte 31, its length in seven digits, and the name
 *   candidates   a state per row, if the piece made them
 *   residuals    if flagged, their count as 64 bits, then so many doubles per cell */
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
