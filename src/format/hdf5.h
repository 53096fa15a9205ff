/* An archive as an HDF5 file: arrays are datasets, texts are attributes of the root. Every byte
 * that matters is under a checksum. */
#ifndef FORMAT_HDF5_H
#define FORMAT_HDF5_H

#include "base/archive.h"

enum { FORMAT_VERSION = 2 };

/* `path` must not exist. */
bool hdf5_write(const char *path, const archive *contents, error *err);
/* The texts, and the arrays whose names begin with `prefix`. Fails with STATUS_FAILED if the file
 * is damaged, and with STATUS_USAGE if it cannot be opened or is of a later format. */
bool hdf5_read_part(const char *path, const char *prefix, archive *contents, error *err);

/* Whether two threads may use the library at once, which depends on how it was built. */
bool hdf5_is_thread_safe(void);

static inline bool hdf5_read(const char *path, archive *contents, error *err) {
  return hdf5_read_part(path, "", contents, err);
}

#endif
