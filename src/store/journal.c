#include "store/journal.h"

#include "base/console.h"
#include "base/text.h"
#include "format/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

static char *path_of(const char *folder, int64_t number) {
  return path_numbered(folder, number, JOURNAL_ENDING);
}

char *journal_read(const char *journal_folder, int64_t number, byte_reader *reader, error *err) {
  char *path = path_of(journal_folder, number);
  char *bytes = file_read(path, PTRDIFF_MAX, &reader->left, err);
  if (!bytes)
    err->status = STATUS_FAILED;
  reader->next = bytes;
  free(path);
  return bytes;
}

static void note_record(journal_file *file, const record_heading *heading) {
  file->first_round = heading->round < file->first_round ? heading->round : file->first_round;
  file->last_round = heading->round > file->last_round ? heading->round : file->last_round;
  file->lists |= heading->listed != 0;
}

static journal_file *add_file(journal *self, int64_t number) {
  journal_file *added = APPEND(self->files, self->count);
  *added = (journal_file){number, INT64_MAX, -1};
  self->last_number = number > self->last_number ? number : self->last_number;
  return added;
}

static bool survey(journal *self, int64_t number, error *err) {
  journal_file *file = add_file(self, number);
  byte_reader reader;
  char *bytes = journal_read(self->folder, number, &reader, err);
  for (record found; bytes && record_next(&reader, &found);)
    note_record(file, found.heading);
  file->is_earlier = true;
  if (file->last_round > self->last_earlier_round)
    self->last_earlier_round = file->last_round;
  bool ok = bytes;
  free(bytes);
  return ok;
}

bool journal_open(journal *self, const char *run_folder, int64_t used, error *err) {
  *self = (journal){path_join(run_folder, JOURNAL_FOLDER), .last_number = used,
                    .last_earlier_round = -1};
  int64_t *numbers;
  size_t count;
  bool ok = folder_numbers(self->folder, JOURNAL_ENDING, &numbers, &count, err);
  if (ok && used > (count ? numbers[count - 1] : 0))
    console_note("%s has lost files, so work that had ended since the checkpoint is done again",
                 self->folder);
  for (size_t i = 0; ok && i < count; i++)
    ok = survey(self, numbers[i], err);
  free(numbers);
  return ok;
}

void journal_close(journal *self) {
  if (self->size)
    close(self->descriptor);
  for (size_t i = 0; i < self->count; i++)
    free(self->files[i].bytes);
  free(self->files);
  free(self->held.data);
  free(self->folder);
}

/* The file is given up, since its end may be torn. */
static bool fail_to_write(journal *self, error *err) {
  int cause = errno;
  char *path = path_of(self->folder, self->last_number);
  error_set(err, STATUS_FAILED, "%s: cannot write: %s", path, strerror(cause));
  free(path);
  if (self->descriptor >= 0)
    close(self->descriptor);
  self->size = self->held.size = 0;
  self->unsynced = false;
  return false;
}

static bool begin_file(journal *self, error *err) {
  char *path = path_of(self->folder, ++self->last_number);
  bool made = mkdir(self->folder, 0777) == 0 || errno == EEXIST;
  self->descriptor = made ? open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666) : -1;
  bool ok = self->descriptor >= 0 || fail_to_write(self, err);
  free(path);
  if (ok)
    add_file(self, self->last_number);
  return self->is_new = ok;
}

/* The bytes are the last that `size` counts. */
static bool write_end(journal *self, const byte_writer *bytes, error *err) {
  for (size_t left = bytes->size; left;) {
    ssize_t written = pwrite(self->descriptor, bytes->data + bytes->size - left, left,
                             (off_t)(self->size - left));
    if (written < 0 && errno != EINTR)
      return fail_to_write(self, err);
    left -= written > 0 ? (size_t)written : 0;
  }
  return true;
}

bool journal_write(journal *self, error *err) {
  bool ok = write_end(self, &self->held, err);
  self->held.size = 0;
  return ok;
}

bool journal_append(journal *self, const byte_writer *entry, error *err) {
  const size_t longest_held = 4096; /* copying a longer one costs more than its own write */
  bool is_held = self->holds_back && entry->size <= longest_held;
  if ((!is_held && !journal_write(self, err)) || (!self->size && !begin_file(self, err)))
    return false;
  self->size += entry->size;
  if (is_held)
    bytes_append(&self->held, entry->data, entry->size);
  else if (!write_end(self, entry, err))
    return false;
  self->unsynced = true;
  note_record(&self->files[self->count - 1], record_heading_of(entry));
  return true;
}

bool journal_sync(journal *self, error *err) {
  if (!self->unsynced)
    return true;
  if (!journal_write(self, err))
    return false;
  if (fsync(self->descriptor) != 0)
    return fail_to_write(self, err);
  char *parent = path_folder(self->folder);
  bool ok = !self->is_new || (file_sync(self->folder, err) && file_sync(parent, err));
  free(parent);
  self->unsynced = self->is_new = false;
  return ok;
}

bool journal_end_file(journal *self, error *err) {
  bool ok = journal_sync(self, err);
  if (self->size)
    close(self->descriptor);
  self->size = 0;
  return ok;
}

journal journal_hand_over(journal *self) {
  journal copy = *self;
  copy.folder = text_copy(self->folder);
  copy.files = allocate(self->count, sizeof *copy.files);
  copy.held = (byte_writer){0};
  for (size_t i = 0; i < self->count; i++)
    copy.files[i] = (journal_file){self->files[i].number, .lists = self->files[i].lists};
  self->size = 0;
  self->unsynced = self->is_new = false;
  return copy;
}

/* The run may ask for round `first` again, so `unread` moves past earlier rounds only. */
static void visit_rounds(journal_file *file, int64_t first, int64_t last, record_visitor *visit,
                         void *context) {
  byte_reader reader = file->unread;
  for (record found; record_next(&reader, &found) && found.heading->round <= last;)
    if (found.heading->round >= first)
      visit(context, &found);
    else
      file->unread = reader;
}

bool journal_recall(journal *self, int64_t first, int64_t last, record_visitor *visit,
                    void *context, error *err) {
  for (journal_file *file = self->files; file < self->files + self->count; file++) {
    if (!file->is_earlier || file->first_round > last)
      continue;
    if (file->last_round < first) {
      free(file->bytes);
      file->bytes = NULL;
      continue;
    }
    if (!file->bytes &&
        !(file->bytes = journal_read(self->folder, file->number, &file->unread, err)))
      return false;
    visit_rounds(file, first, last, visit, context);
  }
  return true;
}

void journal_drop(journal *self, int64_t round, int64_t folded) {
  size_t kept = 0;
  for (size_t i = 0; i < self->count; i++) {
    journal_file file = self->files[i];
    if (i + 1 == self->count || file.last_round >= round || (file.lists && file.number > folded)) {
      self->files[kept++] = file;
      continue;
    }
    char *path = path_of(self->folder, file.number);
    unlink(path);
    free(path);
    free(file.bytes);
  }
  self->count = kept;
}
