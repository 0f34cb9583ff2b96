#include "trace/samples.h"

#include "base/sort.h"

/* Far above any real one, and low enough that the weights of all looks can be summed. */
#define LONGEST_WEIGHT_NS (INT64_C(1000) * 1000000000)
#define MOST_TIME_NS (PX_MAX_TIME / 2)

enum {
    MOST_ROWS = INT32_MAX
};

/* A traced stretch has an exact length, so only its part in `time` counts. `at` is a hint. */
static px_weight weigh(const px_samples *samples, px_look look, const px_intervals *time,
                       size_t *at) {
    if (!samples->are_traced) {
        *at = px_intervals_next(time, look.time, *at);
        bool is_in = *at < time->count && time->items[*at].start <= look.time;
        return (px_weight){is_in ? look.weight : 0, is_in};
    }
    int64_t start = look.time - look.weight / 2, ns = 0;
    const px_interval stretch = {start, start + look.weight};
    *at = px_intervals_next(time, start, *at);
    for (size_t i = *at; i < time->count && time->items[i].start < stretch.end; i++) {
        ns += px_overlap(time->items[i], stretch);
    }
    return (px_weight){ns, ns > 0};
}

const px_weight *px_weigh_looks(const px_samples *samples, const px_intervals *time,
                                px_pool *pool) {
    px_weight *before = PX_NEW(pool, px_weight, samples->looks.count + 1);
    for (size_t i = 0, at = 0; i < samples->looks.count; i++) {
        before[i + 1] = before[i];
        px_weight_add(&before[i + 1], weigh(samples, samples->looks.items[i], time, &at));
    }
    return before;
}

px_samples *px_builder_samples(px_builder *builder) {
    px_trace *trace = builder->trace;
    if (!trace->samples) {
        trace->samples = PX_NEW(&trace->pool, px_samples, 1);
    }
    return trace->samples;
}

uint32_t px_add_sampled_frame(px_builder *builder, const char *name, size_t size, bool is_users) {
    px_stacks *stacks = &px_builder_samples(builder)->stacks;
    size_t count = stacks->frames.count;
    uint32_t frame = px_add_frame(stacks, &builder->trace->pool, name, size);
    if (frame == count) {
        stacks->frames.items[frame].is_users = is_users;
    }
    return frame;
}

bool px_add_look(px_builder *builder, px_look look) {
    px_samples *samples = px_builder_samples(builder);
    if (samples->looks.count >= MOST_ROWS) {
        px_raise(PX_ERROR_LIMIT, "more samples than the limit of %d", MOST_ROWS);
    }
    if (look.weight < 0 || look.weight > LONGEST_WEIGHT_NS || look.time > PX_MAX_TIME ||
        look.time < -PX_MAX_TIME + LONGEST_WEIGHT_NS ||
        samples->weight + look.weight > MOST_TIME_NS) {
        return false;
    }
    samples->weight += look.weight;
    PX_PUSH(&builder->trace->pool, &samples->looks, look);
    return true;
}

void px_add_sample_row(px_builder *builder, px_sample_row row) {
    px_samples *samples = px_builder_samples(builder);
    if (!row.look_count) {
        return;
    }
    if (samples->rows.count >= MOST_ROWS) {
        px_raise(PX_ERROR_LIMIT, "more samples than the limit of %d", MOST_ROWS);
    }
    const px_look *first = &samples->looks.items[row.first_look];
    row.start = first->time - first->weight;
    row.duration = PX_MAX(first[row.look_count - 1].time - row.start, 0);
    PX_PUSH(&builder->trace->pool, &samples->rows, row);
}

static uint32_t mapped(const uint32_t *map, uint32_t index) {
    return index == PX_NONE ? PX_NONE : map[index];
}

void px_copy_samples(px_builder *builder, const px_samples *from, const uint32_t *tracks,
                     int64_t (*move)(const void *context, int64_t time), const void *context,
                     px_pool *scratch) {
    px_samples *samples = px_builder_samples(builder);
    uint32_t *sites = PX_NEW(scratch, uint32_t, from->stacks.sites.count);
    PX_FOR_EACH (site, &from->stacks.sites) {
        const char *name = px_frame_name(&from->stacks, site->frame);
        uint32_t frame = px_add_sampled_frame(builder, name, strlen(name),
                                              from->stacks.frames.items[site->frame].is_users);
        sites[site - from->stacks.sites.items] = px_add_site(
            &samples->stacks, &builder->trace->pool, mapped(sites, site->caller), frame);
    }
    uint32_t first_look = (uint32_t)samples->looks.count;
    PX_FOR_EACH (look, &from->looks) {
        px_look moved = *look;
        moved.time = move(context, look->time);
        if (!px_add_look(builder, moved)) {
            px_raise(PX_ERROR_LIMIT, "samples lie further apart than the limit of 73 years");
        }
    }
    PX_FOR_EACH (row, &from->rows) {
        px_sample_row copy = *row;
        copy.first_look += first_look;
        copy.track = tracks[row->track];
        copy.site = mapped(sites, row->site);
        copy.holder_track = mapped(tracks, row->holder_track);
        copy.holder_site = mapped(sites, row->holder_site);
        px_add_sample_row(builder, copy);
    }
}

static int earlier_row(const void *context, uint32_t a, uint32_t b) {
    const px_sample_row *rows = context;
    return PX_ORDER(rows[a].start, rows[b].start);
}

static int earlier_load(const void *context, uint32_t a, uint32_t b) {
    const px_native_load *loads = context;
    return PX_ORDER(loads[a].time.start, loads[b].time.start);
}

/* Returns a sorted copy, and frees the items. */
static void *sort_items(px_builder *builder, void *items, size_t count, size_t size,
                        px_compare *compare) {
    uint32_t *order = PX_NEW(&builder->scratch, uint32_t, count);
    for (uint32_t i = 0; i < count; i++) {
        order[i] = i;
    }
    px_sort(&builder->scratch, order, count, compare, items);
    char *sorted = px_pool_alloc(&builder->trace->pool, count, size);
    for (size_t i = 0; i < count; i++) {
        memcpy(sorted + i * size, (char *)items + order[i] * size, size);
    }
    px_pool_release(&builder->trace->pool, items);
    return sorted;
}

void px_finish_samples(px_builder *builder) {
    px_trace *trace = builder->trace;
    px_samples_from_json(builder);
    px_samples *samples = trace->samples;
    if (!samples || !samples->rows.count) {
        trace->samples = NULL;
        return;
    }
    samples->rows.items = sort_items(builder, samples->rows.items, samples->rows.count,
                                     sizeof(px_sample_row), earlier_row);
    samples->loads.items = sort_items(builder, samples->loads.items, samples->loads.count,
                                      sizeof(px_native_load), earlier_load);
    samples->rows.capacity = samples->rows.count;
    samples->loads.capacity = samples->loads.count;

    /* Two samplers may have looked at one thread, and its time must count once. */
    const px_sample_row **latest =
        PX_NEW(&builder->scratch, const px_sample_row *, trace->tracks.count);
    size_t kept = 0;
    samples->time = (px_interval){samples->rows.items[0].start, samples->rows.items[0].start};
    PX_FOR_EACH (row, &samples->rows) {
        const px_sample_row *before = latest[row->track];
        if (!before || before->start + before->duration <= row->start) {
            samples->time.end = PX_MAX(samples->time.end, row->start + row->duration);
            samples->rows.items[kept] = *row;
            latest[row->track] = &samples->rows.items[kept++];
        }
    }
    samples->rows.count = kept;
}
