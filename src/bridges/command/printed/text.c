#include "bridges/command/printed/text.h"

#include "base/files.h"
#include "base/memory.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { BLOCK = 1 << 16 };

bool printed_text_is_in(const char *folder, const char *name, const char *text) {
  size_t length = strlen(text);
  char *path = path_join(folder, name), *block = allocate(BLOCK + length, 1);
  /* O_NONBLOCK, since a named pipe would never open. */
  int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  bool found = false;
  /* Blocks overlap by the text's length. */
  for (off_t at = 0; file >= 0 && !found; at += BLOCK) {
    ssize_t got = pread(file, block, BLOCK + length, at);
    if (got <= 0)
      break;
    found = memmem(block, (size_t)got, text, length);
  }
  if (file >= 0)
    close(file);
  free(block);
  free(path);
  return found;
}
