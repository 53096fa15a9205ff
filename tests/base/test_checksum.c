#include "base/checksum.h"
#include "base/pcg.h"
#include "support/suite.h"

#include <zlib.h>

START_TEST(it_is_zlibs_at_every_size_and_alignment) {
  Bytef bytes[400];
  pcg32 stream = pcg_from_key(1);
  for (size_t i = 0; i < sizeof bytes; i++)
    bytes[i] = (Bytef)pcg_next(&stream);
  size_t wrong = 0;
  for (size_t first = 0; first < 16; first++)
    for (size_t size = 0; first + size <= sizeof bytes; size++)
      wrong += bytes_checksum(bytes + first, size) != crc32_z(0, bytes + first, size);
  ck_assert_uint_eq(wrong, 0);
}
END_TEST

RUN_TESTS(it_is_zlibs_at_every_size_and_alignment)
