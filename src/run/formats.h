/* The file formats, which live in outer layers and are handed in. */
#ifndef RUN_FORMATS_H
#define RUN_FORMATS_H

#include "base/archive.h"
#include "base/settings.h"

typedef struct {
  bool (*parse)(const char *text, size_t size, const char *source, setting_list *into, error *err);
  /* `path` does not exist yet. */
  bool (*write)(const char *path, const archive *contents, error *err);
  /* STATUS_FAILED means that the file is damaged. */
  bool (*read)(const char *path, archive *contents, error *err);
} file_formats;

#endif
