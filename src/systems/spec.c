#include "systems/spec.h"

#include "format/toml.h"
#include "systems/catalog.h"

#include <stdlib.h>
#include <string.h>

enum { PART_JOB_FOLDER, PART_OUTPUT, PART_OPTIONS, PART_STATES, PART_NEEDS, PARTS };

static bool concerns_system(const char *key) {
  return key_within(key, "system") || key_within(key, "parameters") ||
         key_within(key, "objectives") || key_within(key, "posterior") ||
         strcmp(key, "run.lanes") == 0 || strcmp(key, "run.hang_limit") == 0;
}

model_spec spec_of(const options *job, const char *output_folder, const simulator *system) {
  char *resolved = options_resolved(job, concerns_system);
  char needs[] = {system->needs.inherited_parameters ? 'p' : '-',
                  system->needs.observations ? 'o' : '-', 0};
  const char *parts[PARTS] = {job->folder, output_folder, resolved,
                              system->opaque ? system->states_folder : "", needs};
  model_spec self = {0};
  for (size_t i = 0; i < PARTS; i++) {
    size_t size = strlen(parts[i]) + 1;
    self.bytes = reallocate(self.bytes, self.size + size, 1);
    memcpy(self.bytes + self.size, parts[i], size);
    self.size += size;
  }
  free(resolved);
  return self;
}

bool spec_equals(const model_spec *a, const model_spec *b) {
  return a->size == b->size && memcmp(a->bytes, b->bytes, a->size) == 0;
}

loaded_system *spec_load(const model_spec *self, error *err) {
  loaded_system *loaded = allocate(1, sizeof *loaded);
  /* The extra NULs end every part, whatever the bytes are. */
  loaded->spec = (model_spec){allocate(self->size + PARTS, 1), self->size};
  const char *parts[PARTS] = {memcpy(loaded->spec.bytes, self->bytes, self->size)};
  for (size_t i = 1; i < PARTS; i++)
    parts[i] = parts[i - 1] + strlen(parts[i - 1]) + 1;
  const char *text = parts[PART_OPTIONS], *source = "the job";
  bool parsed = toml_parse_own(text, &loaded->given, err);
  options_create(&loaded->options, &loaded->given, source, parts[PART_JOB_FOLDER]);
  loaded->memory.limit = INFINITY; /* rank 0 has checked it */
  simulator_request request = {
      &loaded->options,   parts[PART_OUTPUT],
      &loaded->memory,    false,
      parts[PART_STATES], {strchr(parts[PART_NEEDS], 'p'), strchr(parts[PART_NEEDS], 'o')}};
  loaded->system = parsed ? catalog_open(&request, err) : NULL;
  if (loaded->system)
    return loaded;
  loaded_system_close(loaded);
  return NULL;
}

void loaded_system_close(loaded_system *self) {
  if (!self)
    return;
  simulator_close(self->system);
  options_destroy(&self->options);
  settings_destroy(&self->given);
  free(self->spec.bytes);
  free(self->fingerprint);
  free(self);
}
