#include "base/bytes.h"
#include "base/files.h"
#include "base/text.h"
#include "bridges/command/model.h"
#include "model/fingerprint.h"

#include <inttypes.h>

bool command_fingerprint(void *model, char **text, error *err) {
  const command_model *self = model;
  /* A shell or an interpreter of the system's is no part of the model. */
  const char *program = self->words[0].fixed;
  bool is_tool = strncmp(program, "/usr/bin/", strlen("/usr/bin/")) == 0 ||
                 strncmp(program, "/bin/", strlen("/bin/")) == 0;
  /* Under one name, since hosts may find it in different places. */
  char *named = text_format("the command %s", basename(program));
  fingerprint_add_file_as(text, is_tool ? OF_PLATFORM : OF_MODEL, named, program);
  free(named);
  fingerprint_list(text, FILE_READ, program);
  for (size_t i = 1; i < self->word_count; i++)
    if (!self->words[i].fixed)
      fingerprint_list(text, FILE_WORDS, self->words[i].pattern.text);
  if (self->restart.name) {
    char *first = path_join(self->job_folder, self->restart.name);
    fingerprint_list(text, FILE_READ, first);
    free(first);
  }
  for (size_t i = 0; i < self->files.count; i++) {
    const user_file *file = &self->files.items[i];
    if (!file->name || !strchr(file->name, '/')) /* the rest lie within these */
      fingerprint_add_file(text, OF_DATA, file->path);
    if (!file->name || !strchr(file->name, '/') || file->is_program)
      fingerprint_list(text, FILE_READ, file->path);
  }
  for (const input_file *input = self->inputs; input < self->inputs + self->input_count; input++) {
    char *subject = text_format("the template of %s", input->name);
    char *value =
        text_format("checksum %08" PRIx32,
                    (uint32_t)bytes_digest(0, input->contents.text, strlen(input->contents.text)));
    fingerprint_add(text, OF_MODEL, subject, value);
    fingerprint_list(text, FILE_READ, input->path);
    free(subject);
    free(value);
  }
  return true;
}
