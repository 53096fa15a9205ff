#include "bridges/command/copies.h"

#include "base/files.h"
#include "bridges/command/scratch.h"
#include "process/child.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* One for the process, so that the members of a sweep share it. */
static struct {
  char *folder;
  child keeper;
  size_t users;
} stock;

static bool join_stock(user_files *files, error *err) {
  if (!stock.users) {
    if (!(stock.folder = scratch_make(err)))
      return false;
    child_plan plan = {ROLE_STORE, stock.folder, (char *[]){"nothing", NULL}};
    if (!child_start(&stock.keeper, &plan, err)) {
      rmdir(stock.folder);
      free(stock.folder);
      return false;
    }
  }
  stock.users++;
  return files->uses_stock = true;
}

void copies_release(user_files *files) {
  if (files->uses_stock && !--stock.users) {
    child_close(&stock.keeper);
    free(stock.folder);
  }
  files->uses_stock = false;
}

static bool blame_original(const char *path, error *err) {
  return FAIL(err, STATUS_FAILED, "%s, of system.files, cannot be read: %s", path, strerror(errno));
}

static bool pour(int source, int target, const char *from, error *err) {
  char block[1 << 16];
  for (ssize_t got; (got = read(source, block, sizeof block));) {
    if (got < 0)
      return blame_original(from, err);
    for (ssize_t done = 0, written; done < got; done += written)
      if ((written = write(target, block + done, (size_t)(got - done))) < 0)
        return scratch_blame(errno, err);
  }
  return true;
}

/* With its mode and time: make goes by that, and a later write shows in it. */
static bool copy_file(const char *from, const char *to, error *err) {
  struct stat found = {0};
  int source = open(from, O_RDONLY | O_CLOEXEC);
  bool ok = (source >= 0 && fstat(source, &found) == 0) || blame_original(from, err);
  int target = ok ? open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600) : -1;
  ok = ok && (target >= 0 || scratch_blame(errno, err)) && pour(source, target, from, err);
  if (target >= 0 && close(target) != 0 && ok)
    ok = scratch_blame(errno, err);
  if (source >= 0)
    close(source);
  if (ok) {
    chmod(to, (found.st_mode & 0777) | S_IRUSR);
    utimensat(AT_FDCWD, to, (struct timespec[]){found.st_atim, found.st_mtim}, 0);
  }
  return ok;
}

static bool is_unchanged(const char *copy, const char *original) {
  struct stat ours, theirs;
  return lstat(copy, &ours) == 0 && stat(original, &theirs) == 0 &&
         ours.st_size == theirs.st_size && ours.st_mode == ((theirs.st_mode & ~07000u) | S_IRUSR) &&
         ours.st_mtim.tv_sec == theirs.st_mtim.tv_sec &&
         ours.st_mtim.tv_nsec == theirs.st_mtim.tv_nsec;
}

static bool take_from_stock(user_files *files, const char *from, const char *to, error *err) {
  struct stat found;
  if (stat(from, &found) != 0)
    return blame_original(from, err);
  if (!files->uses_stock && !join_stock(files, err))
    return false;
  /* A cleaner of old temporary files may have removed it. */
  mkdir(stock.folder, 0700);
  char *held =
      text_format("%s/%jx-%jx", stock.folder, (uintmax_t)found.st_dev, (uintmax_t)found.st_ino);
  bool ok = is_unchanged(held, from);
  if (!ok) {
    unlink(held);
    ok = copy_file(from, held, err);
  }
  ok = ok && (link(held, to) == 0 || copy_file(from, to, err));
  free(held);
  return ok;
}

static bool deliver(user_files *files, const user_file *item, const char *to, error *err) {
  if (item->way == GIVEN_AS_COPY)
    return copy_file(item->path, to, err);
  if (item->way == GIVEN_FROM_STOCK)
    return take_from_stock(files, item->path, to, err);
  return (item->way == GIVEN_AS_FOLDER ? mkdir(to, 0777) : symlink(item->path, to)) == 0 ||
         scratch_blame(errno, err);
}

bool copies_deliver(user_files *files, const char *folder, error *err) {
  bool ok = true;
  for (size_t i = 0; ok && i < files->count; i++)
    if (files->items[i].name) {
      char *to = path_join(folder, files->items[i].name);
      ok = deliver(files, &files->items[i], to, err);
      free(to);
    }
  return ok;
}

void copies_shrink(const user_files *files, const char *folder) {
  for (const user_file *item = files->items; item < files->items + files->count; item++) {
    if (item->way != GIVEN_FROM_STOCK)
      continue;
    /* The program may have put a link of its own in the place of a folder on the way. */
    char *path = path_join(folder, item->name), *real = path_absolute(path);
    if (strcmp(path, real) == 0 && is_unchanged(path, item->path) && unlink(path) == 0)
      (void)!symlink(item->path, path);
    free(real);
    free(path);
  }
}
