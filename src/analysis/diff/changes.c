#include "analysis/diff/views.h"

typedef struct both_totals {
    const char *category, *name;
    int64_t calls[PX_SIDES], duration[PX_SIDES], share[PX_SIDES];
    bool has_calls; /* It is of events, and not a line. */
} both_totals;

typedef PX_VECTOR(both_totals) all_totals;

static const px_column columns[] = {
    {.name = "category", .type = PX_COLUMN_TEXT, .help = "The events' category, or a line's cause"},
    {.name = "name", .type = PX_COLUMN_TEXT, .help = "Operator, range, kernel, copy, call or line"},
    PX_CALL_COLUMNS,
    PX_TIME_COLUMNS("", "Duration, with all that it calls,", true),
    PX_TIME_COLUMNS("own_", "Its own part of the time", false),
};

/* On a narrow terminal these give way too, since a line's name is the answer. */
static const char *const details[] = {"change", "delta_us", "own_delta_pct"};

static px_string share(px_comparison *diff, px_strings *names, int side, px_string id) {
    px_string_entry entry = diff->sides[side]->strings.entries.items[id];
    return px_strings_add(&diff->pool, names, entry.text, entry.size);
}

static void add_events(px_comparison *diff, all_totals *rows) {
    px_strings names = {0};
    px_map by_name = {0};
    for (int side = 0; side < PX_SIDES; side++) {
        PX_FOR_EACH (total, &diff->sides[side]->totals) {
            px_string category = share(diff, &names, side, total->category);
            px_string name = share(diff, &names, side, total->name);
            uint32_t at = px_map_add(&diff->pool, &by_name, px_key_pair(category, name),
                                     (uint32_t)rows->count);
            if (at == rows->count) {
                both_totals fresh = {.category = px_side_text(diff->sides[side], total->category),
                                     .name = px_side_text(diff->sides[side], total->name),
                                     .has_calls = true};
                PX_PUSH(&diff->pool, rows, fresh);
            }
            rows->items[at].calls[side] = total->calls;
            rows->items[at].duration[side] = total->duration;
            rows->items[at].share[side] = total->share;
        }
    }
}

/* A line that has moved has its place in NEW. */
static void add_lines(px_comparison *diff, all_totals *rows) {
    px_line_pairs pairs = px_pair_lines(diff->sides, &diff->pool);
    PX_FOR_EACH (pair, &pairs) {
        both_totals row = {0};
        for (int side = 0; side < PX_SIDES; side++) {
            const px_line_total *line = pair->lines[side];
            if (line) {
                row.category = px_side_text(diff->sides[side], line->cause);
                row.name = px_side_text(diff->sides[side], line->place);
                row.share[side] = line->share;
            }
        }
        PX_PUSH(&diff->pool, rows, row);
    }
}

static void add_row(px_comparison *diff, const both_totals *row) {
    px_means calls = px_per_step(diff, row->calls[PX_BEFORE], row->calls[PX_AFTER]);
    px_means part = px_per_step(diff, row->share[PX_BEFORE], row->share[PX_AFTER]);
    px_means total = px_per_step(diff, row->duration[PX_BEFORE], row->duration[PX_AFTER]);
    bool has_changed = calls.order || part.before != part.after || total.before != total.after;
    if (row->has_calls && (has_changed || diff->options->unchanged)) {
        PX_ROW(diff->table, px_text(row->category), px_text(row->name), PX_CALL_CELLS(calls),
               PX_TIME_CELLS(total), PX_TIME_CELLS(part));
    } else if (has_changed || (diff->options->unchanged && part.after)) {
        PX_ROW(diff->table, px_text(row->category), px_text(row->name), px_null(), px_null(),
               px_null(), PX_TIME_CELLS(part), PX_TIME_CELLS(part));
    }
}

static void note_what_is_unnamed(px_comparison *diff) {
    const px_side *before = diff->sides[PX_BEFORE], *after = diff->sides[PX_AFTER];
    px_means rest = px_per_step(diff, before->unnamed, after->unnamed);
    px_means step = px_per_step(diff, before->steps.total, after->steps.total);
    double change = fabs(rest.exact_after - rest.exact_before);
    if (before->has_lines != after->has_lines) {
        px_table_note(diff->table,
                      "only %s has samples or Python calls, so its lines stand against the other's "
                      "ranges and " PX_UNNAMED,
                      before->has_lines ? "BASE" : "NEW");
    } else if (!after->has_lines && change > fabs(step.exact_after - step.exact_before) / 2 &&
               change > step.exact_before / 20) {
        px_table_note(diff->table,
                      "much of the change is outside any event; `praxino record` takes "
                      "samples, which would name its lines");
    }
}

void px_list_changes(px_comparison *diff) {
    const px_side *before = diff->sides[PX_BEFORE], *after = diff->sides[PX_AFTER];
    all_totals rows = {0};
    PX_RESERVE(&diff->pool, &rows, 1);
    add_events(diff, &rows);
    add_lines(diff, &rows);
    PX_PUSH(&diff->pool, &rows,
            (both_totals){"backlog", "(earlier work)", .share = {before->backlog, after->backlog}});
    PX_PUSH(&diff->pool, &rows,
            (both_totals){"other", PX_UNNAMED, .share = {before->unnamed, after->unnamed}});
    px_add_columns(diff->table, columns, PX_COUNT_OF(columns));
    for (size_t i = 0; i < PX_COUNT_OF(details); i++) {
        diff->table->columns.items[px_table_find(diff->table, details[i])].about.detail = true;
    }
    PX_FOR_EACH (row, &rows) {
        add_row(diff, row);
    }
    note_what_is_unnamed(diff);
}
