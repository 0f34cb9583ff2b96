/* Whether one set of runs is slower than another by more than chance explains.
 *
 * Other programs only ever add time, so a side is measured by the mean of its faster half. The
 * test deals all the runs out to the two sides anew, in every way, and counts the deals that show
 * as much growth. It needs no assumption on how runs are spread. All may raise. */
#pragma once

#include <stdbool.h>

#include "base/vector.h"

typedef PX_VECTOR(double) px_reals;

/* Sorts the values, of which there must be some. */
double px_faster_half(px_reals *values);

/* The median distance of the values from their side's median. Both must be sorted. */
double px_scatter_of(const px_reals *before, const px_reals *after, px_pool *pool);

/* Whether chance alone would pass the next test at most once in twenty. */
bool px_are_enough_runs(size_t before, size_t after);

/* With `added` to each value of `after`. At most `percent` of the deals may show as much, or if
 * the runs are few, no other. */
bool px_is_beyond_chance(const px_reals *before, const px_reals *after, double added,
                         unsigned percent, px_pool *pool);
