/* A run's front as a table, whose columns are named and typed as those of its evaluations are: the
 * parameters, the objectives, the other outputs, and under noise the standard errors. */
#ifndef STORE_FRONT_TABLE_H
#define STORE_FRONT_TABLE_H

#include "engine/run.h"

/* For a job with [objectives]. */
archive front_table(const run *source);
/* Adds it to a checkpoint as /front. */
void front_table_save(const run *source, archive *checkpoint);

#endif
