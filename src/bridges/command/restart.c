#include "bridges/command/restart.h"

#include "base/files.h"
#include "base/memory.h"
#include "base/text.h"
#include "bridges/command/scratch.h"
#include "model/state_file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define FILES "files/"
#define EMPTY_FOLDERS "lineage/folders/"
#define SCORE "lineage/score"
#define LOST "lineage/lost"
#define LIVE_STATE "the live state"

enum { MOST_FILES = 10000 };

static void replace(int *descriptor, int by) {
  if (*descriptor >= 0)
    close(*descriptor);
  *descriptor = by;
}

void restart_close(restart *self) {
  replace(&self->live, -1);
  replace(&self->spare, -1);
}

static void add_bytes(archive *contents, const char *group, const char *name, void *bytes,
                      size_t size) {
  char *whole = text_format("%s%s", group, name);
  archive_bind(contents, whole, DSML_U8, 1, &size, bytes);
  free(whole);
}

static bool map_file(archive *contents, const char *path, const char *name, error *err) {
  struct stat found;
  if (stat(path, &found) != 0 || !S_ISREG(found.st_mode))
    return FAIL(err, STATUS_FAILED, "%s, in system.state, is no file, folder or link to a file",
                name);
  size_t size = (size_t)found.st_size;
  int file = open(path, O_RDONLY | O_CLOEXEC);
  void *bytes = file < 0 ? MAP_FAILED
                : size   ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0)
                         : NULL;
  if (bytes == MAP_FAILED)
    error_set(err, STATUS_FAILED, "%s: %s", path, strerror(errno));
  else
    add_bytes(contents, FILES, name, bytes, size);
  replace(&file, -1);
  return bytes != MAP_FAILED;
}

static int is_inner(const struct dirent *entry) {
  return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

/* `name` is the folder's own within the state, or NULL. */
static bool map_folder(archive *contents, const char *folder, const char *name, error *err) {
  struct dirent **entries;
  int count = scandir(folder, &entries, is_inner, alphasort);
  if (count < 0)
    return FAIL(err, STATUS_FAILED, "%s, of system.state: %s", folder, strerror(errno));
  if (!count && name)
    add_bytes(contents, EMPTY_FOLDERS, name, NULL, 0);
  bool ok = true;
  for (int i = 0; i < count; i++) {
    char *path = path_join(folder, entries[i]->d_name);
    char *inner = name ? path_join(name, entries[i]->d_name) : text_copy(entries[i]->d_name);
    struct stat found;
    if (ok && contents->count == MOST_FILES)
      ok = FAIL(err, STATUS_FAILED, "system.state holds more than the limit of %d files",
                MOST_FILES);
    bool is_folder = lstat(path, &found) == 0 && S_ISDIR(found.st_mode);
    ok = ok && (is_folder ? map_folder : map_file)(contents, path, inner, err);
    free(inner);
    free(path);
    free(entries[i]);
  }
  free(entries);
  return ok;
}

static bool write_nameless(restart *self, const archive *contents, error *err) {
  char *path = scratch_parent();
  text_append(&path, "/dsml-XXXXXX");
  int file = mkostemp(path, O_CLOEXEC);
  if (file >= 0)
    unlink(path);
  free(path);
  FILE *stream = file < 0 ? NULL : fdopen(fcntl(file, F_DUPFD_CLOEXEC, 0), "w");
  bool ok = (stream && state_file_print(contents, stream)) || scratch_blame(errno, err);
  if (stream)
    fclose(stream);
  replace(&self->live, file);
  return ok;
}

bool restart_pack(restart *self, const char *folder, double score, bool is_lost, error *err) {
  archive contents = {0};
  bool ok = !folder || map_folder(&contents, folder, NULL, err);
  size_t mapped = contents.count;
  int64_t lost = is_lost;
  archive_real(&contents, SCORE, &score);
  archive_integer(&contents, LOST, &lost);
  ok = ok && write_nameless(self, &contents, err);
  for (size_t i = 0; i < mapped; i++)
    if (contents.arrays[i].data)
      munmap(contents.arrays[i].data, contents.arrays[i].shape[0]);
  archive_destroy(&contents);
  return ok;
}

static const char *name_within(const array *item, const char *group) {
  return strncmp(item->name, group, strlen(group)) == 0 ? item->name + strlen(group) : NULL;
}

static bool unpack_file(const array *item, const char *path, error *err) {
  char *above = path_folder(path);
  FILE *file = folder_make(above, err) ? fopen(path, "we") : NULL;
  free(above);
  bool ok = file && fwrite(item->data, 1, item->shape[0], file) == item->shape[0];
  return (file && fclose(file) == 0 && ok) || scratch_blame(errno, err);
}

bool restart_unpack(const restart *self, const char *folder, error *err) {
  state_file live = {0};
  bool ok = folder_make(folder, err) && state_file_map(&live, self->live, LIVE_STATE, err);
  for (size_t i = 0; ok && i < live.contents.count; i++) {
    const array *item = &live.contents.arrays[i];
    const char *file = name_within(item, FILES), *empty = name_within(item, EMPTY_FOLDERS);
    char *path = file || empty ? text_format("%s/%s", folder, file ? file : empty) : NULL;
    if (path)
      ok = file ? unpack_file(item, path, err) : folder_make(path, err);
    free(path);
  }
  state_file_close(&live);
  return ok;
}

bool restart_peek(const restart *self, double *score, bool *is_lost, error *err) {
  state_file live;
  if (!state_file_map(&live, self->live, LIVE_STATE, err))
    return false;
  int64_t lost = 0;
  live.contents.loading = true;
  archive_real(&live.contents, SCORE, score);
  archive_integer(&live.contents, LOST, &lost);
  *is_lost = lost;
  bool ok = !live.contents.mismatch || FAIL(err, STATUS_FAILED, "its state is not a command's");
  state_file_close(&live);
  return ok;
}

bool restart_load(restart *self, const char *path, error *err) {
  replace(&self->live,
          path ? open(path, O_RDONLY | O_CLOEXEC) : fcntl(self->spare, F_DUPFD_CLOEXEC, 0));
  return self->live >= 0 ||
         FAIL(err, STATUS_FAILED, "%s: %s", path ? path : LIVE_STATE, strerror(errno));
}

bool restart_store(restart *self, const char *path, error *err) {
  if (!path) {
    replace(&self->spare, fcntl(self->live, F_DUPFD_CLOEXEC, 0));
    return true;
  }
  state_file live;
  bool ok = state_file_map(&live, self->live, LIVE_STATE, err) &&
            state_file_write(&live.contents, path, err);
  state_file_close(&live);
  return ok;
}
