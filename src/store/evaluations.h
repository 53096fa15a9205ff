/* A run's evaluations in HDF5, RUN/evaluations/NUMBER.h5. The journal's files are folded into the
 * last of these until it is full, so the work of a save does not grow with the run. Each says up to
 * which of the journal's files it reaches. */
#ifndef STORE_EVALUATIONS_H
#define STORE_EVALUATIONS_H

#include "engine/stored_run.h"
#include "store/evaluation_table.h"
#include "store/journal.h"

typedef struct {
  char *folder;
  int64_t number; /* of the file that takes the next rows */
  bool has_rows;  /* whether that exists */
  int64_t folded; /* the number of the journal's last file that is in them */
} evaluation_files;

/* Close them after a failure too. */
bool evaluations_open(evaluation_files *self, const char *run_folder, error *err);
void evaluations_close(evaluation_files *self);
/* Takes in the journal's files, which must all be closed. */
bool evaluations_fold(evaluation_files *self, const journal *source, const table_layout *layout,
                      error *err);

/* All of them, the journal's included, without disturbing a run that goes on. */
bool evaluations_read(const char *run_folder, const stored_run *source, archive *table, error *err);

#endif
