#include "runs/windows.h"

#include <stdlib.h>

#include "analysis/registry.h"
#include "analysis/selection.h"
#include "base/parallel.h"
#include "runs/loop.h"
#include "runs/plan.h"
#include "trace/steps.h"

enum {
    LARGEST_KEPT_BLOCK = 31 << 20
};

typedef enum way {
    DONE,
    FROM_WHOLE,
    FROM_EXCERPT,
    FROM_CHOSEN_TIME,
    BY_WINDOW,
} way;

typedef struct work {
    const px_trace *outline;
    const px_request *requests;
    size_t count;
    px_table **tables;
    px_pool pool;
    way *ways; /* By request. */

    /* For those that go by window. */
    px_interval wanted;
    bool takes_bare_operators;
    px_window_plan plan;
    size_t first_window; /* Of those that the loop is running. */
    px_table **parts;    /* By window, then request; each is freed once folded. */
    bool *is_left_open;  /* By window. */
    px_fold *folds;
    px_trace *held;
} work;

typedef struct batch {
    const px_trace *trace;
    const px_request *requests;
    px_table **tables;
    const way *ways; /* NULL: all are wanted. */
    way wanted;
} batch;

static px_status make_one(void *context, size_t index, px_error *error) {
    const batch *it = context;
    return it->tables[index] || (it->ways && it->ways[index] != it->wanted)
               ? PX_OK
               : (it->wanted == BY_WINDOW ? px_analyse_window : px_analyse)(
                     it->trace, &it->requests[index], &it->tables[index], error);
}

/* What fits in memory one table at a time must not fail with more threads. */
static px_status make_batch(batch it, size_t count, unsigned threads, px_error *error) {
    px_status status = px_parallel(count, threads, make_one, &it, error);
    return status == PX_ERROR_LIMIT && threads > 1 ? px_parallel(count, 1, make_one, &it, error)
                                                   : status;
}

/* Whether a call that began in the `wanted` time is still going at `time`. */
static bool is_open_at(const px_trace *trace, px_interval wanted, int64_t time) {
    const px_events *events = &trace->events;
    for (uint32_t event = 0; time < PX_ALL_TIME.end && event < events->count; event++) {
        if (px_event_end(trace, event) >= time && events->start[event] >= wanted.start &&
            events->start[event] < wanted.end && px_event_is(trace, event, PX_ROLES_NODE)) {
            return true;
        }
    }
    return false;
}

typedef struct lag {
    const px_trace *trace;
    px_interval steps_from;
    int64_t end;
} lag;

static void measure_lag(void *context) {
    lag *it = context;
    PX_FOR_EACH (step, px_trace_steps(it->trace)) {
        if (step->device_events && step->event != PX_NONE &&
            px_overlap(step->host, it->steps_from) &&
            step->host.end <= it->trace->window->loaded.end) {
            it->end = PX_MAX(it->end, step->stretched.end + 1);
        }
    }
}

/* A step lasts until the device has done its work, which may be past the margin. */
static px_status read_with_lag(px_trace_window window, px_interval steps_from, px_trace **out,
                               px_error *error) {
    px_status status = px_read_window(window.outline, window, out, error);
    lag found = {*out, steps_from, window.loaded.end};
    if (status == PX_OK && (*out)->role_count[PX_ROLE_LAUNCH]) {
        status = px_attempt(measure_lag, &found, error);
    }
    if (status == PX_OK && found.end == window.loaded.end) {
        return PX_OK;
    }
    px_trace_free(*out);
    *out = NULL;
    window.loaded.end = PX_MIN(found.end, PX_ALL_TIME.end);
    return status == PX_OK ? px_read_window(window.outline, window, out, error) : status;
}

static px_status borrow_window(void *context, px_loan *loan, px_error *error) {
    const work *job = context;
    px_trace_window window = job->plan.items[job->first_window + loan->index];
    window.has_bare_operators = job->takes_bare_operators;
    px_trace *trace;
    if (job->requests->cancelled && *job->requests->cancelled) {
        return px_fail(error, PX_ERROR_CANCELLED, "interrupted");
    }
    px_status status = read_with_lag(window, window.owned, &trace, error);
    loan->trace = loan->handle = trace;
    return status;
}

static void free_window(void *context, const px_loan *loan) {
    (void)context;
    px_trace_free(loan->handle);
}

static px_status visit_window(void *context, const px_loan *loan, px_table *messages,
                              px_error *error) {
    (void)messages;
    const work *job = context;
    size_t window = job->first_window + loan->index;
    job->is_left_open[window] =
        job->wanted.end < PX_ALL_TIME.end &&
        is_open_at(loan->trace, job->wanted, loan->trace->window->owned.end);
    batch it = {loan->trace, job->requests, job->parts + window * job->count, job->ways, BY_WINDOW};
    return make_batch(it, job->count, 1, error);
}

static void fold_window(void *context, size_t index) {
    const work *job = context;
    px_table **parts = job->parts + (job->first_window + index) * job->count;
    for (size_t i = 0; i < job->count; i++) {
        if (parts[i]) {
            px_fold_in(&job->folds[i], parts[i]);
            px_table_free(parts[i]);
            parts[i] = NULL;
        }
    }
}

static px_status run_windows(work *job, size_t count, px_error *error) {
    const px_worker_loop loop = {.count = count,
                                 .threads = PX_MAX(job->outline->threads, 1),
                                 .strict = true,
                                 .name = "the recording",
                                 .context = job,
                                 .borrow = borrow_window,
                                 .give_back = free_window,
                                 .visit = visit_window,
                                 .collect = fold_window};
    px_table no_messages = {0};
    px_status status = px_loop_over_workers(&loop, &no_messages, error);
    px_pool_clear(&no_messages.pool);
    job->first_window += count;
    return status;
}

/* Nothing starts in the time that is asked for, but the tables have to say why. */
static px_interval never_empty(const px_trace *outline, px_interval time) {
    return time.start < time.end ? time : (px_interval){outline->first_ns, outline->first_ns + 1};
}

/* glibc gives memory back, to be faulted in again for each window, unless it has seen a large block
 * freed. That would take as long as the reading. */
static void keep_freed_memory(void) {
    void *volatile block = malloc(LARGEST_KEPT_BLOCK);
    free(block);
}

static px_status make_by_window(work *job, px_error *error) {
    bool with_samples = false;
    job->wanted = (px_interval){PX_ALL_TIME.end, PX_ALL_TIME.start};
    job->takes_bare_operators = true;
    job->folds = PX_NEW(&job->pool, px_fold, job->count);
    for (size_t i = 0; i < job->count; i++) {
        const px_by_window *how = job->requests[i].analysis->by_window;
        if (job->ways[i] == BY_WINDOW) {
            px_interval time = px_time_asked_for(job->outline, &job->requests[i]);
            job->wanted = (px_interval){PX_MIN(job->wanted.start, time.start),
                                        PX_MAX(job->wanted.end, time.end)};
            with_samples |= how->reads_samples;
            job->takes_bare_operators &=
                how->takes_bare_operators && how->takes_bare_operators(&job->requests[i]);
            job->folds[i] = (px_fold){px_table_new(NULL), &job->pool, how->rules,
                                      .rule_count = how->rule_count};
            if (!job->folds[i].table) {
                return px_fail(error, PX_ERROR_LIMIT, "out of memory");
            }
        }
    }
    size_t next;
    job->wanted = never_empty(job->outline, job->wanted);
    px_window_plan plan =
        px_plan_windows(job->outline, job->wanted, with_samples, &job->pool, &next);
    job->parts = PX_NEW(&job->pool, px_table *, plan.count * job->count);
    job->plan = plan;
    job->is_left_open = PX_NEW(&job->pool, bool, plan.count);
    keep_freed_memory();
    px_status status = PX_OK;
    while (next && (status = run_windows(job, next, error)) == PX_OK) {
        size_t done = job->first_window;
        next = job->is_left_open[done - 1] ? PX_MIN(done, plan.count - done) : 0;
    }
    for (size_t i = 0; i < job->count && status == PX_OK; i++) {
        if (job->ways[i] == BY_WINDOW) {
            px_fold_finish(&job->folds[i]);
            status = px_finish_rows(job->outline, &job->requests[i], job->folds[i].table, error);
            job->tables[i] = job->folds[i].table;
            job->folds[i].table = NULL;
        }
    }
    return status;
}

static size_t try_table(const px_trace *window, const void *request) {
    px_table *table;
    size_t size = px_analyse(window, request, &table, NULL) == PX_OK ? table->pool.size : 0;
    px_table_free(table);
    return size;
}

static px_status make_from_chosen_time(work *job, size_t index, px_error *error) {
    const px_trace *outline = job->outline;
    const px_detail *detail = outline->detail;
    px_interval wanted = never_empty(outline, px_time_asked_for(outline, &job->requests[index]));
    px_trace_window window = {outline, px_with_margins(outline, wanted), PX_ALL_TIME,
                              .has_samples = true};
    px_status status;
    while ((status = px_check_fit(outline, window.loaded, try_table, &job->requests[index],
                                  error)) == PX_OK &&
           (status = read_with_lag(window, wanted, &job->held, error)) == PX_OK &&
           is_open_at(job->held, wanted, job->held->window->loaded.end)) {
        uint64_t end = px_bytes_before(detail, job->held->window->loaded.end);
        window.loaded.end =
            px_time_after_bytes(detail, 2 * end - px_bytes_before(detail, window.loaded.start) + 1);
        px_trace_free(job->held);
        job->held = NULL;
    }
    if (status == PX_OK) {
        status = px_analyse(job->held, &job->requests[index], &job->tables[index], error);
    }
    px_trace_free(job->held);
    job->held = NULL;
    return status;
}

static way way_for(const px_trace *outline, const px_request *request) {
    const px_analysis *analysis = request->analysis;
    /* Instances are counted from the start. */
    if (analysis->filters & PX_FILTER_WITHIN && px_request_text(request, "instance")) {
        return FROM_WHOLE;
    }
    if (analysis->by_window) {
        return BY_WINDOW;
    }
    px_interval time = px_time_asked_for(outline, request);
    return px_is_own_excerpt(outline)                                     ? FROM_WHOLE
           : time.start > PX_ALL_TIME.start || time.end < PX_ALL_TIME.end ? FROM_CHOSEN_TIME
           : analysis->takes_excerpt || request->takes_excerpt            ? FROM_EXCERPT
                                                                          : FROM_WHOLE;
}

static px_status name_the_way_out(const px_analysis *analysis, px_error *error) {
    unsigned filters = analysis->filters;
    if (!error || !(filters & (PX_FILTER_STEP | PX_FILTER_TIME))) {
        return PX_ERROR_LIMIT;
    }
    const px_error cause = *error;
    return px_fail(error, PX_ERROR_LIMIT,
                   "%s; `%s` holds all that it covers, so choose a part with %s", cause.message,
                   analysis->name,
                   filters & PX_FILTER_TIME ? "--step, or --from and --to" : "--step");
}

static px_status make_kept(work *job, size_t index, px_error *error) {
    way kind = job->ways[index];
    if (kind == FROM_WHOLE && !px_has_whole(job->outline) &&
        px_check_fit(job->outline, PX_ALL_TIME, try_table, &job->requests[index], error) != PX_OK) {
        return PX_ERROR_LIMIT;
    }
    batch it = {NULL, job->requests, job->tables, job->ways, kind};
    px_status status =
        (kind == FROM_WHOLE ? px_whole_of : px_excerpt_of)(job->outline, &it.trace, error);
    return status == PX_OK ? make_batch(it, job->count, job->outline->threads, error) : status;
}

static px_status make_from_outline(void *context, px_error *error) {
    work *job = context;
    job->ways = PX_NEW(&job->pool, way, job->count);
    bool has_whole = px_has_whole(job->outline);
    for (size_t i = 0; i < job->count; i++) {
        job->ways[i] = job->tables[i] ? DONE : way_for(job->outline, &job->requests[i]);
        has_whole |= job->ways[i] == FROM_WHOLE;
    }
    for (size_t i = 0; has_whole && i < job->count; i++) {
        job->ways[i] = job->ways[i] == BY_WINDOW ? FROM_WHOLE : job->ways[i];
    }
    /* Windows go first, so that nothing else is held meanwhile. */
    for (way kind = BY_WINDOW; kind > DONE; kind--) {
        for (size_t i = 0; i < job->count; i++) {
            if (job->ways[i] != kind || job->tables[i]) {
                continue;
            }
            px_status status = kind == BY_WINDOW          ? make_by_window(job, error)
                               : kind == FROM_CHOSEN_TIME ? make_from_chosen_time(job, i, error)
                                                          : make_kept(job, i, error);
            if (status != PX_OK) {
                return status == PX_ERROR_LIMIT && !job->requests[i].analysis->by_window &&
                               kind != FROM_EXCERPT
                           ? name_the_way_out(job->requests[i].analysis, error)
                           : status;
            }
        }
    }
    return PX_OK;
}

px_status px_make_tables(const px_trace *trace, const px_request *requests, size_t count,
                         px_table **tables, px_error *error) {
    if (!px_is_outline(trace)) {
        return make_batch((batch){trace, requests, .tables = tables}, count, trace->threads, error);
    }
    work job = {trace, requests, count, .tables = tables};
    px_status status = px_guard(make_from_outline, &job, error);
    for (size_t i = 0; i < job.plan.count * count; i++) {
        px_table_free(job.parts[i]);
    }
    for (size_t i = 0; job.folds && i < count; i++) {
        px_table_free(job.folds[i].table);
    }
    px_trace_free(job.held);
    px_pool_clear(&job.pool);
    return status;
}
