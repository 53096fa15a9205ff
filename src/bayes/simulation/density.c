/* A component has a logit, a mean a, and a lower triangle A with the logarithm of its diagonal, so
 * that A (residual - a) is standard normal. With outputs of 0 that is the linear model, which the
 * network must beat.
 *
 *   repeat: take steps up the log density of batches of examples
 *           keep the weights if they do better on the fold; stop if they have not for a while */
#include "bayes/simulation/density.h"

#include "base/memory.h"
#include "base/noise.h"
#include "base/pcg.h"
#include "model/guard.h"
#include "numerics/algebra.h"

#include <stdlib.h>
#include <string.h>

/* Our own, set on the first observations of sbibm's problems. */
enum { MOST_PARTS = 12, OUTPUTS_TO_SPEND = 200, STEPS_PER_TEST = 50, LEAST_PATIENCE = 300 };
static const double size_of_features = 0.6, farthest_input = 8, widest_log = 12;

static size_t outputs_of_part(size_t d) {
  return 1 + d + d * (d + 1) / 2;
}

static void fill_inputs(const density *self, size_t row, double *inputs) {
  size_t n = self->source->width, direct = self->net.direct;
  memcpy(inputs, self->source->features + row * n, n * sizeof *inputs);
  scale(inputs, size_of_features, n);
  for (size_t j = 0; j < direct; j++)
    inputs[n + j] =
        fmin(fmax(self->base->predictions[row * direct + j], -farthest_input), farthest_input);
}

static double bounded_exp(double x) {
  return exp(x < -widest_log ? -widest_log : x > widest_log ? widest_log : x);
}

/* Returns the log density, less a constant. Replaces all but the logit by the gradient of that. */
static double judge_part(double *part, const double *residual, size_t d) {
  double gap[MOST_SIMULATED_UNKNOWNS], sum = 0, *mean = part + 1, *row = mean + d;
  for (size_t j = 0; j < d; j++) {
    gap[j] = residual[j] - mean[j];
    mean[j] = 0;
  }
  for (size_t j = 0; j < d; row += ++j) {
    double diagonal = bounded_exp(row[j]), y = diagonal * gap[j];
    for (size_t k = 0; k < j; k++)
      y += row[k] * gap[k];
    sum += fmin(row[j], widest_log) - y * y / 2;
    for (size_t k = 0; k < j; k++) {
      mean[k] += y * row[k];
      row[k] = -y * gap[k];
    }
    mean[j] += y * diagonal;
    row[j] = 1 - y * diagonal * gap[j];
  }
  return sum;
}

/* Turns logarithms into shares, and returns the log of their sum. */
static double share_out(double *terms, size_t count) {
  double top = terms[0], sum = 0;
  for (size_t k = 1; k < count; k++)
    top = terms[k] > top ? terms[k] : top;
  for (size_t k = 0; k < count; k++)
    sum += terms[k] = exp(terms[k] - top);
  scale(terms, 1 / sum, count);
  return top + log(sum);
}

/* Returns the example's loss, and replaces the outputs by its gradient times `weight`. */
static double judge(const density *self, size_t index, double weight, double *outputs) {
  size_t d = self->base->dimension, size = outputs_of_part(d), count = density_components(self);
  size_t first = self->source->items[index].cluster * self->each;
  double shares[MOST_PARTS] = {0}, own[MOST_PARTS] = {0};
  for (size_t k = 0; k < count; k++)
    shares[k] = outputs[k * size];
  for (size_t k = 0; k < self->each; k++)
    own[k] = shares[first + k] +
             judge_part(outputs + (first + k) * size, self->base->residuals + index * d, d);
  double loss = share_out(shares, count) - share_out(own, self->each);
  for (size_t k = 0; k < count; k++) {
    double part = k >= first && k < first + self->each ? own[k - first] : 0;
    scale(outputs + k * size, -weight * part, size);
    outputs[k * size] = weight * (shares[k] - part);
  }
  return loss;
}

typedef struct {
  size_t *rows, count;
} example_list;

typedef struct {
  example_list learnt, tested;
  double *inputs, *outputs;
  pcg32 stream;
} course;

/* Returns the weighted sum of the losses. */
static double run_batch(density *self, course *work, const float *weights, const size_t *rows,
                        size_t count) {
  double sum = 0;
  for (size_t i = 0; i < count; i++)
    fill_inputs(self, rows[i], work->inputs + i * self->net.inputs);
  network_run(&self->net, weights, work->inputs, count, work->outputs);
  for (size_t i = 0; i < count; i++) {
    double weight = self->source->items[rows[i]].weight;
    sum += weight *
           judge(self, rows[i], weight / (double)count, work->outputs + i * self->net.outputs);
  }
  return sum;
}

/* A fit takes seconds, in which the run must answer a stop, and show that it is alive. */
static void let_others_in(void) {
  GUARDED(CALL_TRIAL, INFINITY, (void)0);
}

static double test(density *self, course *work) {
  double sum = 0;
  let_others_in();
  for (size_t i = 0; i < work->tested.count; i += NETWORK_BATCH)
    sum += run_batch(self, work, self->net.averaged, work->tested.rows + i,
                     smaller(NETWORK_BATCH, work->tested.count - i));
  return sum;
}

/* The components begin apart, and of different widths. */
static void scatter(density *self, uint64_t key) {
  size_t d = self->base->dimension, size = outputs_of_part(d);
  float *biases = network_output_biases(&self->net, self->net.weights);
  double normals[MOST_SIMULATED_UNKNOWNS], pairs = fmax((double)d / 2, 1);
  for (size_t k = 0; k < density_components(self); k++) {
    float *part = biases + k * size;
    double place = (double)(k % self->each) / (double)self->each;
    normals_fill(key_child(key, k), normals, d);
    for (size_t j = 0; place && j < d; j++) {
      part[1 + j] = (float)(0.8 * normals[j] / sqrt(pairs));
      part[1 + d + j * (j + 3) / 2] = (float)(place / pairs);
    }
  }
}

static void train(density *self, course *work, uint64_t key) {
  const double least_gain = 2; /* in nats over the whole fold, to leave the linear model */
  size_t bytes = self->net.weight_count * sizeof(float), best_step = 0, rows[NETWORK_BATCH];
  size_t most_steps = 1000 + work->learnt.count / 3;
  double best = test(self, work) - least_gain, lowest = INFINITY;
  memcpy(self->best, self->net.averaged, bytes);
  scatter(self, key);
  /* The fewer examples there are for each input, the more the weights are held back. */
  self->net.decay =
      pow(fmin(70 * (double)self->net.inputs, 2000) / (double)larger(work->learnt.count, 300), 1.5);
  for (size_t step = 1;
       work->learnt.count && step <= smaller(most_steps, LEAST_PATIENCE + best_step * 3 / 2);
       step++) {
    for (size_t i = 0; i < NETWORK_BATCH; i++)
      rows[i] = work->learnt.rows[pcg_next(&work->stream) % work->learnt.count];
    run_batch(self, work, self->net.weights, rows, NETWORK_BATCH);
    network_learn(&self->net, work->outputs, NETWORK_BATCH);
    double loss = step % STEPS_PER_TEST ? INFINITY : test(self, work);
    best_step = loss < lowest ? step : best_step;
    lowest = fmin(lowest, loss);
    if (loss < best) {
      best = loss;
      memcpy(self->best, self->net.averaged, bytes);
    }
  }
}

density density_fit(const examples *source, const linear_model *base, size_t fold, uint64_t key) {
  size_t d = base->dimension, size = outputs_of_part(d), direct = base->clusters * d;
  density self = {source, base,
                  larger(smaller(MOST_PARTS, OUTPUTS_TO_SPEND / size) / base->clusters, 2)};
  self.net = network_create(source->width + direct, direct, density_components(&self) * size,
                            key_child(key, 0));
  self.best = allocate(self.net.weight_count, sizeof(float));
  for (size_t k = 0; k < density_components(&self); k++)
    network_output_biases(&self.net, self.net.weights)[k * size] =
        network_output_biases(&self.net, self.net.averaged)[k * size] =
            (float)log(base->shares[k / self.each] / (double)source->count);
  course work = {{allocate(source->count, sizeof(size_t))},
                 {allocate(source->count, sizeof(size_t))},
                 allocate(NETWORK_BATCH * self.net.inputs, sizeof(double)),
                 allocate(NETWORK_BATCH * self.net.outputs, sizeof(double)),
                 pcg_from_key(key_child(key, 1))};
  for (size_t i = 0; i < source->count; i++) {
    example_list *list = example_fold(source, i) == fold ? &work.tested : &work.learnt;
    if (example_fold(source, i) != KEPT_ASIDE && source->items[i].weight > 0)
      list->rows[list->count++] = i;
  }
  train(&self, &work, key_child(key, 2));
  free(work.learnt.rows);
  free(work.tested.rows);
  free(work.inputs);
  free(work.outputs);
  return self;
}

void density_destroy(density *self) {
  network_destroy(&self->net);
  free(self->best);
}

/* The covariance is the sum of the squares of the columns of A's inverse, each as a step of the
 * point. */
static bool as_component(const density *self, size_t row, size_t cluster, const double *part,
                         component own) {
  const linear_model *base = self->base;
  size_t d = base->dimension;
  const double *axes = base->axes + cluster * d * d, *deviations = base->deviations + cluster * d;
  const double *predictions = base->predictions + (row * base->clusters + cluster) * d;
  double y[MOST_SIMULATED_UNKNOWNS], step[MOST_SIMULATED_UNKNOWNS];
  for (size_t j = 0; j < d; j++)
    y[j] = predictions[j] + deviations[j] * part[1 + j];
  combine_rows(axes, d, d, y, own.mean);
  add_multiple(own.mean, 1, base->centres + cluster * d, d);
  memset(own.factor, 0, d * d * sizeof(double));
  for (size_t column = 0; column < d; column++) {
    const double *triangle = part + 1 + d;
    for (size_t j = 0; j < d; triangle += ++j)
      y[j] = ((j == column) - dot(triangle, y, j)) / bounded_exp(triangle[j]);
    for (size_t j = 0; j < d; j++)
      y[j] *= deviations[j];
    combine_rows(axes, d, d, y, step);
    for (size_t j = 0; j < d; j++)
      add_multiple(own.factor + j * d, step[j], step, d);
  }
  for (size_t j = 0; j < d; j++)
    own.factor[j * d + j] *= 1 + 1e-12;
  return component_factorise(own, d);
}

void density_at(density *self, size_t row, double share, proposal *into) {
  const double negligible = 1e-6;
  size_t size = outputs_of_part(self->base->dimension), count = density_components(self);
  double *inputs = allocate(self->net.inputs + self->net.outputs, sizeof *inputs),
         *outputs = inputs + self->net.inputs, shares[MOST_PARTS] = {0};
  fill_inputs(self, row, inputs);
  network_run(&self->net, self->best, inputs, 1, outputs);
  for (size_t k = 0; k < count; k++)
    shares[k] = outputs[k * size];
  share_out(shares, count);
  for (size_t k = 0; k < count; k++) {
    component own = proposal_component(into, into->count);
    *own.share = share * shares[k];
    into->count +=
        shares[k] > negligible && as_component(self, row, k / self->each, outputs + k * size, own);
  }
  free(inputs);
}
