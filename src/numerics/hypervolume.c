/* volume(points):
 *   for each point, in rising order of the last coordinate:
 *     add its height in that coordinate, times what it adds to the earlier points in the others
 *
 * added(point, others):
 *   its own box, less the volume of the others once each is raised to it. Few of those are left
 *   undominated, which is what makes it quick. */
#include "numerics/hypervolume.h"

#include "base/memory.h"
#include "numerics/ranking.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* Each level of the recursion has one coordinate less, in rows of the first level's width. */
typedef struct {
  size_t stride;
  double reference;
} layout;

static double highest(double a, double b) {
  return a > b ? a : b;
}

/* Keeps the rows undominated and in order of their last coordinate. The new row follows them, and
 * another row's room follows that. Returns their number. */
static inline size_t admit(layout all, double *rows, size_t count, size_t width) {
  double *own = rows + count * all.stride, *spare = own + all.stride;
  for (size_t i = 0; i < count; i++)
    if (covers(rows + i * all.stride, own, width))
      return count;
  memcpy(spare, own, width * sizeof *own);
  size_t kept = 0;
  for (size_t i = 0; i < count; i++)
    if (!covers(spare, rows + i * all.stride, width))
      memmove(rows + kept++ * all.stride, rows + i * all.stride, width * sizeof *rows);
  size_t place = kept;
  while (place && rows[(place - 1) * all.stride + width - 1] > spare[width - 1])
    place--;
  memmove(rows + (place + 1) * all.stride, rows + place * all.stride,
          (kept - place) * all.stride * sizeof *rows);
  memcpy(rows + place * all.stride, spare, width * sizeof *rows);
  return kept + 1;
}

static double added(layout all, const double *rows, size_t count, size_t width, const double *point,
                    double *room);

/* Of rows that are in order, and within the reference. */
// NOLINTNEXTLINE(misc-no-recursion)
static double volume(layout all, const double *rows, size_t count, size_t width, double *room) {
  double sum = 0, edge = all.reference;
  for (const double *own = rows; own < rows + count * all.stride; own += all.stride) {
    double height = all.reference - own[width - 1];
    if (width > 2) {
      sum += height * added(all, rows, (size_t)(own - rows) / all.stride, width - 1, own, room);
    } else if (*own < edge) {
      sum += height * (edge - *own);
      edge = *own;
    }
  }
  return sum;
}

/* A row that is above the point in one coordinate alone covers all that lie higher in that one.
 * Two quick passes thus leave few rows to compare. SIZE_MAX if a row covers the point. */
static inline __attribute__((always_inline)) size_t raise_rows(layout all, const double *rows,
                                                               size_t count, size_t width,
                                                               const double *point, double *room) {
  const double *end = rows + count * all.stride;
  double limits[MOST_COORDINATES];
  for (size_t i = 0; i < width; i++)
    limits[i] = all.reference;
  for (const double *own = rows; own < end; own += all.stride) {
    size_t above = 0, which = 0;
    for (size_t i = 0; i < width; i++) {
      above += own[i] > point[i];
      which += (own[i] > point[i]) * i;
    }
    if (!above && own != point)
      return SIZE_MAX;
    if (above == 1)
      limits[which] = own[which] < limits[which] ? own[which] : limits[which];
  }
  size_t kept = 0;
  for (const double *own = rows; own < end; own += all.stride)
    if (covers(own, limits, width) && own != point) {
      for (size_t i = 0; i < width; i++)
        room[kept * all.stride + i] = highest(own[i], point[i]);
      kept = admit(all, room, kept, width);
    }
  return kept;
}

// NOLINTNEXTLINE(misc-no-recursion)
static double added(layout all, const double *rows, size_t count, size_t width, const double *point,
                    double *room) {
  double box = 1;
  for (size_t i = 0; i < width; i++)
    box *= highest(all.reference - point[i], 0);
  /* With the width known, the loops over it are unrolled. */
  size_t kept = !(box > 0)   ? SIZE_MAX
                : width == 2 ? raise_rows(all, rows, count, 2, point, room)
                : width == 3 ? raise_rows(all, rows, count, 3, point, room)
                : width == 4 ? raise_rows(all, rows, count, 4, point, room)
                             : raise_rows(all, rows, count, width, point, room);
  return kept == SIZE_MAX
             ? 0
             : highest(box - volume(all, room, kept, width, room + kept * all.stride), 0);
}

static double *room_for(point_cloud all) {
  return reallocate(NULL, (all.count + 2) * all.width, all.width * sizeof(double));
}

double hypervolume(point_cloud all) {
  size_t width = all.width, count = 0;
  double *rows = room_for(all), *lasts = allocate(all.count, sizeof *lasts);
  ranked *order = allocate(all.count, sizeof *order);
  for (size_t i = 0; i < all.count; i++)
    lasts[i] = all.rows[(i + 1) * width - 1];
  rank_losses(lasts, all.count, order);
  for (; count < all.count && order[count].loss < all.reference; count++)
    memcpy(rows + count * width, all.rows + order[count].sample * width, width * sizeof *rows);
  double sum = volume((layout){width, all.reference}, rows, count, width, rows + count * width);
  free(order);
  free(lasts);
  free(rows);
  return sum;
}

double hypervolume_added(point_cloud others, const double *point) {
  double *room = room_for(others);
  double sum = added((layout){others.width, others.reference}, others.rows, others.count,
                     others.width, point, room);
  free(room);
  return sum;
}

double lead_over(point_cloud others, const double *point) {
  double top = *point;
  for (size_t i = 1; i < others.width; i++)
    top = highest(top, point[i]);
  double lead = others.reference - top;
  for (const double *own = others.rows; own < others.rows + others.count * others.width;
       own += others.width) {
    double most = *own - *point;
    for (size_t i = 1; i < others.width; i++)
      most = highest(most, own[i] - point[i]);
    lead = most < lead ? most : lead;
  }
  return lead;
}
