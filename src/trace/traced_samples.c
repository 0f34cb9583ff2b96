/* Traced Python calls in the form of samples: one look for each stretch in which a thread's stack
 * and what it is doing stay the same. */
#include "trace/samples.h"

#include "base/sort.h"
#include "trace/nesting.h"

enum {
    CALLS = PX_ROLE_BIT(PX_ROLE_PYTHON) | PX_ROLE_BIT(PX_ROLE_MODULE),
    SPANS = CALLS | PX_ROLES_NODE | PX_ROLE_BIT(PX_ROLE_LAUNCH),
};

typedef struct open_call {
    int64_t end;
    uint32_t site;
} open_call;

typedef struct converter {
    const px_trace *trace;
    px_pool *pool, *scratch;
    px_samples *samples;
    PX_VECTOR(int64_t) bounds;
    PX_VECTOR(open_call) open;
    uint32_t *latest_site; /* By a call's name, plus one. */
} converter;

/* A function is mostly called from where it was called last. */
static uint32_t site_inside(const converter *self, uint32_t call) {
    const px_stacks *stacks = &self->samples->stacks;
    px_string name = self->trace->events.name[call];
    uint32_t caller = px_site_of(stacks, call), site = self->latest_site[name] - 1;
    if (site == PX_NONE || stacks->sites.items[site].caller != caller) {
        px_string_entry text = self->trace->strings.entries.items[name];
        uint32_t frame = site != PX_NONE
                             ? stacks->sites.items[site].frame
                             : px_map_get(&stacks->frame_by_name,
                                          px_strings_find(&stacks->texts, text.text, text.size));
        site = px_map_get(&stacks->site_by_link, px_key_pair(caller, frame));
        self->latest_site[name] = site + 1;
    }
    return site;
}

/* Inside an operator, these are only more of the same. */
static bool is_routine(const px_trace *trace, uint32_t span) {
    return trace->events.role[span] == PX_ROLE_LAUNCH
               ? !px_event_has(trace, span, PX_TRAIT_BLOCKS)
               : trace->events.role[span] == PX_ROLE_OPERATOR &&
                     px_event_has(trace, span, PX_TRAIT_ATEN);
}

/* Returns whether the spans include calls. */
static bool find_bounds(converter *self, const uint32_t *spans, size_t count) {
    const px_trace *trace = self->trace;
    bool has_calls = false;
    int64_t in_operator_until = INT64_MIN;
    self->bounds.count = 0;
    PX_RESERVE(self->scratch, &self->bounds, 2 * count);
    for (const uint32_t *span = spans; span < spans + count; span++) {
        int64_t end = px_event_end(trace, *span);
        if (end <= in_operator_until && is_routine(trace, *span)) {
            continue;
        }
        if (trace->events.role[*span] == PX_ROLE_OPERATOR &&
            trace->events.start[*span] >= in_operator_until) {
            in_operator_until = end;
        }
        has_calls |= px_event_is(trace, *span, CALLS);
        self->bounds.items[self->bounds.count++] = trace->events.start[*span];
        self->bounds.items[self->bounds.count++] = end;
    }
    px_sort_values(self->scratch, self->bounds.items, has_calls ? self->bounds.count : 0);
    return has_calls;
}

static void add_stretch(converter *self, uint32_t track, px_interval time) {
    px_samples *samples = self->samples;
    int64_t length = time.end - time.start;
    const px_sample_row row = {
        time.start, length,  (uint32_t)samples->looks.count,
        1,          track,   self->open.count ? PX_LAST(&self->open).site : PX_NONE,
        PX_NONE,    PX_NONE, .has_gil = true};
    PX_PUSH(self->pool, &samples->looks, (px_look){time.start + length / 2, length});
    PX_PUSH(self->pool, &samples->rows, row);
    samples->time =
        (px_interval){PX_MIN(samples->time.start, time.start), PX_MAX(samples->time.end, time.end)};
}

static void add_track(converter *self, const uint32_t *spans, size_t count) {
    const px_trace *trace = self->trace;
    if (!find_bounds(self, spans, count)) {
        return;
    }
    self->open.count = 0;
    PX_RESERVE(self->pool, &self->samples->looks, self->bounds.count);
    PX_RESERVE(self->pool, &self->samples->rows, self->bounds.count);
    for (size_t i = 1, next = 0; i < self->bounds.count; i++) {
        px_interval time = {self->bounds.items[i - 1], self->bounds.items[i]};
        for (; next < count && trace->events.start[spans[next]] <= time.start; next++) {
            if (px_event_is(trace, spans[next], CALLS)) {
                const open_call call = {px_event_end(trace, spans[next]),
                                        site_inside(self, spans[next])};
                PX_PUSH(self->scratch, &self->open, call);
            }
        }
        while (self->open.count && PX_LAST(&self->open).end <= time.start) {
            self->open.count--;
        }
        if (time.start < time.end) {
            add_stretch(self, trace->events.track[spans[0]], time);
        }
    }
}

static const void *derive_samples(const px_trace *trace, px_pool *pool, px_pool *scratch) {
    px_samples *samples = PX_NEW(pool, px_samples, 1);
    *samples = (px_samples){
        .stacks = *px_trace_stacks(trace), .time = {INT64_MAX, INT64_MIN}, .are_traced = true};
    converter self = {trace, pool, scratch, .samples = samples,
                      .latest_site = PX_NEW(scratch, uint32_t, trace->strings.entries.count)};
    px_indices spans = px_nesting_order(trace, SPANS, scratch);
    const uint32_t *tracks = trace->events.track;
    for (size_t first = 0, end = 0; first < spans.count; first = end) {
        while (end < spans.count && tracks[spans.items[end]] == tracks[spans.items[first]]) {
            end++;
        }
        add_track(&self, spans.items + first, end - first);
    }
    return samples;
}

const px_samples *px_trace_samples_or_calls(const px_trace *trace) {
    if (trace->samples || !trace->role_count[PX_ROLE_PYTHON]) {
        return trace->samples;
    }
    const px_samples *samples = px_trace_derived(trace, derive_samples);
    return samples->rows.count ? samples : NULL;
}

void px_need_samples(const px_trace *trace) {
    px_trace_samples_or_calls(trace);
}
