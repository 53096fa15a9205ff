#include "run/recipe.h"

#include "system/catalog.h"

#include <stdlib.h>
#include <string.h>

enum { PART_JOB_FOLDER, PART_OUTPUT, PART_OPTIONS, PARTS };

static bool concerns_system(const char *key) {
  return key_within(key, "system") || key_within(key, "parameters") ||
         strcmp(key, "run.lanes") == 0;
}

recipe recipe_of(const job *source) {
  char *resolved = options_resolved(&source->options, concerns_system);
  const char *parts[PARTS] = {source->options.folder, source->output, resolved};
  recipe self = {0};
  for (size_t i = 0; i < PARTS; i++) {
    size_t size = strlen(parts[i]) + 1;
    self.bytes = reallocate(self.bytes, self.size + size, 1);
    memcpy(self.bytes + self.size, parts[i], size);
    self.size += size;
  }
  free(resolved);
  return self;
}

bool recipe_equals(const recipe *a, const recipe *b) {
  return a->size == b->size && memcmp(a->bytes, b->bytes, a->size) == 0;
}

cooked_system *recipe_cook(const recipe *self, const file_formats *formats, error *err) {
  cooked_system *cooked = allocate(1, sizeof *cooked);
  /* The extra NULs end every part, whatever the bytes are. */
  cooked->recipe = (recipe){allocate(self->size + PARTS, 1), self->size};
  const char *parts[PARTS] = {memcpy(cooked->recipe.bytes, self->bytes, self->size)};
  for (size_t i = 1; i < PARTS; i++)
    parts[i] = parts[i - 1] + strlen(parts[i - 1]) + 1;
  const char *text = parts[PART_OPTIONS], *source = "the job";
  bool parsed = formats->parse(text, strlen(text), source, &cooked->given, err);
  options_create(&cooked->options, &cooked->given, source, parts[PART_JOB_FOLDER]);
  cooked->memory.limit = INFINITY; /* rank 0 has checked it */
  simulator_request request = {&cooked->options, parts[PART_OUTPUT], &cooked->memory, false};
  cooked->system = parsed ? catalog_open(&request, err) : NULL;
  if (cooked->system)
    return cooked;
  cooked_system_close(cooked);
  return NULL;
}

void cooked_system_close(cooked_system *self) {
  if (!self)
    return;
  simulator_close(self->system);
  options_destroy(&self->options);
  settings_destroy(&self->given);
  free(self->recipe.bytes);
  free(self);
}
