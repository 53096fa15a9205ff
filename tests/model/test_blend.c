/* A blend is the mean of its members' weights, and otherwise its first member. */
#include "base/pcg.h"
#include "model/blend.h"
#include "support/suite.h"

#include <stdlib.h>

enum { MEMBERS = 3, ROWS = 40, COLUMNS = 50, RECORDS = 300 };
enum { WEIGHTS, MOMENTA, RECORD, COUNTS, MASK, CLOCK, FIELDS };

static void *part_of(const simulator *system, const char *state, int index) {
  return (char *)state + system->fields[index].offset;
}

/* The weights are `shared` times common values, plus noise. The first is infinite in all. */
static char *replica_of(const simulator *system, uint64_t key, double shared) {
  char *state = state_create(system);
  pcg32 common = pcg_from_key(0), own = pcg_from_key(key + 1);
  for (int f = 0; f < FIELDS; f++)
    for (size_t i = 0; f != COUNTS && f != MASK && i < system->fields[f].count; i++)
      field_write_real(&system->fields[f], part_of(system, state, f), i,
                       (f == WEIGHTS ? shared * pcg_uniform(&common) : 0) + pcg_uniform(&own));
  *(float *)part_of(system, state, WEIGHTS) = -INFINITY;
  *(int64_t *)part_of(system, state, COUNTS) = 2 * (int64_t)key;
  ((float *)part_of(system, state, MASK))[key] = 1;
  return state;
}

/* Checks which fields are the mean of members 2 and 0. The others must be member 2's. Member 1
 * stands for the parent, from which only the weights leap. */
static void check_blend(double shared, double leap, const bool *is_averaged) {
  simulator system = {0};
  simulator_add_field(&system, "weights", DSML_F32, 2, (size_t[]){ROWS, COLUMNS});
  simulator_add_field(&system, "momenta", DSML_F64, 1, (size_t[]){COLUMNS});
  simulator_add_field(&system, "record", DSML_F64, 2, (size_t[]){RECORDS, COLUMNS});
  simulator_add_field(&system, "counts", DSML_I64, 1, (size_t[]){ROWS});
  simulator_add_field(&system, "mask", DSML_F32, 1, (size_t[]){ROWS});
  simulator_add_field(&system, "clock", DSML_F64, 0, NULL);
  const char *states[MEMBERS];
  for (size_t i = 0; i < MEMBERS; i++)
    states[i] = replica_of(&system, i, shared);
  char *blend = state_create(&system);
  blender from;
  error err;
  ck_assert(blender_open(&from, &system, states, MEMBERS, states[1], &err));
  ck_assert(blender_make(&from, (size_t[]){2, 0}, 2, leap, blend, &err));
  blender_close(&from);
  size_t wrong = 0;
  for (int f = 0; f < FIELDS; f++) {
    field *part = &system.fields[f];
    for (size_t i = 0; i < part->count; i++) {
      double first = type_read(part->type, part_of(&system, states[2], f), i);
      double other = type_read(part->type, part_of(&system, states[0], f), i);
      double found = type_read(part->type, part_of(&system, blend, f), i);
      double wanted = is_averaged[f] ? (first + other) / 2 : first;
      if (f == WEIGHTS && i)
        wanted += leap * (wanted - type_read(part->type, part_of(&system, states[1], f), i));
      wrong += found != wanted && !(fabs(found - wanted) < 1e-5);
    }
    free(part->name);
    free(part->help);
  }
  ck_assert_uint_eq(wrong, 0);
  for (size_t i = 0; i < MEMBERS; i++)
    free((void *)states[i]);
  free(blend);
  free(system.fields);
}

START_TEST(weights_and_momenta_are_averaged_and_records_are_not) {
  for (int leap = 0; leap < 2; leap++)
    check_blend(10, leap, (bool[FIELDS]){[WEIGHTS] = true, [MOMENTA] = true});
}

START_TEST(where_no_weights_stand_out_nothing_is_risked) {
  check_blend(0, 0, (bool[FIELDS]){0});
}

RUN_TESTS(weights_and_momenta_are_averaged_and_records_are_not,
          where_no_weights_stand_out_nothing_is_risked)
