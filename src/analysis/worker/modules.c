#include "analysis/selection.h"
#include "analysis/worker/module_calls.h"
#include "analysis/worker/wide.h"
#include "trace/backward.h"
#include "trace/nesting.h"

/* Roots inside roots count a kernel again, so a total can pass any one trace's limit. */
typedef struct module_sum {
    int64_t calls, operators, first_start, host_total, host_self;
    __int128 device_self, device_total, backward_host, backward_device;
    uint32_t counted_until;             /* The nodes before it are in its totals. */
    uint32_t first_child, next_sibling; /* Modules, or PX_NONE. */
    /* Among the modules that have a row, which are those with a selected call. */
    uint32_t shown_parent, depth;
} module_sum;

static const px_parameter parameters[] = {
    {.name = "complete-steps",
     .type = PX_PARAMETER_FLAG,
     .help = "Only the calls in the steps that means are taken over, which leaves out start-up"},
};

static const px_column columns[] = {
    {.name = "name",
     .type = PX_COLUMN_TEXT,
     .help = "The module: its class and number, or its path in a Lightning model"},
    {.name = "calls",
     .type = PX_COLUMN_COUNT,
     .help = "Number of forward calls, recomputed ones too"},
    {.name = "operators",
     .type = PX_COLUMN_COUNT,
     .help = "Operators that those calls ran directly",
     .detail = true},
    {.name = "host_total_us",
     .type = PX_COLUMN_TIME,
     .help = "Host time from start to end. A call inside a call of the same module adds nothing"},
    {.name = "host_self_us",
     .type = PX_COLUMN_TIME,
     .help = "Host time outside its operators, submodules and runtime calls",
     .detail = true},
    {.name = "device_total_us",
     .type = PX_COLUMN_TIME,
     .help = "Time of all the kernels, copies and memsets launched inside it"},
    {.name = "device_self_us",
     .type = PX_COLUMN_TIME,
     .help = "The part that it and its own operators launched"},
    {.name = "backward_host_us",
     .type = PX_COLUMN_TIME,
     .help = "Host time of the backward pass that it and its submodules cause",
     .optional = true},
    {.name = "backward_device_us",
     .type = PX_COLUMN_TIME,
     .help = "Device time of that backward pass",
     .optional = true},
    {.name = "start_us",
     .type = PX_COLUMN_TIME,
     .help = "Start of its first call, counted from the first event",
     .detail = true},
    {.name = "type", .type = PX_COLUMN_TEXT, .help = "Its class", .detail = true},
    {.name = "parent",
     .type = PX_COLUMN_TEXT,
     .help = "The module around its first call, or next up its path",
     .detail = true},
    {.name = "depth",
     .type = PX_COLUMN_ID,
     .help = "How many modules are above it. Rows are in the tree's order",
     .detail = true},
};

static bool is_call(const px_module_calls *found, uint32_t node) {
    size_t place = px_count_below(&found->calls, node);
    return place < found->calls.count && found->calls.items[place] == node;
}

static void add_call(const px_trace *trace, const px_module_calls *found, uint32_t node,
                     module_sum *sum) {
    const px_tree *tree = px_trace_tree(trace);
    int64_t start = trace->events.start[tree->event[node]] - trace->first_ns;
    px_backward_time caused =
        px_backward_time_of(px_trace_backward(trace), node, tree->after[node]);
    sum->first_start = sum->calls++ ? PX_MIN(sum->first_start, start) : start;
    if (node >= sum->counted_until) {
        sum->counted_until = tree->after[node];
        sum->host_total += px_host_total(trace, tree, node);
        sum->device_total += px_device_total(tree, node);
        sum->backward_host += caused.host;
        sum->backward_device += caused.device;
    }
    sum->host_self += tree->host_self[node];
    sum->device_self += px_device_self(tree, node);
    for (uint32_t child = node + 1; child < tree->after[node]; child = tree->after[child]) {
        if (trace->events.role[tree->event[child]] == PX_ROLE_OPERATOR && !is_call(found, child)) {
            sum->operators++;
            sum->device_self += px_device_total(tree, child);
        }
    }
}

static void add_row(const px_trace *trace, px_table *table, const px_module_calls *found,
                    uint32_t module, const module_sum *sum) {
    const px_module *modules = found->modules.items;
    bool trains = px_trace_backward(trace)->forward.count;
    PX_ROW(table, px_text(modules[module].name), px_integer(sum->calls), px_integer(sum->operators),
           px_integer(sum->host_total), px_integer(sum->host_self),
           px_wide_if(true, sum->device_total), px_wide_if(true, sum->device_self),
           px_wide_if(trains, sum->backward_host), px_wide_if(trains, sum->backward_device),
           px_integer(sum->first_start), px_text(modules[module].type),
           px_text(sum->shown_parent == PX_NONE ? NULL : modules[sum->shown_parent].name),
           px_integer(sum->depth));
}

/* Returns the first module at the top of the tree. */
static uint32_t link_modules(const px_module_calls *found, module_sum *sums) {
    uint32_t top = PX_NONE;
    for (size_t module = 0; module < found->modules.count; module++) {
        sums[module].first_child = PX_NONE;
    }
    for (uint32_t module = (uint32_t)found->modules.count; module-- > 0;) {
        uint32_t parent = found->modules.items[module].parent;
        uint32_t *first = parent == PX_NONE ? &top : &sums[parent].first_child;
        sums[module].next_sibling = *first;
        *first = module;
    }
    return top;
}

static uint32_t next_in_tree(const px_module_calls *found, const module_sum *sums,
                             uint32_t module) {
    if (sums[module].first_child != PX_NONE) {
        return sums[module].first_child;
    }
    while (module != PX_NONE && sums[module].next_sibling == PX_NONE) {
        module = found->modules.items[module].parent;
    }
    return module == PX_NONE ? PX_NONE : sums[module].next_sibling;
}

static px_status sum_modules(const px_query *query, px_table *table, px_error *error) {
    const px_request whole_steps = {.analysis = query->request->analysis, .counted_steps = true};
    px_query in_steps = *query;
    if (px_request_flag(query->request, "complete-steps")) {
        in_steps.request = &whole_steps;
        px_must(px_select(&in_steps, table, error), error);
    }
    const px_trace *trace = query->trace;
    const px_tree *tree = px_trace_tree(trace);
    const px_module_calls *found = px_trace_module_calls(trace);
    module_sum *sums = PX_NEW(query->scratch, module_sum, found->modules.count);
    unsigned roles = 0;
    PX_FOR_EACH (node, &found->calls) {
        roles |= PX_ROLE_BIT(trace->events.role[tree->event[*node]]);
        if (px_selected(query, tree->event[*node]) && px_selected(&in_steps, tree->event[*node])) {
            add_call(trace, found, *node, &sums[found->around[*node]]);
        }
    }
    for (uint32_t module = link_modules(found, sums); module != PX_NONE;
         module = next_in_tree(found, sums, module)) {
        module_sum *sum = &sums[module];
        uint32_t parent = found->modules.items[module].parent;
        sum->shown_parent =
            parent == PX_NONE || sums[parent].calls ? parent : sums[parent].shown_parent;
        sum->depth = sum->shown_parent == PX_NONE ? 0 : sums[sum->shown_parent].depth + 1;
        if (sum->calls) {
            add_row(trace, table, found, module, sum);
        }
    }
    if (!table->row_count && found->calls.count && in_steps.request == &whole_steps) {
        px_table_note(table, "no rows: no chosen call of a module lies in a complete step");
    }
    px_explain_selection(query, table, roles);
    return PX_OK;
}

const px_analysis px_analysis_modules = {
    .name = "modules",
    .help = "Host and device time of each nn.Module, as a tree",
    PX_COLUMNS(columns),
    PX_PARAMETERS(parameters),
    .filters = PX_FILTER_ALL,
    .name_column = "name",
    .when_empty = PX_NO_MODULE_CALLS,
    .unfolds_graphs = true,
    .needs = {px_need_tree, px_need_links},
    .run = sum_modules,
};
