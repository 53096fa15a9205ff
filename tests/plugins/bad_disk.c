/* No system, but a library to preload. It gives the folder $BAD_DISK the faults of a file system:
 *
 *   BAD_DISK_STEP=N    the Nth call that writes there fails, and leaves a file named $BAD_DISK.hit
 *   BAD_DISK_STRIDE=N  of the many writes that fill a new checkpoint, only each Nth counts
 *   BAD_DISK_MODE      "full": all later calls fail too; "kill": the process dies there instead
 *   BAD_DISK_LACKS     holds any of "locks", "links" and "answers" (to whether a checkpoint exists)
 *   BAD_DISK_LOG       is a file that gets a line for each pwrite and fsync there
 *   BAD_DISK_HOST      is the machine's name, as if it were another node */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define REPLACES __attribute__((visibility("default")))

static const char *setting(const char *name) {
  const char *value = getenv(name);
  return value ? value : "";
}

static bool is_within(const char *path) {
  const char *folder = setting("BAD_DISK");
  size_t length = strlen(folder);
  return length && strncmp(path, folder, length) == 0 && (path[length] == '/' || !path[length]);
}

static bool fails(const char *path) {
  static long steps;
  if (!is_within(path))
    return false;
  long chosen = strtol(setting("BAD_DISK_STEP"), NULL, 10);
  if (++steps == chosen) {
    char mark[4096];
    snprintf(mark, sizeof mark, "%s.hit", setting("BAD_DISK"));
    close(creat(mark, 0666));
    if (strcmp(setting("BAD_DISK_MODE"), "kill") == 0)
      raise(SIGKILL);
  } else if (!chosen || steps < chosen || strcmp(setting("BAD_DISK_MODE"), "full") != 0) {
    return false;
  }
  errno = ENOSPC;
  return true;
}

static bool file_fails(int file, const char *call) {
  char link[64], path[4096] = "";
  snprintf(link, sizeof link, "/proc/self/fd/%d", file);
  if (readlink(link, path, sizeof path - 1) <= 0)
    return false;
  if (*setting("BAD_DISK_LOG") && is_within(path)) {
    int log = (int)syscall(SYS_openat, AT_FDCWD, setting("BAD_DISK_LOG"),
                           O_WRONLY | O_CREAT | O_APPEND, 0666);
    dprintf(log, "%s %s\n", call, path);
    close(log);
  }
  static long fillings;
  long stride = strtol(setting("BAD_DISK_STRIDE"), NULL, 10);
  if (stride && !strcmp(call, "pwrite") && strstr(path, "checkpoint.h5.new") && fillings++ % stride)
    return false;
  return fails(path);
}

REPLACES int open(const char *path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  int mode = flags & O_CREAT ? va_arg(rest, int) : 0;
  va_end(rest);
  return flags & O_CREAT && fails(path) ? -1
                                        : (int)syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}

REPLACES ssize_t pwrite(int file, const void *bytes, size_t size, off_t offset) {
  return file_fails(file, "pwrite") ? -1 : syscall(SYS_pwrite64, file, bytes, size, offset);
}

/* Only a power cut would tell the difference, and the tests are much quicker. */
REPLACES int fsync(int file) {
  return file_fails(file, "fsync") ? -1 : 0;
}

REPLACES int access(const char *path, int mode) {
  if (is_within(path) && strstr(path, "checkpoint") &&
      strstr(setting("BAD_DISK_LACKS"), "answers")) {
    errno = ESTALE;
    return -1;
  }
  return faccessat(AT_FDCWD, path, mode, 0);
}

REPLACES int rename(const char *from, const char *to) {
  return fails(to) ? -1 : renameat(AT_FDCWD, from, AT_FDCWD, to);
}

REPLACES int link(const char *from, const char *to) {
  if (is_within(to) && strstr(setting("BAD_DISK_LACKS"), "links")) {
    errno = EPERM;
    return -1;
  }
  return fails(to) ? -1 : linkat(AT_FDCWD, from, AT_FDCWD, to, 0);
}

/* Where a small file meets a full disk. */
REPLACES int fclose(FILE *stream) {
  int (*next)(FILE *);
  *(void **)&next = dlsym(RTLD_NEXT, "fclose");
  bool lost = (fcntl(fileno(stream), F_GETFL) & O_ACCMODE) == O_WRONLY &&
              file_fails(fileno(stream), "close");
  int result = next(stream);
  if (lost)
    errno = ENOSPC;
  return lost ? EOF : result;
}

REPLACES int fcntl(int file, int command, ...) {
  va_list rest;
  va_start(rest, command);
  void *argument = va_arg(rest, void *);
  va_end(rest);
  if ((command == F_SETLK || command == F_GETLK) && strstr(setting("BAD_DISK_LACKS"), "locks")) {
    errno = ENOLCK;
    return -1;
  }
  return (int)syscall(SYS_fcntl, file, command, argument);
}

REPLACES int gethostname(char *name, size_t size) {
  int (*next)(char *, size_t);
  *(void **)&next = dlsym(RTLD_NEXT, "gethostname");
  const char *other = setting("BAD_DISK_HOST");
  return *other ? snprintf(name, size, "%s", other) < 0 : next(name, size);
}
