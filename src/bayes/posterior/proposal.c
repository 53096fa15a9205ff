#include "bayes/posterior/proposal.h"

#include "base/noise.h"
#include "base/pcg.h"
#include "bayes/posterior/prior.h"
#include "numerics/algebra.h"

/* The degrees of freedom. Against a Gaussian this wastes about a tenth of the points, in any
 * dimension. */
#define FREEDOM(dimension) (2 * (dimension) + 6)

bool component_factorise(component self, size_t d) {
  bool ok = cholesky(self.factor, d);
  *self.log_determinant = 0;
  for (size_t j = 0; j < d; j++)
    *self.log_determinant += log(self.factor[j * d + j]);
  return ok && isfinite(*self.log_determinant);
}

double component_whiten(component self, size_t d, const double *point, double *y) {
  for (size_t j = 0; j < d; j++)
    y[j] = point[j] - self.mean[j];
  solve_lower(self.factor, d, y);
  return dot(y, y, d);
}

double proposal_log_density(const proposal *self, const double *point) {
  double d = (double)self->dimension, freedom = FREEDOM(d);
  double y[MOST_UNKNOWNS], terms[MOST_IN_PROPOSAL], top = -INFINITY, sum = 0;
  for (size_t k = 0; k < self->count; k++) {
    component own = proposal_component(self, k);
    double square = component_whiten(own, self->dimension, point, y);
    terms[k] = -*own.log_determinant - (freedom + d) / 2 * log1p(square / freedom);
    top = fmax(top, terms[k]);
  }
  for (size_t k = 0; k < self->count; k++)
    sum += *proposal_component(self, k).share * exp(terms[k] - top);
  return top + log(sum * tgamma((freedom + d) / 2) / tgamma(freedom / 2)) -
         d / 2 * log(freedom * M_PI);
}

void proposal_draw(const proposal *self, uint64_t key, double *point) {
  size_t d = self->dimension, freedom = FREEDOM(d), k = 0;
  pcg32 stream = pcg_from_key(key_child(key, 0));
  double left = pcg_uniform(&stream), normals[MOST_UNKNOWNS + FREEDOM(MOST_UNKNOWNS)];
  while (k + 1 < self->count && (left -= *proposal_component(self, k).share) > 0)
    k++;
  normals_fill(key_child(key, 1), normals, d + freedom);
  double length = sqrt((double)freedom / dot(normals + d, normals + d, freedom));
  component own = proposal_component(self, k);
  for (size_t j = 0; j < d; j++)
    point[j] = own.mean[j] + length * dot(own.factor + j * d, normals, j + 1);
}
