#include "store/evaluations.h"

#include "base/console.h"
#include "base/text.h"
#include "format/folder.h"
#include "format/hdf5.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#define ENDING ".h5"
#define FOLDED "last_journal_file"

enum { FULL_BYTES = 2000000 };

static int64_t folded_in(const archive *part) {
  const char *text = archive_text(part, FOLDED);
  return text ? strtoll(text, NULL, 10) : 0;
}

static bool read_part(const char *folder, int64_t number, archive *part, error *err) {
  char *path = path_numbered(folder, number, ENDING);
  bool ok = hdf5_read(path, part, err);
  for (size_t i = 0; ok && i < part->count; i++)
    ok = (part->arrays[i].rank && part->arrays[i].shape[0] == table_rows(part)) ||
         FAIL(err, STATUS_FAILED, "%s is damaged: its columns differ in length", path);
  if (!ok)
    archive_destroy(part);
  free(path);
  return ok;
}

/* The search does not need the file, so the run goes on without it. */
static bool set_aside(const char *folder, int64_t number, error *err) {
  char *path = path_numbered(folder, number, ENDING), *aside = path_unused(path, ".damaged");
  console_note("%s. It is kept as %s, and its rows may be missing from the evaluations",
               err->message, aside);
  bool ok = file_move(path, aside, err);
  free(path);
  free(aside);
  return ok;
}

bool evaluations_open(evaluation_files *self, const char *run_folder, error *err) {
  *self = (evaluation_files){path_join(run_folder, EVALUATIONS_FOLDER), 1};
  int64_t *numbers;
  size_t count;
  bool ok = folder_numbers(self->folder, ENDING, &numbers, &count, err);
  for (archive last; ok && count--;) {
    if (read_part(self->folder, numbers[count], &last, err)) {
      self->has_rows = table_bytes(&last) < FULL_BYTES;
      self->number = numbers[count] + !self->has_rows;
      self->folded = folded_in(&last);
      archive_destroy(&last);
      break;
    }
    ok = err->status == STATUS_FAILED && set_aside(self->folder, numbers[count], err);
  }
  free(numbers);
  return ok;
}

void evaluations_close(evaluation_files *self) {
  free(self->folder);
}

static bool write_part(const evaluation_files *self, archive *table, int64_t folded, error *err) {
  char *path = path_numbered(self->folder, self->number, ENDING),
       *draft = text_format("%s.new", path);
  char *number = text_format("%" PRId64, folded), *parent = path_folder(self->folder);
  archive_set_text(table, FOLDED, number);
  unlink(draft);
  bool is_new = mkdir(self->folder, 0777) == 0;
  bool ok = (is_new || errno == EEXIST ||
             FAIL(err, STATUS_FAILED, "%s: cannot write: %s", self->folder, strerror(errno))) &&
            hdf5_write(draft, table, err) && file_sync(draft, err) && file_move(draft, path, err) &&
            file_sync(self->folder, err) && (!is_new || file_sync(parent, err));
  if (!ok)
    unlink(draft);
  free(path);
  free(draft);
  free(number);
  free(parent);
  return ok;
}

static bool read_journal_file(const char *folder, int64_t number, const table_layout *layout,
                              archive *part, error *err) {
  byte_reader records;
  char *bytes = journal_read(folder, number, &records, err);
  if (!bytes)
    return false;
  *part = table_of_records(layout, records);
  free(bytes);
  return true;
}

static bool fold_file(evaluation_files *self, const char *journal_folder, int64_t number,
                      const table_layout *layout, error *err) {
  archive parts[2] = {0};
  bool ok = (!self->has_rows || read_part(self->folder, self->number, &parts[0], err)) &&
            read_journal_file(journal_folder, number, layout, &parts[1], err);
  archive table = table_join(layout, parts, COUNT_OF(parts));
  if (ok && (ok = write_part(self, &table, number, err))) {
    self->has_rows = table_bytes(&table) < FULL_BYTES;
    self->number += !self->has_rows;
    self->folded = number;
  }
  archive_destroy(&table);
  return ok;
}

bool evaluations_fold(evaluation_files *self, const journal *source, const table_layout *layout,
                      error *err) {
  for (const journal_file *file = source->files; file < source->files + source->count; file++)
    if (file->lists && file->number > self->folded &&
        !fold_file(self, source->folder, file->number, layout, err))
      return false;
  return true;
}

typedef struct {
  archive *parts;
  size_t count;
  int64_t folded;
} reading;

static bool read_folded(reading *self, const char *run_folder, error *err) {
  char *folder = path_join(run_folder, EVALUATIONS_FOLDER);
  int64_t *numbers;
  size_t count;
  bool ok = folder_numbers(folder, ENDING, &numbers, &count, err);
  for (size_t i = 0; ok && i < count; i++) {
    archive *part = APPEND(self->parts, self->count);
    if ((ok = read_part(folder, numbers[i], part, err)))
      self->folded = folded_in(part);
  }
  free(numbers);
  free(folder);
  return ok;
}

static table_layout layout_of(const stored_run *source) {
  const char *name = archive_text(&source->contents, "point_field");
  const array *point = name ? stored_run_field(source, "state", name) : NULL;
  return (table_layout){&source->parameters, point ? shape_count(point->rank, point->shape) : 0,
                        stored_run_field(source, "history", "loss") ? "loss" : "reward"};
}

/* The journal comes first: a file that has gone from it by then is in HDF5 by then. */
bool evaluations_read(const char *run_folder, const stored_run *source, archive *table,
                      error *err) {
  table_layout layout = layout_of(source);
  char *folder = path_join(run_folder, JOURNAL_FOLDER);
  int64_t *numbers;
  size_t count;
  bool ok = folder_numbers(folder, JOURNAL_ENDING, &numbers, &count, err);
  archive *recent = allocate(count, sizeof *recent);
  for (size_t i = 0; ok && i < count; i++) {
    char *path = path_numbered(folder, numbers[i], JOURNAL_ENDING);
    bool exists;
    ok = read_journal_file(folder, numbers[i], &layout, &recent[i], err) ||
         (path_find(path, &exists, err) && !exists);
    free(path);
  }
  reading all = {0};
  ok = ok && read_folded(&all, run_folder, err);
  for (size_t i = 0; i < count; i++)
    if (numbers[i] > all.folded)
      *APPEND(all.parts, all.count) = recent[i];
    else
      archive_destroy(&recent[i]);
  *table = table_join(&layout, all.parts, all.count);
  free(all.parts);
  free(recent);
  free(numbers);
  free(folder);
  return ok;
}
