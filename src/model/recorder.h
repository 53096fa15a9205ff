/* What running a trial shows besides its sums: further outputs, and each cell's time and fate. */
#ifndef MODEL_RECORDER_H
#define MODEL_RECORDER_H

#include "base/bytes.h"
#include "model/output_names.h"

/* The output that replaces 1 as the cost of a score. */
#define COST_OUTPUT "cost"

/* The output in which a command counts the lines that say that it has failed. */
#define FAILURE_OUTPUT "failure_lines"

/* The outputs that say where a fit's score has NaN among residuals that are otherwise finite. */
enum { NAN_COUNT, NAN_FIRST, NAN_LAST, NAN_FACTS };
#define NAN_OUTPUTS "nan_residuals", "first_nan_residual", "last_nan_residual"

/* The field to which outputs named "totals[0]" and so on are added. */
#define TOTALS "totals"

/* An array counts as one output, and may be as long as the residuals. */
enum { MOST_OUTPUTS = 1000, MOST_TOTALS = 900, MOST_RESIDUALS = 1000000 };

#define RESIDUALS_DIFFER                                                                           \
  "it has %zu residuals at one point and %zu at another; where it fails, make one of them NaN, "   \
  "and keep any mask the same"

/* The index in such a name; SIZE_MAX for any other. */
size_t totals_index(const char *name);

/* Why a command left no score. The last two have the status or the signal added. These are stored.
 */
enum {
  FATE_NONE = 0,
  FATE_NO_SCORE = 1,
  FATE_TIME_LIMIT = 2,
  FATE_FAILURE_TEXT = 3,
  FATE_NO_SUCCESS = 4,
  FATE_EXIT = 256,
  FATE_SIGNAL = 512
};

/* A view. Each array has a cell at [column * stride + row]. */
typedef struct {
  size_t rows, columns, stride; /* the rows that were run, which may be fewer than the trial has */
  bool drew;
  bool kept;             /* whether a command's folder was */
  const double *seconds; /* these two are NULL unless the trial was timed */
  const int32_t *fates;
  /* One array after another. An output is its mean over a cell's scores, or NAN; the cost and
   * additions to the totals are sums. */
  const double *outputs;
  size_t output_count; /* with each number of an array */
  const char *names;   /* see output_names.h */
  size_t names_size;
  /* Of a fit: so many for one cell, then for the next. They are NAN where a score had none. */
  const double *residuals;
  size_t residual_count;
} cell_details;

/* What the caller wants. It travels as it is. */
typedef struct {
  double slice;     /* once a trial has run this many seconds it may leave rows out; 0: never */
  double keep_from; /* a command keeps its folder if it scores this well, with higher better */
  uint64_t keep_as; /* the number in that folder's name; 0 keeps none */
  uint64_t timed;
} recorder_request;

/* Zeroed, it is ready. */
typedef struct {
  recorder_request wanted;
  cell_details found;

  double *seconds, *outputs, *reports; /* the last: how often each cell reported each output */
  int32_t *fates;
  double *residuals;
  size_t *turns; /* how often the running call has reported each output, which tells the lane */
  size_t timed_room, output_room, turn_room, name_count;
  char *names;
} recorder;

void recorder_destroy(recorder *self);
void recorder_begin(recorder *self, size_t rows, size_t columns);
/* The output's index, which is new if its name is. y[0], y[1] and so on make an array, if they come
 * in that order. An index lasts until the next is asked for. */
size_t recorder_output(recorder *self, const char *name);
/* The same for a figure of a report, which is never in an array. */
size_t recorder_figure(recorder *self, const char *name);
/* That of the first number of an array, which is then at least so long. */
size_t recorder_array(recorder *self, const char *name, size_t length);
/* Room for a cell's residuals; NULL if another cell has had another count. */
double *recorder_residuals(recorder *self, size_t cell, size_t count);
static inline size_t recorder_cells(const recorder *self) {
  return self->found.stride * self->found.columns;
}

static inline bool details_next(const cell_details *self, output_name *each) {
  return output_names_next(self->names, self->names_size, each);
}

/* The values of an output, or NULL. */
const double *details_output(const cell_details *self, const char *name);
/* Where commands leave the folders that they keep, or with a number one of those. The caller frees
 * it. */
char *kept_folder(const char *output_folder, uint64_t number);

#endif
