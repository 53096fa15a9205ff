#ifndef BASE_CHECKSUM_H
#define BASE_CHECKSUM_H

#include <stddef.h>
#include <stdint.h>

/* zlib's CRC-32, and on x86 several times as quick for a few hundred bytes. */
uint32_t bytes_checksum(const void *bytes, size_t size);

#endif
