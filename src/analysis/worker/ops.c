/* The tables `ops` and `annotations`: the nodes of the tree, summed by name. */
#include "analysis/selection.h"
#include "analysis/worker/awaited.h"
#include "analysis/worker/fuses.h"
#include "analysis/worker/groups.h"
#include "analysis/worker/longest.h"
#include "analysis/worker/share.h"
#include "analysis/worker/tensor_cores.h"
#include "analysis/worker/unowned.h"
#include "analysis/worker/wide.h"
#include "base/text.h"
#include "trace/args.h"
#include "trace/backward.h"
#include "trace/stacks.h"

/* Without a cap, the text of all stacks would grow with the square of their depth. */
enum {
    MAX_FRAMES = 200
};

typedef struct node_key {
    px_string name;
    px_string shape; /* PX_NONE where it is missing or not asked for, like the stack. */
    px_string stack; /* An id in the grouping's stacks. */
} node_key;

/* An operator counts again in each namesake around it, so a total can pass any one trace's limit.
 */
typedef struct node_sum {
    node_key key;
    bool eligible;
    px_longest longest;
    uint32_t counted_until; /* For ranges: the nodes before it are in the totals. */
    int64_t calls, host_self, host_total, device_self, tensor_self;
    __int128 device_total, tensor_total, backward_host, backward_device;
} node_sum;

typedef struct grouping {
    const px_query *query;
    const px_tree *tree;
    const px_tensor_cores *cores; /* NULL if the trace has no kernels. */
    const px_backward *backward;  /* NULL unless it is asked for. */
    px_awaited awaited;           /* Empty for operators. */
    bool of_ranges, by_shape, by_stack, any_shape;
    px_stack_speller stacks;
    px_groups keys;
    uint32_t *sum_by_name; /* Plus one. It spares the plain grouping a hash for each call. */
    PX_VECTOR(node_sum) sums;
} grouping;

static const px_parameter parameters[] = {
    {.name = "by",
     .type = PX_PARAMETER_CHOICE,
     .value_name = "name|shape|stack",
     .help = "Group by name; by name and input shapes; or by those and the call stack",
     .preset = "name"},
    {.name = "backward",
     .type = PX_PARAMETER_FLAG,
     .help = "Add the time of the backward pass that each row's calls cause"},
};

static const px_column columns[] = {
    {.name = "name", .type = PX_COLUMN_TEXT, .help = "The name of the operator or range"},
    {.name = "shape",
     .type = PX_COLUMN_TEXT,
     .help = "With --by shape or stack: the dimensions of each input",
     .optional = true},
    {.name = "calls", .type = PX_COLUMN_COUNT, .help = "Number of calls"},
    {.name = "host_self_us",
     .type = PX_COLUMN_TIME,
     .help = "Host time outside its children and its runtime calls"},
    {.name = "host_total_us", .type = PX_COLUMN_TIME, .help = "Host time from start to end"},
    {.name = "device_self_us",
     .type = PX_COLUMN_TIME,
     .help = "Time of the kernels, copies and memsets that it launched itself"},
    {.name = "device_total_us",
     .type = PX_COLUMN_TIME,
     .help = "The same, with those of all that it called"},
    {.name = "backward_host_us",
     .type = PX_COLUMN_TIME,
     .help = "With --backward: host time of the backward functions of it and of all that it called",
     .optional = true},
    {.name = "backward_device_us",
     .type = PX_COLUMN_TIME,
     .help = "With --backward: device time of those functions",
     .optional = true},
    {.name = "tensor_core_eligible",
     .type = PX_COLUMN_BOOLEAN,
     .help = "It, or something that it called, could use tensor cores",
     .optional = true,
     .detail = true},
    {.name = "tensor_core_self_pct",
     .type = PX_COLUMN_PERCENT,
     .help = "Share of its device self time in tensor-core kernels",
     .optional = true,
     .detail = true},
    {.name = "tensor_core_total_pct",
     .type = PX_COLUMN_PERCENT,
     .help = "Share of its device total time in tensor-core kernels",
     .optional = true,
     .detail = true},
    {.name = "stack",
     .type = PX_COLUMN_TEXT,
     .help = "With --by stack: the Python frames, innermost first, joined by \";\"",
     .optional = true,
     .list_separator = ";"},
    PX_FUSES_COLUMN,
    PX_LONGEST_COLUMN,
};

static const px_column folded_columns[] = {
    {.name = "_longest", .type = PX_COLUMN_TIME},
    {.name = "_tensor_self", .type = PX_COLUMN_TIME},
    {.name = "_tensor_total", .type = PX_COLUMN_TIME},
};

static const px_fold_rule rules[] = {
    {"tensor_core_eligible", PX_FOLD_MOST, .or_zero = true},
    {"tensor_core_self_pct", PX_FOLD_RATIO, "_tensor_self", "device_self_us", .or_zero = true},
    {"tensor_core_total_pct", PX_FOLD_RATIO, "_tensor_total", "device_total_us", .or_zero = true},
    {"longest_at_us", PX_FOLD_OF_MOST, .of = "_longest"},
    {"_longest", .kind = PX_FOLD_MOST},
    {"_tensor_self", PX_FOLD_SUM, .or_zero = true},
    {"_tensor_total", PX_FOLD_SUM, .or_zero = true},
};

/* Phases and the kinds of steps are found from shapes and from the backward pass. */
static bool needs_only_names(const px_request *request) {
    return px_equal(px_request_text(request, "by"), "name") &&
           !px_request_flag(request, "backward") && !px_request_text(request, "phase") &&
           !request->counted_steps;
}

static const px_by_window operators_by_window = {PX_RULES(rules), PX_COLUMNS(folded_columns),
                                                 .takes_bare_operators = needs_only_names};
static const px_by_window ranges_by_window = {PX_RULES(rules), PX_COLUMNS(folded_columns)};

static node_sum *sum_by_key(grouping *groups, uint32_t event) {
    const px_trace *trace = groups->query->trace;
    node_key key = {trace->events.name[event], PX_NONE, PX_NONE};
    if (groups->by_shape) {
        key.shape = px_arg_string(trace, event, PX_S_INPUT_DIMS);
        const char *dims = key.shape == PX_NONE ? "" : px_trace_text(trace, key.shape);
        if (px_equal(dims, "[]")) {
            key.shape = PX_NONE;
        }
        groups->any_shape |= key.shape != PX_NONE;
    }
    if (groups->by_stack) {
        key.stack = px_spell_stack(&groups->stacks, px_site_of(groups->stacks.stacks, event));
    }
    node_sum *sum = PX_GROUP(groups->query->scratch, &groups->keys, &groups->sums, key);
    sum->key = key;
    groups->sum_by_name[key.name] = (uint32_t)(sum - groups->sums.items) + 1;
    return sum;
}

static void add_own_device_time(const grouping *groups, node_sum *sum, uint32_t node) {
    sum->device_self += px_device_self(groups->tree, node);
    if (groups->cores && groups->cores->eligible[node]) {
        sum->eligible = true;
        sum->tensor_self += px_tensor_core_time(groups->cores, node, node + 1);
    }
}

/* What the nodes [first, after) cause on other threads, and what a range waits for in `time`. */
static void add_caused(const grouping *groups, node_sum *sum, uint32_t event, px_interval time,
                       uint32_t first, uint32_t after) {
    if (groups->of_ranges) {
        px_awaited_time awaited = px_awaited_by(&groups->awaited, event, time);
        sum->device_total += awaited.device;
        sum->tensor_total += awaited.tensor_cores;
        sum->eligible |= awaited.tensor_cores > 0;
    }
    if (groups->backward) {
        px_backward_time caused = px_backward_time_of(groups->backward, first, after);
        sum->backward_host += caused.host;
        sum->backward_device += caused.device;
    }
}

static void add_device_totals(const grouping *groups, node_sum *sum, uint32_t node) {
    const px_tree *tree = groups->tree;
    sum->device_total += px_device_total(tree, node);
    if (groups->cores && groups->cores->eligible[node]) {
        sum->tensor_total += px_tensor_core_time(groups->cores, node, tree->after[node]);
    }
    uint32_t event = tree->event[node];
    add_caused(groups, sum, event, px_event_interval(groups->query->trace, event), node,
               tree->after[node]);
}

static bool is_a_call(const px_events *events, uint32_t event) {
    return !(events->flags[event] & PX_EVENT_RESUMED);
}

/* For a call that is partly in another window. */
static void add_share(grouping *groups, uint32_t node) {
    const px_query *query = groups->query;
    const px_events *events = &query->trace->events;
    uint32_t event = groups->tree->event[node];
    node_sum *sum = sum_by_key(groups, event);
    px_call_share share = px_share_of_call(query, groups->tree, node);
    sum->calls += px_selected(query, event) && is_a_call(events, event);
    px_longest_add(&sum->longest, events, event, events->duration[event]);
    sum->host_self += share.host_self;
    sum->device_self += share.device_self;
    sum->tensor_self += share.tensor_self;
    sum->eligible |= groups->cores && groups->cores->eligible[node];
    if (node >= sum->counted_until) {
        sum->counted_until = groups->of_ranges ? groups->tree->after[node] : 0;
        sum->host_total += share.time.end - share.time.start;
        sum->device_total += share.device_total;
        sum->tensor_total += share.tensor_total;
        add_caused(groups, sum, event, share.time, share.first_node, share.after_node);
    }
}

static void add_nodes(grouping *groups, unsigned roles) {
    const px_query *query = groups->query;
    const px_events events = query->trace->events;
    const px_tree tree = *groups->tree;
    const bool host_only = !tree.device_before && !groups->cores && !groups->backward;
    const int64_t owned_end = query->selection->owned.end;
    for (uint32_t node = 0; node < tree.count; node++) {
        uint32_t event = tree.event[node];
        if (!(PX_ROLE_BIT(events.role[event]) & roles)) {
            continue;
        }
        bool is_selected = px_selected(query, event);
        if (PX_UNLIKELY(!is_selected || events.start[event] + events.duration[event] > owned_end)) {
            if (is_selected || px_carried_over(query, event)) {
                add_share(groups, node);
            }
            continue;
        }
        uint32_t known = groups->by_shape ? 0 : groups->sum_by_name[events.name[event]];
        node_sum *sum = known ? &groups->sums.items[known - 1] : sum_by_key(groups, event);
        sum->calls += is_a_call(&events, event);
        px_longest_add(&sum->longest, &events, event, events.duration[event]);
        sum->host_self += tree.host_self[node];
        if (!host_only) {
            add_own_device_time(groups, sum, node);
        }
        if (node < sum->counted_until) {
            continue;
        }
        sum->counted_until = groups->of_ranges ? tree.after[node] : 0;
        sum->host_total += events.duration[event];
        if (!host_only) {
            add_device_totals(groups, sum, node);
        }
    }
}

static px_cell share_if(bool known, double part, double whole) {
    return known ? px_real(whole > 0 ? 100 * part / whole : 0) : px_null();
}

static void add_row(const grouping *groups, px_table *table, const node_sum *sum) {
    const px_trace *trace = groups->query->trace;
    node_key key = sum->key;
    const char *shape = key.shape == PX_NONE ? "[]" : px_trace_text(trace, key.shape);
    const char *stack =
        key.stack == PX_NONE ? "" : px_strings_text(&groups->stacks.texts, key.stack);
    PX_ROW(table, px_text(px_trace_text(trace, key.name)), px_text(groups->by_shape ? shape : NULL),
           px_integer(sum->calls), px_integer(sum->host_self), px_integer(sum->host_total),
           px_integer(sum->device_self), px_wide_if(true, sum->device_total),
           px_wide_if(groups->backward, sum->backward_host),
           px_wide_if(groups->backward, sum->backward_device),
           px_integer_if(groups->cores, sum->eligible),
           share_if(groups->cores, (double)sum->tensor_self, (double)sum->device_self),
           share_if(groups->cores, (double)sum->tensor_total, (double)sum->device_total),
           px_text(groups->by_stack ? stack : NULL),
           px_text(px_fused_operators(px_trace_text(trace, key.name), groups->query->scratch)),
           px_longest_cell(trace, sum->longest), px_integer(sum->longest.length),
           px_integer_if(groups->cores, sum->tensor_self),
           px_wide_if(groups->cores, sum->tensor_total));
}

static void note_what_is_missing(const grouping *groups, px_table *table) {
    if (groups->by_stack && !groups->stacks.texts.entries.count) {
        px_table_note(table,
                      "these calls have no stacks: record with `praxino record --stacks`, or "
                      "torch.profiler's with_stack=True");
    }
    if (groups->by_shape && !groups->by_stack && !groups->any_shape) {
        px_table_note(table, "these calls have no shapes: record with `praxino record --shapes`, "
                             "or torch.profiler's record_shapes=True");
    }
    if (groups->backward && !groups->backward->forward.count) {
        px_table_note(table, "the trace has no backward pass that can be tied to a forward one");
    }
}

static void sum_nodes(const px_query *query, px_table *table, unsigned roles) {
    const px_trace *trace = query->trace;
    const char *by = px_request_text(query->request, "by");
    grouping groups = {
        .query = query,
        .tree = px_trace_tree(trace),
        .cores = trace->role_count[PX_ROLE_KERNEL] ? px_trace_tensor_cores(trace) : NULL,
        .backward = px_request_flag(query->request, "backward") ? px_trace_backward(trace) : NULL,
        .by_shape = !px_equal(by, "name"),
        .by_stack = px_equal(by, "stack"),
        .of_ranges = roles == PX_ROLES_ANNOTATION,
        .sum_by_name = PX_NEW(query->scratch, uint32_t, trace->strings.entries.count),
    };
    if (groups.by_stack) {
        /* A built-in's name holds an object's address, which would split equal stacks. */
        groups.stacks = (px_stack_speller){px_trace_stacks(trace), query->scratch, ";", MAX_FRAMES,
                                           .cut_mark = "..."};
    }
    if (groups.of_ranges && trace->role_count[PX_ROLE_ANNOTATION]) {
        groups.awaited = px_awaited_of(trace, query->scratch);
    }
    add_nodes(&groups, roles);
    PX_FOR_EACH (sum, &groups.sums) {
        add_row(&groups, table, sum);
    }
    if (table->row_count) {
        note_what_is_missing(&groups, table);
    }
    px_explain_selection(query, table, roles);
}

static px_status sum_operators(const px_query *query, px_table *table, px_error *error) {
    (void)error;
    sum_nodes(query, table, PX_ROLE_BIT(PX_ROLE_OPERATOR));
    px_measure_unowned(query, table);
    return PX_OK;
}

static px_status sum_annotations(const px_query *query, px_table *table, px_error *error) {
    (void)error;
    sum_nodes(query, table, PX_ROLES_ANNOTATION);
    return PX_OK;
}

const px_analysis px_analysis_ops = {
    .name = "ops",
    .help = "Host and device time of each operator",
    PX_COLUMNS(columns),
    PX_PARAMETERS(parameters),
    .filters = PX_FILTER_ALL,
    .name_column = "name",
    .order = "device_self_us,host_self_us,name",
    .when_empty = "the trace has no operators; record with `praxino record`, or give "
                  "torch.profiler ProfilerActivity.CPU",
    .unfolds_graphs = true,
    .by_window = &operators_by_window,
    .needs = {px_need_tree, px_need_links},
    .run = sum_operators,
    .merge = px_note_unowned,
};

const px_analysis px_analysis_annotations = {
    .name = "annotations",
    .help = "Host and device time of each range that the program named",
    PX_COLUMNS(columns),
    PX_PARAMETERS(parameters),
    .filters = PX_FILTER_ALL,
    .name_column = "name",
    .order = "host_total_us,name",
    .when_empty = "the trace has no annotations; name parts of the program with "
                  "torch.profiler.record_function() or NVTX ranges",
    .by_window = &ranges_by_window,
    .needs = {px_need_tree, px_need_links},
    .run = sum_annotations,
};
