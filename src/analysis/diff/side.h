/* One trace, summed over the steps that count. Everything here may raise. */
#pragma once

#include "analysis/diff/diff.h"

typedef struct px_name_total {
    px_string category, name; /* Here and below, in the side's strings. */
    int64_t calls, duration;
    int64_t share; /* Of the steps' time. */
} px_name_total;

/* The steps' time outside all operators, by the samples in it. */
typedef struct px_line_total {
    px_string cause, place;
    px_string function; /* Equal for the lines of one function that have the same cause. */
    int32_t number;
    int64_t share;
} px_line_total;

/* A statistic of the step. */
typedef struct px_timing {
    double ns;
    double scatter; /* Between the steps. */
    /* The share of such steps that was a wait for a core, and the time without. NaN if unknown. */
    double queued, with_core;
} px_timing;

typedef struct px_amount {
    int64_t calls, host, device;
} px_amount;

typedef enum px_anchor_kind {
    PX_ANCHOR_STEP,
    PX_ANCHOR_MODULE,
    PX_ANCHOR_BACKWARD, /* A module's twin. */
    PX_ANCHOR_LOADER,
    PX_ANCHOR_ANNOTATION,
    PX_ANCHOR_OPERATOR, /* One that has an anchor inside it. */
} px_anchor_kind;

/* The nth call of a name within its parent, over all calls of that parent. Anchor 0 is the step. */
typedef struct px_anchor {
    px_anchor_kind kind;
    px_string name;
    uint32_t parent, first_child, next; /* PX_NONE where there is none. */
    px_amount amount;
} px_anchor;

/* A gap is a stretch of plain operators. Each anchor has two. */
static inline uint32_t px_gap_inside(uint32_t anchor) {
    return 2 * anchor; /* Before its first child. */
}

static inline uint32_t px_gap_after(uint32_t anchor) {
    return 2 * anchor + 1;
}

enum {
    PX_HOST_SELF,
    PX_HOST_TOTAL,
    PX_DEVICE_SELF,
    PX_DEVICE_TOTAL,
    PX_OPERATOR_TIMES
};

typedef struct px_gap_operator {
    uint32_t gap;
    px_string name;
    int64_t calls, times[PX_OPERATOR_TIMES];
} px_gap_operator;

struct px_side {
    px_pool pool;
    px_strings strings;
    px_step_times steps;
    bool marked;
    px_phase phase;       /* The one that was asked for. */
    px_phase usual_phase; /* That of the steps. */
    int64_t interrupted;  /* The time of evaluations, checkpoints and compiling that is left out. */
    px_timing figures[PX_STATISTIC_COUNT];
    double fastest_step, busy_threads;
    PX_VECTOR(px_name_total) totals;
    PX_VECTOR(px_line_total) lines;
    bool has_lines;               /* The trace has samples or Python calls. */
    int64_t backlog, unnamed;     /* With the shares of totals and lines, they make up the steps. */
    PX_VECTOR(px_anchor) anchors; /* Empty without the tree. */
    PX_VECTOR(px_amount) gaps;    /* Of the outermost operators in each. */
    PX_VECTOR(px_gap_operator) operators;
};

static inline const char *px_side_text(const px_side *side, px_string id) {
    return px_strings_text(&side->strings, id);
}

/* A side under construction. */
typedef struct px_side_builder {
    const px_trace *trace;
    px_side *side;
    px_pool scratch;
    uint32_t *copied; /* By the trace's string: the side's, plus one. */
    bool with_tree;
    px_phase phase;
    const px_links *links;
    const px_steps *steps;
    px_intervals time; /* Of the steps that count, stretched. */
    px_map total_by_name;
} px_side_builder;

px_string px_side_copy(px_side_builder *builder, px_string text);

/* The total that the event counts in, made if need be. The pointer lasts until the next call. */
px_name_total *px_side_total(px_side_builder *builder, uint32_t event);

void px_side_add_shares(px_side_builder *builder);
void px_side_add_figures(px_side_builder *builder);
void px_side_add_tree(px_side_builder *builder);
