#include "bayes/posterior/shear.h"

#include "bayes/posterior/prior.h"

#include <string.h>

double shear_factors(const shear_term *term, const double *place) {
  double first = term->first < 0 ? 1 : place[(size_t)term->first] - term->first_centre;
  if (term->is_hinge)
    return sqrt(first * first + term->second_centre * term->second_centre);
  return term->second < 0 ? first : first * (place[(size_t)term->second] - term->second_centre);
}

/* Adds a target's terms, from its first on, to its mean and its log scale. Returns where they end.
 */
static size_t add_up(shear self, size_t first, const double *place, double *sums) {
  const double most_log = 100;
  size_t end = first;
  for (; end < self.count && self.terms[end].target == self.terms[first].target; end++) {
    const shear_term *own = &self.terms[end];
    sums[own->is_of_scale != 0] += own->coefficient * shear_factors(own, place);
  }
  sums[1] = fmin(fmax(sums[1], -most_log), most_log);
  return end;
}

double shear_apply(shear self, size_t dimension, double *place) {
  double jacobian = 0, old[MOST_UNKNOWNS];
  memcpy(old, place, dimension * sizeof *place);
  for (size_t done = 0; done < self.count;) {
    double sums[2] = {0}, *own = place + (size_t)self.terms[done].target;
    done = add_up(self, done, old, sums);
    *own = (*own - sums[0]) * exp(-sums[1]);
    jacobian -= sums[1];
  }
  return jacobian;
}

void shear_undo(shear self, double *place) {
  for (size_t done = 0; done < self.count;) {
    double sums[2] = {0}, *own = place + (size_t)self.terms[done].target;
    done = add_up(self, done, place, sums);
    *own = sums[0] + *own * exp(sums[1]);
  }
}

bool shear_is_driven_by(shear self, size_t coordinate) {
  bool is_driven = false;
  for (size_t i = 0; i < self.count; i++) {
    const shear_term *own = &self.terms[i];
    is_driven |= own->first == (double)coordinate && (own->is_of_scale || own->second >= 0);
  }
  return is_driven;
}

bool shear_is_possible(shear self, size_t dimension) {
  bool ok = true;
  for (size_t i = 0; i < self.count; i++) {
    const shear_term *own = &self.terms[i];
    double d = (double)dimension;
    ok &= own->target >= 0 && own->target < d && own->first < d && own->second < d;
  }
  return ok;
}
