/* Two generations as plain scalar C, each written for that one case: PCG32, and Box and Muller's
 * transform from libm with both of its values used. Each returns a result, so that nothing is
 * optimised away. */
#include <math.h>
#include <stdint.h>
#include <stdlib.h>

enum { MUTANTS = 10 };

typedef struct {
  uint64_t state;
  double spare;
  int has_spare;
} generator;

static inline double uniform(generator *g) {
  uint64_t old = g->state;
  g->state = old * 6364136223846793005U + 1442695040888963407U;
  uint32_t folded = (uint32_t)(((old >> 18) ^ old) >> 27), turn = (uint32_t)(old >> 59);
  return (((folded >> turn) | (folded << (-turn & 31))) + 0.5) * 0x1p-32;
}

static inline double normal(generator *g) {
  g->has_spare = !g->has_spare;
  if (!g->has_spare)
    return g->spare;
  double radius = sqrt(-2 * log(uniform(g))), angle = 6.283185307179586 * uniform(g);
  g->spare = radius * sin(angle);
  return radius * cos(angle);
}

static inline void ou_step(double *z, double *y, generator *g) {
  *y += 0.01 * (*z * *z * *z - *y);
  *z += -0.01 * *z + 0.1 * normal(g);
}

/* mu = 5, tau = 400, independent futures. */
double ou_generations(long generations) {
  generator g = {1, 0, 0};
  double parent_z = 0, parent_y = 0;
  while (generations--) {
    double best = -INFINITY, best_z = 0, best_y = 0;
    for (int i = 0; i < MUTANTS; i++) {
      double z = parent_z, y = parent_y, sum = 0;
      for (int t = 0; t < 5; t++)
        ou_step(&z, &y, &g);
      for (int j = 1; 400 / j > 5; j++) {
        double future_z = z, future_y = y;
        for (int t = 5; t < 400 / j; t++) {
          ou_step(&future_z, &future_y, &g);
          sum += future_y;
        }
      }
      if (sum > best) {
        best = sum;
        best_z = z;
        best_y = y;
      }
    }
    parent_z = best_z;
    parent_y = best_y;
  }
  return parent_z;
}

/* mu = 1, tau = 2, a shared future, and a history of the mean reward. */
double walk_generations(long generations) {
  generator g = {1, 0, 0};
  double parent = 0, *history = malloc((size_t)generations * sizeof *history);
  if (!history)
    return NAN;
  for (long generation = 0; generation < generations; generation++) {
    double future = -0.1 + normal(&g), best = -INFINITY, winner = 0, sum = 0;
    for (int i = 0; i < MUTANTS; i++) {
      double x = parent - 0.1 + normal(&g), reward = x + future;
      sum += reward;
      winner = reward > best ? x : winner;
      best = reward > best ? reward : best;
    }
    parent = winner;
    history[generation] = sum / MUTANTS;
  }
  double last = history[generations - 1];
  free(history);
  return last;
}
