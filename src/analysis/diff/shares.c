/* Gives each instant of the steps to one row of the diff, so that the rows add up to the step. */
#include "analysis/diff/side.h"
#include "analysis/gpu/backlog.h"
#include "analysis/samples/causes.h"
#include "analysis/worker/step_parts.h"
#include "base/sort.h"
#include "trace/threads.h"
#include "trace/tree.h"

typedef struct divider {
    px_side_builder *builder;
    const px_trace *trace;
    px_pool *pool;
    px_intervals left; /* The time that no row has got yet. */
    int64_t given;
    /* The claims of the next layer: an event, and a stretch of its time. */
    px_indices events;
    PX_VECTOR(int64_t) starts, ends;
} divider;

static void claim(divider *self, uint32_t event, int64_t start, int64_t end) {
    if (start < end) {
        PX_PUSH(self->pool, &self->events, event);
        PX_PUSH(self->pool, &self->starts, start);
        PX_PUSH(self->pool, &self->ends, end);
    }
}

static void take(divider *self, const px_intervals *time) {
    px_intervals earlier = self->left;
    self->left = px_intervals_subtract(self->pool, &earlier, time);
    px_pool_release(self->pool, earlier.items);
}

/* Where claims overlap, the one that began first has the time. */
static void grant_claims(divider *self) {
    uint32_t *order = PX_NEW(self->pool, uint32_t, self->events.count);
    for (uint32_t i = 0; i < self->events.count; i++) {
        order[i] = i;
    }
    px_sort_by_key(self->pool, order, self->events.count, self->starts.items);
    px_coverage left = px_coverage_of(self->pool, &self->left);
    px_intervals taken = {0};
    for (size_t i = 0; i < self->events.count; i++) {
        int64_t start = self->starts.items[order[i]], end = self->ends.items[order[i]];
        start = taken.count ? PX_MAX(start, PX_LAST(&taken).end) : start;
        int64_t ns = start < end ? px_coverage_within(&left, start, end) : 0;
        if (ns) {
            px_side_total(self->builder, self->events.items[order[i]])->share += ns;
            self->given += ns;
        }
        px_intervals_add(self->pool, &taken, start, end);
    }
    take(self, &taken);
    px_pool_release(self->pool, taken.items);
    px_pool_release(self->pool, (void *)left.before);
    px_pool_release(self->pool, order);
    self->events.count = self->starts.count = self->ends.count = 0;
}

typedef enum threads {
    ANY_THREAD,
    OWN_THREADS, /* The loop's, and autograd's. */
} threads;

static bool is_on(const divider *self, uint32_t event, threads which) {
    const px_trace *trace = self->trace;
    return which == OWN_THREADS
               ? px_trace_threads(trace)[trace->events.track[event]] != PX_THREAD_BACKGROUND &&
                     !trace->tracks.items[trace->events.track[event]].helper
               : !px_event_of_helper(trace, self->builder->links, event);
}

static void give_to_events(divider *self, px_indices events, threads which) {
    PX_FOR_EACH (event, &events) {
        if (is_on(self, *event, which)) {
            claim(self, *event, self->trace->events.start[*event],
                  px_event_end(self->trace, *event));
        }
    }
    px_pool_release(self->pool, events.items);
    grant_claims(self);
}

static void give_to_roles(divider *self, unsigned roles, threads which) {
    give_to_events(self, px_trace_events(self->trace, roles, self->pool), which);
}

/* A collective gets only the time that no other kernel hides. */
static void give_to_device(divider *self) {
    px_indices work = px_trace_events(self->trace, PX_ROLES_ACTIVITY, self->pool), sending = {0};
    size_t kept = 0;
    PX_FOR_EACH (event, &work) {
        if (px_event_has(self->trace, *event, PX_TRAIT_COMMUNICATES)) {
            PX_PUSH(self->pool, &sending, *event);
        } else {
            work.items[kept++] = *event;
        }
    }
    work.count = kept;
    give_to_events(self, work, ANY_THREAD);
    give_to_events(self, sending, ANY_THREAD);
    px_intervals backlog =
        px_intervals_intersect(self->pool, &self->left, &px_trace_backlog(self->trace)->time);
    self->given += self->builder->side->backlog = px_intervals_length(&backlog);
    take(self, &backlog);
}

/* Each call gets its time outside the calls that it makes. */
static void give_to_calls(divider *self, unsigned roles, threads which) {
    const px_trace *trace = self->trace;
    const px_tree *tree = px_trace_tree(trace);
    for (uint32_t node = 0; node < tree->count; node++) {
        uint32_t event = tree->event[node];
        if (!px_event_is(trace, event, roles) || !is_on(self, event, which)) {
            continue;
        }
        int64_t from = trace->events.start[event];
        for (uint32_t child = node + 1; child < tree->after[node]; child = tree->after[child]) {
            claim(self, event, from, trace->events.start[tree->event[child]]);
            from = PX_MAX(from, px_event_end(trace, tree->event[child]));
        }
        claim(self, event, from, px_event_end(trace, event));
    }
    grant_claims(self);
}

static px_string text_of(divider *self, const char *text) {
    px_side *side = self->builder->side;
    return px_strings_add(&side->pool, &side->strings, text, strlen(text));
}

static px_line_total line_of(divider *self, const px_samples *samples,
                             const px_cause_total *total) {
    const px_stacks *stacks = &samples->stacks;
    const px_frame *frame = &stacks->frames.items[total->place];
    const char *cause = px_reason_name(total->reason);
    const char *file = frame->file == PX_NONE ? "" : px_strings_text(&stacks->texts, frame->file);
    const char *slash = strrchr(file, '/'); /* The two runs may be of different checkouts. */
    const char *function = px_pool_printf(self->pool, "%s\n%s\n%s", cause, slash ? slash + 1 : file,
                                          px_strings_text(&stacks->texts, frame->function));
    return (px_line_total){text_of(self, cause), text_of(self, px_frame_name(stacks, total->place)),
                           text_of(self, function), frame->line, (int64_t)total->ns};
}

/* Returns false if no sample lies in the time that is left. */
static bool give_to_lines(divider *self, const px_samples *samples) {
    px_side *side = self->builder->side;
    px_explained_looks looks =
        px_explain_looks(self->trace, samples, &self->left, true, self->pool);
    /* A line is one row, with or without a core. The verdict speaks of the machine. */
    PX_FOR_EACH (look, &looks) {
        look->reason = look->with_core;
    }
    px_cause_totals totals = px_sum_causes(px_sum_calls(self->trace, &looks, self->pool),
                                           (double)px_intervals_length(&self->left), self->pool);
    PX_FOR_EACH (total, &totals) {
        if (total->place != PX_NONE) {
            px_line_total line = line_of(self, samples, total);
            PX_PUSH(&side->pool, &side->lines, line);
            self->given += line.share;
        }
    }
    /* What rounding has left over is no change. */
    int64_t rest = side->steps.total - self->given;
    if (side->lines.count && rest >= 0 && rest <= (int64_t)side->lines.count) {
        side->lines.items->share += rest;
        self->given += rest;
    }
    return looks.count;
}

static void give_to_loaders(divider *self) {
    px_loading loading = px_loading_of(self->trace, self->pool);
    px_intervals waits = px_intervals_union(self->pool, &loading.own, &loading.awaited);
    px_intervals others = px_intervals_subtract(self->pool, &self->left, &waits);
    take(self, &others);
    give_to_roles(self, PX_ROLE_BIT(PX_ROLE_LOADER), ANY_THREAD);
    self->left = others;
}

void px_side_add_shares(px_side_builder *builder) {
    const px_trace *trace = builder->trace;
    px_pool *pool = &builder->scratch;
    divider self = {builder, trace, pool,
                    .left = px_intervals_union(pool, &builder->time, &builder->time)};
    const px_samples *samples = px_trace_samples_or_calls(trace);
    const unsigned operators = PX_ROLE_BIT(PX_ROLE_OPERATOR);
    give_to_device(&self);
    give_to_roles(&self, PX_ROLE_BIT(PX_ROLE_LAUNCH), OWN_THREADS);
    if (!samples) {
        give_to_loaders(&self);
    }
    give_to_calls(&self, operators, OWN_THREADS);
    give_to_events(&self,
                   px_trace_events_with(trace, operators | PX_ROLES_ANNOTATION,
                                        PX_TRAIT_HOST_COLLECTIVE, pool),
                   ANY_THREAD);
    if (!samples || !give_to_lines(&self, samples)) {
        give_to_calls(&self, operators, ANY_THREAD);
        give_to_calls(&self, PX_ROLES_ANNOTATION, OWN_THREADS);
        give_to_calls(&self, PX_ROLES_ANNOTATION, ANY_THREAD);
    }
    builder->side->has_lines = samples;
    builder->side->unnamed = builder->side->steps.total - self.given;
}
