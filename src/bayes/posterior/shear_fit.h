/* Fitting a shear. What bends a posterior, or narrows it, is mostly a few parameters, such as the
 * spread of a hierarchy. These drivers go first. Each later coordinate's mean is linear in all
 * earlier ones, and may have their products with a driver. Its log scale may follow the drivers.
 *
 *   while a further driver raises the likelihood by more than its terms cost:
 *     try those whose third moments with the new coordinates are largest, and keep the best */
#ifndef BAYES_POSTERIOR_SHEAR_FIT_H
#define BAYES_POSTERIOR_SHEAR_FIT_H

#include "bayes/posterior/shear.h"

/* Adds the terms to an empty table, or none if the places are as good as Gaussian. Returns the
 * mean log likelihood, less a penalty for the terms and a constant. */
double shear_fit(const cloud *places, row_table *terms);

#endif
