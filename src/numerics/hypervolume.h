/* The volume that points dominate, below a reference that is the same in each coordinate. It is
 * exact, by the method of While, Bradstreet and Barone (WFG, 2012). Points are rows of two or more
 * values, and lower is better. */
#ifndef NUMERICS_HYPERVOLUME_H
#define NUMERICS_HYPERVOLUME_H

#include <stdbool.h>
#include <stddef.h>

enum { MOST_COORDINATES = 6 };

typedef struct {
  double *rows;
  size_t count, width;
  double reference;
} point_cloud;

/* Whether a is nowhere above b. */
static inline bool covers(const double *a, const double *b, size_t width) {
  bool is_below = true;
  for (size_t i = 0; i < width; i++)
    is_below &= a[i] <= b[i];
  return is_below;
}

double hypervolume(point_cloud all);
/* What a point adds to the others. If it is one of their rows, that row is left out. */
double hypervolume_added(point_cloud others, const double *point);
/* How far a point could rise in all coordinates at once until one of the others covers it or it
 * reaches the reference; below 0 if it is dominated (Balling's maximin, 2003). */
double lead_over(point_cloud others, const double *point);

#endif
