#include "engine/identity.h"

#include "base/files.h"
#include "base/text.h"
#include "engine/same_job.h"

#include <stdlib.h>
#include <string.h>

char *identity_of_files(const job *self) {
  char *lines = text_copy("");
  for (size_t i = 0; i < self->options.count; i++) {
    const declaration *entry = &self->options.declared[i];
    if (entry->file)
      text_append(&lines, "%08x %s\n", file_checksum(entry->file), entry->key);
  }
  return lines;
}

uint64_t identity_digest(const job *self, const char *files) {
  char *text = options_resolved(&self->options, key_alters_computation);
  uint64_t digest = bytes_digest(bytes_digest(0, files, strlen(files)), text, strlen(text));
  free(text);
  return digest;
}
