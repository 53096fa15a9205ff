/* A piece of work that failed, kept so that one process can run it again. */
#ifndef STORE_FAILED_PIECE_H
#define STORE_FAILED_PIECE_H

#include "schedule/piece.h"

/* "mutants 0-4, future 2". The caller frees it. */
char *piece_describe(const piece *self);
bool piece_save(const piece *self, const char *description, const char *folder, error *err);
/* Runs the piece in the file `path`, with nothing between the model and a debugger. */
bool piece_replay(const char *path, error *err);

#endif
