/* How far a descent goes along its model's step. Probes are judged by their merit: the loss, plus a
 * penalty in proportion to each broken constraint (Han, 1977; Powell, 1978). */
#ifndef OPTIMISE_LOCAL_LINE_SEARCH_H
#define OPTIMISE_LOCAL_LINE_SEARCH_H

#include "optimise/local/local_model.h"

typedef enum { LINE_GOES_ON, LINE_FOUND, LINE_FAILED } line_verdict;

typedef struct {
  double radius;   /* the size of step that the model is trusted for */
  double promised; /* the fall in merit that it gives for the whole step */
  double slope;    /* of the merit along that step */
  double stride;   /* the multiple of the step that is being tried */
  int64_t tries, is_corrected;
  double best_merit, best_stride;
  double *step, *penalties; /* one block */
} line_search;

void line_search_create(line_search *self, const local_model *model);
void line_search_destroy(line_search *self);
void line_search_bind(line_search *self, const local_model *model, archive *store);

/* For a new descent. */
void line_search_reset(line_search *self, const local_model *model, double radius);
/* Takes the model's step, and sets its multipliers. False if it has none. */
bool line_search_begin(line_search *self, local_model *model);
/* Begins again with far higher penalties and wider margins, from a point that is still outside. */
bool line_search_insist(line_search *self, local_model *model);
/* Fills the probes after the first. With several, they try longer and shorter strides as well. */
void line_search_place(const line_search *self, const local_model *model, probes *batch);
/* Copies a probe that is the best so far over the first. True if there was one. */
bool line_search_keep_best(line_search *self, const local_model *model, probes *batch);
/* Does the same, and decides what comes next. */
line_verdict line_search_take(line_search *self, local_model *model, probes *batch);

#endif
