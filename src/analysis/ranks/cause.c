#include "analysis/ranks/cause.h"

#include "analysis/gpu/streams.h"
#include "analysis/ranks/doing.h"
#include "analysis/ranks/mean_step.h"
#include "analysis/samples/causes.h"
#include "base/sort.h"
#include "base/text.h"
#include "table/attachment.h"
#include "trace/tree.h"

enum {
    LEAST_SHARE = 500, /* An operator under 1/500 of the step stays out of the summary. */
    LEAST_LOOKS = 10,
};

typedef PX_VECTOR(int64_t) values;

/* Each operator's times on the ranks that have it, and then their medians. */
typedef struct operators {
    const px_table *table;
    const px_attachment *costs;
    const size_t *first_cost;
    px_map by_key;
    PX_VECTOR(values) times;
    int64_t *medians;
} operators;

/* The columns of the attachment. A time is per step. */
enum {
    NAME,
    SORT,
    TIME,
    WIDTH
};

/* What a cost is of. A sampled line has SAMPLED_LINE plus its px_reason. */
enum {
    ON_HOST,
    ON_DEVICE,
    TRACED_LINE,
    SAMPLED_LINE
};

static const px_column_type cost_types[WIDTH] = {
    [NAME] = PX_COLUMN_TEXT, [SORT] = PX_COLUMN_ID, [TIME] = PX_COLUMN_TIME};
static const px_column costs_column = {.name = "_costs", .type = PX_COLUMN_COUNT};

static void sum_host_times(const px_trace *trace, const bool *averaged, int64_t *by_name) {
    const px_tree *tree = px_trace_tree(trace);
    const px_steps *steps = px_trace_steps(trace);
    for (uint32_t node = 0; node < tree->count; node++) {
        uint32_t event = tree->event[node];
        int64_t start = trace->events.start[event];
        if (px_event_is(trace, event,
                        PX_ROLE_BIT(PX_ROLE_OPERATOR) | PX_ROLE_BIT(PX_ROLE_ANNOTATION)) &&
            !trace->tracks.items[trace->events.track[event]].helper) {
            uint32_t step = px_step_containing(steps, (px_interval){start, start + 1});
            by_name[trace->events.name[event]] +=
                step != PX_NONE && averaged[step] ? tree->host_self[node] : 0;
        }
    }
}

/* Under the name of the operator that launched it, or else its own. */
static void sum_device_times(const px_trace *trace, const bool *averaged, int64_t *by_name) {
    const px_tree *tree = px_trace_tree(trace);
    const px_links *links = px_trace_links(trace);
    const px_steps *steps = px_trace_steps(trace);
    const px_streams *streams = px_trace_streams(trace);
    for (size_t i = 0; i < streams->activity_count; i++) {
        uint32_t event = streams->activities[i].event;
        uint32_t step = px_step_of_activity(trace, steps, links, event);
        if (step != PX_NONE && averaged[step] &&
            px_class_of(trace, event) != PX_CLASS_COMMUNICATION) {
            uint32_t node = px_node_of_activity(tree, links, event);
            bool owned =
                node != PX_NONE && trace->events.role[tree->event[node]] == PX_ROLE_OPERATOR;
            by_name[trace->events.name[owned ? tree->event[node] : event]] +=
                trace->events.duration[event];
        }
    }
}

static void attach_cost(px_table *table, const char *name, int64_t sort, int64_t time) {
    const px_cell cells[WIDTH] = {
        [NAME] = px_text(name), [SORT] = px_integer(sort), [TIME] = px_integer(time)};
    px_attachment_add_row(table, px_table_attach(table, costs_column.name, cost_types, WIDTH, 1),
                          cells);
}

/* A rank that waits is not the cause, so ranges of communication stay out.
 * Returns the number of rows added. */
static int64_t attach_times(const px_trace *trace, const int64_t *by_name, int64_t sort,
                            int64_t steps, int64_t least, px_table *table) {
    int64_t added = 0;
    for (px_string id = 0; id < trace->strings.entries.count; id++) {
        if (by_name[id] / steps > least &&
            !px_meaning_has(trace->meanings[id], PX_TRAIT_GROUP_RANGE)) {
            attach_cost(table, px_trace_text(trace, id), sort, by_name[id] / steps);
            added++;
        }
    }
    return added;
}

/* The same for lines. Those of a loader's workers stand in for the wait for them. */
static int64_t attach_lines(const px_query *query, const bool *averaged, int64_t count,
                            int64_t least, px_table *table) {
    const px_trace *trace = query->trace;
    const px_samples *samples = px_trace_samples_or_calls(trace);
    if (!samples) {
        return 0;
    }
    const px_steps *steps = px_trace_steps(trace);
    px_intervals time = {0};
    for (size_t i = 0; i < steps->count; i++) {
        if (averaged[i]) {
            px_intervals_add(query->scratch, &time, steps->items[i].host.start,
                             steps->items[i].host.end);
        }
    }
    px_intervals_unite(query->scratch, &time);
    px_cause_totals totals =
        px_sum_causes(px_sum_calls_in(trace, samples, &time, true, query->scratch),
                      (double)px_intervals_length(&time) / (double)count, query->scratch);
    int64_t added = 0;
    PX_FOR_EACH (total, &totals) {
        if (total->place != PX_NONE && total->ns > (double)least &&
            (samples->are_traced || total->looks >= LEAST_LOOKS) &&
            total->reason != PX_REASON_COLLECTIVE && total->reason != PX_REASON_GPU) {
            attach_cost(table, px_frame_name(&samples->stacks, total->place),
                        samples->are_traced ? TRACED_LINE : SAMPLED_LINE + total->reason,
                        llround(total->ns));
            added++;
        }
    }
    return added;
}

int64_t px_attach_costs(const px_query *query, px_table *table, size_t row) {
    const px_trace *trace = query->trace;
    int64_t count = (int64_t)px_attach_mean_step(query, table, row);
    if (!count) {
        return 0;
    }
    const px_steps *steps = px_trace_steps(trace);
    bool *averaged = PX_NEW(query->scratch, bool, steps->count);
    for (size_t i = 0; i < steps->count; i++) {
        averaged[i] = px_step_is_averaged(query, &steps->items[i]);
    }
    int64_t *host = PX_NEW(query->scratch, int64_t, trace->strings.entries.count);
    int64_t *device = PX_NEW(query->scratch, int64_t, trace->strings.entries.count);
    sum_host_times(trace, averaged, host);
    sum_device_times(trace, averaged, device);
    int64_t least = px_mean_part(table, &(px_rank){.summary_row = row}, PX_PART_TOTAL).integer;
    int64_t added = attach_times(trace, host, ON_HOST, count, least / LEAST_SHARE, table);
    added += attach_times(trace, device, ON_DEVICE, count, least / LEAST_SHARE, table);
    added += attach_lines(query, averaged, count, least / LEAST_SHARE, table);
    px_table_set(table, row, px_table_add_column(table, &costs_column), px_integer(added));
    return count;
}

const size_t *px_index_costs(const px_table *table, px_pool *scratch) {
    const px_attachment *costs = px_table_attachment(table, costs_column.name);
    size_t *first = PX_NEW(scratch, size_t, table->row_count + 1);
    bool fits = costs && costs->width == WIDTH && costs->types[NAME] == PX_COLUMN_TEXT;
    for (size_t row = 0; fits && row < table->row_count; row++) {
        first[row + 1] = first[row] + px_attached_share(table, row, costs, first[row]);
    }
    return first;
}

static uint64_t key_of(const int64_t *cost) {
    return px_key_pair((px_string)cost[NAME], (uint32_t)cost[SORT]);
}

/* Of `ranks` values, those not given are 0. With an even number this is the lower middle one, so
 * that of two ranks the slower is measured against the faster. */
static int64_t median_rank(values *times, size_t ranks, px_pool *scratch) {
    size_t zeros = ranks - PX_MIN(times->count, ranks), middle = (ranks - 1) / 2;
    px_sort_values(scratch, times->items, times->count);
    return !times->count || middle < zeros ? 0 : times->items[middle - zeros];
}

static void compare_operators(operators *all, const px_ranks *job, size_t ranks, px_pool *scratch) {
    PX_FOR_EACH (rank, job) {
        const size_t *first = &all->first_cost[rank->summary_row];
        for (size_t row = first[0]; row < first[1]; row++) {
            const int64_t *cost = px_attachment_row(all->costs, row);
            uint32_t at =
                px_map_add(scratch, &all->by_key, key_of(cost), (uint32_t)all->times.count);
            while (all->times.count <= at) {
                PX_PUSH(scratch, &all->times, (values){0});
            }
            PX_PUSH(scratch, &all->times.items[at], px_summary_clamp(cost[TIME]));
        }
    }
    all->medians = PX_NEW(scratch, int64_t, all->times.count);
    for (size_t i = 0; i < all->times.count; i++) {
        all->medians[i] = median_rank(&all->times.items[i], ranks, scratch);
    }
}

typedef struct worst_cost {
    const int64_t *cost; /* NULL if there is none. */
    const char *name;
    int64_t excess;
} worst_cost;

/* The rank's cost of a sort from `first` to `last` that explains half of `excess` or more. */
static worst_cost find_worst(const operators *all, const px_rank *rank, int64_t first, int64_t last,
                             int64_t excess) {
    worst_cost worst = {.excess = (excess - 1) / 2};
    const size_t *rows = &all->first_cost[rank->summary_row];
    for (size_t row = rows[0]; row < rows[1]; row++) {
        const int64_t *cost = px_attachment_row(all->costs, row);
        int64_t own =
            px_summary_clamp(cost[TIME]) - all->medians[px_map_get(&all->by_key, key_of(cost))];
        if (cost[SORT] >= first && cost[SORT] <= last && own > worst.excess) {
            worst = (worst_cost){cost, px_strings_text(&all->table->strings, (px_string)cost[NAME]),
                                 own};
        }
    }
    return worst;
}

/* Adds the line, and names the operator instead of the part. */
static void refine(px_cause *cause, size_t part, const px_rank *rank, const operators *all) {
    if (!cause->part || part == PX_PART_BACKLOG) {
        return;
    }
    cause->is_on_device = part < PX_PART_COMMUNICATION;
    worst_cost line =
        find_worst(all, rank, TRACED_LINE, SAMPLED_LINE + PX_REASON_COUNT - 1, cause->excess);
    if (line.cost && !cause->is_on_device) {
        int64_t reason = line.cost[SORT] - SAMPLED_LINE;
        cause->place = line.name;
        cause->doing = reason < 0 ? NULL : px_reason_name((px_reason)reason);
    }
    int64_t sort = cause->is_on_device ? ON_DEVICE : ON_HOST;
    worst_cost call = find_worst(all, rank, sort, sort, cause->excess);
    if (call.cost && part != PX_PART_DATALOADER && part != PX_PART_OTHER) {
        cause->name = call.name;
        cause->excess = call.excess;
    }
}

const char *px_describe_cause(const px_cause *cause, px_pool *pool) {
    static const char *const phrases[PX_PART_COUNT] = {
        [PX_PART_KERNEL] = "in GPU kernels",
        [PX_PART_MEMCPY] = "in GPU copies",
        [PX_PART_MEMSET] = "in GPU memsets",
        [PX_PART_BACKLOG] = "on work from before the trace",
        [PX_PART_RUNTIME] = "in runtime calls",
        [PX_PART_DATALOADER] = "in the data loader",
        [PX_PART_CPU_EXEC] = "in CPU operators",
        [PX_PART_OTHER] = "outside any operator",
    };
    size_t part = 0;
    while (part < PX_PART_OTHER && !px_equal(cause->part, px_part_name(part))) {
        part++;
    }
    bool is_named = !px_equal(cause->name, cause->part);
    const char *what = cause->doing ? px_doing_in(cause->doing, is_named ? cause->name : NULL, pool)
                       : is_named   ? px_pool_printf(pool, "in %s", cause->name)
                                    : phrases[part];
    bool adds_loader = cause->doing && part == PX_PART_DATALOADER;
    return px_pool_printf(pool, "%s%s%s%s", what, adds_loader ? " in the data loader" : "",
                          cause->place ? ", at " : "", cause->place ? cause->place : "");
}

px_cause *px_find_causes(const px_table *table, const size_t *first_cost, const px_ranks *job,
                         px_pool *scratch) {
    int64_t medians[PX_PART_COUNT];
    values times = {0};
    for (size_t part = 0; part < PX_PART_COUNT; part++) {
        times.count = 0;
        PX_FOR_EACH (rank, job) {
            px_cell mean = px_mean_part(table, rank, part);
            if (mean.kind) {
                PX_PUSH(scratch, &times, mean.integer);
            }
        }
        medians[part] = median_rank(&times, times.count, scratch);
    }
    operators all = {table, px_table_attachment(table, costs_column.name),
                     .first_cost = first_cost};
    compare_operators(&all, job, times.count, scratch);
    px_cause *causes = PX_NEW(scratch, px_cause, job->count);
    for (size_t i = 0; i < job->count; i++) {
        size_t worst = PX_PART_OTHER;
        for (size_t part = 0; part < PX_PART_COUNT; part++) {
            int64_t excess = px_mean_part(table, &job->items[i], part).integer - medians[part];
            if (part != PX_PART_COMMUNICATION && excess > causes[i].excess) {
                causes[i] = (px_cause){px_part_name(part), px_part_name(part), .excess = excess};
                worst = part;
            }
        }
        refine(&causes[i], worst, &job->items[i], &all);
    }
    return causes;
}
