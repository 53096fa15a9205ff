/* An archive as one block, for another process of the same program. */
#ifndef BASE_ARCHIVE_BYTES_H
#define BASE_ARCHIVE_BYTES_H

#include "base/archive.h"
#include "base/bytes.h"

void archive_pack(const archive *self, byte_writer *to);
/* Fills an empty archive, ready for loading, with views of the bytes. */
void archive_unpack(archive *self, byte_reader from);

#endif
