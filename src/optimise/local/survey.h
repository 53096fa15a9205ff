/* Measuring each number's own scale, by points on either side of a trust region's centre: its arms.
 * An arm that shows nothing is lengthened, and one that overshoots is shortened, until the loss
 * along it is about a parabola. A fit needs only one side. The first arms are long, and pass over
 * ripples. */
#ifndef OPTIMISE_LOCAL_SURVEY_H
#define OPTIMISE_LOCAL_SURVEY_H

#include "optimise/local/region.h"

typedef struct {
  int64_t rung;
  double *arms;
  double *curvatures, *slopes; /* from the latest arm that had a score; NAN before that */
  int64_t *moves;              /* 1 if the arm has been lengthened, -1 if shortened */
  int64_t *is_open;
} survey;

void survey_create(survey *self, size_t most);
void survey_destroy(survey *self);
void survey_bind(survey *self, const region *around, archive *store);
/* The first arms are the region's extents. */
void survey_begin(survey *self, const region *around);
/* Adds the points of the arms that are still in doubt. */
void survey_place(const survey *self, const region *around, bool both_sides, point_table *probes);
/* Once those have been scored, and the centre has. Returns whether it has ended. */
bool survey_read(survey *self, const region *around, bool both_sides);
/* Shapes the region by what it has found. Returns the loss's curvature there. */
double survey_shape(const survey *self, region *around);

#endif
