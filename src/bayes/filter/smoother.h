/* The posterior at each row given all of the data, by the backward pass of Rauch, Tung and Striebel
 * (1965), with the diffusion that is likeliest at the end. */
#ifndef BAYES_FILTER_SMOOTHER_H
#define BAYES_FILTER_SMOOTHER_H

#include "bayes/filter/track.h"

/* Fills arrays like the track's own. */
void smooth(const track *filtered, double *means, double *covariances);

#endif
