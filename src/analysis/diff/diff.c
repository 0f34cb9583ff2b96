#include <stdlib.h>

#include "analysis/diff/views.h"
#include "base/sort.h"
#include "base/text.h"
#include "table/arrange.h"

px_means px_per_step(const px_comparison *diff, int64_t before, int64_t after) {
    int64_t steps_before = PX_MAX(diff->sides[PX_BEFORE]->steps.count, 1);
    int64_t steps_after = PX_MAX(diff->sides[PX_AFTER]->steps.count, 1);
    return (px_means){
        .before = (before + steps_before / 2) / steps_before,
        .after = (after + steps_after / 2) / steps_after,
        .exact_before = (double)before / (double)steps_before,
        .exact_after = (double)after / (double)steps_after,
        .order = PX_ORDER((__int128)after * steps_before, (__int128)before * steps_after),
    };
}

const char *px_change_of(px_means calls) {
    if (!calls.order) {
        return "same";
    }
    if (calls.order > 0) {
        return calls.exact_before > 0 ? "more" : "added";
    }
    return calls.exact_after > 0 ? "fewer" : "removed";
}

void px_add_columns(px_table *table, const px_column *columns, size_t count) {
    for (size_t i = 0; i < count; i++) {
        px_table_add_column(table, &columns[i]);
    }
}

typedef struct ranking {
    const px_value *deltas, *device_deltas, *total_deltas, *names;
    const px_strings *strings;
} ranking;

static int64_t size_of_change(const ranking *rows, uint32_t row) {
    int64_t device = rows->device_deltas ? llabs(rows->device_deltas[row].integer) : 0;
    return PX_MAX(llabs(rows->deltas[row].integer), device);
}

static int by_size_of_change(const void *context, uint32_t a, uint32_t b) {
    const ranking *rows = context;
    int order = PX_ORDER(size_of_change(rows, b), size_of_change(rows, a));
    if (!order && rows->total_deltas) {
        order =
            PX_ORDER(llabs(rows->total_deltas[b].integer), llabs(rows->total_deltas[a].integer));
    }
    return order ? order
                 : strcmp(px_strings_text(rows->strings, (px_string)rows->names[a].integer),
                          px_strings_text(rows->strings, (px_string)rows->names[b].integer));
}

static const px_value *values_of(const px_table *table, const char *name) {
    return table->columns.items[px_table_find(table, name)].values;
}

void px_diff_arrange(px_table *table, px_diff_view view) {
    if (view == PX_DIFF_TREE || !table->row_count) {
        return;
    }
    bool flat = view == PX_DIFF_CHANGES;
    ranking rows = {values_of(table, flat ? "own_delta_us" : "host_self_delta_us"),
                    flat ? NULL : values_of(table, "device_self_delta_us"),
                    flat ? values_of(table, "delta_us") : NULL, values_of(table, "name"),
                    &table->strings};
    uint32_t *order = PX_NEW(&table->pool, uint32_t, table->row_count);
    for (uint32_t row = 0; row < table->row_count; row++) {
        order[row] = row;
    }
    px_sort(&table->pool, order, table->row_count, by_size_of_change, &rows);
    px_table_keep(table, order, table->row_count);
    px_pool_release(&table->pool, order);
}

static void note_unlike_steps(const px_comparison *diff) {
    const px_side *before = diff->sides[PX_BEFORE], *after = diff->sides[PX_AFTER];
    px_means left_out = px_per_step(diff, before->interrupted, after->interrupted);
    if (after->phase && (!before->steps.count || !after->steps.count)) {
        px_table_warn(diff->table, "%s has no phase %s; `praxino phases` lists those it has",
                      before->steps.count ? "NEW" : "BASE", px_phase_name(after->phase));
    } else if (before->marked != after->marked) {
        px_table_warn(diff->table,
                      "%s marks no steps, so its whole trace is set against one step of the other",
                      before->marked ? "NEW" : "BASE");
    } else if (before->usual_phase && after->usual_phase &&
               before->usual_phase != after->usual_phase) {
        px_table_warn(diff->table,
                      "the usual steps are %s in BASE and %s in NEW; --phase compares one kind",
                      px_phase_name(before->usual_phase), px_phase_name(after->usual_phase));
    } else if (fabs(left_out.exact_after - left_out.exact_before) >
               before->figures[PX_MEAN].ns / 20) {
        px_table_note(diff->table,
                      "evaluation, checkpoints and compiling are left out, but went from %s to %s "
                      "per step; --phase compares each",
                      px_readable_time(left_out.before).text,
                      px_readable_time(left_out.after).text);
    }
}

static px_status compare(void *context, px_error *error) {
    px_comparison *diff = context;
    const px_side *before = diff->sides[PX_BEFORE], *after = diff->sides[PX_AFTER];
    px_diff_view view = diff->options->view;
    px_status status = PX_OK;
    if (view == PX_DIFF_CHANGES) {
        px_list_changes(diff);
    } else if (!before->anchors.count || !after->anchors.count) {
        status = px_fail(error, PX_ERROR_USAGE, "a side was made without its tree");
    } else if (view == PX_DIFF_TREE) {
        px_list_pairs(diff);
    } else {
        status = px_list_pair_operators(diff, error);
    }
    note_unlike_steps(diff);
    px_diff_arrange(diff->table, view);
    return status;
}

px_status px_diff(const px_side *before, const px_side *after, const px_diff_options *options,
                  px_table **out, px_error *error) {
    px_comparison diff = {{before, after}, options, .table = px_table_new(NULL)};
    px_status status = diff.table ? px_guard(compare, &diff, error)
                                  : px_fail(error, PX_ERROR_LIMIT, "out of memory");
    px_pool_clear(&diff.pool);
    px_pool_clear(&diff.scratch);
    if (status != PX_OK) {
        px_table_free(diff.table);
    }
    *out = status == PX_OK ? diff.table : NULL;
    return status;
}
