/* Points from all over the prior, among which the climbs choose their starts. */
#ifndef BAYES_POSTERIOR_SCOUTS_H
#define BAYES_POSTERIOR_SCOUTS_H

#include "bayes/posterior/modes.h"

typedef enum {
  SCOUT_ANYWHERE, /* the prior's draws */
  SCOUT_LIKELY,   /* the job's start, the prior's middle, and its examples */
  SCOUT_SHAPED,   /* in order, or all near one end: where a tiny support most often lies */
  SCOUT_OPPOSITE, /* across a bound or the prior from the latest mode, which hides another least
                     there */
} scout_kind;

typedef struct {
  const mode_list *modes;
  const double *start;
  row_table table; /* of those not yet used: a point, its log prior and its loss */
  int64_t latest;  /* that mode */
} scout_list;

/* The point with this number, which is at `position` in its round. */
void scouts_place(const scout_list *self, scout_kind kind, uint64_t number, size_t position,
                  double *point);
void scouts_add(scout_list *self, const scored_point *scored);
/* Takes out the highest, or the one that the modes explain least. False if none is possible. */
bool scouts_choose(scout_list *self, bool by_height, double *point, double *loss);

#endif
