#include "analysis/registry.h"

#include "analysis/graphs/unfold.h"
#include "analysis/selection.h"
#include "base/text.h"
#include "table/arrange.h"
#include "table/attachment.h"
#include "trace/gaps.h"

#define ANALYSIS(name) extern const px_analysis px_analysis_##name;
#include "analysis/registry.def"
#undef ANALYSIS

static const px_analysis *const analyses[] = {
#define ANALYSIS(name) &px_analysis_##name,
#include "analysis/registry.def" // NOLINT(readability-duplicate-include)
#undef ANALYSIS
};

static const px_column worker_columns[] = {
    {.name = "worker", .type = PX_COLUMN_TEXT, .help = "The process or file that the row is from"},
    {.name = "rank", .type = PX_COLUMN_ID, .help = "Its rank in a distributed job"},
};

typedef struct work {
    const px_trace *trace;
    const px_request *request;
    px_table *table;
    px_pool scratch;
} work;

const px_analysis *px_analysis_at(size_t index) {
    return index < PX_COUNT_OF(analyses) ? analyses[index] : NULL;
}

const px_analysis *px_analysis_find(const char *name) {
    for (size_t i = 0; i < PX_COUNT_OF(analyses); i++) {
        if (px_equal(analyses[i]->name, name)) {
            return analyses[i];
        }
    }
    return NULL;
}

static px_status run_analysis(void *context, px_error *error) {
    work *job = context;
    const px_analysis *analysis = job->request->analysis;
    px_query query = {.trace = job->trace, .request = job->request, .scratch = &job->scratch};
    for (size_t i = 0; i < analysis->column_count; i++) {
        px_table_add_column(job->table, &analysis->columns[i]);
    }
    for (size_t i = 0; analysis->by_window && i < analysis->by_window->column_count; i++) {
        px_table_add_column(job->table, &analysis->by_window->columns[i]);
    }
    px_status status = px_request_check(job->request, error);
    if (status == PX_OK && analysis->unfolds_graphs) {
        status = px_unfold_graphs(&query, error);
    }
    if (status == PX_OK && analysis->needs[0]) {
        px_trace_prepare(query.trace, analysis->needs[0], analysis->needs[1]);
    }
    if (status == PX_OK) {
        status = px_select(&query, job->table, error);
    }
    if (status == PX_OK) {
        status = analysis->run(&query, job->table, error);
    }
    if (status == PX_OK && analysis->unfolds_graphs) {
        px_note_graphs(&query, job->table);
    }
    return status;
}

static void note_gaps(work *job) {
    const px_trace *trace = job->trace->window ? job->trace->window->outline : job->trace;
    const px_intervals *gaps = px_trace_gaps(trace);
    if (!gaps->count || job->request->analysis->covers_gaps || job->request->takes_excerpt) {
        return;
    }
    const px_by_window *by_window = job->request->analysis->by_window;
    if (by_window && by_window->reads_samples && px_request_text(job->request, "step")) {
        return; /* A step in a gap still has its samples. */
    }
    px_interval asked = px_time_asked_for(trace, job->request);
    bool is_narrowed = asked.start > PX_ALL_TIME.start || asked.end < PX_ALL_TIME.end;
    if (px_meets_gap(gaps, asked) && (job->table->row_count || is_narrowed)) {
        job->table->notes.count = job->table->row_count ? job->table->notes.count : 0;
        px_table_note(
            job->table, "%sthis table covers only %s",
            job->table->row_count ? "" : "no rows: ", px_describe_detail(trace, &job->scratch));
    }
}

static px_status finish_rows(void *context, px_error *error) {
    work *job = context;
    const px_analysis *analysis = job->request->analysis;
    if (analysis->by_window && analysis->by_window->finish) {
        analysis->by_window->finish(job->table, &job->scratch);
    }
    note_gaps(job);
    return analysis->order ? px_table_sort(job->table, analysis->order, error) : PX_OK;
}

px_status px_finish_rows(const px_trace *trace, const px_request *request, px_table *table,
                         px_error *error) {
    work job = {trace, request, table, {.budget = trace->pool.budget}};
    px_status status = px_guard(finish_rows, &job, error);
    px_pool_clear(&job.scratch);
    return status;
}

px_status px_analyse_window(const px_trace *window, const px_request *request, px_table **out,
                            px_error *error) {
    px_budget *budget = window->pool.budget;
    work job = {window, request, px_table_new(budget), {.budget = budget}};
    px_status status = job.table ? px_guard(run_analysis, &job, error)
                                 : px_fail(error, PX_ERROR_LIMIT, "out of memory");
    px_pool_clear(&job.scratch);
    if (status != PX_OK) {
        px_table_free(job.table);
        job.table = NULL;
    }
    *out = job.table;
    return status;
}

px_status px_analyse(const px_trace *trace, const px_request *request, px_table **out,
                     px_error *error) {
    px_status status = px_analyse_window(trace, request, out, error);
    if (status == PX_OK && (status = px_finish_rows(trace, request, *out, error)) != PX_OK) {
        px_table_free(*out);
        *out = NULL;
    }
    return status;
}

void px_gather(px_table *all, const px_table *rows, const char *worker, int64_t rank) {
    /* Rows of several workers say whose they are, even if those of only one are left in the end. */
    if (all->columns.count) {
        all->columns.items[0].about.vital = true;
    }
    for (size_t i = all->columns.count; i < PX_COUNT_OF(worker_columns); i++) {
        px_table_add_column(all, &worker_columns[i]);
    }
    /* Known in advance, so that nothing fails once the rows are in. */
    px_strings_add(&all->pool, &all->strings, worker, strlen(worker));
    size_t first = all->row_count;
    px_table_append(all, rows);
    px_table_fill(all, 0, first, px_text(worker));
    px_table_fill(all, 1, first, px_integer_if(rank >= 0, rank));
}

void px_gather_in_place(px_table *rows, const char *worker, int64_t rank) {
    for (size_t i = PX_COUNT_OF(worker_columns); i-- > 0;) {
        size_t last = px_table_add_column(rows, &worker_columns[i]);
        px_table_column *columns = rows->columns.items, added = columns[last];
        memmove(columns + 1, columns, last * sizeof *columns);
        columns[0] = added;
    }
    px_table_fill(rows, 0, 0, px_text(worker));
    px_table_fill(rows, 1, 0, px_integer_if(rank >= 0, rank));
}

static void drop_unused_columns(px_table *table) {
    for (size_t column = table->columns.count; column-- > 0;) {
        const px_column *about = &table->columns.items[column].about;
        if (about->name[0] == '_' || (about->optional && px_table_column_is_empty(table, column))) {
            px_table_remove_column(table, column);
        }
    }
}

static px_status conclude(void *context, px_error *error) {
    work *job = context;
    const px_analysis *analysis = job->request->analysis;
    px_table *table = job->table;
    if (analysis->merge) {
        px_status status = analysis->merge(job->request, table, &job->scratch, error);
        if (status != PX_OK) {
            return status;
        }
    }
    const char *name = analysis->name_column ? px_request_text(job->request, "name") : NULL;
    if (name && table->row_count) {
        px_table_keep_matching(table, px_table_find(table, analysis->name_column), name);
        if (!table->row_count) {
            px_table_note(table, "no rows: no %s contains \"%s\"", analysis->name_column, name);
        }
    }
    if (!table->row_count && !table->notes.count && analysis->when_empty) {
        px_table_note(table, "no rows: %s", analysis->when_empty);
    }
    drop_unused_columns(table);
    px_table_drop_attachments(table);
    return PX_OK;
}

px_status px_conclude(const px_request *request, px_table *all, px_error *error) {
    work job = {NULL, request, all, {.budget = all->pool.budget}};
    px_status status = px_guard(conclude, &job, error);
    px_pool_clear(&job.scratch);
    return status;
}
