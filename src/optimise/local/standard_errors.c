#include "optimise/local/standard_errors.h"

#include "base/text.h"
#include "numerics/algebra.h"

#include <stdlib.h>
#include <string.h>

static const axis *axis_of(const standard_errors *self, size_t real) {
  return &self->space->axes[self->reals[real]];
}

void standard_errors_create(standard_errors *self, const search_space *space, const size_t *reals) {
  size_t n = space_reals(space);
  *self = (standard_errors){space, reals, NAN,
                            .point = allocate(n * (n + 1) + space->field->count, sizeof(double))};
  self->covariance = self->point + n;
  self->errors = self->covariance + n * n;
}

void standard_errors_destroy(standard_errors *self) {
  free(self->point);
}

void standard_errors_bind(standard_errors *self, archive *store) {
  size_t n = space_reals(self->space);
  archive_real(store, "cns/fit/loss", &self->standing);
  archive_real(store, "cns/fit/degrees_of_freedom", &self->freedom);
  archive_integer(store, "cns/fit/is_rough", &self->is_rough);
  archive_integer(store, "cns/fit/is_confirmed", &self->is_confirmed);
  archive_reals(store, "cns/fit/point", self->point, n);
  archive_bind(store, "cns/fit/covariance", DSML_F64, 2, (size_t[]){n, n}, self->covariance);
}

/* Differences are good to about six digits, and their squares to twelve. So a variance that the
 * other parameters inflate by more than this is only their error. */
static const double most_inflation = 1e11;

static bool invert_hessian(const local_model *model, double *inverse) {
  size_t n = model->dimension;
  double *factor = allocate(n * n, sizeof *factor);
  memcpy(factor, model->hessian, n * n * sizeof *factor);
  for (size_t j = 0; j < n; j++)
    factor[j * n + j] = factor[j * n + j] > 0 ? factor[j * n + j] * (1 + 1e-14) : 1;
  bool ok = cholesky(factor, n);
  memset(inverse, 0, n * n * sizeof *inverse);
  for (size_t j = 0; ok && j < n; j++) {
    double *row = inverse + j * n, curvature = model->hessian[j * n + j];
    row[j] = 1;
    solve_lower(factor, n, row);
    solve_transposed(factor, n, row);
    row[j] = curvature > 0 && row[j] * curvature < most_inflation ? row[j] : INFINITY;
  }
  free(factor);
  return ok;
}

static double value_of(const standard_errors *self, const local_model *model, size_t j) {
  return axis_of(self, j)->is_log ? exp(model->point[j]) : model->point[j];
}

static bool find_covariance(const standard_errors *self, const local_model *model,
                            double *covariance) {
  size_t n = model->dimension;
  bool ok = invert_hessian(model, covariance);
  for (size_t j = 0; j < n; j++)
    for (size_t k = 0; k < n; k++)
      if (isfinite(covariance[j * n + k]))
        covariance[j * n + k] *= (self->freedom > 0 ? 2 * *model->values / self->freedom : NAN) *
                                 (axis_of(self, j)->is_log ? value_of(self, model, j) : 1) *
                                 (axis_of(self, k)->is_log ? value_of(self, model, k) : 1);
  return ok;
}

static bool is_near(const standard_errors *self, const local_model *model) {
  for (size_t j = 0, n = model->dimension; j < n; j++)
    if (!(fabs(value_of(self, model, j) - self->point[j]) <
          0.05 * sqrt(self->covariance[j * n + j])))
      return false;
  return true;
}

static bool variances_agree(const double *a, const double *b, size_t n) {
  for (size_t cell = 0; cell < n * n; cell += n + 1)
    if (a[cell] > 1.04 * b[cell] || b[cell] > 1.04 * a[cell])
      return false;
  return true;
}

void standard_errors_offer(standard_errors *self, const local_model *model, size_t residual_count,
                           double record) {
  size_t n = model->dimension;
  double loss = *model->values, freedom = (double)residual_count - (double)self->space->dimension;
  /* Rounded residuals spoil close differences. The descent then fails, and takes wider ones. */
  bool is_wider = loss == self->standing && is_near(self, model);
  /* One standard error from the minimum, the loss is greater by one part in the freedom. Of two
   * minima that are as good, the answer may be either; it changes only for a better one. */
  bool is_new_best = !(self->standing <= loss) || model->constraints;
  if ((!is_new_best && !is_wider) || loss > record * (1 + 1 / fmax(freedom, 1)) ||
      (self->is_confirmed && (is_wider || (self->is_rough && is_near(self, model)))))
    return;
  self->freedom = freedom;
  double *covariance = allocate(n * n, sizeof *covariance);
  bool ok = find_covariance(self, model, covariance);
  self->is_confirmed = is_wider && ok && variances_agree(covariance, self->covariance, n);
  self->is_rough |= is_wider && !self->is_confirmed;
  if (!self->is_confirmed) {
    self->standing = ok ? loss : NAN;
    memcpy(self->covariance, covariance, n * n * sizeof *covariance);
    for (size_t j = 0; j < n; j++)
      self->point[j] = value_of(self, model, j);
  }
  free(covariance);
}

const double *standard_errors_at(const standard_errors *self, const void *values) {
  if (!self->space || isnan(self->standing) || self->freedom < 1 ||
      (self->is_rough && !self->is_confirmed))
    return NULL;
  const field *part = self->space->field;
  for (size_t i = 0; i < part->count; i++)
    self->errors[i] = NAN;
  for (size_t j = 0, n = space_reals(self->space); j < n; j++) {
    size_t position = axis_of(self, j)->position;
    double own = self->errors[position] = sqrt(self->covariance[j * n + j]);
    double distance = fabs(type_read(part->type, values, position) - self->point[j]);
    if (distance > fmax(0.1 * own, 1e-6 * fabs(self->point[j])))
      return NULL;
  }
  return self->errors;
}

static void name_parameter(const parameter_list *named, size_t position, char **names) {
  text_append(names, "%s", *names ? ", " : "");
  if (named->count)
    text_append(names, "%s", named->views[position]->name);
  else
    text_append(names, "x[%zu]", position);
}

void standard_errors_doubts(const standard_errors *self, const double *errors,
                            const parameter_list *named, char **text) {
  if (!errors && !isnan(self->standing) && self->freedom < 1)
    text_append(text, "there are no standard errors, since those need more residuals than "
                      "parameters\n");
  else if (!errors)
    text_append(text,
                "there are no standard errors, since no descent has ended at the answer; "
                "they need a larger budget, or residuals that are smooth and free of noise\n");
  char *free_ones = NULL, *bounded = NULL;
  for (size_t j = 0; errors && j < space_reals(self->space); j++) {
    const axis *along = axis_of(self, j);
    double own = errors[along->position], value = self->point[j];
    if (isinf(own))
      name_parameter(named, along->position, &free_ones);
    else if (fmin(value - along->lower, along->upper - value) < 0.01 * own)
      name_parameter(named, along->position, &bounded);
  }
  if (free_ones)
    text_append(text,
                "the data does not determine %s: other values fit as well; hold one of them still, "
                "or add data\n",
                free_ones);
  if (bounded)
    text_append(text,
                "the answer lies on a bound of %s, which the standard errors do not allow for\n",
                bounded);
  free(free_ones);
  free(bounded);
}
