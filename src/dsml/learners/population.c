#include "dsml/learners/population.h"

#include "base/bytes.h"
#include "model/lineage.h"

#include <stdlib.h>
#include <string.h>

#define GROUP "dsml/population/"

/* The columns. The parameters follow. */
enum { COST, STEPS, SCORE, PARENT, DIGEST, OWN_COLUMNS };
/* A plan has about 35 generations. A full table gives up its older half. */
enum { LEAST_ROOM = 4096, GENERATIONS_OF_ROOM = 64 };
enum { DIGESTED_BYTES = 4096 }; /* of a system's own fields */

static size_t width_of(const dsml_settings *settings) {
  return OWN_COLUMNS + settings->system->parameters.count;
}

static size_t room_of(const dsml_settings *settings) {
  return larger(LEAST_ROOM, GENERATIONS_OF_ROOM * larger(settings->mutants, settings->parallel));
}

double population_bytes(const dsml_settings *settings) {
  return (double)sizeof(double) * (double)room_of(settings) * (double)width_of(settings);
}

void population_destroy(population_record *self) {
  free(self->table);
}

static double *row_at(const population_record *self, int64_t row) {
  return self->table + (size_t)row * width_of(self->settings);
}

static void resize(population_record *self, int64_t rows) {
  self->table = reallocate(self->table, (size_t)rows, width_of(self->settings) * sizeof(double));
}

/* Of what stays as it is when a state becomes a mutant's origin, cut to fit a double. */
static double digest_of(const simulator *system, const char *state) {
  size_t own = system->opaque ? 0 : system->fields[system->lineage.parameters].offset;
  size_t inherited = system->lineage.offset;
  uint64_t digest = bytes_digest(0, state, smaller(own, DIGESTED_BYTES));
  return (double)(bytes_digest(digest, state + inherited, system->state_bytes - inherited) >> 11);
}

/* -1 for the start, or a row that has been given up. */
static int64_t row_of(const population_record *self, const void *state) {
  const simulator *system = self->settings->system;
  double digest = digest_of(system, state);
  int64_t row = state_steps(system, state) ? self->rows - 1 : -1;
  while (row >= 0 && row_at(self, row)[DIGEST] != digest)
    row--;
  return row;
}

void population_bind(population_record *self, archive *store, const void *answer) {
  if (store->loading ? !archive_find(store, GROUP "rows") : !self->rows)
    return;
  if (!bind_within(store, GROUP "rows", &self->rows, 1, (int64_t)room_of(self->settings)))
    return;
  if (store->loading)
    resize(self, self->rows);
  else
    *(int64_t *)archive_add(store, GROUP "answer", DSML_I64, 0, NULL) = row_of(self, answer);
  archive_bind(store, GROUP "table", DSML_F64, 2,
               (size_t[]){(size_t)self->rows, width_of(self->settings)}, self->table);
}

static void give_up_older_half(population_record *self) {
  int64_t gone = self->rows / 2;
  self->rows -= gone;
  memmove(self->table, row_at(self, gone),
          (size_t)self->rows * width_of(self->settings) * sizeof(double));
  for (int64_t row = 0; row < self->rows; row++)
    row_at(self, row)[PARENT] = fmax(row_at(self, row)[PARENT] - (double)gone, -1);
}

/* A blend has the values of its best member, which is one of the latest replicas. */
static int64_t member_of(const population_record *self, const void *blend) {
  const simulator *system = self->settings->system;
  double sign = simulator_sign(system), top = -INFINITY;
  int64_t best = -1;
  for (int64_t i = (int64_t)fmax((double)self->rows - (double)self->settings->parallel, 0);
       i < self->rows; i++) {
    const double *row = row_at(self, i);
    if (sign * row[SCORE] > top && memcmp(row + OWN_COLUMNS, state_parameters(system, blend),
                                          system->parameters.count * sizeof *row) == 0) {
      top = sign * row[SCORE];
      best = i;
    }
  }
  return best;
}

void population_add(population_record *self, const trial *done) {
  const simulator *system = self->settings->system;
  if ((size_t)self->rows + done->rows > room_of(self->settings))
    give_up_older_half(self);
  resize(self, self->rows + (int64_t)done->rows);
  for (size_t i = 0; i < done->rows; i++) {
    const char *origin = (const char *)done->row_values + i * system->state_bytes;
    const char *line =
        done->candidates ? (const char *)done->candidates + i * system->state_bytes : origin;
    double *row = row_at(self, self->rows + (int64_t)i);
    row[COST] = self->settings->run->spent;
    row[STEPS] = (double)state_steps(system, line);
    row[SCORE] = isfinite(done->sums[i]) ? done->sums[i] : NAN;
    row[PARENT] = (double)(done->candidates ? row_of(self, origin) : member_of(self, line));
    row[DIGEST] = digest_of(system, line);
    memcpy(row + OWN_COLUMNS, state_parameters(system, line),
           system->parameters.count * sizeof *row);
  }
  self->rows += (int64_t)done->rows;
}
