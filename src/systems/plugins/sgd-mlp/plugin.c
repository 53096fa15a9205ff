/* The sgd-mlp system: a step is one step of SGD, whose settings drift as part of the state.
 *
 *   velocity <- momentum velocity + clipped gradient + weight_decay weights
 *   weights  <- weights - learning_rate velocity */
#include "base/memory.h"
#include "network.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

/* Regression has one more field, after the layers. */
enum { LEARNING_RATE, MOMENTUM, WEIGHT_DECAY, INPUT_MEAN, INPUT_SCALE, VELOCITY, FIRST_LAYER };

static const double least_level = 1e-12, most_learning_rate = 1000, most_momentum = 0.999;

typedef struct {
  dataset data;
  architecture shape;
  size_t batch, score_batch;
  double learning_rate, momentum, weight_decay, drift, clip;
} trainer;

static dataset_request read_data_options(dsml_setup *host) {
  dataset_request request = {0};
  request.data = host->path(host, "data", NULL, "the examples: CSV, or IDX, which may be gzipped");
  request.labels = host->path(host, "labels", "", "for IDX, the file of labels");
  request.target = host->text(host, "target", "", "for CSV, the column to predict; else the last");
  request.ignored = host->texts(host, "ignore", &request.ignored_count, "for CSV, columns to skip");
  request.decimal_mark =
      host->choice(host, "decimal_mark", CSV_MARK_CHOICES, "for CSV, of its numbers");
  request.is_regression =
      host->choice(host, "task", "classification|regression", "predict a class or a number");
  request.holdout = host->real(host, "holdout", 0.1, 1e-6, 0.9,
                               "the share of the examples that is scored on and not trained on");
  int64_t rows = host->integer(host, "max_rows", 0, 0, UINT32_MAX,
                               "how many of the examples to use, from the first; 0 for all");
  request.max_rows = rows ? (size_t)rows : SIZE_MAX;
  request.test_data = host->path(host, "test_data", "", "examples for the summary alone");
  request.test_labels = host->path(host, "test_labels", "", "for IDX, their labels");
  return request;
}

static void read_training_options(trainer *self, dsml_setup *host) {
  size_t hidden = (size_t)host->integer(host, "hidden", 32, 1, 100000, "units in a hidden layer");
  self->shape.layers = 1 + (size_t)host->integer(host, "layers", 1, 0, MOST_HIDDEN_LAYERS,
                                                 "hidden layers; 0 makes the model linear");
  for (size_t i = 1; i < self->shape.layers; i++)
    self->shape.widths[i] = hidden;
  self->batch = (size_t)host->integer(host, "batch", 32, 1, 100000, "training examples in a step");
  self->score_batch =
      (size_t)host->integer(host, "score_batch", 256, 1, INT_MAX, "held-out examples in a score");
  self->learning_rate = host->real(host, "learning_rate", 0.01, least_level, most_learning_rate,
                                   "where the learning rate starts");
  self->momentum = host->real(host, "momentum", 0.5, 0, most_momentum, "where the momentum starts");
  self->weight_decay =
      host->real(host, "weight_decay", 1e-4, 0, 1, "where the weight decay starts; 0 stays 0");
  self->drift = host->real(host, "drift", 0.03, 0, 1,
                           "the deviation of a step in the logarithms of the learning rate, of "
                           "1 - momentum and of the weight decay");
  self->clip = host->real(host, "clip", 1, 0, INFINITY, "the longest gradient; 0 for no limit");
}

static void declare_arrays(const architecture *shape, dsml_setup *host) {
  host->field(host, "input_mean", DSML_F32, 1, shape->widths, "is taken from each feature");
  host->field(host, "input_scale", DSML_F32, 1, shape->widths, "then multiplies it");
  host->field(host, "velocity", DSML_F32, 1, (size_t[]){network_size(shape)}, "of every weight");
  for (size_t layer = 0; layer < shape->layers; layer++) {
    char name[32];
    snprintf(name, sizeof name, "layer_%zu", layer + 1);
    host->field(host, name, DSML_F32, 2,
                (size_t[]){shape->widths[layer] + 1, shape->widths[layer + 1]},
                "a row of weights for each input, then the biases");
  }
  if (shape->is_regression)
    host->field(host, "target_scaling", DSML_F64, 1, (size_t[]){2}, "the target's mean and scale");
}

static int setup(dsml_setup *host) {
  trainer *self = host->model = host->allocate(host, sizeof *self);
  if (!self)
    return DSML_FAILED;
  dataset_request request = read_data_options(host);
  read_training_options(self, host);
  host->sense = DSML_LOSS;
  host->field(host, "learning_rate", DSML_F64, 0, NULL, "as it has drifted");
  host->field(host, "momentum", DSML_F64, 0, NULL, "as it has drifted");
  host->field(host, "weight_decay", DSML_F64, 0, NULL, "as it has drifted");
  if (host->declare_only(host))
    return DSML_OK;

  error err;
  if (!dataset_load(&self->data, &request, host, &err))
    return host->fail(host, "%s", err.message);
  architecture *shape = &self->shape;
  shape->is_regression = request.is_regression;
  shape->widths[0] = self->data.known.width;
  shape->widths[shape->layers] = larger(self->data.classes, 1);
  shape->most_rows = larger(self->batch, 64);
  if (network_size(shape) > INT_MAX)
    return host->fail(host, "the network has %zu weights, and BLAS takes %d; lower system.hidden",
                      network_size(shape), INT_MAX);
  declare_arrays(shape, host);
  host->scratch_bytes = network_place(&(network){.shape = shape}, NULL);
  return DSML_OK;
}

static network network_of(const dsml_call *call) {
  const architecture *shape = &((const trainer *)call->model)->shape;
  network net = {.shape = shape,
                 .input_mean = call->fields[INPUT_MEAN],
                 .input_scale = call->fields[INPUT_SCALE]};
  for (size_t layer = 0; layer < shape->layers; layer++)
    net.weights[layer] = call->fields[FIRST_LAYER + layer];
  if (shape->is_regression) {
    const double *scaling = call->fields[FIRST_LAYER + shape->layers];
    net.target_mean = scaling[0];
    net.target_scale = scaling[1];
  }
  network_place(&net, call->scratch);
  return net;
}

static double *scalar(const dsml_call *call, int field) {
  return call->fields[field];
}

static int init(dsml_call *call) {
  const trainer *self = call->model;
  *scalar(call, LEARNING_RATE) = self->learning_rate;
  *scalar(call, MOMENTUM) = self->momentum;
  *scalar(call, WEIGHT_DECAY) = self->weight_decay;
  memcpy(call->fields[INPUT_MEAN], self->data.mean, self->data.known.width * sizeof(float));
  memcpy(call->fields[INPUT_SCALE], self->data.scale, self->data.known.width * sizeof(float));
  if (self->shape.is_regression) {
    double *scaling = call->fields[FIRST_LAYER + self->shape.layers];
    scaling[0] = self->data.target_mean;
    scaling[1] = self->data.target_scale;
  }
  network net = network_of(call);
  network_randomise(&net, call);
  return DSML_OK;
}

/* One step of a walk in the logarithm, which the bounds reflect. */
static double wander(double level, double step, double least, double most) {
  level *= exp(step);
  return level > most ? most * most / level : level < least ? least * least / level : level;
}

static void drift(const trainer *self, dsml_call *call) {
  const double *xi = call->normals(call, 3);
  double *rate = scalar(call, LEARNING_RATE), *momentum = scalar(call, MOMENTUM),
         *decay = scalar(call, WEIGHT_DECAY);
  *rate = wander(*rate, self->drift * xi[0], least_level, most_learning_rate);
  *momentum = 1 - wander(1 - *momentum, self->drift * xi[1], 1 - most_momentum, 1);
  if (*decay > 0)
    *decay = wander(fmax(*decay, least_level), self->drift * xi[2], least_level, 1);
}

/* With replacement, from `span` places of the dataset's order. */
static void draw_rows(network *net, dsml_call *call, size_t count, size_t first, size_t span) {
  const dataset *data = &((const trainer *)call->model)->data;
  const double *places = call->uniforms(call, count);
  for (size_t i = 0; i < count; i++)
    network_add_row(net, &data->known, data->order[first + (size_t)(places[i] * (double)span)]);
}

typedef struct {
  float rate, momentum, decay, shortening;
} descent;

DSML_SIMD static void descend(descent by, const float *restrict gradient, float *restrict velocity,
                              float *restrict weights, size_t count) {
  for (size_t i = 0; i < count; i++) {
    float speed = by.momentum * velocity[i] + by.shortening * gradient[i] + by.decay * weights[i];
    /* What only decays would become subnormal, and slow. */
    velocity[i] = fabsf(speed) < 1e-20F ? 0 : speed;
    weights[i] -= by.rate * velocity[i];
  }
}

static int step(dsml_call *call) {
  const trainer *self = call->model;
  if (self->drift > 0)
    drift(self, call);
  network net = network_of(call);
  size_t held_out = self->data.held_out;
  draw_rows(&net, call, self->batch, held_out, self->data.known.rows - held_out);
  double length = network_find_gradient(&net);
  descent by = {(float)*scalar(call, LEARNING_RATE), (float)*scalar(call, MOMENTUM),
                (float)*scalar(call, WEIGHT_DECAY),
                self->clip > 0 && length > self->clip ? (float)(self->clip / length) : 1};
  for (size_t layer = 0, at = 0; layer < self->shape.layers; layer++) {
    size_t size = layer_size(&self->shape, layer);
    descend(by, net.gradient + at, (float *)call->fields[VELOCITY] + at, net.weights[layer], size);
    at += size;
  }
  return DSML_OK;
}

/* The means over the first `count` rows, in `order` if there is one. */
static tally judge_all(network *net, const examples *set, const uint32_t *order, size_t count) {
  tally sums = {0};
  for (size_t i = 0; i < count; i++) {
    network_add_row(net, set, order ? order[i] : i);
    if (net->rows == net->shape->most_rows || i + 1 == count)
      network_judge(net, &sums);
  }
  return (tally){sums.loss / (double)count, sums.correct / (double)count};
}

static int score(dsml_call *call) {
  const trainer *self = call->model;
  const dataset *data = &self->data;
  network net = network_of(call);
  if (self->score_batch >= data->held_out) {
    *call->score = judge_all(&net, &data->known, data->order, data->held_out).loss;
    return DSML_OK;
  }
  tally sums = {0};
  for (size_t done = 0; done < self->score_batch; done += self->shape.most_rows) {
    draw_rows(&net, call, smaller(self->shape.most_rows, self->score_batch - done), 0,
              data->held_out);
    network_judge(&net, &sums);
  }
  *call->score = sums.loss / (double)self->score_batch;
  return DSML_OK;
}

static void report_on(dsml_call *call, const char *part, const examples *set, const uint32_t *order,
                      size_t count) {
  network net = network_of(call);
  tally means = judge_all(&net, set, order, count);
  bool is_regression = net.shape->is_regression;
  char name[32];
  snprintf(name, sizeof name, "%s_loss", part);
  call->metric(call, name, means.loss);
  snprintf(name, sizeof name, "%s_%s", part, is_regression ? "rmse" : "accuracy");
  call->metric(call, name, is_regression ? sqrt(means.loss) / net.target_scale : means.correct);
}

static int report(dsml_call *call) {
  const dataset *data = &((const trainer *)call->model)->data;
  report_on(call, "holdout", &data->known, data->order, data->held_out);
  if (data->test.rows)
    report_on(call, "test", &data->test, NULL, data->test.rows);
  return DSML_OK;
}

DSML_EXPORT const dsml_system dsml_system_v1 = {
    .size = sizeof(dsml_system),
    .name = "sgd-mlp",
    .help = "a network trained by SGD on your CSV or IDX data, with drifting hyperparameters",
    .setup = setup,
    .init = init,
    .step = step,
    .score = score,
    .report = report};
