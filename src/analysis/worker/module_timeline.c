#include "analysis/selection.h"
#include "analysis/worker/module_calls.h"
#include "trace/backward.h"
#include "trace/nesting.h"

static const px_column columns[] = {
    {.name = "name", .type = PX_COLUMN_TEXT, .help = "The module, as in modules"},
    {.name = "pass",
     .type = PX_COLUMN_TEXT,
     .help = "forward for the call; backward for the backward functions that it causes"},
    {.name = "start_us", .type = PX_COLUMN_TIME, .help = "Its start, counted from the first event"},
    {.name = "duration_us", .type = PX_COLUMN_TIME, .help = "Host time from start to end"},
    {.name = "type", .type = PX_COLUMN_TEXT, .help = "Its class", .detail = true},
    {.name = "depth",
     .type = PX_COLUMN_ID,
     .help = "How many module calls lie around the forward call",
     .detail = true},
};

static px_status list_calls(const px_query *query, px_table *table, px_error *error) {
    (void)error;
    const px_trace *trace = query->trace;
    const px_tree *tree = px_trace_tree(trace);
    const px_module_calls *found = px_trace_module_calls(trace);
    uint32_t *open_until = PX_NEW(query->scratch, uint32_t, found->calls.count);
    const px_interval *twins = px_backward_twins(trace, &found->calls, query->scratch);
    uint32_t depth = 0;
    unsigned roles = 0;
    PX_FOR_EACH (node, &found->calls) {
        uint32_t event = tree->event[*node];
        const px_module *module = &found->modules.items[found->around[*node]];
        roles |= PX_ROLE_BIT(trace->events.role[event]);
        while (depth && open_until[depth - 1] <= *node) {
            depth--;
        }
        if (px_selected(query, event)) {
            PX_ROW(table, px_text(module->name), px_text("forward"),
                   px_integer(trace->events.start[event] - trace->first_ns),
                   px_integer(px_host_total(trace, tree, *node)), px_text(module->type),
                   px_integer(depth));
            px_interval twin = twins[node - found->calls.items];
            if (twin.start <= twin.end) {
                PX_ROW(table, px_text(module->name), px_text("backward"),
                       px_integer(twin.start - trace->first_ns), px_integer(twin.end - twin.start),
                       px_text(module->type), px_integer(depth));
            }
        }
        open_until[depth++] = tree->after[*node];
    }
    px_explain_selection(query, table, roles);
    return PX_OK;
}

const px_analysis px_analysis_module_calls = {
    .name = "module-calls",
    .help = "Each call of an nn.Module, and when its backward pass ran",
    PX_COLUMNS(columns),
    .filters = PX_FILTER_ALL,
    .name_column = "name",
    .when_empty = PX_NO_MODULE_CALLS,
    .needs = {px_need_tree, px_need_links},
    .run = list_calls,
};
