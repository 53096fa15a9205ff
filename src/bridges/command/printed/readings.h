/* The numbers that a job takes from its command's score file, and where each of them stands. */
#ifndef BRIDGES_COMMAND_PRINTED_READINGS_H
#define BRIDGES_COMMAND_PRINTED_READINGS_H

#include "base/options.h"
#include "space/objectives.h"

#include <dsml/system.h>

typedef struct {
  const char *name;
  const char *label; /* NULL for one of the columns; "" for a score alone on the last line */
  size_t column;
  bool is_objective;
} reading;

/* The options own its texts. */
typedef struct {
  size_t column_count, residual_count;
  bool has_objectives; /* and so no score of its own */
  reading score, *outputs;
  size_t output_count;
} reading_plan;

/* Bad values are left in the job. */
void readings_plan(reading_plan *self, options *job, const dsml_setup *host,
                   const objective_list *objectives);
void readings_destroy(reading_plan *self);

/* For a plan without residuals. With objectives the score is 0, or else the first of them that is
 * not finite. `name` says which number it is, or which is missing. */
bool readings_score(const reading_plan *self, const char *path, double *score, const char **name,
                    error *err);
/* Calls `take` for each output that is there. It fails if any is not, with the first one's cause.
 */
bool readings_outputs(const reading_plan *self, const char *path,
                      void (*take)(void *context, const char *name, double value), void *context,
                      error *err);

#endif
