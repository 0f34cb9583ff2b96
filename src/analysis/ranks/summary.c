#include "analysis/ranks/summary.h"

#include "table/attachment.h"
#include "trace/json.h"

enum {
    ORIGIN,
    WORLD_SIZE,
    MIXES_GROUPS,
    COLLECTIVES
};

static const px_column summary_columns[] = {
    [ORIGIN] = {.name = "_origin", .type = PX_COLUMN_TIME},
    [WORLD_SIZE] = {.name = "_world_size", .type = PX_COLUMN_COUNT},
    [MIXES_GROUPS] = {.name = "_mixes_groups", .type = PX_COLUMN_BOOLEAN},
    [COLLECTIVES] = {.name = "_collectives", .type = PX_COLUMN_COUNT},
};

/* The columns of the attachment, which has the name of the column that counts its rows. */
enum {
    START,
    END,
    HOST_START,
    HOST_END,
    SEQ,
    GROUP_AND_STEP, /* Small fields share a cell, as every rank's rows are held at once. */
    MARKS_AND_ROW,
    WIDTH
};

static const px_column_type types[WIDTH] = {
    [START] = PX_COLUMN_TIME,       [END] = PX_COLUMN_TIME, [HOST_START] = PX_COLUMN_TIME,
    [HOST_END] = PX_COLUMN_TIME,    [SEQ] = PX_COLUMN_ID,   [GROUP_AND_STEP] = PX_COLUMN_ID,
    [MARKS_AND_ROW] = PX_COLUMN_ID,
};

px_summary px_summary_of(const px_trace *trace) {
    px_summary summary = {0};
    if (__builtin_add_overflow(trace->base_ns, trace->first_ns, &summary.origin)) {
        summary.origin = INT64_MAX;
    }
    px_json about = px_json_of(px_trace_metadata(trace, "distributedInfo"));
    px_json_integer(px_json_member(about, "world_size"), &summary.world_size);
    summary.world_size = PX_MAX(summary.world_size, 0);
    return summary;
}

size_t px_summary_attach(px_table *table, const px_summary *summary) {
    size_t count = summary->collectives.count;
    px_attachment *rows =
        px_table_attach(table, summary_columns[COLLECTIVES].name, types, WIDTH, count);
    PX_FOR_EACH (it, &summary->collectives) {
        const px_cell cells[WIDTH] = {
            [START] = px_integer(it->start),
            [END] = px_integer(it->end),
            [HOST_START] = px_integer(it->host_start),
            [HOST_END] = px_integer(it->host_end),
            [SEQ] = px_integer(it->recorded_seq),
            [GROUP_AND_STEP] = px_integer((int64_t)px_key_pair(it->group, it->step)),
            [MARKS_AND_ROW] =
                px_integer((int64_t)px_key_pair(it->size_mark << 8 | it->kind, it->row)),
        };
        px_attachment_add_row(table, rows, cells);
    }
    const int64_t values[] = {[ORIGIN] = summary->origin,
                              [WORLD_SIZE] = summary->world_size,
                              [MIXES_GROUPS] = summary->mixes_groups,
                              [COLLECTIVES] = (int64_t)count};
    size_t row = px_table_add_row(table, NULL, 0);
    for (size_t i = 0; i < PX_COUNT_OF(values); i++) {
        px_table_set(table, row, px_table_add_column(table, &summary_columns[i]),
                     px_integer(values[i]));
    }
    return row;
}

static px_cell summary_cell(const px_table *table, size_t row, size_t column) {
    return px_table_cell(table, row, summary_columns[column].name);
}

px_indices px_summary_rows(const px_table *table, bool wanted, px_pool *pool) {
    uint32_t column = px_table_find(table, summary_columns[COLLECTIVES].name);
    px_indices rows = {0};
    for (uint32_t row = 0; row < table->row_count; row++) {
        if ((column != PX_NONE && table->columns.items[column].present[row]) == wanted) {
            PX_PUSH(pool, &rows, row);
        }
    }
    return rows;
}

/* Rows may come from another machine, so no count or time is trusted. */
size_t px_attached_share(const px_table *table, size_t row, const px_attachment *rows,
                         size_t next) {
    px_cell count = rows ? px_table_cell(table, row, rows->name) : px_null();
    return count.kind == PX_CELL_INTEGER
               ? PX_MIN((size_t)count.integer, px_attachment_row_count(rows) - next)
               : 0;
}

static px_collective collective_of(const int64_t *values) {
    int64_t start = px_summary_clamp(values[START]),
            host_start = px_summary_clamp(values[HOST_START]);
    return (px_collective){
        .start = start,
        .end = PX_MAX(px_summary_clamp(values[END]), start),
        .host_start = host_start,
        .host_end = PX_MAX(px_summary_clamp(values[HOST_END]), host_start),
        .recorded_seq = values[SEQ],
        .group = (uint32_t)(values[GROUP_AND_STEP] >> 32),
        .step = (uint32_t)values[GROUP_AND_STEP],
        .row = (uint32_t)values[MARKS_AND_ROW],
        .meeting = PX_NONE,
        .size_mark = (uint8_t)(values[MARKS_AND_ROW] >> 40),
        .kind = (uint8_t)(values[MARKS_AND_ROW] >> 32),
    };
}

px_summary px_summary_read(const px_table *table, size_t row, size_t *next, px_pool *pool) {
    const px_attachment *rows = px_table_attachment(table, summary_columns[COLLECTIVES].name);
    size_t count = rows && rows->width == WIDTH ? px_attached_share(table, row, rows, *next) : 0;
    px_summary summary = {summary_cell(table, row, ORIGIN).integer,
                          summary_cell(table, row, WORLD_SIZE).integer,
                          summary_cell(table, row, MIXES_GROUPS).integer,
                          {PX_NEW(pool, px_collective, count), count, count}};
    for (size_t i = 0; i < count; i++) {
        summary.collectives.items[i] = collective_of(px_attachment_row(rows, (*next)++));
    }
    return summary;
}
