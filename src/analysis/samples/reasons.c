#include "analysis/samples/reasons.h"

#include "analysis/samples/sites.h"
#include "analysis/worker/step_parts.h"
#include "trace/gaps.h"
#include "trace/nesting.h"
#include "trace/steps.h"
#include "trace/threads.h"

enum {
    BATCH = 4096,
    QUIET_PERCENT = 10, /* Of a core. */
};

/* What one thread did, by its samples and by its events. */
typedef struct thread_log {
    px_indices rows;
    px_indices operators;      /* The outermost, by start. */
    px_intervals in_operators; /* Their times, which may touch. */
    size_t last_operator;      /* Where the last search for one ended. */
    px_intervals compiling, in_collective, awaiting_device, loading;
    px_intervals in_step; /* Where the steps are a model's calls, its own. */
    bool has_events;
} thread_log;

typedef struct explainer {
    const px_trace *trace;
    const px_samples *samples;
    px_pool *pool;
    const px_site_facts *facts;
    thread_log *logs;                    /* By track. */
    px_indices loops, autograd, workers; /* Tracks. */
    px_intervals host_collectives;       /* On any thread. */
    px_intervals in_step;                /* That of all logs. */
    px_intervals awaited_loading, crowded;
    px_intervals quiet; /* The threads outside Python had next to nothing to do. */
    const px_intervals *gaps;
    px_explained_looks looks;
    px_look_taker *take; /* NULL if the looks are kept. */
    void *taker;
} explainer;

const char *px_reason_name(px_reason reason) {
    static const char *const names[PX_REASON_COUNT] = {
        "gc",     "gil",   "descheduled", "compile", "collective", "gpu",
        "loader", "sleep", "io",          "wait",    "operator",   "python"};
    return names[reason];
}

const char *px_doing(px_reason reason) {
    static const char *const words[PX_REASON_COUNT] = {
        [PX_REASON_GC] = "collecting garbage",
        [PX_REASON_GIL] = "waiting for the GIL",
        [PX_REASON_DESCHEDULED] = "waiting for a core",
        [PX_REASON_COMPILE] = "compiling",
        [PX_REASON_COLLECTIVE] = "waiting for other ranks",
        [PX_REASON_GPU] = "waiting for the GPU",
        [PX_REASON_LOADER] = "waiting for a batch",
        [PX_REASON_SLEEP] = "asleep",
        [PX_REASON_IO] = "blocked on I/O",
        [PX_REASON_WAIT] = "waiting on a lock, a queue or a child process",
        [PX_REASON_OPERATOR] = "running operators",
        [PX_REASON_PYTHON] = "running Python",
    };
    return words[reason];
}

static void log_event(explainer *self, uint32_t event) {
    const px_trace *trace = self->trace;
    thread_log *log = &self->logs[trace->events.track[event]];
    px_intervals *set = NULL;
    log->has_events |= trace->events.role[event] != PX_ROLE_PHASE;
    if (trace->events.role[event] == PX_ROLE_LAUNCH) {
        set = px_event_has(trace, event, PX_TRAIT_BLOCKS) ? &log->awaiting_device : NULL;
    } else if (trace->events.role[event] == PX_ROLE_LOADER) {
        set = &log->loading;
    } else if (px_event_has(trace, event, PX_TRAIT_COMPILES) ||
               px_event_operation(trace, event) == PX_COMPILATION) {
        set = &log->compiling;
    } else if (px_event_has(trace, event, PX_TRAIT_HOST_COLLECTIVE)) {
        set =
            trace->tracks.items[trace->events.track[event]].helper ? NULL : &self->host_collectives;
    } else if (px_event_has(trace, event, PX_TRAIT_GROUP_CALL)) {
        set = &log->in_collective;
    }
    if (set) {
        px_intervals_add_event(self->pool, set, trace, event);
    }
    if (trace->events.role[event] == PX_ROLE_OPERATOR &&
        (!log->operators.count || PX_LAST(&log->in_operators).end <= trace->events.start[event])) {
        PX_PUSH(self->pool, &log->operators, event);
        PX_PUSH(self->pool, &log->in_operators, px_event_interval(trace, event));
    }
}

static void fill_logs(explainer *self) {
    const px_trace *trace = self->trace;
    self->logs = PX_NEW(self->pool, thread_log, trace->tracks.count);
    for (uint32_t row = 0; row < self->samples->rows.count; row++) {
        PX_PUSH(self->pool, &self->logs[self->samples->rows.items[row].track].rows, row);
    }
    const unsigned roles = PX_ROLE_BIT(PX_ROLE_OPERATOR) | PX_ROLES_ANNOTATION |
                           PX_ROLE_BIT(PX_ROLE_LAUNCH) | PX_ROLE_BIT(PX_ROLE_PHASE);
    px_indices events = px_nesting_order(trace, roles, self->pool);
    PX_FOR_EACH (event, &events) {
        log_event(self, *event);
    }
    px_pool_release(self->pool, events.items);
    px_intervals_unite(self->pool, &self->host_collectives);
    self->awaited_loading = px_loading_of(trace, self->pool).awaited;
    PX_FOR_EACH (load, &self->samples->loads) {
        if (load->queued_ns >
            PX_MAX(load->running_ns, (load->time.end - load->time.start) / 2) / 2) {
            px_intervals_add(self->pool, &self->crowded, load->time.start, load->time.end);
        } else if (load->running_ns < (load->time.end - load->time.start) / 100 * QUIET_PERCENT) {
            /* The last second has not been measured. */
            bool is_last = load == &PX_LAST(&self->samples->loads);
            px_intervals_add(self->pool, &self->quiet, load->time.start,
                             is_last ? PX_MAX_TIME : load->time.end);
        }
    }
}

static void log_model_steps(explainer *self) {
    PX_FOR_EACH (step, px_trace_steps(self->trace)) {
        if (step->model != PX_NONE && step->event != PX_NONE) {
            thread_log *log = &self->logs[self->trace->events.track[step->event]];
            px_intervals_add(self->pool, &log->in_step, step->host.start, step->host.end);
            px_intervals_add(self->pool, &self->in_step, step->host.start, step->host.end);
        }
    }
    px_intervals_unite(self->pool, &self->in_step);
}

/* The threads of a server share the model's calls, and each answers only for its own. */
static bool is_followed(const explainer *self, uint32_t track, int64_t time) {
    return px_intervals_hold(&self->logs[track].in_step, time) ||
           !px_intervals_hold(&self->in_step, time);
}

static bool is_first_thread(const px_trace *trace, uint32_t track) {
    return trace->tracks.items[track].pid == trace->tracks.items[track].tid;
}

static void choose_threads(explainer *self) {
    const px_trace *trace = self->trace;
    const uint8_t *kinds = px_trace_threads(trace);
    px_indices first_threads = {0}, silent_helpers = {0};
    for (uint32_t track = 0; track < trace->tracks.count; track++) {
        const thread_log *log = &self->logs[track];
        bool is_first = log->rows.count && is_first_thread(trace, track);
        bool runs_steps =
            self->in_step.count ? log->in_step.count : kinds[track] == PX_THREAD_STEPS;
        px_indices *list = NULL;
        if (trace->tracks.items[track].helper) {
            list = !is_first ? NULL : log->has_events ? &self->workers : &silent_helpers;
        } else if (runs_steps && log->rows.count) {
            list = &self->loops;
        } else {
            list = kinds[track] == PX_THREAD_AUTOGRAD ? &self->autograd
                   : is_first                         ? &first_threads
                                                      : NULL;
        }
        if (list) {
            PX_PUSH(self->pool, list, track);
        }
    }
    self->loops = self->loops.count ? self->loops : first_threads;
    self->workers = self->workers.count ? self->workers : silent_helpers;
}

static uint32_t operator_at(const explainer *self, uint32_t track, int64_t time) {
    thread_log *log = &self->logs[track];
    size_t at = log->last_operator =
        px_intervals_next(&log->in_operators, time, log->last_operator);
    bool is_in = at < log->operators.count && log->in_operators.items[at].start <= time;
    return is_in ? log->operators.items[at] : PX_NONE;
}

static const px_sample_row *row_at(const explainer *self, uint32_t track, int64_t time) {
    const px_indices *rows = &self->logs[track].rows;
    size_t low = 0, high = rows->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        const px_sample_row *row = &self->samples->rows.items[rows->items[middle]];
        if (time > row->start + row->duration) {
            low = middle + 1;
        } else if (time <= row->start) {
            high = middle;
        } else {
            return row;
        }
    }
    return NULL;
}

static px_site_facts facts_of(const explainer *self, uint32_t site) {
    return site == PX_NONE ? (px_site_facts){.place = PX_NONE, .call = PX_NONE} : self->facts[site];
}

static px_reason reason_if_blocked(const explainer *self, const px_sample_row *row,
                                   px_meaning frames, bool is_in_operator, int64_t time) {
    const thread_log *log = &self->logs[row->track];
    bool is_helper = self->trace->tracks.items[row->track].helper;
    bool is_on_lock = row->state == PX_STATE_WAIT;
    if (px_intervals_hold(&log->in_collective, time)) {
        return PX_REASON_COLLECTIVE;
    }
    if (is_on_lock && !is_helper && px_intervals_hold(&self->awaited_loading, time)) {
        return PX_REASON_LOADER;
    }
    /* Inside an operator, the lock is that of its own pool of threads. */
    if (is_on_lock && is_in_operator) {
        return PX_REASON_OPERATOR;
    }
    if (is_on_lock && !is_helper && px_intervals_hold(&self->host_collectives, time)) {
        return PX_REASON_COLLECTIVE;
    }
    return is_on_lock || px_meaning_has(frames, PX_TRAIT_AWAITS_PROCESS) ? PX_REASON_WAIT
           : row->state == PX_STATE_SLEEP                                ? PX_REASON_SLEEP
                                                                         : PX_REASON_IO;
}

static bool is_ready(const px_sample_row *row) {
    return row->state == PX_STATE_RUNNING || row->state == PX_STATE_QUEUED;
}

/* Where no operators were recorded, a thread that has left the GIL inside PyTorch is taken to be in
 * one. */
static bool seems_in_operator(const explainer *self, const px_sample_row *row, int64_t time) {
    bool would_be_recorded =
        self->trace->role_count[PX_ROLE_OPERATOR] && !px_intervals_hold(self->gaps, time);
    if (would_be_recorded || row->has_gil || row->site == PX_NONE) {
        return false;
    }
    const px_site_facts *facts = &self->facts[row->site];
    return facts->ends_in_pytorch ||
           (is_ready(row) && px_meaning_has(facts->meaning, PX_TRAIT_IN_PYTORCH));
}

/* A rank that is blocked in such a frame, while none of its threads works, waits for the others. */
static bool seems_to_await_ranks(const explainer *self, const px_sample_row *row, int64_t time) {
    const px_trace *trace = self->trace;
    px_site_facts facts = facts_of(self, row->site);
    if (row->state != PX_STATE_WAIT || !(facts.ends_in_backward || facts.ends_in_replica_sync) ||
        trace->rank < 0 || !px_intervals_hold(&self->quiet, time)) {
        return false;
    }
    for (uint32_t track = 0; track < trace->tracks.count; track++) {
        const px_sample_row *other = row_at(self, track, time);
        if (other && is_ready(other) && !trace->tracks.items[track].helper) {
            return false;
        }
    }
    return true;
}

/* The user's autograd function is recorded as an operator, but may well be slow Python. */
static bool runs_own_function(const explainer *self, const px_sample_row *row, uint32_t event) {
    const px_stacks *stacks = &self->samples->stacks;
    uint32_t branch = row->site == PX_NONE ? PX_NONE : self->facts[row->site].side_work;
    return row->has_gil && !self->samples->are_traced && branch != PX_NONE &&
           stacks->frames.items[stacks->sites.items[branch].frame].is_users &&
           !px_event_has(self->trace, event, PX_TRAIT_ATEN);
}

/* Were it given a core. */
static px_reason reason_of(const explainer *self, const px_sample_row *row, bool is_in_operator,
                           int64_t time) {
    const thread_log *log = &self->logs[row->track];
    px_meaning frames = facts_of(self, row->site).meaning;
    switch (row->state) {
    case PX_STATE_COLLECTING:
        return PX_REASON_GC;
    case PX_STATE_GIL:
        return row->holder_state == PX_STATE_COLLECTING ? PX_REASON_GC : PX_REASON_GIL;
    case PX_STATE_STOPPED:
        return PX_REASON_DESCHEDULED;
    default:
        break;
    }
    if (px_meaning_has(frames, PX_TRAIT_IN_COMPILER) || px_intervals_hold(&log->compiling, time)) {
        return PX_REASON_COMPILE;
    }
    if (px_meaning_has(frames, PX_TRAIT_IN_COLLECTIVE)) {
        return PX_REASON_COLLECTIVE;
    }
    if (px_meaning_has(frames, PX_TRAIT_AWAITS_DEVICE) ||
        px_intervals_hold(&log->awaiting_device, time)) {
        return PX_REASON_GPU;
    }
    if (px_meaning_has(frames, PX_TRAIT_AWAITS_BATCH)) {
        return PX_REASON_LOADER;
    }
    if (!is_in_operator && seems_in_operator(self, row, time)) {
        if (seems_to_await_ranks(self, row, time)) {
            return PX_REASON_COLLECTIVE;
        }
        is_in_operator = true;
    }
    return !is_ready(row)   ? reason_if_blocked(self, row, frames, is_in_operator, time)
           : is_in_operator ? PX_REASON_OPERATOR
                            : PX_REASON_PYTHON;
}

static px_explained_look explain(const explainer *self, const px_sample_row *row, px_look look) {
    px_explained_look found = {look, .track = row->track, .site = row->site,
                               .operator_event = operator_at(self, row->track, look.time)};
    bool is_in_operator =
        found.operator_event != PX_NONE && !runs_own_function(self, row, found.operator_event);
    found.with_core = reason_of(self, row, is_in_operator, look.time);
    /* An operator that waits for its own threads lacks a core when they do. */
    bool lacks_core = row->state == PX_STATE_QUEUED ||
                      (row->state == PX_STATE_WAIT && found.with_core == PX_REASON_OPERATOR &&
                       px_intervals_hold(&self->crowded, look.time));
    found.reason = lacks_core ? PX_REASON_DESCHEDULED : found.with_core;
    found.has_gil = row->has_gil;
    found.is_loading = found.with_core == PX_REASON_LOADER ||
                       px_intervals_hold(&self->logs[row->track].loading, look.time);
    if (row->state == PX_STATE_GIL) {
        found.track = row->holder_track == PX_NONE ? row->track : row->holder_track;
        found.site = row->holder_site;
        found.operator_event = PX_NONE;
    }
    px_site_facts facts = facts_of(self, found.site);
    found.place = facts.place;
    found.call = facts.call;
    return found;
}

/* While the loop waits for a backward pass, autograd's thread is the one that counts. */
static void follow_into_autograd(const explainer *self, px_explained_look *found) {
    PX_FOR_EACH (track, &self->autograd) {
        if (operator_at(self, *track, found->look.time) == PX_NONE) {
            continue;
        }
        const px_sample_row *row = row_at(self, *track, found->look.time);
        const px_sample_row unseen = {.track = *track, .site = PX_NONE};
        px_explained_look inner = explain(self, row ? row : &unseen, found->look);
        if (inner.site == PX_NONE ||
            (self->samples->stacks.sites.items[inner.site].users_frame == PX_NONE &&
             inner.reason != PX_REASON_GIL)) {
            inner.site = found->site;
            inner.place = found->place;
            inner.call = found->call;
        }
        *found = inner;
        return;
    }
}

/* Returns false if no worker was busy. One that waits on its queue has nothing to do. */
static bool share_among_workers(explainer *self, px_look look) {
    size_t first = self->looks.count;
    PX_FOR_EACH (track, &self->workers) {
        const px_sample_row *row = row_at(self, *track, look.time);
        if (!row) {
            continue;
        }
        px_explained_look inner = explain(self, row, look);
        bool is_in_own_code = inner.site != PX_NONE &&
                              self->samples->stacks.sites.items[inner.site].users_frame != PX_NONE;
        if (inner.reason != PX_REASON_WAIT || is_in_own_code) {
            inner.is_loading = true;
            PX_PUSH(self->pool, &self->looks, inner);
        }
    }
    for (size_t i = first; i < self->looks.count; i++) {
        self->looks.items[i].look.weight /= (int64_t)(self->looks.count - first);
    }
    return self->looks.count > first;
}

static explainer explainer_of(const px_trace *trace, const px_samples *samples, px_pool *pool) {
    explainer self = {trace, samples, pool, .facts = px_facts_of_sites(&samples->stacks, pool)};
    self.gaps = px_trace_gaps(trace);
    fill_logs(&self);
    log_model_steps(&self);
    choose_threads(&self);
    return self;
}

static void add_look(explainer *self, const px_sample_row *row, px_look look, bool into_workers) {
    if (!is_followed(self, row->track, look.time)) {
        return;
    }
    px_explained_look found = explain(self, row, look);
    if (found.operator_event == PX_NONE &&
        (row->state == PX_STATE_WAIT || self->samples->are_traced)) {
        follow_into_autograd(self, &found);
    }
    if (!into_workers || found.reason != PX_REASON_LOADER || !share_among_workers(self, look)) {
        PX_PUSH(self->pool, &self->looks, found);
    }
    if (self->take && self->looks.count >= BATCH) {
        self->take(self->taker, &self->looks);
        self->looks.count = 0;
    }
}

/* A traced stretch has an exact length, so each of its parts in `time` becomes a look. */
static void add_stretches(explainer *self, const px_indices *rows, const px_intervals *time,
                          bool into_workers) {
    size_t first = 0;
    PX_FOR_EACH (index, rows) {
        const px_sample_row *row = &self->samples->rows.items[*index];
        const px_interval whole = {row->start, row->start + row->duration};
        first = px_intervals_next(time, whole.start, first);
        for (size_t at = first; at < time->count && time->items[at].start < whole.end; at++) {
            int64_t length = px_overlap(time->items[at], whole);
            add_look(self, row,
                     (px_look){PX_MAX(time->items[at].start, whole.start) + length / 2, length},
                     into_workers);
        }
    }
}

static void add_samples(explainer *self, const px_indices *rows, const px_intervals *time,
                        bool into_workers) {
    PX_FOR_EACH (index, rows) {
        const px_sample_row *row = &self->samples->rows.items[*index];
        const px_look *looks = self->samples->looks.items + row->first_look;
        for (const px_look *look = looks; look < looks + row->look_count; look++) {
            if (px_intervals_hold(time, look->time)) {
                add_look(self, row, *look, into_workers);
            }
        }
    }
}

static px_explained_looks explain_loops(explainer self, const px_intervals *time,
                                        bool into_workers) {
    PX_FOR_EACH (track, &self.loops) {
        (self.samples->are_traced ? add_stretches : add_samples)(&self, &self.logs[*track].rows,
                                                                 time, into_workers);
    }
    return self.looks;
}

px_explained_looks px_explain_looks(const px_trace *trace, const px_samples *samples,
                                    const px_intervals *time, bool into_workers, px_pool *pool) {
    return explain_loops(explainer_of(trace, samples, pool), time, into_workers);
}

void px_explain_in_batches(const px_trace *trace, const px_samples *samples,
                           const px_intervals *time, bool into_workers, px_pool *pool,
                           px_look_taker *take, void *context) {
    explainer self = explainer_of(trace, samples, pool);
    self.take = take;
    self.taker = context;
    px_explained_looks last = explain_loops(self, time, into_workers);
    take(context, &last);
}

px_explained_looks px_explain_other_threads(const px_trace *trace, const px_samples *samples,
                                            const px_intervals *time, px_pool *pool) {
    explainer self = explainer_of(trace, samples, pool);
    bool *is_loop = PX_NEW(pool, bool, trace->tracks.count);
    PX_FOR_EACH (track, &self.loops) {
        is_loop[*track] = true;
    }
    PX_FOR_EACH (row, &samples->rows) {
        if (is_loop[row->track] || row->state == PX_STATE_WAIT || row->state == PX_STATE_GIL ||
            row->site == PX_NONE || samples->stacks.sites.items[row->site].users_frame == PX_NONE) {
            continue;
        }
        const px_look *looks = samples->looks.items + row->first_look;
        for (const px_look *look = looks; look < looks + row->look_count; look++) {
            if (!px_intervals_hold(time, look->time)) {
                continue;
            }
            px_explained_look found = explain(&self, row, *look);
            if (found.with_core != PX_REASON_WAIT) {
                PX_PUSH(pool, &self.looks, found);
            }
        }
    }
    return self.looks;
}

const char *px_call_name(const px_trace *trace, const px_samples *samples,
                         const px_explained_look *look, px_pool *pool) {
    if (look->call == PX_NONE) {
        return look->operator_event == PX_NONE ? NULL : px_event_name(trace, look->operator_event);
    }
    const px_stacks *stacks = &samples->stacks;
    const px_frame *frame = &stacks->frames.items[look->call];
    const char *function = px_strings_text(&stacks->texts, frame->function);
    const char *file = frame->file == PX_NONE ? "" : px_strings_text(&stacks->texts, frame->file);
    const char *kind = frame->is_built_in ? strchr(function, ' ') : NULL;
    const char *name = kind ? strchr(kind + 1, ' ') : NULL;
    if (name) { /* "<built-in method copy_ of Tensor object at 0x7f00>" */
        return px_pool_printf(pool, "%.*s", (int)strcspn(name + 1, " >"), name + 1);
    }
    px_meaning meaning = px_meaning_of(PX_SUBJECT_FRAME, px_frame_name(stacks, look->call), pool);
    return px_meaning_has(meaning, PX_TRAIT_EXPORTED)
               ? px_pool_printf(pool, "%.*s.%s", (int)strcspn(file, "/"), file, function)
               : function;
}
