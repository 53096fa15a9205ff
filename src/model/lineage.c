#include "model/lineage.h"

#include "base/bytes.h"
#include "space/axis.h"

#define PARAMETERS_FIELD LINEAGE_GROUP "parameters"
#define PROGRESS_FIELD LINEAGE_GROUP "progress"
#define STEPS_FIELD LINEAGE_GROUP "steps"
#define SCHEDULE_FIELD LINEAGE_GROUP "schedule"

static const field *target_of(const simulator *system, size_t index) {
  int found = system->lineage.targets[index];
  return found < 0 ? NULL : &system->fields[found];
}

/* What a field gets: a choice's number, or its index if it is a text. */
static double number_of(const dsml_parameter *named, double value) {
  double number = parameter_choice(named, value) ? named->choice_numbers[(size_t)value] : NAN;
  return isnan(number) ? value : number;
}

static bool holds(dsml_type type, double number) {
  if (!type_is_whole(type))
    return type == DSML_F64 || (double)(float)number == number;
  double top = type == DSML_U8 ? 256 : type == DSML_I32 ? 0x1p31 : 0x1p63;
  return number == floor(number) && number < top && number >= (type == DSML_U8 ? 0 : -top);
}

static bool fits(const parameter *own, dsml_type type) {
  const dsml_parameter *named = &own->public;
  if (!isnan(own->value))
    return holds(type, number_of(named, own->value));
  bool all = true;
  for (size_t i = 0; i < named->choice_count; i++)
    all &= holds(type, number_of(named, (double)i));
  if (named->choice_count || type == DSML_F64)
    return all;
  if (named->kind != DSML_INTEGER)
    return type == DSML_F32 && !own->step;
  return holds(type, own->lower) && holds(type, own->upper) &&
         (type != DSML_F32 || fmax(-own->lower, own->upper) <= 0x1p24);
}

/* A bridge has other ways to pass a parameter, and sees to it that each takes one. */
static int find_target(const simulator *system, const parameter *own, options *job) {
  const char *key = options_key(job, "parameters.%s", own->public.name);
  int index = simulator_field(system, own->public.name);
  if (index < 0 || system->fields[index].rank) {
    if (!system->bridge)
      options_reject(job, key, "never reaches %s, which has no field of one number by that name",
                     system->table.name);
    return -1;
  }
  if (!fits(own, system->fields[index].type))
    options_reject(job, key, "can take values that its field, of %s, cannot hold",
                   type_name(system->fields[index].type));
  return index;
}

void lineage_declare(simulator *system, options *job) {
  lineage_layout *self = &system->lineage;
  size_t count = system->parameters.count;
  self->starts_built = options_has(job, "start.from");
  if (self->has_progress)
    self->progress =
        simulator_add_field(system, PROGRESS_FIELD, DSML_F64, 1, &(size_t){PROGRESS_VALUES});
  if (self->has_parameters) {
    self->targets = allocate(count, sizeof *self->targets);
    for (size_t i = 0; i < count; i++)
      self->targets[i] = find_target(system, &system->parameters.items[i], job);
    self->parameters = simulator_add_field(system, PARAMETERS_FIELD, DSML_F64, 1, &count);
  }
  system->lane_fields = system->field_count;
  self->offset = system->state_bytes;
  if (!self->has_parameters && !system->opaque)
    return;
  self->steps = simulator_add_field(system, STEPS_FIELD, DSML_I64, 0, NULL);
  if (self->has_parameters)
    self->schedule = simulator_add_field(system, SCHEDULE_FIELD, DSML_F64, 2,
                                         (size_t[]){SCHEDULE_ROWS, 1 + count});
  if (system->opaque)
    self->name = simulator_add_field(system, NAME_FIELD, DSML_I64, 0, NULL);
}

bool lineage_is_field(const char *name) {
  return !strcmp(name, PARAMETERS_FIELD) || !strcmp(name, STEPS_FIELD) ||
         !strcmp(name, SCHEDULE_FIELD) || !strcmp(name, NAME_FIELD) ||
         !strcmp(name, PROGRESS_FIELD);
}

axis lineage_axis(const simulator *system, size_t index) {
  const parameter *own = &system->parameters.items[index];
  double step = own->public.kind == DSML_INTEGER ? fmax(own->step, 1) : own->step;
  return axis_create(index, own->is_log, own->lower, own->upper, step);
}

double lineage_nearest(const simulator *system, size_t index, double value) {
  const field *target = target_of(system, index);
  axis along = lineage_axis(system, index);
  value = axis_nearest(&along, value);
  return target && target->type == DSML_F32 ? axis_single(&along, value) : value;
}

/* The job's, else the middle of the range, else the system's own. */
static double start_of(const simulator *system, size_t index, const void *state) {
  const parameter *own = &system->parameters.items[index];
  if (!isnan(own->value))
    return own->value;
  if (lineage_is_held(system, index))
    return state_parameters(system, state)[index];
  if (own->public.choice_count)
    return fmax(own->start, 0);
  const field *target = target_of(system, index);
  axis along = lineage_axis(system, index);
  double value = target ? type_read(target->type, (const char *)state + target->offset, 0) : 0;
  if (!isnan(own->start))
    value = own->start;
  else if (isfinite(along.high - along.low))
    value = axis_value(&along, along.low / 2 + along.high / 2);
  return lineage_nearest(system, index, own->is_log && !(value > 0) ? 1 : value);
}

static void write_number(const field *part, void *values, size_t index, double number) {
  if (part->type == DSML_I64)
    ((int64_t *)values)[index] = (int64_t)number;
  else if (part->type == DSML_I32)
    ((int32_t *)values)[index] = (int32_t)number;
  else if (part->type == DSML_U8)
    ((uint8_t *)values)[index] = (uint8_t)number;
  else
    field_write_real(part, values, index, number);
}

static void *part_of(const simulator *system, const void *state, int index) {
  return (char *)state + system->fields[index].offset;
}

void lineage_begin(const simulator *system, uint64_t key, void *state) {
  if (system->opaque)
    *state_name(system, state) = key;
  if (!system->lineage.has_parameters)
    return;
  double *values = state_parameters(system, state);
  double *schedule = part_of(system, state, system->lineage.schedule);
  size_t count = system->parameters.count;
  for (size_t i = 0; i < SCHEDULE_ROWS * (1 + count); i++)
    schedule[i] = i ? NAN : 0;
  for (size_t i = 0; i < count; i++) {
    schedule[1 + i] = values[i] = start_of(system, i, state);
    const field *target = target_of(system, i);
    if (target)
      write_number(target, (char *)state + target->offset, 0,
                   number_of(system->parameters.views[i], values[i]));
  }
}

void lineage_impose(const simulator *system, void *const *fields, size_t stride, size_t lanes) {
  const double *values = fields[system->lineage.parameters];
  for (size_t i = 0; i < system->parameters.count; i++)
    for (size_t lane = 0; target_of(system, i) && lane < lanes; lane++)
      write_number(target_of(system, i), fields[system->lineage.targets[i]], lane,
                   number_of(system->parameters.views[i], values[i * stride + lane]));
}

/* A full schedule gives up the row that follows soonest on the one before. */
static void add_row(double *schedule, size_t count, double step, const double *values) {
  size_t width = 1 + count, rows = 1, soonest = 1;
  for (; rows < SCHEDULE_ROWS && !isnan(schedule[rows * width]); rows++)
    if (schedule[rows * width] - schedule[(rows - 1) * width] <
        schedule[soonest * width] - schedule[(soonest - 1) * width])
      soonest = rows;
  const double *last = schedule + (rows - 1) * width;
  if (memcmp(last + 1, values, count * sizeof *values) == 0)
    return;
  if (*last == step)
    rows--;
  else if (rows == SCHEDULE_ROWS)
    memmove(schedule + soonest * width, schedule + (soonest + 1) * width,
            (--rows - soonest) * width * sizeof *schedule);
  schedule[rows * width] = step;
  memcpy(schedule + rows * width + 1, values, count * sizeof *values);
}

int64_t lineage_steps_at_values(const simulator *system, const void *state) {
  const double *schedule = part_of(system, state, system->lineage.schedule);
  size_t width = 1 + system->parameters.count, last = 0;
  while (last + 1 < SCHEDULE_ROWS && !isnan(schedule[(last + 1) * width]))
    last++;
  return state_steps(system, state) - (int64_t)schedule[last * width];
}

/* Under another budget, the line's life is measured anew. */
void lineage_pace(const simulator *system, void *state, double steps_left, double budget) {
  if (!system->lineage.has_progress)
    return;
  double *progress = part_of(system, state, system->lineage.progress);
  double age = (double)state_steps(system, state), left = fmax(steps_left, 1);
  if (progress[PROGRESS_BUDGET] != budget)
    progress[PROGRESS_NOW] = age / (age + left);
  progress[PROGRESS_PACE] = (1 - progress[PROGRESS_NOW]) / left;
  progress[PROGRESS_BUDGET] = budget;
}

void lineage_extend(const simulator *system, const void *parent, uint64_t key, int64_t steps,
                    void *child) {
  const lineage_layout *self = &system->lineage;
  memcpy((char *)child + self->offset, (const char *)parent + self->offset,
         system->state_bytes - self->offset);
  int64_t *age = part_of(system, child, self->steps);
  if (self->has_parameters)
    add_row(part_of(system, child, self->schedule), system->parameters.count, (double)*age,
            state_parameters(system, child));
  *age += steps;
  if (system->opaque)
    *state_name(system, child) = bytes_digest(key, child, system->state_bytes);
}
