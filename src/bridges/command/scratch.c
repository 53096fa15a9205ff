#include "bridges/command/scratch.h"

#include "base/files.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LEAST_ROOM = 1 << 14 };

char *scratch_parent(void) {
  const char *chosen = getenv("TMPDIR");
  return path_absolute(chosen && *chosen ? chosen : "/tmp");
}

bool scratch_blame(int cause, error *err) {
  char *parent = scratch_parent();
  error_set(err, STATUS_FAILED,
            "TMPDIR, which is %s, cannot take an evaluation's files: %s. Make room there or set "
            "TMPDIR to another folder, and run the job again",
            parent, strerror(cause));
  free(parent);
  return false;
}

char *scratch_make(error *err) {
  char *parent = scratch_parent(), *folder = path_join(parent, "dsml-XXXXXX");
  if (!mkdtemp(folder)) {
    scratch_blame(errno, err);
    free(folder);
    folder = NULL;
  }
  free(parent);
  return folder;
}

/* Only writing shows a quota, or a lack of inodes. The file lies beside the folder, so that the
 * program never sees it. */
int scratch_fault(const char *folder) {
  static const char filler[LEAST_ROOM];
  char *path = text_format("%s.room", folder);
  int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  int cause = file < 0 ? errno : 0;
  if (file >= 0) {
    unlink(path);
    ssize_t written = write(file, filler, sizeof filler);
    cause = written < 0 ? errno : written < LEAST_ROOM ? ENOSPC : 0;
    if (close(file) != 0 && !cause)
      cause = errno;
  }
  free(path);
  return cause;
}
