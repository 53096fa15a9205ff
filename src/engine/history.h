/* One row per generation, up to a limit. Past it, every other row goes and the spacing doubles.
 * The last row is always the latest generation, so the rows depend on the generation count alone.
 */
#ifndef ENGINE_HISTORY_H
#define ENGINE_HISTORY_H

#include "engine/job.h"

typedef struct {
  char *name;
  field layout; /* of one row */
  char *rows;
} history_column;

typedef struct {
  history_column *columns;
  size_t count, scalar_count;
  size_t limit, capacity;
  int64_t rows, spacing; /* the spacing is a power of two */
} history;

void history_create(history *self, const job *source);
void history_destroy(history *self);
void history_record(history *self, int64_t generation, double cost, double seconds,
                    const outcome *result, const void *answer);
/* From now on, since scores have reported costs of their own. */
void history_use_real_costs(history *self);
/* Whether each of the latest scores is worse than each of the first. `sign` makes higher better. */
bool history_has_declined(const history *self, double sign);
void history_bind(history *self, archive *store);

#endif
