/* A side's step time by each statistic, and how much of that its thread had no core. */
#include "analysis/diff/side.h"
#include "analysis/samples/device_idle.h"
#include "analysis/samples/reasons.h"
#include "base/sort.h"

enum {
    LEAST_LOOKS = 20,
    BUSY_THREAD_PERCENT = 5, /* Of the job's time on cores. */
};

/* The steps that count, the shortest first. */
typedef struct ranked_steps {
    const px_steps *steps;
    int64_t *lengths; /* By step. */
    px_indices order;
} ranked_steps;

static ranked_steps rank_steps(const px_steps *steps, px_pool *pool) {
    ranked_steps all = {steps, .lengths = PX_NEW(pool, int64_t, steps->count)};
    for (uint32_t step = 0; step < steps->count; step++) {
        all.lengths[step] = steps->items[step].stretched.end - steps->items[step].stretched.start;
        if (px_step_counts(steps, step)) {
            PX_PUSH(pool, &all.order, step);
        }
    }
    px_sort_by_key(pool, all.order.items, all.order.count, all.lengths);
    return all;
}

/* The share of the time of the steps from `first` on, or NaN if too few samples tell. `looks` has
 * only those at which no device worked: at the others, the host held nothing up. */
static double queued_share(px_side_builder *builder, const ranked_steps *all, size_t first,
                           const px_explained_looks *looks, const px_intervals *idle) {
    px_pool *pool = &builder->scratch;
    px_intervals time = {0};
    for (size_t i = first; i < all->order.count; i++) {
        px_interval step = all->steps->items[all->order.items[i]].stretched;
        px_intervals_add(pool, &time, step.start, step.end);
    }
    px_intervals_unite(pool, &time);
    double seen = 0, queued = 0;
    size_t count = 0;
    PX_FOR_EACH (look, looks) {
        if (px_intervals_hold(&time, look->look.time)) {
            count++;
            seen += (double)look->look.weight;
            queued += look->reason == PX_REASON_DESCHEDULED ? (double)look->look.weight : 0;
        }
    }
    px_intervals exposed = px_intervals_intersect(pool, &time, idle);
    double share = (double)px_intervals_length(&exposed) / (double)px_intervals_length(&time);
    return count < LEAST_LOOKS ? NAN : share * queued / seen;
}

/* Shares of the time on cores do not depend on how busy the machine is. */
static double count_busy_threads(px_side_builder *builder, const px_samples *samples) {
    const px_weight *before = px_weigh_looks(samples, &builder->time, &builder->scratch);
    double *running = PX_NEW(&builder->scratch, double, builder->trace->tracks.count), all = 0;
    PX_FOR_EACH (row, &samples->rows) {
        double ns = row->state == PX_STATE_RUNNING ? (double)px_weight_of(before, row).ns : 0;
        running[row->track] += ns;
        all += ns;
    }
    px_coverage steps = px_coverage_of(&builder->scratch, &builder->time);
    double native = 0, native_threads = 0, covered = 0;
    PX_FOR_EACH (load, &samples->loads) {
        double within = (double)px_coverage_within(&steps, load->time.start, load->time.end);
        if (within > 0) {
            native +=
                (double)load->running_ns * within / (double)(load->time.end - load->time.start);
            native_threads += within * load->threads;
            covered += within;
        }
    }
    double least = (all + native) * BUSY_THREAD_PERCENT / 100;
    double count = native > least ? native_threads / covered : 0;
    for (size_t track = 0; track < builder->trace->tracks.count; track++) {
        count += running[track] > least;
    }
    return count;
}

/* Twice the standard error of the mean. A few long steps move a mean, but not the scatter. */
static double doubt_of_mean(const ranked_steps *all, double mean) {
    double squares = 0, count = (double)all->order.count;
    PX_FOR_EACH (step, &all->order) {
        squares += pow((double)all->lengths[*step] - mean, 2);
    }
    return count > 1 ? 2 * sqrt(squares / (count - 1) / count) : 0;
}

void px_side_add_figures(px_side_builder *builder) {
    px_side *side = builder->side;
    px_pool *pool = &builder->scratch;
    ranked_steps all = rank_steps(builder->steps, pool);
    size_t count = all.order.count;
    if (!count) {
        return;
    }
    double mean = (double)side->steps.total / (double)count, scatter = (double)side->steps.scatter;
    size_t p95 = (95 * count + 99) / 100 - 1;
    px_timing *figures = side->figures;
    figures[PX_MEAN] = (px_timing){mean, fmax(scatter, doubt_of_mean(&all, mean)), NAN, NAN};
    figures[PX_MEDIAN] = (px_timing){(double)side->steps.median, scatter, NAN, NAN};
    figures[PX_P95] = (px_timing){(double)all.lengths[all.order.items[p95]], scatter, NAN, NAN};
    side->fastest_step = (double)all.lengths[all.order.items[0]];
    const px_samples *samples = builder->trace->samples;
    if (!samples) {
        return;
    }
    px_intervals idle;
    px_device_idle_time(builder->trace, &builder->time, pool, &idle);
    px_explained_looks looks = px_explain_looks(builder->trace, samples, &idle, false, pool);
    /* Samples are too coarse to correct single steps, so the mean stands in for the median. */
    double usual = queued_share(builder, &all, 0, &looks, &idle);
    double worst = queued_share(builder, &all, count * 9 / 10, &looks, &idle);
    for (size_t i = 0; i < PX_STATISTIC_COUNT; i++) {
        figures[i].queued = i == PX_P95 ? worst : usual;
        figures[i].with_core = i == PX_P95 ? figures[i].ns * (1 - worst) : mean * (1 - usual);
    }
    side->busy_threads = count_busy_threads(builder, samples);
}
