/* Minimises Rosenbrock's function with libdsml. */
#include <dsml/dsml.h>
#include <stdio.h>

static double rosenbrock(const double *x) {
  return 100 * (x[1] - x[0] * x[0]) * (x[1] - x[0] * x[0]) + (1 - x[0]) * (1 - x[0]);
}

int main(void) {
  dsml_search *search;
  const double *points;
  size_t count = 1;
  int status = dsml_create(&search, "system.dimension = 2\nstop.target = 1e-12\n[cns]", NULL);
  while (!status && count) {
    status = dsml_ask(search, &count, &points);
    for (size_t i = 0; !status && i < count; i++) {
      dsml_evaluation found = {.size = sizeof found, .score = rosenbrock(points + 2 * i)};
      status = dsml_tell_one(search, i, &found);
    }
  }
  double loss;
  if (status || dsml_best(search, &points, &loss))
    fprintf(stderr, "%s\n", dsml_error());
  else
    printf("x = %.4f, %.4f\n", points[0], points[1]);
  dsml_close(search);
  return status;
}
