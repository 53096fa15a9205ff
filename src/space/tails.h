/* Both tails of standard distributions, as logarithms, so that each keeps its digits however far
 * out it is. Each takes a variable that has no bounds. */
#ifndef SPACE_TAILS_H
#define SPACE_TAILS_H

typedef struct {
  double below, above, density;
} log_tails;

log_tails normal_tails(double z);
log_tails laplace_tails(double x);
/* At log x, and the density is that of log x; and so for the next two. */
log_tails gamma_tails(double shape, double log_x);
log_tails beta_tails(double a, double b, double logit_x);
log_tails student_tails(double freedom, double asinh_x);

static inline log_tails tails_mirrored(log_tails self) {
  return (log_tails){self.above, self.below, self.density};
}

/* log(exp(a) + exp(b)), and log(exp(a) - exp(b)). */
double log_sum_of(double a, double b);
double log_difference_of(double a, double b);

#endif
