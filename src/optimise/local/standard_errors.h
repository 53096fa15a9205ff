/* The standard errors of a fit: the covariance is s^2 (J'J)^-1, where J holds the residuals' slopes
 * and s^2 is the loss over the residuals less the parameters. */
#ifndef OPTIMISE_LOCAL_STANDARD_ERRORS_H
#define OPTIMISE_LOCAL_STANDARD_ERRORS_H

#include "optimise/local/local_model.h"
#include "optimise/space.h"

/* Zeroed, there are none. */
typedef struct {
  const search_space *space;
  const size_t *reals; /* the numbers that the model's coordinates are */
  double standing;     /* the loss where they were taken; NAN if they never were */
  double freedom;      /* the degrees of it */
  /* Whether differences of two widths have ever disagreed, and whether they agree at this point. */
  int64_t is_rough, is_confirmed;
  /* In the user's coordinates. One that the data does not determine has an infinite variance. */
  double *point, *covariance;
  double *errors; /* room for one per value of the field */
} standard_errors;

void standard_errors_create(standard_errors *self, const search_space *space, const size_t *reals);
void standard_errors_destroy(standard_errors *self);
void standard_errors_bind(standard_errors *self, archive *store);

/* From a model with fresh slopes, unless its loss is well short of the record. */
void standard_errors_offer(standard_errors *self, const local_model *model, size_t residual_count,
                           double record);
/* For the field's `values`; NULL unless they were taken about there. */
const double *standard_errors_at(const standard_errors *self, const void *values);
/* Extends *text with a line for each reason to lack those, or not to trust them. */
void standard_errors_doubts(const standard_errors *self, const double *errors,
                            const parameter_list *named, char **text);

#endif
