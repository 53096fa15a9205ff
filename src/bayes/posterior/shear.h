/* A map that straightens a bent posterior and widens the neck of a funnel. It takes the coordinates
 * in an order, and standardises each given those before it:
 *
 *   new = (old - mean(earlier ones)) / exp(log scale(earlier ones))
 *
 * That is a Knothe-Rosenblatt map (Parno and Marzouk, "Transport map accelerated Markov chain Monte
 * Carlo", 2018). Unlike a mixture, it carries on a bend or a neck beyond the points that it was
 * fitted to. */
#ifndef BAYES_POSTERIOR_SHEAR_H
#define BAYES_POSTERIOR_SHEAR_H

#include "bayes/posterior/cloud.h"
#include "bayes/posterior/rows.h"

/* A term of a mean or a log scale: the coefficient times two factors, each a coordinate less its
 * centre, or 1 if its index is negative. In a hinge, the factors are replaced by the hypotenuse of
 * the first and `second_centre`. All are doubles, so that it is stored as it is. */
typedef struct {
  double target, is_of_scale, is_hinge, coefficient;
  double first, first_centre, second, second_centre;
} shear_term;

enum { TERM_NUMBERS = sizeof(shear_term) / sizeof(double) };

/* A target's terms are together, and after those of all that they use. None make the identity. */
typedef struct {
  const shear_term *terms;
  size_t count;
} shear;

static inline shear shear_in(const row_table *terms) {
  return (shear){(const shear_term *)terms->values, terms->count};
}

double shear_factors(const shear_term *term, const double *place);
/* In place. Returns the logarithm of the Jacobian. */
double shear_apply(shear self, size_t dimension, double *place);
void shear_undo(shear self, double *place);
/* Whether any scale follows this coordinate, or any mean its square. */
bool shear_is_driven_by(shear self, size_t coordinate);
bool shear_is_possible(shear self, size_t dimension);

#endif
