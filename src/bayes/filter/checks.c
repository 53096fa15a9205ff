#include "bayes/filter/checks.h"

#include "base/text.h"

/* The limits are our own, set on seeds 1 to 20 of the influenza and Wiener series. */
char *check_form(const track *record) {
  const double most_nats = 1; /* as a root mean square over the rows */
  size_t worst = 0;
  double scored = 0, first = 0, squares = 0;
  for (size_t row = 0; row < (size_t)record->rows; row++) {
    worst = record->misfits[row] > record->misfits[worst] ? row : worst;
    *(scored ? &squares : &first) += record->misfits[row] * record->misfits[row];
    scored += isfinite(record->log_predictives[row]) != 0;
  }
  /* The first row is judged over the whole prior, most of which later rows rule out. */
  if (squares + first / scored > scored * most_nats * most_nats)
    return text_format(
        "the likelihood of line %u of the data is far from Gaussian over the posterior, so "
        "the estimates may be wrong by more than their deviations; for constants, use "
        "[posterior] with the likelihood of all the data, and otherwise narrow the prior",
        record->data->lines[worst]);
  return NULL;
}

typedef struct {
  double shift, squares;       /* of the mean's moves */
  double expected, of_squares; /* the variance that it lost, and the sum of that squared */
} moves;

static moves moves_within(const track *record, size_t value, size_t first, size_t end) {
  size_t d = record->model->dimension;
  moves sum = {0};
  for (size_t row = first; row < end; row++) {
    size_t cell = row * d + value;
    double shift = record->means[cell] -
                   (row ? record->means[cell - d] : record->model->latent[value].prior.mean);
    double lost = record->predicted_variances[cell] - record->covariances[cell * d + value];
    sum = (moves){sum.shift + shift, sum.squares + shift * shift, sum.expected + fabs(lost),
                  sum.of_squares + lost * lost};
  }
  return sum;
}

/* If the model is right, the mean is a martingale: its moves are uncorrelated, and their variance
 * is what the posterior loses. */
static bool are_surprising(moves sum) {
  const double most_deviations = 5, most_ratio = 2, for_chance = 24;
  double freedom = sum.expected * sum.expected / sum.of_squares;
  return freedom > 0 && (fabs(sum.shift) > most_deviations * sqrt(sum.expected) ||
                         sum.squares > (most_ratio + for_chance / sqrt(freedom)) * sum.expected);
}

char *check_predictions(const track *record) {
  const size_t shortest = 16, rows = (size_t)record->rows;
  for (size_t length = shortest; length < 2 * larger(rows, shortest); length *= 2)
    for (size_t first = 0; first < rows; first += length / 2) {
      size_t end = smaller(first + length, rows), begin = end - smaller(length, end);
      for (size_t value = 0; value < record->model->dimension; value++)
        if (are_surprising(moves_within(record, value, begin, end)))
          return text_format(
              "lines %u to %u of the data moved %s far more than the filter had predicted, "
              "so its deviations may be too small; check the prior, the model's noise and "
              "inference.diffusion, or for constants use [posterior]",
              record->data->lines[begin], record->data->lines[end - 1],
              record->model->latent[value].name);
    }
  return NULL;
}

void check_partial_rows(const track *record, char **text) {
  size_t used = 0, skipped = 0;
  for (size_t row = 0; row < (size_t)record->rows; row++)
    if (observation_count(record->data, row) && !observation_is_whole(record->data, row))
      ++*(isfinite(record->log_predictives[row]) ? &used : &skipped);
  if (used)
    text_append(text,
                "the model scored %zu rows with values missing, which it got as NaN; that is right "
                "if it leaves those values out, and otherwise remove the rows\n",
                used);
  if (skipped)
    text_append(text, "%zu rows with some values missing were skipped%s\n", skipped,
                record->model->takes_partial ? "; have the model leave out a value that is NaN"
                                             : "");
}
