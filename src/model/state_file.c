#include "model/state_file.h"

#include "base/bytes.h"
#include "base/files.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* "dsmlst1". It starts the sum, so that a file of zeros is not whole. */
static const uint64_t mark = UINT64_C(0x003174736c6d7364);

typedef struct {
  uint64_t name_size, type, rank, shape[DSML_MAX_RANK];
} heading;

char *state_path(const char *folder, uint64_t name) {
  return text_format("%s/%016" PRIx64 STATE_ENDING, folder, name);
}

static bool list_arrays(state_file *self) {
  byte_reader from = {self->bytes, self->size - sizeof mark};
  while (from.next && from.left) {
    const heading *head = bytes_take(&from, 1, sizeof *head);
    const char *name = head && head->name_size ? bytes_take(&from, head->name_size, 1) : NULL;
    if (!name || name[head->name_size - 1] || head->type > DSML_U8 || head->rank > DSML_MAX_RANK)
      return false;
    size_t shape[DSML_MAX_RANK];
    double count = 1;
    for (size_t axis = 0; axis < head->rank; axis++)
      count *= (double)(shape[axis] = head->shape[axis]);
    const void *data =
        bytes_take(&from, (size_t)fmin(count, (double)self->size), type_size(head->type));
    archive_bind(&self->contents, name, head->type, (int)head->rank, shape, (void *)data);
  }
  return from.next;
}

bool state_file_map(state_file *self, int descriptor, const char *path, error *err) {
  *self = (state_file){0};
  struct stat found;
  if (descriptor < 0 || fstat(descriptor, &found) != 0)
    return FAIL(err, STATUS_FAILED, "%s: %s", path, strerror(errno));
  size_t size = (size_t)found.st_size;
  if (size < sizeof mark)
    return FAIL(err, STATUS_FAILED, "%s is damaged", path);
  void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (bytes == MAP_FAILED)
    return FAIL(err, STATUS_FAILED, "%s: %s", path, strerror(errno));
  *self = (state_file){.bytes = bytes, .size = size};
  if (list_arrays(self))
    return true;
  state_file_close(self);
  return FAIL(err, STATUS_FAILED, "%s is damaged", path);
}

bool state_file_open(state_file *self, const char *path, error *err) {
  int descriptor = open(path, O_RDONLY | O_CLOEXEC);
  bool ok = state_file_map(self, descriptor, path, err);
  if (descriptor >= 0)
    close(descriptor);
  return ok;
}

void state_file_close(state_file *self) {
  archive_destroy(&self->contents);
  if (self->bytes)
    munmap(self->bytes, self->size);
  *self = (state_file){0};
}

/* The last word is filled with zeros. */
static uint64_t sum_of_words(const char *bytes, size_t size) {
  uint64_t sum = 0, word = 0;
  size_t at = 0;
  for (; at + sizeof word <= size; at += sizeof word) {
    memcpy(&word, bytes + at, sizeof word);
    sum += word;
  }
  word = 0;
  if (at < size)
    memcpy(&word, bytes + at, size - at);
  return sum + word;
}

bool state_file_is_whole(const state_file *self) {
  size_t body = self->size - sizeof mark;
  return mark + sum_of_words(self->bytes, body) ==
         sum_of_words((const char *)self->bytes + body, sizeof mark);
}

static bool print_padded(const void *bytes, size_t size, uint64_t *sum, FILE *to) {
  size_t padding = round_up(size, sizeof mark) - size;
  *sum += sum_of_words(bytes, size);
  return !size ||
         (fwrite(bytes, 1, size, to) == size && fwrite(&(uint64_t){0}, 1, padding, to) == padding);
}

bool state_file_print(const archive *contents, FILE *to) {
  uint64_t sum = mark;
  for (size_t i = 0; i < contents->count; i++) {
    const array *item = &contents->arrays[i];
    heading head = {strlen(item->name) + 1, item->type, (uint64_t)item->rank};
    for (int axis = 0; axis < item->rank; axis++)
      head.shape[axis] = item->shape[axis];
    size_t size = shape_count(item->rank, item->shape) * type_size(item->type);
    if (!print_padded(&head, sizeof head, &sum, to) ||
        !print_padded(item->name, head.name_size, &sum, to) ||
        !print_padded(item->data, size, &sum, to))
      return false;
  }
  return fwrite(&sum, sizeof sum, 1, to) == 1 && fflush(to) == 0;
}

/* Two ranks may make the same state at once, so each has a draft of its own. */
bool state_file_write(const archive *contents, const char *path, error *err) {
  char host[HOST_NAME_MAX + 1] = "";
  gethostname(host, sizeof host - 1);
  char *draft = text_format("%s.%s.%d", path, host, (int)getpid());
  FILE *file = fopen(draft, "we");
  bool ok = file && state_file_print(contents, file);
  ok = file && fclose(file) == 0 && ok && rename(draft, path) == 0;
  if (!ok) {
    error_set(err, STATUS_FAILED, "%s: cannot write: %s", path, strerror(errno));
    unlink(draft);
  }
  free(draft);
  return ok;
}
