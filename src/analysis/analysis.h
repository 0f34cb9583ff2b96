/* An analysis is a function from one worker's trace to a table, with the data that describes it.
 * The command line, its help, the docs and the libraries all read this one definition. */
#pragma once

#include "table/fold.h"
#include "trace/trace.h"

typedef enum px_parameter_type {
    PX_PARAMETER_TEXT,
    PX_PARAMETER_FLAG,
    PX_PARAMETER_INTEGER,  /* Not negative. */
    PX_PARAMETER_REAL,     /* Above zero. */
    PX_PARAMETER_DURATION, /* "30us", "1.5ms"; a bare number is microseconds. */
    PX_PARAMETER_CHOICE,   /* One of the words in `value_name`, which "|" separates. */
} px_parameter_type;

typedef struct px_parameter {
    const char *name; /* As a flag, without its dashes. */
    px_parameter_type type;
    const char *value_name; /* For help: "NAME", "name|shape|stack". */
    const char *help;
    const char *preset; /* The value when none is given; may be NULL. */
    bool required;
} px_parameter;

/* The common parameters that an analysis takes (selection.h). */
enum {
    PX_FILTER_STEP = 1 << 0,     /* --step */
    PX_FILTER_WITHIN = 1 << 1,   /* --within, --instance */
    PX_FILTER_TIME = 1 << 2,     /* --from, --to */
    PX_FILTER_CHILDREN = 1 << 3, /* --children */
    PX_FILTER_PHASE = 1 << 4,    /* --phase */
    PX_FILTER_ALL =
        PX_FILTER_STEP | PX_FILTER_PHASE | PX_FILTER_WITHIN | PX_FILTER_TIME | PX_FILTER_CHILDREN,
};

typedef struct px_request px_request;

typedef struct px_query {
    const px_trace *trace;
    const px_request *request;
    px_pool *scratch;                     /* Freed when the analysis returns. */
    const struct px_selection *selection; /* What the common parameters leave in. */
} px_query;

/* How a table is made from the windows of a long recording (runs/windows.h): `run` gets each,
 * counts only what its selection leaves in, and the rows are folded. */
typedef struct px_by_window {
    const px_fold_rule *rules;
    size_t rule_count;
    const px_column *columns; /* More of them, for the rules, with names that start with "_". */
    size_t column_count;
    bool reads_samples;
    /* Optional: whether the request needs no more of an operator than its name, time and launches.
     */
    bool (*takes_bare_operators)(const px_request *request);
    /* Optional: the last word on one worker's rows, whether they were folded or not. May raise. */
    void (*finish)(px_table *table, px_pool *scratch);
} px_by_window;

#define PX_RULES(array) .rules = (array), .rule_count = PX_COUNT_OF(array)

typedef struct px_analysis {
    const char *name;
    const char *help; /* One line. */
    const px_column *columns;
    size_t column_count;
    const px_parameter *parameters;
    size_t parameter_count;
    unsigned filters;
    const char *name_column; /* What --name filters; NULL if it has no such parameter. */
    const char *order;       /* For px_table_sort(), within each worker; NULL keeps the order. */
    const char *when_empty;  /* Why there may be no rows, and the recording option that helps. */
    bool unfolds_graphs;     /* It sees them as if they had run eagerly (graphs/unfold.h). */
    bool hidden;             /* It serves the libraries, and is left out of help and the docs. */
    px_need *needs[2];       /* Optional: what `run` derives, in two halves for two threads. */

    const px_by_window *by_window; /* NULL: it needs all that it covers at once. */
    bool takes_excerpt;            /* An excerpt of a long recording will do for that. */
    bool covers_gaps; /* It needs no detail, so a gap (trace/gaps.h) costs it no rows. */

    /* Adds one worker's rows to `table`, which has the columns above. It may add columns and
     * notes, and may raise. A note replaces `when_empty`. Rows must not depend on string ids. */
    px_status (*run)(const px_query *query, px_table *table, px_error *error);

    /* Optional: revises the rows of all workers, which by then start with `worker` and `rank`. It
     * sees no trace, so `run` hands it what it needs in extra columns whose names start with "_",
     * and in attachments (table/attachment.h). Both are removed afterwards. */
    px_status (*merge)(const px_request *request, px_table *table, px_pool *scratch,
                       px_error *error);
} px_analysis;

#define PX_COLUMNS(array) .columns = (array), .column_count = PX_COUNT_OF(array)
#define PX_PARAMETERS(array) .parameters = (array), .parameter_count = PX_COUNT_OF(array)

enum {
    PX_MAX_SETTINGS = 24
};

/* An analysis with values for its parameters. It borrows their text. */
struct px_request {
    const px_analysis *analysis;
    bool counted_steps; /* Only the steps that means are taken over, as on the summary page. */
    bool takes_excerpt; /* As if the analysis did. The caller says what the rows cover. */
    const _Atomic bool *cancelled; /* May be NULL. Once set, work by window soon ends. */
    size_t count;
    struct {
        const px_parameter *parameter;
        const char *value;
    } settings[PX_MAX_SETTINGS];
};

/* The analysis's own parameters, then the common ones that it takes; NULL past the last. */
const px_parameter *px_analysis_parameter(const px_analysis *analysis, size_t index);

/* Checks the value against the parameter's type. A flag's value is "true" or "false". */
px_status px_request_set(px_request *request, const char *name, const char *value, px_error *error);

/* Fails if a required parameter has no value. */
px_status px_request_check(const px_request *request, px_error *error);

/* The value that was set, else the preset, else NULL, false or 0. */
const char *px_request_text(const px_request *request, const char *name);
bool px_request_flag(const px_request *request, const char *name);
int64_t px_request_integer(const px_request *request, const char *name); /* Durations in ns. */
double px_request_real(const px_request *request, const char *name);
