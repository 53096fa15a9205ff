/* Futures whose noise all rows share, for a system that reads it as a plain list. The noise of many
 * futures is drawn at once, each along its own time, so the vectors are full however few futures
 * are still running. Then each future is run to its end, with the rows in the lanes. */
#ifndef MODEL_SHARED_FUTURES_H
#define MODEL_SHARED_FUTURES_H

#include "model/workspace.h"

/* As in a trial. A column's stream is a child of `key`. */
typedef struct {
  uint64_t key, first_column;
  size_t rows, columns;
  const int64_t *lengths;
  double *sums;
  size_t sums_stride;
} shared_futures;

/* From the workspace's candidates. */
bool shared_futures_run(const shared_futures *work, workspace *space, error *err);

#endif
