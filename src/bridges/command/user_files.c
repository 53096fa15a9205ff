#include "bridges/command/user_files.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/memory.h"
#include "base/text.h"
#include "bridges/command/scratch.h"

#include <dirent.h>
#include <errno.h>
#include <fts.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>
#include <zlib.h>

/* In bytes: what is copied for each try, and what for each rank. */
static const double fresh_limit = 2e6, usual_limit = 256e6;
/* A folder with more is a data set, and is linked whole. */
enum { MOST_FILES = 2000 };

/* A folder that is being listed. */
typedef struct ancestor {
  const struct ancestor *above;
  const char *name;
  char *real_path;
} ancestor;

static bool begins_with(const char *path, const char *mark) {
  char start[5] = "";
  FILE *file = fopen(path, "rbe");
  bool is_read = file && fread(start, 1, sizeof start - 1, file);
  if (file)
    fclose(file);
  return is_read && strncmp(start, mark, strlen(mark)) == 0;
}

static bool is_compiled(const char *path) {
  return begins_with(path, "\177ELF");
}

static bool is_program(const char *path) {
  const char *ending = strrchr(path, '.');
  return (ending && strcmp(ending, ".py") == 0) || begins_with(path, "#!") || is_compiled(path);
}

static uint64_t stamp_of(const user_files *self, const char *path) {
  uint64_t sum = 0;
  FTS *walk =
      fts_open((char *[]){(char *)path, NULL}, FTS_COMFOLLOW | FTS_PHYSICAL | FTS_NOCHDIR, NULL);
  for (FTSENT *entry; walk && (entry = fts_read(walk));) {
    if (entry->fts_info == FTS_D && strcmp(entry->fts_path, self->output_folder) == 0)
      fts_set(walk, entry, FTS_SKIP);
    if (entry->fts_info != FTS_F)
      continue;
    const struct stat *found = entry->fts_statp;
    const int64_t marks[] = {found->st_size, found->st_mtim.tv_sec, found->st_mtim.tv_nsec};
    sum += crc32(0, (const Bytef *)marks, sizeof marks);
  }
  if (walk)
    fts_close(walk);
  return sum;
}

static user_file *add(user_files *self, const char *path, const char *name, delivery way) {
  user_file *item = APPEND(self->items, self->count);
  *item = (user_file){text_copy(path), name ? text_copy(name) : NULL, way};
  return item;
}

static void drop_from(user_files *self, size_t first) {
  for (; self->count > first; self->count--) {
    free(self->items[self->count - 1].path);
    free(self->items[self->count - 1].name);
  }
}

void user_files_destroy(user_files *self) {
  drop_from(self, 0);
  free(self->items);
}

/* What follows `folder` in `path`: "" or a slash and more. NULL if it lies elsewhere. */
static const char *within(const char *path, const char *folder) {
  size_t length = strlen(folder);
  return strncmp(path, folder, length) == 0 && (!path[length] || path[length] == '/')
             ? path + length
             : NULL;
}

/* A link into a folder that is being listed must lead to the copy. */
static bool add_if_alias(user_files *self, const char *path, const char *name,
                         const ancestor *folder) {
  struct stat found;
  if (!folder || lstat(path, &found) != 0 || !S_ISLNK(found.st_mode))
    return false;
  char *real = path_absolute(path), *target = NULL;
  if (!path_exists(path))
    target = text_copy(path);
  for (; folder && !target; folder = folder->above)
    if (within(real, folder->real_path)) {
      for (const char *slash = name; (slash = strchr(slash + 1, '/'));)
        text_append(&target, "../");
      text_append(&target, "%s%s", folder->name, within(real, folder->real_path));
    }
  bool is_alias = target;
  if (is_alias)
    add(self, target, name, GIVEN_AS_ALIAS);
  free(target);
  free(real);
  return is_alias;
}

static bool add_entry(user_files *self, const char *path, const char *name, const ancestor *above,
                      error *err);

static bool add_folder(user_files *self, const char *path, const char *name, const ancestor *above,
                       error *err) {
  struct dirent **entries = NULL;
  int count = scandir(path, &entries, NULL, alphasort);
  if (count < 0 && errno != EACCES)
    return FAIL(err, STATUS_USAGE, "%s: %s", path, strerror(errno));
  ancestor folder = {above, name, path_absolute(path)};
  size_t first = self->count;
  add(self, path, name, GIVEN_AS_FOLDER);
  bool ok = true, is_linked = count < 0;
  for (int i = 0; i < count; i++) {
    const char *own = entries[i]->d_name;
    char *inner_path = path_join(path, own), *inner_name = path_join(name, own);
    if (ok && !is_linked && strcmp(own, ".") != 0 && strcmp(own, "..") != 0)
      ok = add_entry(self, inner_path, inner_name, &folder, err);
    is_linked |= isnan(self->copy_limit) && self->count - first > MOST_FILES &&
                 !within(self->score_file, name);
    free(inner_path);
    free(inner_name);
    free(entries[i]);
  }
  if (is_linked) {
    drop_from(self, first);
    add(self, path, name, GIVEN_AS_LINK)->bytes = INFINITY;
  }
  free(entries);
  free(folder.real_path);
  return ok;
}

static bool add_entry(user_files *self, const char *path, const char *name, const ancestor *above,
                      error *err) {
  if (strcmp(name, self->score_file) == 0 || strcmp(path, self->output_folder) == 0 ||
      add_if_alias(self, path, name, above))
    return true;
  struct stat found;
  if (stat(path, &found) != 0)
    return FAIL(err, STATUS_USAGE, "%s: %s", path, strerror(errno));
  if (S_ISDIR(found.st_mode) && (self->copy_limit != 0 || within(self->score_file, name)))
    return add_folder(self, path, name, above, err);
  user_file *item = add(self, path, name, GIVEN_AS_LINK);
  if (!S_ISREG(found.st_mode) || access(path, R_OK) != 0)
    return true;
  item->is_program = is_program(path);
  /* A program finds its libraries from the original. A script within a folder may work there. */
  if (!item->is_program || (above && !is_compiled(path))) {
    item->way = GIVEN_AS_COPY;
    item->bytes = (double)found.st_size;
  }
  return true;
}

bool user_files_add(user_files *self, const char *path, error *err) {
  return add_entry(self, path, basename(path), NULL, err);
}

void user_files_add_argument(user_files *self, const char *path) {
  add(self, path, NULL, GIVEN_BY_PATH)->is_program = is_program(path);
}

static int by_size(const void *a, const void *b) {
  const user_file *first = *(user_file *const *)a, *second = *(user_file *const *)b;
  return first->bytes != second->bytes ? (first->bytes > second->bytes ? 1 : -1)
                                       : (first > second) - (first < second);
}

static bool scratch_runs_programs(void) {
  char *parent = scratch_parent();
  struct statvfs disk;
  bool runs = statvfs(parent, &disk) != 0 || !(disk.f_flag & ST_NOEXEC);
  free(parent);
  return runs;
}

static bool is_writable(const char *path) {
  struct stat found;
  return access(path, W_OK) == 0 && stat(path, &found) == 0 && found.st_mode & 0222;
}

const user_file *user_files_plan(user_files *self) {
  user_file **sorted = allocate(self->count, sizeof(user_file *));
  for (size_t i = 0; i < self->count; i++)
    sorted[i] = &self->items[i];
  qsort(sorted, self->count, sizeof(user_file *), by_size);
  double total = 0, limit = isnan(self->copy_limit) ? usual_limit : self->copy_limit;
  bool runs_programs = scratch_runs_programs();
  const user_file *exposed = NULL;
  for (size_t i = 0; i < self->count; i++) {
    user_file *item = sorted[i];
    total += item->bytes;
    if (total > limit && item->bytes && is_writable(item->path))
      exposed = item;
    if (item->way == GIVEN_AS_COPY && (total > limit || (item->is_program && !runs_programs)))
      item->way = GIVEN_AS_LINK;
    else if (item->way == GIVEN_AS_COPY && total > fresh_limit)
      item->way = access(item->path, W_OK) == 0 ? GIVEN_FROM_STOCK : GIVEN_AS_LINK;
    if (item->way != GIVEN_AS_FOLDER && item->way != GIVEN_AS_ALIAS)
      item->stamp = stamp_of(self, item->path);
  }
  free(sorted);
  return exposed;
}

const user_file *user_files_find(const user_files *self, const char *name) {
  for (size_t i = self->count; i-- > 0;)
    if (self->items[i].name && within(name, self->items[i].name))
      return &self->items[i];
  return NULL;
}

bool user_files_are_intact(user_files *self, error *err) {
  /* Going through a vast data set may take a tenth of the time, and no more. */
  double began = clock_now();
  if (self->watch_seconds > 0.1 && began - self->watched_at < 10 * self->watch_seconds)
    return true;
  for (const user_file *item = self->items; item < self->items + self->count; item++) {
    if (item->way == GIVEN_AS_FOLDER || item->way == GIVEN_AS_ALIAS ||
        (item->is_program && self->has_run) || stamp_of(self, item->path) == item->stamp)
      continue;
    return FAIL(err, STATUS_FAILED,
                "%s, which all evaluations share, has changed. If the program wrote it, restore "
                "it, and %s",
                item->path,
                item->way == GIVEN_BY_PATH ? "list it in system.files to give each its own copy"
                : item->way == GIVEN_AS_LINK
                    ? "raise system.copy_megabytes to give each its own copy"
                    : "have it use the copy in its working folder");
  }
  self->has_run = true;
  self->watched_at = clock_now();
  self->watch_seconds = self->watched_at - began;
  return true;
}
