#include "analysis/ranks/stall.h"

#include "analysis/samples/causes.h"
#include "analysis/samples/sites.h"
#include "trace/stacks.h"
#include "trace/step_of.h"
#include "trace/threads.h"

/* A wait is long if it takes a second and this many median steps. */
#define LEAST_WAIT_NS INT64_C(1000000000)
enum {
    LEAST_WAIT_STEPS = 3
};

enum {
    COLLECTIVE,
    KIND,
    BYTES,
    STEP,
    UNFINISHED,
    START,
    END,
    CAUSE,
    CALL,
    PLACE,
    WIDTH
};

static const px_column columns[WIDTH] = {
    [COLLECTIVE] = {.name = "_stall_collective", .type = PX_COLUMN_TEXT},
    [KIND] = {.name = "_stall_kind", .type = PX_COLUMN_ID},
    [BYTES] = {.name = "_stall_bytes", .type = PX_COLUMN_BYTES},
    [STEP] = {.name = "_stall_step", .type = PX_COLUMN_ID},
    [UNFINISHED] = {.name = "_stall_unfinished", .type = PX_COLUMN_BOOLEAN},
    [START] = {.name = "_stall_start", .type = PX_COLUMN_TIME},
    [END] = {.name = "_stall_end", .type = PX_COLUMN_TIME},
    [CAUSE] = {.name = "_stall_cause", .type = PX_COLUMN_TEXT},
    [CALL] = {.name = "_stall_call", .type = PX_COLUMN_TEXT},
    [PLACE] = {.name = "_stall_place", .type = PX_COLUMN_TEXT},
};

typedef struct search {
    const px_trace *trace;
    px_pool *pool;
    int64_t end, least; /* The end of the events and samples, and the shortest long wait. */
    px_stall stall;     /* Its times are the trace's. */
} search;

static void take_wait(search *self, const px_listed *about, int64_t end, bool unfinished) {
    const px_trace *trace = self->trace;
    uint32_t named = about->range == PX_NONE ? about->event : about->range;
    const px_stacks *stacks = px_trace_stacks(trace);
    uint32_t site = px_site_of(stacks, named);
    uint32_t frame = site == PX_NONE ? PX_NONE : stacks->sites.items[site].users_frame;
    self->stall = (px_stall){
        .collective = px_event_name(trace, named),
        .kind = about->kind,
        .bytes = about->bytes,
        .step = about->step == PX_NONE ? -1 : px_trace_steps(trace)->items[about->step].number,
        .unfinished = unfinished,
        .start = trace->events.start[about->event],
        .end = end,
        .place = frame == PX_NONE ? NULL : px_frame_name(stacks, frame)};
}

/* Whether its time is the wait's, as against that of a range that only queues a kernel. */
static bool blocks(const px_trace *trace, const px_listed *about) {
    return px_event_is(trace, about->event, PX_ROLES_ACTIVITY) ||
           px_event_has(trace, about->event, PX_TRAIT_HOST_COLLECTIVE);
}

/* Those that queue up behind a stuck one begin during it, or fail at once when it gives up. */
static void find_long_collective(search *self, const px_listing *list) {
    const px_trace *trace = self->trace;
    const px_listed *last = list->details + list->summary.collectives.count;
    int64_t latest_start = INT64_MIN;
    for (const px_listed *it = list->details; it < last; it++) {
        if (blocks(trace, it)) {
            latest_start = trace->events.start[it->event];
            self->stall.start = PX_MAX(self->stall.start, px_event_end(trace, it->event));
        }
    }
    for (const px_listed *it = list->details; it < last; it++) {
        bool unfinished = trace->events.flags[it->event] & PX_EVENT_UNFINISHED;
        int64_t end = unfinished ? self->end : px_event_end(trace, it->event);
        int64_t length = end - trace->events.start[it->event];
        if (blocks(trace, it) && length >= self->least && latest_start - end < length / 100) {
            take_wait(self, it, end, unfinished);
            return;
        }
    }
}

/* A kernel is recorded when it ends, so one that hangs leaves only the range that queued it. */
static void find_missing_kernel(search *self, const px_listing *list) {
    const px_trace *trace = self->trace;
    const px_listed *first = NULL;
    int64_t last_queued = INT64_MIN, device_done = INT64_MIN;
    for (size_t i = 0; i < list->summary.collectives.count; i++) {
        if (list->details[i].range != PX_NONE && blocks(trace, &list->details[i])) {
            last_queued = PX_MAX(last_queued, trace->events.start[list->details[i].range]);
        }
    }
    for (size_t i = 0; last_queued > INT64_MIN && !first && i < list->summary.collectives.count;
         i++) {
        first = trace->events.start[list->details[i].event] > last_queued &&
                        !blocks(trace, &list->details[i])
                    ? &list->details[i]
                    : NULL;
    }
    if (!first) {
        return;
    }
    px_indices work = px_trace_events(trace, PX_ROLES_ACTIVITY, self->pool);
    PX_FOR_EACH (event, &work) {
        device_done = PX_MAX(device_done, px_event_end(trace, *event));
    }
    /* A job that goes on stepping has only lost its device's records. */
    int64_t quiet_from = PX_MAX(device_done, trace->events.start[first->event]);
    const px_steps *steps = px_trace_steps(trace);
    quiet_from = steps->count ? PX_MAX(quiet_from, PX_LAST(steps).host.start) : quiet_from;
    if (self->end - quiet_from >= self->least) {
        take_wait(self, first, self->end, true);
    }
}

/* With no samples: the innermost span of the loop's thread that fills half of the time. */
static void name_span(search *self, px_interval time) {
    const px_trace *trace = self->trace;
    px_indices spans = px_trace_events(
        trace, PX_ROLE_BIT(PX_ROLE_OPERATOR) | PX_ROLES_ANNOTATION | PX_ROLE_BIT(PX_ROLE_LAUNCH),
        self->pool);
    int64_t shortest = INT64_MAX;
    PX_FOR_EACH (span, &spans) {
        if (px_trace_threads(trace)[trace->events.track[*span]] != PX_THREAD_BACKGROUND &&
            px_overlap(px_event_interval(trace, *span), time) > (time.end - time.start) / 2 &&
            trace->events.duration[*span] <= shortest) {
            shortest = trace->events.duration[*span];
            self->stall.call = px_event_name(trace, *span);
        }
    }
}

static px_explained_looks looks_in(const search *self, const px_samples *samples,
                                   px_interval time) {
    px_intervals set = {0};
    px_intervals_add(self->pool, &set, time.start, time.end);
    return px_explain_looks(self->trace, samples, &set, false, self->pool);
}

/* The later half, since the earlier may hold work that came to a good end. */
static void describe(search *self) {
    px_stall *stall = &self->stall;
    px_interval time = {stall->start + (stall->end - stall->start) / 2, stall->end};
    const px_samples *samples = px_trace_samples_or_calls(self->trace);
    px_explained_looks looks = samples ? looks_in(self, samples, time) : (px_explained_looks){0};
    px_cause_totals totals =
        px_sum_causes(px_sum_calls(self->trace, &looks, self->pool), 1, self->pool);
    const px_cause_total *most = NULL;
    PX_FOR_EACH (total, &totals) {
        most = !most || total->ns > most->ns ? total : most;
    }
    if (!samples || !most) {
        name_span(self, time);
        return;
    }
    stall->cause = samples->are_traced ? NULL : px_reason_name(most->reason);
    stall->call = px_call_name(self->trace, samples, &most->typical, self->pool);
    if (most->place != PX_NONE) {
        stall->place = px_frame_name(&samples->stacks, most->place);
    }
}

/* Where PyTorch calls a collective from C++, the stack shows only on whose behalf. */
static px_stall name_sampled_wait(const search *self, const px_samples *samples,
                                  const px_explained_look *look) {
    px_site_facts facts = px_facts_of_sites(&samples->stacks, self->pool)[look->site];
    if (facts.ends_in_backward) {
        return (px_stall){"a collective of the backward pass", .kind = PX_BACKWARD_PASS};
    }
    if (facts.ends_in_replica_sync) {
        return (px_stall){"a collective of DistributedDataParallel", .kind = PX_MODEL_CALL};
    }
    const char *call = px_call_name(self->trace, samples, look, self->pool);
    return (px_stall){
        call, .kind = call ? px_meaning_of(PX_SUBJECT_COLLECTIVE, call, self->pool).operation : 0};
}

/* With samples alone, a wait is a stay on one line that lasts to the end, and is mostly spent
 * waiting for other ranks. A backward pass computes first. */
static void find_sampled_wait(search *self, const px_samples *samples) {
    const px_steps *steps = px_trace_steps(self->trace);
    bool has_steps = px_steps_are_marked(steps);
    self->stall.start = has_steps ? PX_LAST(steps).host.start : samples->time.start;
    if (self->end - self->stall.start < self->least) {
        return;
    }
    px_explained_looks looks =
        looks_in(self, samples, (px_interval){self->stall.start, self->end + 1});
    if (!looks.count || PX_LAST(&looks).site == PX_NONE) {
        return;
    }
    const px_explained_look *last = &PX_LAST(&looks), *first = NULL;
    ptrdiff_t waiting = 0;
    for (size_t at = looks.count;
         at-- > 0 && looks.items[at].track == last->track && looks.items[at].site == last->site;) {
        if (looks.items[at].with_core == PX_REASON_COLLECTIVE) {
            first = &looks.items[at];
            waiting++;
        }
    }
    if (!first || 2 * waiting <= last - first || last->look.time - first->look.time < self->least) {
        return;
    }
    px_stall wait = name_sampled_wait(self, samples, last);
    if (wait.collective) {
        self->stall = (px_stall){.collective = wait.collective,
                                 .kind = wait.kind,
                                 .bytes = -1,
                                 .step = has_steps ? PX_LAST(steps).number : -1,
                                 .unfinished = true,
                                 .start = first->look.time,
                                 .end = self->end};
    }
}

static px_stall find_stall(const px_query *query, const px_listing *list) {
    const px_trace *trace = query->trace;
    const px_samples *samples = trace->samples;
    const px_steps *steps = px_trace_steps(trace);
    search self = {trace, query->scratch, trace->last_ns, .least = LEAST_WAIT_NS};
    if (samples && samples->rows.count) {
        self.end = PX_MAX(self.end, samples->time.end);
    }
    if (px_steps_are_marked(steps) && steps->complete_count > 1) {
        int64_t median = px_summary_clamp(px_measure_steps(steps, query->scratch).median);
        self.least = PX_MAX(self.least, LEAST_WAIT_STEPS * median);
    }
    self.stall = (px_stall){.bytes = -1, .step = -1, .start = trace->first_ns, .end = self.end};
    find_long_collective(&self, list);
    if (!self.stall.collective) {
        find_missing_kernel(&self, list);
    }
    if (!list->summary.collectives.count && samples && samples->rows.count) {
        find_sampled_wait(&self, samples);
    }
    bool is_of_job = trace->rank >= 0 || list->summary.collectives.count || samples;
    if (is_of_job && self.stall.end - self.stall.start >= LEAST_WAIT_NS) {
        describe(&self);
    }
    return self.stall;
}

void px_attach_stall(const px_query *query, const px_listing *list, px_table *table, size_t row) {
    px_stall stall = find_stall(query, list);
    __int128 first = query->trace->first_ns;
    const px_cell cells[WIDTH] = {
        [COLLECTIVE] = px_text(stall.collective),
        [KIND] = px_integer(stall.kind),
        [BYTES] = px_integer(stall.bytes),
        [STEP] = px_integer(stall.step),
        [UNFINISHED] = px_integer(stall.unfinished),
        [START] = px_integer(px_summary_clamp(stall.start - first)),
        [END] = px_integer(px_summary_clamp(stall.end - first)),
        [CAUSE] = px_text(stall.cause),
        [CALL] = px_text(stall.call),
        [PLACE] = px_text(stall.place),
    };
    for (size_t i = 0; i < WIDTH; i++) {
        px_table_set(table, row, px_table_add_column(table, &columns[i]), cells[i]);
    }
}

px_stall px_stall_of(const px_table *table, const px_rank *rank, int64_t origin) {
    const char *texts[WIDTH];
    int64_t numbers[WIDTH];
    for (size_t i = 0; i < WIDTH; i++) {
        px_cell cell = px_table_cell(table, rank->summary_row, columns[i].name);
        texts[i] = cell.kind == PX_CELL_TEXT ? cell.text : NULL;
        numbers[i] = cell.kind == PX_CELL_INTEGER ? px_summary_clamp(cell.integer) : -1;
    }
    int64_t shift = px_summary_clamp((__int128)rank->summary.origin - origin);
    return (px_stall){texts[COLLECTIVE],
                      numbers[KIND],
                      numbers[BYTES],
                      numbers[STEP],
                      numbers[UNFINISHED] > 0,
                      numbers[START] + shift,
                      numbers[END] + shift,
                      texts[CAUSE],
                      texts[CALL],
                      texts[PLACE]};
}
