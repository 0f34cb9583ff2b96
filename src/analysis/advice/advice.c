#include "analysis/advice/job.h"
#include "analysis/advice/slow_step.h"
#include "analysis/check.h"
#include "base/sort.h"
#include "table/arrange.h"
#include "trace/threads.h"

#define ORDER "_leads,saving_pct"

static const px_column columns[] = {
    {.name = "rule", .type = PX_COLUMN_TEXT, .help = "What was found"},
    {.name = "saving_pct",
     .type = PX_COLUMN_PERCENT,
     .help = "The most that the change could save, as a share of the step"},
    {.name = "saving_us", .type = PX_COLUMN_TIME, .help = "The same as a time per step"},
    {.name = "evidence", .type = PX_COLUMN_TEXT, .help = "What the trace shows", .prose = true},
    {.name = "place",
     .type = PX_COLUMN_TEXT,
     .help = "Operator, module and source line, as far as the trace knows them",
     .prose = true},
    {.name = "change", .type = PX_COLUMN_TEXT, .help = "What to do", .prose = true},
    {.name = "start_us",
     .type = PX_COLUMN_TIME,
     .help = "Start of a telling event, from the start of the trace",
     .detail = true},
    {.name = "duration_us", .type = PX_COLUMN_TIME, .help = "Its duration", .detail = true},
};

/* A rule comes before those that it makes needless, or that must not contradict it. */
static px_rule *const rules[] = {
    /* clang-format off */
    px_rule_memory,
    px_rule_memory_growth,
    px_rule_gil,
    px_rule_cores,
    px_rule_slowdown,
    px_rule_data_loader,
    px_rule_communication,
    px_rule_overlap,
    px_rule_data_parallel,
    px_rule_backend,
    px_rule_recompilation,
    px_rule_recompile_limit,
    px_rule_graph_breaks,
    px_rule_sleep,
    px_rule_checkpoints,
    px_rule_evaluation,
    px_rule_kv_cache,
    px_rule_blocking,
    px_rule_anomaly_detection,
    px_rule_slow_python,
    px_rule_side_operators,
    px_rule_garbage_collection,
    px_rule_slow_step,
    px_rule_slow_calls,
    px_rule_host_sync,
    px_rule_pageable_copies,
    px_rule_copies,
    px_rule_decode_overhead,
    px_rule_launch_bound,
    px_rule_tiny_operators,
    px_rule_gpu_idle,
    px_rule_mixed_precision,
    px_rule_fusion,
    px_rule_between_steps,
    px_rule_unexplained,
    px_rule_stuck_step,
    /* clang-format on */
};

static void add_step(px_review *review, px_interval time, const px_step_parts *parts) {
    px_intervals_add(review->scratch, &review->time, time.start, time.end);
    review->step_count++;
    review->total += time.end - time.start;
    for (size_t part = 0; part < PX_PART_COUNT; part++) {
        review->parts[part] += parts->ns[part];
    }
}

/* A trace of samples alone has no steps, and counts as one. */
static void choose_sampled_time(px_review *review) {
    px_interval all = review->trace->samples->time, chosen = review->query->selection->window;
    review->cut = review->query->selection->narrowed;
    px_interval time =
        review->cut ? (px_interval){PX_MAX(all.start, chosen.start), PX_MIN(all.end, chosen.end)}
                    : all;
    if (time.start < time.end) {
        add_step(review, time, &(px_step_parts){.ns[PX_PART_OTHER] = time.end - time.start});
    }
}

/* A time chooses whole steps. Only the one step of a trace that marks none is cut to it. */
static void choose_steps(px_review *review) {
    const px_query *query = review->query;
    const px_steps *steps = review->steps;
    bool *covers = PX_NEW(review->scratch, bool, steps->count);
    review->covers = covers;
    if (!steps->count && review->trace->samples) {
        choose_sampled_time(review);
        return;
    }
    if (steps->count && !px_steps_are_marked(steps) && query->selection->narrowed) {
        px_interval all = steps->items->stretched, chosen = query->selection->window;
        px_interval time = {PX_MAX(all.start, chosen.start), PX_MIN(all.end, chosen.end)};
        review->cut = covers[0] = time.start < time.end;
        if (review->cut) {
            add_step(review, time, px_parts_of(review->trace, time, review->scratch));
        }
        return;
    }
    const px_step_parts *parts = px_trace_step_parts(review->trace);
    bool named = px_request_text(query->request, "step");
    px_phase by_phase = px_phase_named(px_request_text(query->request, "phase"));
    if (by_phase > PX_PHASE_TRAINING && by_phase < PX_PHASE_PREFILL) {
        px_table_note(review->table, "advice is on whole steps: those that hold the phase %s",
                      px_phase_name(by_phase));
    }
    /* Where the program's first steps are complete, the first of a kind pays for compiling. */
    bool is_first = steps->count && !steps->items[0].incomplete && px_is_warm_up(steps, 0);
    for (uint32_t step = 0; step < steps->count; step++) {
        /* What interrupts the usual steps may be the thing to change. */
        const px_step *it = &steps->items[step];
        bool counts =
            (!it->incomplete || !steps->complete_count) && (by_phase || !it->is_other_kind);
        bool warms_up = is_first && it->is_unusual && it->interruption == PX_PHASE_COMPILE;
        is_first &= it->is_other_kind;
        covers[step] = px_step_selected(query, it) && (named || (counts && !warms_up));
        if (covers[step]) {
            add_step(review, steps->items[step].stretched, &parts[step]);
        }
    }
    px_intervals_unite(review->scratch, &review->time);
}

/* No change to the program shortens the wait for work from before the trace. */
static void leave_out_backlog(px_review *review) {
    px_intervals times[PX_PART_OTHER];
    px_part_times(review->trace, review->scratch, times);
    px_intervals backlog = times[PX_PART_BACKLOG];
    for (size_t part = 0; part < PX_PART_BACKLOG; part++) {
        backlog = px_intervals_subtract(review->scratch, &backlog, &times[part]);
    }
    review->time = px_intervals_subtract(review->scratch, &review->time, &backlog);
    review->total -= review->parts[PX_PART_BACKLOG];
    review->the_step = PX_SENTENCE(review, "%s less its backlog", review->the_step);
}

/* While one thread of a pool waits, or one in the background, the others feed the device. */
static const bool *find_feeding_threads(const px_review *review, const size_t *launched) {
    const px_trace *trace = review->trace;
    bool *feeds = PX_NEW(review->scratch, bool, trace->tracks.count);
    for (size_t track = 0; track < trace->tracks.count; track++) {
        feeds[track] = launched[track] && (4 * launched[track] >= review->device_work.count ||
                                           px_trace_threads(trace)[track] != PX_THREAD_BACKGROUND);
    }
    return feeds;
}

static void find_device_work(px_review *review) {
    const px_trace *trace = review->trace;
    px_indices all = px_trace_events(trace, PX_ROLES_ACTIVITY, review->scratch);
    px_sort_by_key(review->scratch, all.items, all.count, trace->events.start);
    px_intervals busy = px_time_of(review, &all);
    px_find_idle_time(review, &busy);
    size_t *launched = PX_NEW(review->scratch, size_t, trace->tracks.count);
    size_t kept = 0;
    PX_FOR_EACH (event, &all) {
        if (px_reviewed(review, *event)) {
            uint32_t launch = px_launch_of(review->links, *event);
            all.items[kept++] = *event;
            if (launch != PX_NONE) {
                launched[trace->events.track[launch]]++;
            }
        }
    }
    all.count = kept;
    review->device_work = all;
    review->launches = find_feeding_threads(review, launched);
}

static void need_events(const px_trace *trace) {
    px_trace_tree(trace);
    px_trace_step_parts(trace);
}

static px_status give_advice(const px_query *query, px_table *table, px_error *error) {
    (void)error;
    const px_trace *trace = query->trace;
    px_review review = {.trace = trace,
                        .query = query,
                        .scratch = query->scratch,
                        .table = table,
                        .links = px_trace_links(trace),
                        .tree = px_trace_tree(trace),
                        .steps = px_trace_steps(trace)};
    px_table_add_column(table, &(px_column){.name = "_leads", .type = PX_COLUMN_BOOLEAN});
    bool marked = px_steps_are_marked(review.steps);
    choose_steps(&review);
    review.per_step = marked ? "per step" : review.cut ? "in the chosen time" : "in the trace";
    review.the_step = marked ? "the step" : review.cut ? "the chosen time" : "the trace";
    if (review.parts[PX_PART_BACKLOG]) {
        leave_out_backlog(&review);
    }
    if (review.total) {
        find_device_work(&review);
        review.sampled = px_sample_review(&review);
        review.slow_steps = px_find_slow_steps(&review);
        if (!review.device_work.count && trace->role_count[PX_ROLE_LAUNCH] &&
            px_has_counters(trace)) {
            px_table_note(table,
                          "hardware counters were on, which leaves no kernel times and slows "
                          "the calls; see `praxino counters`");
        }
        for (size_t i = 0; i < PX_COUNT_OF(rules); i++) {
            rules[i](&review);
        }
    } else if (!table->notes.count) {
        px_table_note(table, "no rows: %s",
                      !review.steps->count || !query->selection->narrowed
                          ? "the trace holds no work"
                      : marked ? "no complete step starts in the chosen time"
                               : "no work is in the chosen time");
    }
    px_attach_rank(query, table);
    return PX_OK;
}

static px_status rank_all_workers(const px_request *request, px_table *table, px_pool *scratch,
                                  px_error *error) {
    (void)request;
    px_advise_on_jobs(table, scratch);
    px_status status = table->row_count ? px_table_sort(table, ORDER, error) : PX_OK;
    px_lead_with_hangs(table, scratch);
    return status;
}

const px_analysis px_analysis_advice = {
    .name = "advice",
    .help = "What to change, and the most that each change could save",
    PX_COLUMNS(columns),
    .filters = PX_FILTER_STEP | PX_FILTER_PHASE | PX_FILTER_TIME,
    .name_column = "rule",
    .order = ORDER,
    .when_empty = "no rule found anything worth changing",
    .takes_excerpt = true,
    .needs = {need_events, px_need_samples},
    .run = give_advice,
    .merge = rank_all_workers,
};
