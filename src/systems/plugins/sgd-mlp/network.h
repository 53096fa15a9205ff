/* A multilayer perceptron of leaky rectifiers, in single precision through BLAS. */
#ifndef SGD_MLP_NETWORK_H
#define SGD_MLP_NETWORK_H

#include "dataset.h"

enum { MOST_HIDDEN_LAYERS = 16 };

typedef struct {
  size_t layers;                         /* of weights */
  size_t widths[MOST_HIDDEN_LAYERS + 2]; /* of the input, then of each layer's output */
  size_t most_rows;                      /* in a batch */
  bool is_regression;
} architecture;

/* A view of one state's network, with room for a batch. */
typedef struct {
  const architecture *shape;
  /* Per layer, a row for each input and a last row of biases. */
  float *weights[MOST_HIDDEN_LAYERS + 1];
  const float *input_mean, *input_scale;
  double target_mean, target_scale;

  size_t rows; /* in the batch so far */
  double *targets;
  float *values[MOST_HIDDEN_LAYERS + 2], *errors[2];
  float *gradient; /* every layer's, end to end */
} network;

typedef struct {
  double loss, correct; /* summed over rows */
} tally;

static inline size_t layer_size(const architecture *shape, size_t layer) {
  return (shape->widths[layer] + 1) * shape->widths[layer + 1];
}

size_t network_size(const architecture *shape);
/* Lays the batch's room out in `scratch`, unless that is NULL, and returns the bytes it takes. */
size_t network_place(network *self, void *scratch);
void network_randomise(const network *self, dsml_call *call);

void network_add_row(network *self, const examples *set, size_t row);
/* Each runs the batch and empties it. The loss is cross-entropy, or the squared scaled error. */
void network_judge(network *self, tally *sums);
/* Of the batch's mean loss; returns its length. */
double network_find_gradient(network *self);

#endif
