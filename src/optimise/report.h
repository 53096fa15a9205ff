/* What the optimiser adds to /history: a row for each generation. */
#ifndef OPTIMISE_REPORT_H
#define OPTIMISE_REPORT_H

#include "optimise/batch.h"
#include "optimise/cns/distribution.h"
#include "optimise/front/shown.h"

/* Of the points since the last row. */
typedef struct {
  int64_t count, finite, found_new;
  double sum, best; /* of the finite losses */
} report;

void report_declare(const search_settings *settings, algorithm_setup *setup);
void report_bind(report *self, archive *store);
/* Counts a batch, and describes the distribution that its samples came from. */
void report_take(report *self, const batch *done, const distribution *source, outcome *result);
/* Ends a row, whose score is the points' mean. */
void report_end(report *self, const batch *last, size_t samples, int64_t restarts, outcome *result);
/* After either, puts a front's score and columns in place of those of the passing aim. */
void report_front(const shown_front *shown, outcome *result);

#endif
