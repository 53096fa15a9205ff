#include "model/shared_futures.h"

#include "base/clock.h"

#include <string.h>

/* The normals that are drawn at once stay in the first-level cache. */
enum { ROOM = 2 * MOST_STEP_NORMALS, MOST_SPANS = 64 };

typedef struct {
  size_t column;
  int64_t done; /* of its steps */
} place;

/* Stretches of futures that follow one another. Only the first and the last may be parts. */
typedef struct {
  size_t count;
  int64_t steps[MOST_SPANS];
  normal_span spans[MOST_SPANS];
} stretches;

/* Normals come in pairs, so a future is cut after an even number of steps. */
static void plan(const shared_futures *work, size_t each, place next, stretches *made) {
  pcg32 unfinished = next.done ? made->spans[made->count - 1].stream : (pcg32){0};
  size_t room = ROOM;
  for (made->count = 0; made->count < MOST_SPANS && next.column < work->columns; next.column++) {
    size_t wanted = (size_t)(work->lengths[next.column] - next.done);
    size_t steps = wanted <= ROOM && wanted * each <= room ? wanted : room / each / 2 * 2;
    if (wanted && !steps)
      return;
    uint64_t number = work->first_column + next.column;
    made->steps[made->count] = (int64_t)steps;
    made->spans[made->count++] =
        (normal_span){next.done ? unfinished : normal_stream(key_child(work->key, number)),
                      (steps * each + 1) / 2};
    if (steps < wanted)
      return;
    room -= round_up(steps * each, 2);
    next.done = 0;
  }
}

/* Most futures are a few steps long, and copying would take as long as those. So a set of futures,
 * as many as the lanes hold, is given its states at once, and has its sums read at once. */
typedef struct {
  size_t first_column, count;
  size_t spacing; /* in lanes */
} future_set;

static void begin_set(const shared_futures *work, workspace *space, future_set *set) {
  set->first_column += set->count;
  set->count =
      smaller(larger(space->capacity / set->spacing, 1), work->columns - set->first_column);
  lanes_repeat(space, &space->candidates, set->spacing, set->count, &space->futures);
  memset(space->sums, 0, set->count * set->spacing * sizeof(double));
}

static void end_set(const shared_futures *work, const workspace *space, const future_set *set) {
  for (size_t i = 0; i < set->count; i++)
    memcpy(work->sums + (set->first_column + i) * work->sums_stride, space->sums + i * set->spacing,
           work->rows * sizeof(double));
}

bool shared_futures_run(const shared_futures *work, workspace *space, error *err) {
  const size_t each = space->system->step_normals, rows = work->rows, top = space->first_cell;
  const size_t stride = space->record->found.stride;
  double *seconds = space->record->wanted.timed ? space->record->seconds : NULL;
  _Alignas(64) double normals[ROOM + NORMAL_OVERRUN];
  stretches batch;
  future_set set = {.spacing = space->stride > 1 ? round_up(rows, DSML_LANE_BLOCK) : 1};
  workspace_begin(space, workspace_futures(space), 1, rows);
  for (place at = {0}; at.column < work->columns;) {
    plan(work, each, at, &batch);
    normals_of_spans(&space->noise, batch.spans, batch.count, normals);
    const double *own = normals;
    for (size_t i = 0; i < batch.count; own += 2 * batch.spans[i++].pairs) {
      double began = seconds ? clock_now() : 0;
      if (at.column == set.first_column + set.count)
        begin_set(work, space, &set);
      space->first_cell = top + at.column * stride;
      size_t lane = (at.column - set.first_column) * set.spacing;
      if (batch.steps[i] && !workspace_advance_on(space, lane, own, batch.steps[i], err))
        return false;
      double spent = seconds ? (clock_now() - began) / (double)rows : 0;
      for (size_t row = 0; seconds && row < rows; row++)
        seconds[space->first_cell + row] += spent;
      if ((at.done += batch.steps[i]) < work->lengths[at.column])
        continue;
      at = (place){at.column + 1};
      if (at.column == set.first_column + set.count)
        end_set(work, space, &set);
    }
  }
  return true;
}
