/* An opaque state at rest: named arrays in one file, RUN/states/NAME.state. The layout is released,
 * and runner/dsml_runner/state_file.py is the same in Python.
 *
 * Each array has three parts, each padded to 8 bytes: eleven 64-bit integers for the size of the
 * name, the dsml_type, the rank and the shape; the name and a NUL; the values. The file's last word
 * is the sum of all the others and of the bytes "dsmlst1" and a NUL. */
#ifndef MODEL_STATE_FILE_H
#define MODEL_STATE_FILE_H

#include "base/archive.h"

#include <stdio.h>

#define STATE_ENDING ".state"

/* Zeroed, it is closed. The arrays are views of the mapped file. */
typedef struct {
  archive contents;
  void *bytes;
  size_t size;
} state_file;

/* The caller frees it. */
char *state_path(const char *folder, uint64_t name);
bool state_file_open(state_file *self, const char *path, error *err);
/* The same for an open file, which may then be closed; `path` is for messages. */
bool state_file_map(state_file *self, int descriptor, const char *path, error *err);
void state_file_close(state_file *self);
/* Reads all of it. */
bool state_file_is_whole(const state_file *self);

/* False, with errno, if the stream refuses. */
bool state_file_print(const archive *contents, FILE *to);
/* A reader sees all of the file, or none. */
bool state_file_write(const archive *contents, const char *path, error *err);

#endif
