/* Calls each function of the first libdsml, and prints the answer. The argument is a file to use.
 */
#include <dsml/dsml.h>
#include <stdio.h>
#include <stdlib.h>

static void check(int status) {
  if (status == DSML_SUCCESS)
    return;
  fprintf(stderr, "dsml %s: %s\n", dsml_version(), dsml_error());
  exit(1);
}

static double loss(const double *x) {
  return (x[0] - 1) * (x[0] - 1) + (x[1] - 2) * (x[1] - 2);
}

int main(int argc, char **argv) {
  dsml_search *search;
  check(argc != 2 || dsml_interface() < DSML_INTERFACE);
  check(dsml_create(&search, "system.dimension = 2\nstop.target = 1e-8\n[cns]", NULL));
  size_t count;
  const double *points;
  const uint64_t *seeds;
  check(dsml_ask(search, &count, &points) || dsml_seeds(search, &seeds));
  check(dsml_tell(search, &(double){loss(points)}, 1));
  check(dsml_save(search, argv[1]) || dsml_close(search) || dsml_load(&search, argv[1]));
  while (dsml_ask(search, &count, &points) == DSML_SUCCESS && count)
    for (size_t i = 0; i < count; i++) {
      dsml_evaluation told = {sizeof told, loss(points + i * dsml_dimension(search))};
      check(dsml_tell_one(search, i, &told));
    }
  const char *text;
  double score;
  check(dsml_summary(search, &text) || dsml_job(search, &text));
  check(dsml_best(search, &points, &score));
  printf("%g %g\n", points[0], points[1]);
  return dsml_close(search);
}
