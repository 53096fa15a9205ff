#include "engine/pending.h"

#include "base/text.h"

#include <stdlib.h>

static void further_destroy(further_output *list, size_t count) {
  for (size_t i = 0; i < count; i++) {
    free(list[i].name);
    free(list[i].values);
  }
  free(list);
}

static void forget(pending_trial *state) {
  free(state->recalled);
  free(state->costs);
  free(state->failure_lines);
  free(state->outputs);
  free(state->residuals);
  free(state->totals);
  free(state->is_nonzero);
  free(state->best.residuals);
  further_destroy(state->further, state->further_count);
  further_destroy(state->marks, state->mark_count);
  *state = (pending_trial){0};
}

void pending_clear(pending_round *self) {
  for (size_t i = 0; self->trials && i < self->round.count; i++)
    forget(&self->trials[i]);
  free(self->trials);
  free(self->missing);
  self->trials = NULL;
  self->missing = NULL;
}

static pending_trial *state_of(pending_round *self, size_t index) {
  if (!self->trials)
    self->trials = allocate(self->round.count, sizeof *self->trials);
  return &self->trials[index];
}

static uint64_t name_of(pending_round *self, size_t index) {
  uint64_t *name = &state_of(self, index)->name;
  const trial *work = &self->round.trials[index];
  const simulator *system = self->job->system;
  if (*name)
    return *name;
  const uint64_t shape[] = {index, work->rows, work->columns, work->candidates != NULL};
  *name = bytes_digest(self->salt, shape, sizeof shape);
  *name = bytes_digest(*name, &work->rule, offsetof(trial_rule, may_fail));
  *name = bytes_digest(*name, work->lengths, work->columns * sizeof *work->lengths);
  *name =
      bytes_digest(*name, work->row_ids, work->row_ids ? work->rows * sizeof *work->row_ids : 0);
  *name = bytes_digest(*name, work->row_values, work->rows * trial_row_bytes(work, system));
  return *name = work->move ? key_child(*name, work->move->name)
                            : bytes_digest(*name, work->start, trial_start_bytes(work, system));
}

static void take_totals(pending_round *self, round_part piece, const cell_details *details) {
  const trial *whole = &self->round.trials[piece.trial];
  pending_trial *state = state_of(self, piece.trial);
  size_t count = self->job->system->totals->count;
  if (!state->totals)
    state->totals = allocate(whole->rows * whole->columns * count, sizeof(double));
  for (output_name each = {0}; details_next(details, &each);) {
    const double *values = details->outputs + each.first * details->stride * details->columns;
    size_t index = totals_index(each.name);
    for (size_t column = 0; index < count && column < details->columns; column++)
      for (size_t row = 0; row < details->rows; row++) {
        size_t cell = (piece.part.column + column) * whole->rows + piece.part.row + row;
        state->totals[cell * count + index] = values[column * details->stride + row];
      }
  }
}

/* Where a piece's values go: `count` of them from `first` on, of the `width` that a cell has. */
typedef struct {
  double **cells;
  size_t width, first, count;
} destination;

static void take_values(const trial *whole, rectangle part, const cell_details *details,
                        const double *values, destination to) {
  size_t total = whole->rows * whole->columns * to.width;
  if (values && !*to.cells) {
    *to.cells = allocate(total, sizeof(double));
    for (size_t i = 0; i < total; i++)
      (*to.cells)[i] = NAN;
  }
  for (size_t column = 0; values && column < details->columns; column++)
    for (size_t row = 0; row < details->rows; row++) {
      size_t cell = (part.column + column) * whole->rows + part.row + row;
      memcpy(*to.cells + cell * to.width + to.first,
             values + (column * details->stride + row) * to.count, to.count * sizeof(double));
    }
}

static void take_nonzero(pending_trial *state, const cell_details *details) {
  size_t count = details->residual_count;
  if (!state->is_nonzero)
    state->is_nonzero = allocate(count, sizeof(bool));
  for (size_t i = 0; i < count; i++)
    for (size_t cell = 0; !state->is_nonzero[i] && cell < details->rows * details->columns;
         cell++) {
      size_t place = cell / details->rows * details->stride + cell % details->rows;
      state->is_nonzero[i] = fabs(details->residuals[place * count + i]) > 0;
    }
}

static void take_residuals(pending_round *self, round_part piece, const cell_details *details) {
  trial *whole = &self->round.trials[piece.trial];
  pending_trial *state = state_of(self, piece.trial);
  size_t count = details->residual_count;
  int64_t *counts = self->residual_counts;
  counts[counts[0] && counts[0] != (int64_t)count] = (int64_t)count;
  if (counts[0] != (int64_t)count)
    return;
  take_nonzero(state, details);
  if (!whole->wants_residuals)
    return;
  take_values(whole, piece.part, details, details->residuals,
              (destination){&state->residuals, count, 0, count});
  whole->residuals = state->residuals;
  whole->residual_count = count;
}

static void take_nans(nan_places *seen, const cell_details *details) {
  static const char *const names[] = {NAN_OUTPUTS};
  bool any = seen->any;
  for (int i = 0; i < NAN_FACTS; i++) {
    const double *values = details_output(details, names[i]);
    seen->any = any;
    for (size_t cell = 0; values && cell < details->rows * details->columns; cell++) {
      double value = values[cell / details->rows * details->stride + cell % details->rows];
      if (isnan(value))
        continue;
      seen->differ |= seen->any && value != seen->values[i];
      seen->values[i] = value;
      seen->any = true;
    }
  }
}

static further_output *further_named(further_output **list, size_t *count, const char *name) {
  size_t place = 0;
  while (place < *count && strcmp((*list)[place].name, name) < 0)
    place++;
  if (place == *count || strcmp((*list)[place].name, name) != 0) {
    (void)APPEND(*list, *count);
    memmove(*list + place + 1, *list + place, (*count - 1 - place) * sizeof **list);
    (*list)[place] = (further_output){text_copy(name)};
  }
  return &(*list)[place];
}

/* For each cell, a sum that shows a change of any number's size, sign or place. Its terms do not
 * cancel, so that rounding affects it as it does them. */
static double *mark_array(const double *values, size_t length, size_t cells) {
  double *marks = allocate(cells, sizeof *marks);
  for (size_t cell = 0; cell < cells; cell++)
    marks[cell] = NAN;
  pcg32 weights = pcg_from_key(0);
  for (size_t i = 0; i < length; i++, values += cells) {
    double weight = pcg_uniform(&weights);
    for (size_t cell = 0; cell < cells; cell++)
      if (isfinite(values[cell]))
        marks[cell] = (isnan(marks[cell]) ? 0 : marks[cell]) + (1 + weight) * fabs(values[cell]) +
                      weight * values[cell];
  }
  return marks;
}

static void take_marks(pending_round *self, round_part piece, const cell_details *details) {
  pending_trial *state = state_of(self, piece.trial);
  size_t cells = details->stride * details->columns;
  for (output_name each = {0}; cells && details_next(details, &each);) {
    if (constraints_tell(&self->job->constraints, each.name) ||
        strcmp(each.name, FAILURE_OUTPUT) == 0 || totals_index(each.name) != SIZE_MAX)
      continue;
    const double *values = details->outputs + each.first * cells;
    double *marks = each.is_array ? mark_array(values, each.length, cells) : NULL;
    further_output *own = further_named(&state->marks, &state->mark_count, each.name);
    own->is_array |= each.is_array;
    take_values(&self->round.trials[piece.trial], piece.part, details, marks ? marks : values,
                (destination){&own->values, 1, 0, 1});
    free(marks);
  }
}

/* A long array is a prediction, and no column of a front. */
static void take_further(pending_round *self, round_part piece, const cell_details *details) {
  const size_t longest_array = 32;
  pending_trial *state = state_of(self, piece.trial);
  for (output_name each = {0}; details_next(details, &each);)
    for (size_t i = 0; each.length <= longest_array && i < each.length; i++) {
      char *name = each.is_array ? text_format("%s[%zu]", each.name, i) : text_copy(each.name);
      if (!constraints_tell(&self->job->constraints, name) && strcmp(name, FAILURE_OUTPUT) != 0)
        take_values(
            &self->round.trials[piece.trial], piece.part, details, details_output(details, name),
            (destination){&further_named(&state->further, &state->further_count, name)->values, 1,
                          0, 1});
      free(name);
    }
}

static void take_outputs(pending_round *self, round_part piece, const cell_details *details) {
  if (self->job->system->has_residuals && !*self->residual_counts)
    take_nans(&self->nans, details);
  const algorithm_setup *setup = &self->job->setup;
  trial *whole = &self->round.trials[piece.trial];
  pending_trial *state = state_of(self, piece.trial);
  if (simulator_reports_cost(self->job->system))
    take_values(whole, piece.part, details, details_output(details, COST_OUTPUT),
                (destination){&state->costs, 1, 0, 1});
  if (simulator_keeps_folders(self->job->system))
    take_values(whole, piece.part, details, details_output(details, FAILURE_OUTPUT),
                (destination){&state->failure_lines, 1, 0, 1});
  for (size_t i = 0; i < outputs_told(setup); i++) {
    bool is_constrained = i < setup->constraints->output_count;
    take_values(
        whole, piece.part, details,
        details_output(details, is_constrained ? setup->constraints->outputs[i] : setup->shaping),
        (destination){&state->outputs, outputs_told(setup), i, 1});
  }
  whole->outputs = state->outputs;
  take_marks(self, piece, details);
  if (self->job->system->objectives.count)
    take_further(self, piece, details);
  if (self->job->system->totals)
    take_totals(self, piece, details);
}

/* Ties go to the first cell, whichever piece came first. */
static void take_best(pending_round *self, round_part piece, const cell_details *details) {
  const trial *whole = &self->round.trials[piece.trial];
  pending_trial *state = state_of(self, piece.trial);
  best_cell *best = &state->best;
  size_t count = details->residual_count, width = outputs_told(&self->job->setup);
  const double *found = NULL;
  for (size_t column = 0; column < details->columns; column++)
    for (size_t row = 0; row < details->rows; row++) {
      size_t across = piece.part.column + column, down = piece.part.row + row,
             cell = across * whole->rows + down;
      double own = whole->sums[across * whole->sums_stride + down];
      if (self->job->constraints.count)
        own = state->outputs ? constraints_standing(&self->job->constraints, own,
                                                    state->outputs + cell * width)
                             : NAN;
      bool is_first = !found && !best->residuals;
      if (!isfinite(own) ||
          !(is_first || own < best->standing || (own == best->standing && cell < best->cell)))
        continue;
      *best = (best_cell){cell, own, best->residuals};
      found = details->residuals + (column * details->stride + row) * count;
    }
  if (found)
    best->residuals =
        memcpy(reallocate(best->residuals, count, sizeof *found), found, count * sizeof *found);
}

void pending_take(pending_round *self, round_part piece, const cell_details *details) {
  if (details->residual_count)
    take_residuals(self, piece, details);
  if (details->output_count)
    take_outputs(self, piece, details);
  if (details->residual_count && self->residual_counts[0] == (int64_t)details->residual_count)
    take_best(self, piece, details);
}

static void write_points(const job *source, const trial *part, size_t dimension, byte_writer *to) {
  double *scores = bytes_extend(to, part->columns * sizeof *scores);
  for (size_t column = 0; column < part->columns; column++)
    scores[column] = (double)trial_scores_in(part, column);
  double *points = bytes_extend(to, part->rows * dimension * sizeof *points);
  for (size_t row = 0; dimension && row < part->rows; row++, points += dimension) {
    int index = source->setup.point_field;
    trial_copy_field(part, source->system, row, index, points);
    reals_widen(source->system->fields[index].type, points, dimension);
  }
}

void pending_record(pending_round *self, round_part piece, const cell_details *details,
                    double seconds, const char *host, byte_writer *to) {
  const job *source = self->job;
  trial part = trial_part(&self->round.trials[piece.trial], source->system, piece.part);
  bool listed = details->seconds && part.columns;
  size_t dimension = listed ? job_dimension(source) : 0;
  record_begin(to,
               (record_heading){self->number, self->generation, name_of(self, piece.trial),
                                piece.part.row, piece.part.column, listed, dimension},
               host);
  results_write(to, &part, source->system->state_bytes, details, seconds);
  if (listed)
    write_points(source, &part, dimension, to);
  record_end(to);
}

/* A trial without futures counts as one column. */
static void mark(bool *cells, const trial *whole, rectangle part) {
  for (size_t column = 0; column < larger(part.columns, 1); column++)
    memset(cells + (part.column + column) * whole->rows + part.row, true, part.rows);
}

static bool *recalled_cells(pending_round *self, size_t index) {
  const trial *whole = &self->round.trials[index];
  pending_trial *state = state_of(self, index);
  if (!state->recalled)
    state->recalled = allocate(whole->rows * larger(whole->columns, 1), sizeof(bool));
  return state->recalled;
}

static bool lies_within(size_t first, size_t count, size_t total) {
  return first <= total && count <= total - first;
}

size_t pending_recall(pending_round *self, const record *earlier) {
  const cell_details *details = &earlier->results.details;
  rectangle part = {earlier->heading->row, details->rows, earlier->heading->column,
                    details->columns};
  for (size_t i = 0; i < self->round.count; i++) {
    trial *whole = &self->round.trials[i];
    if (earlier->heading->name != name_of(self, i) ||
        !lies_within(part.row, part.rows, whole->rows) ||
        !lies_within(part.column, part.columns, whole->columns) || !part.columns != !whole->columns)
      continue;
    trial view = trial_part(whole, self->job->system, part);
    if (!results_fill(&earlier->results, &view, self->job->system->state_bytes))
      continue;
    whole->drew |= details->drew;
    pending_take(self, (round_part){i, part}, details);
    mark(recalled_cells(self, i), whole, part);
    return i;
  }
  return NO_SLOT;
}

static bool is_open(const bool *cells, size_t stride, size_t columns) {
  for (size_t column = 0; column < columns; column++)
    if (cells[column * stride])
      return false;
  return true;
}

const round_part *pending_missing(pending_round *self, size_t *count) {
  *count = 0;
  for (size_t i = 0; i < self->round.count; i++) {
    const trial *whole = &self->round.trials[i];
    size_t rows = whole->rows, columns = larger(whole->columns, 1);
    bool *covered = recalled_cells(self, i);
    for (size_t row = 0; row < rows; row++)
      for (size_t column = 0; column < columns; column++) {
        const bool *corner = covered + column * rows + row;
        rectangle part = {row, 1, column, 0};
        while (column + part.columns < columns && !corner[part.columns * rows])
          part.columns++;
        if (!part.columns)
          continue;
        while (row + part.rows < rows && is_open(corner + part.rows, rows, part.columns))
          part.rows++;
        mark(covered, whole, part);
        part.columns = smaller(part.columns, whole->columns);
        *APPEND(self->missing, *count) = (round_part){i, part};
      }
  }
  return self->missing;
}

bool pending_is_recalled(const pending_round *self) {
  for (size_t i = 0; i < self->round.count; i++) {
    size_t cells = self->round.trials[i].rows * larger(self->round.trials[i].columns, 1);
    const bool *recalled = self->trials ? self->trials[i].recalled : NULL;
    if (cells && (!recalled || memchr(recalled, false, cells)))
      return false;
  }
  return true;
}

/* Returns the fewest lines among the scores that are left. */
static int64_t screen(const pending_round *self, size_t index, int64_t most_lines) {
  int64_t fewest = INT64_MAX;
  bool is_one = index != NO_SLOT;
  for (size_t i = is_one ? index : 0; i < (is_one ? index + 1 : self->round.count); i++) {
    const trial *whole = &self->round.trials[i];
    const double *printed = self->trials ? self->trials[i].failure_lines : NULL;
    for (size_t cell = 0; cell < whole->rows * whole->columns; cell++) {
      double *sum = &whole->sums[cell / whole->rows * whole->sums_stride + cell % whole->rows];
      int64_t lines = printed ? (int64_t)fmax(printed[cell], 0) : 0;
      if (lines > most_lines)
        *sum = NAN;
      fewest = isfinite(*sum) && lines < fewest ? lines : fewest;
    }
  }
  return fewest;
}

int64_t pending_failure_lines(const pending_round *self, size_t index) {
  return screen(self, index, INT64_MAX);
}

void pending_disbelieve(pending_round *self, size_t index, int64_t most_lines) {
  if (self->trials)
    screen(self, index, most_lines);
}

static void add_costs(const trial *whole, const double *costs, reported_cost *total) {
  for (size_t cell = 0; costs && cell < whole->rows * whole->columns; cell++)
    if (!isnan(costs[cell])) {
      total->scores += trial_scores_in(whole, cell / whole->rows);
      total->cost += costs[cell];
    }
}

void pending_add_costs(const pending_round *self, reported_cost *total) {
  for (size_t i = 0; self->trials && i < self->round.count; i++)
    add_costs(&self->round.trials[i], self->trials[i].costs, total);
}

void pending_add_totals(const pending_round *self, double *totals) {
  size_t count = self->job->system->totals->count;
  for (size_t i = 0; self->trials && i < self->round.count; i++) {
    const trial *whole = &self->round.trials[i];
    const double *added = self->trials[i].totals;
    for (size_t column = 0; added && column < whole->columns; column++)
      for (size_t row = 0; row < whole->rows; row++, added += count)
        for (size_t k = 0; isfinite(whole->sums[column * whole->sums_stride + row]) && k < count;
             k++)
          totals[k] += isfinite(added[k]) ? added[k] : 0;
  }
}

void pending_add_cost_of(pending_round *self, size_t index, reported_cost *total) {
  add_costs(&self->round.trials[index], state_of(self, index)->costs, total);
}

void pending_renew(pending_round *self, size_t index) {
  forget(state_of(self, index));
}
