#include "base/archive_bytes.h"

static void pack_text(const char *text, byte_writer *to) {
  size_t size = strlen(text) + 1;
  bytes_append(to, &size, sizeof size);
  bytes_append(to, text, size);
}

static const char *unpack_text(byte_reader *from) {
  const size_t *size = bytes_take(from, 1, sizeof *size);
  return size ? bytes_take(from, *size, 1) : NULL;
}

static size_t bytes_of(const array *item) {
  return shape_count(item->rank, item->shape) * type_size(item->type);
}

void archive_pack(const archive *self, byte_writer *to) {
  bytes_append(to, &self->attribute_count, sizeof self->attribute_count);
  for (size_t i = 0; i < self->attribute_count; i++) {
    pack_text(self->attributes[i].name, to);
    pack_text(self->attributes[i].text, to);
  }
  for (const array *item = self->arrays; item < self->arrays + self->count; item++) {
    pack_text(item->name, to);
    bytes_append(to, item, sizeof *item);
    bytes_append(to, item->data, bytes_of(item));
  }
}

void archive_unpack(archive *self, byte_reader from) {
  const size_t *attributes = bytes_take(&from, 1, sizeof *attributes);
  for (size_t i = 0; attributes && i < *attributes && from.next; i++) {
    const char *name = unpack_text(&from), *text = unpack_text(&from);
    if (text)
      archive_set_text(self, name, text);
  }
  while (from.next && from.left) {
    const char *name = unpack_text(&from);
    const array *item = bytes_take(&from, 1, sizeof *item);
    const void *data = item ? bytes_take(&from, bytes_of(item), 1) : NULL;
    if (data)
      archive_bind(self, name, item->type, item->rank, item->shape, (void *)data);
  }
  self->loading = true;
}
