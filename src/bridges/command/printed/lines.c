#include "bridges/command/printed/lines.h"

#include "base/memory.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { TAIL_BYTES = 1000000, DISK_BLOCK = 4096, SHOWN = 60 };

bool printed_tail_of(printed_tail *self, const char *text, size_t size, error *err) {
  size_t mark = strncmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
  *self = (printed_tail){text + mark, size - mark};
  return (strncmp(text, "\xFF\xFE", 2) != 0 && strncmp(text, "\xFE\xFF", 2) != 0) ||
         FAIL(err, STATUS_FAILED, "it is UTF-16; have the program write UTF-8");
}

char *printed_tail_read(printed_tail *self, const char *path, error *err) {
  /* O_NONBLOCK, since a named pipe would never open. */
  int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  struct stat found = {0};
  bool ok = file >= 0 && fstat(file, &found) == 0;
  size_t size = smaller((size_t)found.st_size, TAIL_BYTES);
  char *text = allocate(size + 1, 1);
  ssize_t got = ok ? pread(file, text, size, found.st_size - (off_t)size) : -1;
  /* A line that was cut short could read as another number. */
  size_t skipped = (size_t)found.st_size > size ? strcspn(text, "\n") : 0;
  ok = got >= 0 ? printed_tail_of(self, text + skipped, (size_t)got - skipped, err)
                : FAIL(err, STATUS_FAILED, "%s", strerror(errno));
  /* A full disk, and a buffer that was never flushed, both end a file with a whole block. */
  self->may_be_cut = found.st_size % DISK_BLOCK == 0;
  if (file >= 0)
    close(file);
  if (ok)
    return text;
  free(text);
  return NULL;
}

const char *printed_last_line(const char *text, const char **end) {
  while (*end > text && isspace((unsigned char)(*end)[-1]))
    --*end;
  const char *line = *end;
  while (line > text && line[-1] != '\n' && line[-1] != '\r')
    line--;
  while (line < *end && isspace((unsigned char)*line))
    line++;
  return line;
}

int printed_shown_length(const char *line) {
  return (int)smaller(strcspn(line, "\r\n"), SHOWN);
}

bool printed_refuse_cut(const char *line, error *err) {
  return FAIL(err, STATUS_FAILED, "it breaks off within a number, at \"%.*s\"",
              printed_shown_length(line), line);
}
