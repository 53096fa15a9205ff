#include "bayes/filter/smoother.h"

#include <string.h>

/* With Q what diffusion adds, the gain is G = P (P + Q)^-1. The covariance is G Q + G P' G', which
 * stays positive. `mean` and `covariance` are followed by those of the next row, P'. */
static void step_back(size_t d, const double *added, double *mean, double *covariance) {
  double root[MAX_LATENT * MAX_LATENT], gain[MAX_LATENT * MAX_LATENT], shift[MAX_LATENT];
  memcpy(root, covariance, d * d * sizeof *root);
  memcpy(gain, covariance, d * d * sizeof *gain);
  for (size_t i = 0; i < d; i++) {
    root[i * d + i] += added[i];
    shift[i] = mean[d + i] - mean[i];
  }
  if (dot(added, added, d) == 0 || !cholesky(root, d)) {
    memcpy(mean, mean + d, d * sizeof *mean);
    memcpy(covariance, covariance + d * d, d * d * sizeof *covariance);
    return;
  }
  for (size_t i = 0; i < d; i++) {
    solve_lower(root, d, gain + i * d);
    solve_transposed(root, d, gain + i * d);
    mean[i] += dot(gain + i * d, shift, d);
  }
  for (size_t cell = 0; cell < d * d; cell++)
    covariance[cell] = gain[cell] * added[cell % d];
  multiply(A_B, d, d, d, 1, gain, covariance + d * d, 0, root);
  multiply(A_BT, d, d, d, 1, root, gain, 1, covariance);
}

void smooth(const track *filtered, double *means, double *covariances) {
  size_t d = filtered->model->dimension, rows = (size_t)filtered->rows;
  const double *times = filtered->data->times;
  memcpy(means, filtered->means, rows * d * sizeof *means);
  memcpy(covariances, filtered->covariances, rows * d * d * sizeof *covariances);
  for (size_t row = rows; row-- > 1;) {
    double added[MAX_LATENT];
    for (size_t i = 0; i < d; i++)
      added[i] = filtered->diffusions[(rows - 1) * d + i] * (times[row] - times[row - 1]);
    step_back(d, added, means + (row - 1) * d, covariances + (row - 1) * d * d);
  }
}
