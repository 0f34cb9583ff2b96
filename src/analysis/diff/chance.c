#include "analysis/diff/chance.h"

#include <math.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/sort.h"

enum {
    MOST_DEALS = 2000, /* With more, this many are drawn. */
    ENOUGH_DEALS = 20,
};

typedef struct run {
    double value;
    bool is_after;
} run;

static int by_value(const void *a, const void *b) {
    return PX_ORDER(*(const double *)a, *(const double *)b);
}

static size_t half_of(size_t count) {
    return (count + 1) / 2;
}

double px_faster_half(px_reals *values) {
    qsort(values->items, values->count, sizeof(double), by_value);
    double sum = 0;
    for (size_t i = 0; i < half_of(values->count); i++) {
        sum += values->items[i];
    }
    return sum / (double)half_of(values->count);
}

static double median_of(const px_reals *sorted) {
    return (sorted->items[(sorted->count - 1) / 2] + sorted->items[sorted->count / 2]) / 2;
}

static void add_distances(const px_reals *sorted, px_reals *distances, px_pool *pool) {
    for (size_t i = 0; i < sorted->count; i++) {
        if (2 * i + 1 != sorted->count) { /* The middle one's distance says nothing. */
            PX_PUSH(pool, distances, fabs(sorted->items[i] - median_of(sorted)));
        }
    }
}

double px_scatter_of(const px_reals *before, const px_reals *after, px_pool *pool) {
    px_reals distances = {0};
    add_distances(before, &distances, pool);
    add_distances(after, &distances, pool);
    if (!distances.count) {
        return 0;
    }
    qsort(distances.items, distances.count, sizeof(double), by_value);
    return median_of(&distances);
}

/* It stops counting past MOST_DEALS. */
static size_t count_deals(size_t before, size_t after) {
    size_t deals = 1;
    for (size_t i = 1; i <= after && deals <= MOST_DEALS; i++) {
        deals = deals * (before + i) / i;
    }
    return deals;
}

bool px_are_enough_runs(size_t before, size_t after) {
    return count_deals(before, after) >= ENOUGH_DEALS;
}

/* The runs are sorted, so a side's faster half is the first that it is dealt. */
static double growth_of(const run *runs, const size_t counts[2]) {
    double sums[2] = {0};
    size_t taken[2] = {0};
    for (const run *it = runs; it < runs + counts[0] + counts[1]; it++) {
        sums[it->is_after] += taken[it->is_after]++ < half_of(counts[it->is_after]) ? it->value : 0;
    }
    return sums[1] / (double)half_of(counts[1]) - sums[0] / (double)half_of(counts[0]);
}

static void swap_sides(run *a, run *b) {
    bool side = a->is_after;
    a->is_after = b->is_after;
    b->is_after = side;
}

/* The next in the order of a dictionary. After the last comes the first. */
static void deal_next(run *runs, size_t count) {
    size_t tail = count - 1;
    while (tail && runs[tail - 1].is_after >= runs[tail].is_after) {
        tail--;
    }
    size_t last = count - 1;
    while (tail && !runs[last].is_after) {
        last--;
    }
    if (tail) {
        swap_sides(&runs[tail - 1], &runs[last]);
    }
    for (last = count - 1; tail < last; tail++, last--) {
        swap_sides(&runs[tail], &runs[last]);
    }
}

static void deal_at_random(run *runs, size_t count, uint64_t seed) {
    for (size_t i = 1; i < count; i++) {
        swap_sides(&runs[i], &runs[px_hash_pair(seed, i) % (i + 1)]);
    }
}

bool px_is_beyond_chance(const px_reals *before, const px_reals *after, double added,
                         unsigned percent, px_pool *pool) {
    const size_t counts[2] = {before->count, after->count}, count = counts[0] + counts[1];
    run *runs = PX_NEW(pool, run, count);
    for (size_t i = 0; i < count; i++) {
        runs[i] = i < counts[0] ? (run){before->items[i], false}
                                : (run){after->items[i - counts[0]] + added, true};
    }
    qsort(runs, count, sizeof *runs, by_value);
    double seen = growth_of(runs, counts);
    size_t all = count_deals(counts[0], counts[1]), deals = PX_MIN(all, (size_t)MOST_DEALS);
    size_t as_much = 1;
    for (size_t deal = 1; deal < deals; deal++) {
        if (all <= MOST_DEALS) {
            deal_next(runs, count);
        } else {
            deal_at_random(runs, count, deal);
        }
        as_much += growth_of(runs, counts) >= seen;
    }
    px_pool_release(pool, runs);
    return seen > 0 && (as_much == 1 || 100 * as_much <= percent * deals);
}
