#include "base/files.h"

#include "base/memory.h"
#include "base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

char *path_join(const char *folder, const char *path) {
  return path[0] == '/' ? text_copy(path) : text_format("%s/%s", folder, path);
}

char *path_absolute(const char *path) {
  char here[PATH_MAX];
  if (realpath(path, here))
    return text_copy(here);
  return path_join(getcwd(here, sizeof here) ? here : ".", path);
}

char *path_folder(const char *path) {
  char *copy = text_copy(path), *folder = text_copy(dirname(copy));
  free(copy);
  return folder;
}

char *path_installed(const char *relative) {
  char *program = path_absolute("/proc/self/exe");
  char *path = path_join(dirname(dirname(program)), relative);
  free(program);
  return path;
}

bool path_exists(const char *path) {
  return access(path, F_OK) == 0;
}

char *path_unused(const char *before, const char *after) {
  for (int number = 1;; number++) {
    char *path = text_format("%s-%d%s", before, number, after);
    if (!path_exists(path))
      return path;
    free(path);
  }
}

bool path_find(const char *path, bool *exists, error *err) {
  *exists = path_exists(path);
  return *exists || errno == ENOENT || FAIL(err, STATUS_FAILED, "%s: %s", path, strerror(errno));
}

char *path_numbered(const char *folder, int64_t number, const char *ending) {
  return text_format("%s/%08" PRId64 "%s", folder, number, ending);
}

static int by_value(const void *a, const void *b) {
  return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

bool folder_numbers(const char *folder, const char *ending, int64_t **numbers, size_t *count,
                    error *err) {
  *numbers = NULL;
  *count = 0;
  DIR *listing = opendir(folder);
  if (!listing)
    return errno == ENOENT || FAIL(err, STATUS_FAILED, "%s: %s", folder, strerror(errno));
  for (const struct dirent *entry; errno = 0, (entry = readdir(listing));) {
    size_t digits = strspn(entry->d_name, "0123456789");
    if (digits >= 8 && digits < 18 && strcmp(entry->d_name + digits, ending) == 0)
      *APPEND(*numbers, *count) = strtoll(entry->d_name, NULL, 10);
  }
  bool ok = !errno || FAIL(err, STATUS_FAILED, "%s: %s", folder, strerror(errno));
  closedir(listing);
  if (*count)
    qsort(*numbers, *count, sizeof **numbers, by_value);
  return ok;
}

static int remove_entry(const char *path, const struct stat *found, int type, struct FTW *place) {
  remove(path);
  return 0;
}

void tree_remove(const char *path) {
  nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

bool folder_make(const char *path, error *err) {
  char *partial = text_format("%s/", path);
  int cause = 0;
  for (char *slash = strchr(partial + 1, '/'); slash && !cause; slash = strchr(slash + 1, '/')) {
    struct stat found;
    *slash = '\0';
    if (stat(partial, &found) == 0)
      cause = S_ISDIR(found.st_mode) ? 0 : ENOTDIR;
    else if (mkdir(partial, 0777) != 0 && errno != EEXIST)
      cause = errno;
    *slash = '/';
  }
  free(partial);
  return !cause || FAIL(err, STATUS_USAGE, "%s: cannot make the folder: %s", path, strerror(cause));
}

char *file_read(const char *path, size_t limit, size_t *size, error *err) {
  FILE *file = fopen(path, "rbe");
  if (!file) {
    error_set(err, STATUS_USAGE, "%s: %s", path, strerror(errno));
    return NULL;
  }
  /* A pipe has no size, and is read up to the limit. */
  struct stat found;
  bool sized = fstat(fileno(file), &found) == 0 && S_ISREG(found.st_mode);
  size_t wanted = sized ? (size_t)found.st_size : limit + 1;
  bool too_large = sized && wanted > limit;
  char *bytes = allocate(too_large ? 1 : wanted + 1, 1);
  *size = too_large ? wanted : fread(bytes, 1, wanted, file);
  bool whole = !ferror(file) && *size <= limit;
  if (ferror(file))
    error_set(err, STATUS_USAGE, "%s: %s", path, strerror(errno));
  else if (!whole)
    error_set(err, STATUS_USAGE, "%s: larger than the limit of %s", path,
              bytes_text((double)limit).text);
  fclose(file);
  if (whole)
    return reallocate(bytes, *size + 1, 1);
  free(bytes);
  return NULL;
}

uint32_t file_checksum(const char *path) {
  FILE *file = fopen(path, "rbe");
  if (!file)
    return 0;
  unsigned char block[1 << 16];
  uLong sum = 0;
  while (!feof(file) && !ferror(file))
    sum = crc32(sum, block, (uInt)fread(block, 1, sizeof block, file));
  fclose(file);
  return (uint32_t)sum;
}

bool file_replace(const char *path, const char *text, error *err) {
  char *draft = text_format("%s.new", path);
  FILE *file = fopen(draft, "we");
  bool ok = file && fputs(text, file) >= 0;
  ok = file && fclose(file) == 0 && ok && rename(draft, path) == 0;
  if (!ok) {
    error_set(err, STATUS_FAILED, "%s: cannot write: %s", path, strerror(errno));
    unlink(draft);
  }
  free(draft);
  return ok;
}

bool file_move(const char *from, const char *to, error *err) {
  return rename(from, to) == 0 ||
         FAIL(err, STATUS_FAILED, "%s: cannot rename it: %s", from, strerror(errno));
}

bool file_sync(const char *path, error *err) {
  int file = open(path, O_RDONLY | O_CLOEXEC);
  /* EINVAL: this file system has no such thing as syncing a folder. */
  bool ok = file >= 0 && (fsync(file) == 0 || errno == EINVAL);
  if (!ok)
    error_set(err, STATUS_FAILED, "%s: cannot flush to disk: %s", path, strerror(errno));
  if (file >= 0)
    close(file);
  return ok;
}
