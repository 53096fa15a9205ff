/* A run's evaluations in HDF5, RUN/evaluations/NUMBER.h5. The journal's files are folded into the
 * last of these until it is full, so the work of a save does not grow with the run. Each of them,
 * and the checkpoint, names the last journal file that had been folded. A gap in their numbers
 * means that rows are lost. */
#ifndef STORE_EVALUATIONS_H
#define STORE_EVALUATIONS_H

#include "engine/stored_run.h"
#include "store/evaluation_table.h"
#include "store/journal.h"

typedef struct {
  char *folder;
  int64_t number;  /* of the file that takes the next rows */
  bool has_rows;   /* whether that exists */
  int64_t folded;  /* the number of the journal's last file that is in them */
  int64_t reached; /* the same as the checkpoint has it, which is more if files have gone */
  bool lacks_rows; /* that the journal cannot give again */
} evaluation_files;

#define ROWS_ARE_LOST                                                                              \
  "the list of evaluations is incomplete, since files of the folder evaluations have been "        \
  "removed or damaged"

/* `checkpoint` is NULL for a new run. Close them after a failure too. */
bool evaluations_open(evaluation_files *self, const char *run_folder, const archive *checkpoint,
                      error *err);
void evaluations_close(evaluation_files *self);
/* Takes in the journal's files, which must all be closed. */
bool evaluations_fold(evaluation_files *self, const journal *source, const table_layout *layout,
                      error *err);
/* Notes in a checkpoint how far they reach. */
void evaluations_save(const evaluation_files *self, archive *checkpoint);

table_layout evaluations_layout(const stored_run *source);
/* All of them, the journal's included, without disturbing a run that goes on. Destroy the table
 * after a failure too. */
bool evaluations_read(const stored_run *source, archive *table, bool *lacks_rows, error *err);

#endif
