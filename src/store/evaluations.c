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

/* A save rewrites the last file, which takes some milliseconds at this size. */
enum { FULL_BYTES = 2000000 };

static int64_t folded_in(const archive *part) {
  const char *text = archive_text(part, FOLDED);
  return text ? strtoll(text, NULL, 10) : 0;
}

static void set_folded(archive *contents, int64_t folded) {
  char *number = text_format("%" PRId64, folded);
  archive_set_text(contents, FOLDED, number);
  free(number);
}

static bool has_gap(const int64_t *numbers, size_t count) {
  return count && numbers[count - 1] != (int64_t)count;
}

/* Whether the journal still has each file after `folded`, up to `reached`. */
static bool journal_has(const char *run_folder, int64_t folded, int64_t reached) {
  char *folder = path_join(run_folder, JOURNAL_FOLDER);
  bool has = true;
  for (int64_t number = reached; has && number > folded; number--) {
    char *path = path_numbered(folder, number, JOURNAL_ENDING);
    has = path_exists(path);
    free(path);
  }
  free(folder);
  return has;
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

bool evaluations_open(evaluation_files *self, const char *run_folder, const archive *checkpoint,
                      error *err) {
  *self = (evaluation_files){path_join(run_folder, EVALUATIONS_FOLDER), 1,
                             .reached = checkpoint ? folded_in(checkpoint) : 0};
  int64_t *numbers;
  size_t count;
  bool ok = folder_numbers(self->folder, ENDING, &numbers, &count, err);
  for (archive last; ok && count; count--) {
    if (read_part(self->folder, numbers[count - 1], &last, err)) {
      self->has_rows = table_bytes(&last) < FULL_BYTES;
      self->number = numbers[count - 1] + !self->has_rows;
      self->folded = folded_in(&last);
      archive_destroy(&last);
      break;
    }
    ok = err->status == STATUS_FAILED && set_aside(self->folder, numbers[count - 1], err);
  }
  self->lacks_rows = ok && has_gap(numbers, count);
  if (ok && !journal_has(run_folder, self->folded, self->reached)) {
    self->lacks_rows = true;
    self->number += 1 + self->has_rows; /* the gap is the lasting sign of it */
    self->has_rows = false;
  } else if (ok && self->folded < self->reached) {
    console_note("%s has lost rows, which are taken from the journal again", self->folder);
  }
  free(numbers);
  return ok;
}

void evaluations_close(evaluation_files *self) {
  free(self->folder);
}

void evaluations_save(const evaluation_files *self, archive *checkpoint) {
  set_folded(checkpoint, self->folded > self->reached ? self->folded : self->reached);
}

static bool write_part(const evaluation_files *self, archive *table, int64_t folded, error *err) {
  char *path = path_numbered(self->folder, self->number, ENDING),
       *draft = text_format("%s.new", path);
  char *parent = path_folder(self->folder);
  set_folded(table, folded);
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
  bool has_gap;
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
  self->has_gap = ok && has_gap(numbers, count);
  free(numbers);
  free(folder);
  return ok;
}

table_layout evaluations_layout(const stored_run *source) {
  const char *name = archive_text(&source->contents, "point_field");
  const array *point = name ? stored_run_field(source, "state", name) : NULL;
  return (table_layout){&source->parameters, point ? shape_count(point->rank, point->shape) : 0,
                        stored_run_field(source, "history", "hypervolume") ? NULL
                        : stored_run_field(source, "history", "loss")      ? "loss"
                                                                           : "reward"};
}

/* The journal is read first. A running trainer removes a file from it only after folding that, so
 * no row can slip between the two readings. */
bool evaluations_read(const stored_run *source, archive *table, bool *lacks_rows, error *err) {
  const char *run_folder = source->folder;
  table_layout layout = evaluations_layout(source);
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
  table_drop_ids(table);
  *lacks_rows = all.has_gap || !journal_has(run_folder, all.folded, folded_in(&source->contents));
  free(all.parts);
  free(recent);
  free(numbers);
  free(folder);
  return ok;
}
