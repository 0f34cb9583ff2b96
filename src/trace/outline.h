/* A long recording is opened as an outline: a trace with all the steps and the metadata, but only
 * the first and the last few events. Its detail is read a window at a time, or as an excerpt.
 *
 * px_make_tables() takes an outline as it takes any trace. Nothing else should sum its events. */
#pragma once

#include "trace/intervals.h"

#define PX_ALL_TIME ((px_interval){-PX_MAX_TIME, PX_MAX_TIME + 1})

/* A trace of all that runs in some stretch of time, with the outline's base, extent and step
 * numbers. A span that began earlier has its true start, and one that goes on is cut at the end. */
typedef struct px_trace_window {
    const px_trace *outline;
    px_interval loaded;
    px_interval owned; /* What starts here counts in tables. The rest is its context. */
    bool starts_in_step, ends_in_step; /* Such a step is too large for one window. */
    bool has_samples;
    bool has_bare_operators; /* They lack their arguments, and their ties to the backward pass. */
} px_trace_window;

/* The bytes of events that were recorded before a time. */
typedef struct px_bulk {
    int64_t time;
    uint64_t before;
} px_bulk;

/* What to read: a window, or else all but a stretch, which may be empty. */
typedef struct px_trace_part {
    const px_trace_window *window;
    px_interval omitted;
} px_trace_part;

/* What an outline's reader leaves with it. */
typedef struct px_detail {
    PX_VECTOR(px_bulk) bulk; /* By time. */
    uint64_t size;           /* Bytes of events. */
    uint64_t overhead;       /* Bytes that each window has to read anew. */
    uint64_t samples_size;
    uint64_t window_size;                      /* 0: as suits the steps. */
    pthread_mutex_t reading;                   /* For the next two. */
    px_trace *_Atomic excerpt, *_Atomic whole; /* Once someone has asked for them. */
    pthread_mutex_t lock;
    px_pool pool;
    PX_VECTOR(px_finding) findings; /* Of all parts so far, under the lock. */
    px_status (*read)(const px_trace *outline, px_trace_part part, px_trace **out, px_error *error);
    void (*free)(struct px_detail *detail);
} px_detail;

static inline bool px_is_outline(const px_trace *trace) {
    return trace->detail != NULL;
}

/* Whether the trace has all the events of the recording's last steps. */
static inline bool px_has_the_end(const px_trace *trace) {
    return !trace->detail && (!trace->window || trace->window->loaded.end > trace->last_ns);
}

/* Any thread may call those that return a status, and they do not raise. With the first two, on
 * PX_OK the caller owns `*out`, and frees it before the outline. */

/* `window` gives all but the outline. */
px_status px_read_window(const px_trace *outline, px_trace_window window, px_trace **out,
                         px_error *error);

/* An ordinary trace with every step and sample, and about `size` bytes of the first and the latest
 * events. The time between those is a gap (gaps.h). */
px_status px_read_excerpt(const px_trace *outline, uint64_t size, px_trace **out, px_error *error);

/* The outline keeps what these read. Of any other trace they give that trace. */
px_status px_excerpt_of(const px_trace *trace, const px_trace **out, px_error *error);
px_status px_whole_of(const px_trace *trace, const px_trace **out, px_error *error);

/* Does to a small window what is to be done to a stretch, and returns the bytes of the result. */
typedef size_t px_trial(const px_trace *window, const void *context);

/* Refuses at once a stretch that cannot fit in the budget. `trial` may be NULL. */
px_status px_check_fit(const px_trace *outline, px_interval time, px_trial *trial,
                       const void *context, px_error *error);

static inline bool px_has_whole(const px_trace *outline) {
    return outline->detail->whole != NULL;
}

/* Whether px_excerpt_of() would leave nothing out. */
bool px_is_own_excerpt(const px_trace *outline);

/* Roughly. A plain span takes 16, and a PyTorch operator about 100. */
uint64_t px_bytes_before(const px_detail *detail, int64_t time);

/* The first time before which there are `bytes` or more; the end of all time if there is none. */
int64_t px_time_after_bytes(const px_detail *detail, uint64_t bytes);

/* The last time before which there are no more than `bytes`. There must be more in all. */
int64_t px_time_of_byte(const px_detail *detail, uint64_t bytes);

/* What lies between the first `head` and the last `tail` bytes. It may be empty. */
px_interval px_middle_of(const px_detail *detail, uint64_t head, uint64_t tail);

/* The outline's findings and those of its parts so far. May raise. */
size_t px_findings_so_far(const px_trace *outline, px_pool *pool, px_finding **findings);
