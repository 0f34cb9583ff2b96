/* Sets of time. An interval covers [start, end). Functions that take a pool may raise. */
#pragma once

#include "trace/trace.h"

typedef struct px_interval {
    int64_t start, end;
} px_interval;

/* Zeroed, it is empty. Add intervals in any order, then call px_intervals_unite(). The other
 * functions take and return united sets: in order, and with a gap between neighbours. */
typedef PX_VECTOR(px_interval) px_intervals;

/* An interval that begins inside the last one extends it, so sets built in time order stay small.
 */
static inline void px_intervals_add(px_pool *pool, px_intervals *set, int64_t start, int64_t end) {
    if (start >= end) {
        return;
    }
    if (set->count && start >= PX_LAST(set).start && start <= PX_LAST(set).end) {
        PX_LAST(set).end = PX_MAX(PX_LAST(set).end, end);
    } else {
        PX_PUSH(pool, set, (px_interval){start, end});
    }
}

static inline void px_intervals_add_event(px_pool *pool, px_intervals *set, const px_trace *trace,
                                          uint32_t event) {
    px_intervals_add(pool, set, trace->events.start[event], px_event_end(trace, event));
}

void px_intervals_unite(px_pool *scratch, px_intervals *set);

int64_t px_intervals_length(const px_intervals *set);

px_intervals px_intervals_union(px_pool *pool, const px_intervals *a, const px_intervals *b);
px_intervals px_intervals_intersect(px_pool *pool, const px_intervals *a, const px_intervals *b);
px_intervals px_intervals_subtract(px_pool *pool, const px_intervals *a, const px_intervals *b);

/* The index of the first interval that ends after `time`, or the count. */
size_t px_intervals_after(const px_intervals *set, int64_t time);

/* The length of the set inside one window. It visits each interval there. */
int64_t px_intervals_within(const px_intervals *set, px_interval window);

static inline bool px_intervals_hold(const px_intervals *set, int64_t time) {
    size_t at = set->count ? px_intervals_after(set, time) : 0;
    return at < set->count && set->items[at].start <= time;
}

/* px_intervals_after() for times that mostly rise. `last` is the answer before, or 0. */
static inline size_t px_intervals_next(const px_intervals *set, int64_t time, size_t last) {
    for (size_t at = last; at <= set->count && at < last + 3; at++) {
        if (at == set->count || set->items[at].end > time) {
            return !at || set->items[at - 1].end <= time ? at : px_intervals_after(set, time);
        }
    }
    return px_intervals_after(set, time);
}

/* Measures a set inside many windows, each in logarithmic time. It borrows the set. */
typedef struct px_coverage {
    const px_intervals *set;
    const int64_t *before; /* The length of the intervals before each, and of all. */
} px_coverage;

px_coverage px_coverage_of(px_pool *pool, const px_intervals *set);
int64_t px_coverage_within(const px_coverage *coverage, int64_t start, int64_t end);

/* The length of what two intervals share. */
static inline int64_t px_overlap(px_interval a, px_interval b) {
    int64_t start = PX_MAX(a.start, b.start), end = PX_MIN(a.end, b.end);
    return end > start ? end - start : 0;
}

static inline px_interval px_event_interval(const px_trace *trace, uint32_t event) {
    return (px_interval){trace->events.start[event], px_event_end(trace, event)};
}
