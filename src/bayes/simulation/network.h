/* A small neural network, with two hidden layers. The last few of its inputs also go straight to
 * the output layer, so that what is linear in them need not be learnt. */
#ifndef BAYES_SIMULATION_NETWORK_H
#define BAYES_SIMULATION_NETWORK_H

#include <stddef.h>
#include <stdint.h>

enum { NETWORK_BATCH = 128, NETWORK_LAYERS = 3 };

typedef struct {
  size_t inputs, direct, outputs, weight_count;
  float *weights, *averaged; /* the latter over recent steps, which is what to predict with */
  float *gradient, *momentum, *squares;
  float *rows[NETWORK_LAYERS]; /* what each layer was last given */
  float *slopes[NETWORK_LAYERS - 1], *back[2], *last;
  double decay; /* of the weights, as a share of the rate */
  int64_t steps;
} network;

/* Its outputs are 0 at first. */
network network_create(size_t inputs, size_t direct, size_t outputs, uint64_t key);
void network_destroy(network *self);
float *network_output_biases(const network *self, float *weights);

/* For at most a batch of rows. */
void network_run(network *self, const float *weights, const double *inputs, size_t count,
                 double *outputs);
/* One step down, after a run on `weights`, from the loss's gradient at each output. */
void network_learn(network *self, const double *gradients, size_t count);

#endif
