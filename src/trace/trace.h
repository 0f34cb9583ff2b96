/* One worker's trace: columns of integers with interned strings. It is read-only once built, and
 * any number of threads may read it. An event is an index into the columns, in file order. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

#include "base/strings.h"
#include "trace/findings.h"
#include "trace/known.h"
#include "trace/vocabulary.h"

/* What a span ("X") is to the tables. Every other event has PX_ROLE_OTHER, but for [memory]. */
typedef enum px_role {
    PX_ROLE_OTHER,
    PX_ROLE_OPERATOR,
    PX_ROLE_ANNOTATION,
    PX_ROLE_LOADER, /* An annotation that waits for a data loader. */
    PX_ROLE_STEP,
    PX_ROLE_MODULE,
    PX_ROLE_PYTHON, /* A Python call that is no module. */
    PX_ROLE_LAUNCH, /* Any runtime or driver call. */
    PX_ROLE_KERNEL,
    PX_ROLE_MEMCPY,
    PX_ROLE_MEMSET,
    PX_ROLE_SYNC,   /* cuda_sync */
    PX_ROLE_MEMORY, /* The instant [memory]. */
    PX_ROLE_PHASE,  /* Our recorder's range around a model's call, a backward pass and the like. */
    PX_ROLE_COUNT
} px_role;

/* Sets of roles. */
#define PX_ROLE_BIT(role) (1U << (role))
enum {
    PX_ROLES_ANNOTATION = PX_ROLE_BIT(PX_ROLE_ANNOTATION) | PX_ROLE_BIT(PX_ROLE_LOADER),
    PX_ROLES_NODE = PX_ROLE_BIT(PX_ROLE_OPERATOR) | PX_ROLES_ANNOTATION |
                    PX_ROLE_BIT(PX_ROLE_STEP) | PX_ROLE_BIT(PX_ROLE_MODULE),
    PX_ROLES_ACTIVITY =
        PX_ROLE_BIT(PX_ROLE_KERNEL) | PX_ROLE_BIT(PX_ROLE_MEMCPY) | PX_ROLE_BIT(PX_ROLE_MEMSET),
};

enum {
    PX_EVENT_UNFINISHED = 1 << 0,  /* Still open when its process died or the recording ended. */
    PX_EVENT_INCOMPLETE = 1 << 1,  /* A step that the reader knows to be partial. */
    PX_EVENT_NO_START = 1 << 2,    /* The file gave no usable time. */
    PX_EVENT_NO_DURATION = 1 << 3, /* A span for which the file gave none, or a negative one. */
    PX_EVENT_IGNORED = 1 << 4,     /* Its time is impossible: in no table, but kept by writers. */
    PX_EVENT_RESUMED = 1 << 5,     /* What follows a gap (gaps.h) of a span that began before it. */
};

/* 146 years. In the events that tables count, starts and ends lie within this of zero, and all
 * durations add up to no more. So any difference of times, and any sum of durations, fits. */
#define PX_MAX_TIME (INT64_MAX / 2)

typedef struct px_events {
    size_t count, capacity;
    int64_t *start;      /* Nanoseconds from the trace's base_ns. */
    int64_t *duration;   /* Nanoseconds, never negative; 0 for all but spans. */
    px_string *name;     /* PX_S_EMPTY if there is none. */
    px_string *category; /* Under today's name; PX_S_EMPTY if there is none. */
    uint32_t *track;
    uint32_t *args; /* An offset into `arg_bytes` (args.h). */
    char *phase;    /* Chrome's letter. A paired B and E are one X. */
    uint8_t *role;
    uint8_t *flags;
} px_events;

/* A thread or a stream. Ids are kept as text, so "25738" and 25738 are the same. */
typedef struct px_track {
    px_string pid, tid;
    bool helper; /* It belongs to a helper process, such as a DataLoader worker. */
} px_track;

/* A key of the file's top level, other than the events and the base time. */
typedef struct px_metadata {
    px_string key;
    px_string json; /* Valid JSON, with no space outside strings. */
} px_metadata;

/* A structure that is worked out from the events on first use, and then kept. */
typedef struct px_trace px_trace;
typedef const void *px_derivation(const px_trace *trace, px_pool *pool, px_pool *scratch);

struct px_trace {
    px_pool pool;
    px_strings strings;
    px_events events;
    px_bytes arg_bytes;
    PX_VECTOR(px_track) tracks; /* Some may have no events. */
    PX_VECTOR(px_metadata) metadata;
    PX_VECTOR(px_finding) findings;
    size_t role_count[PX_ROLE_COUNT];
    px_meaning *meanings; /* By string: of the names of events that have a role. */
    px_meaning all_names; /* The traits that any of those has. */
    int64_t base_ns;      /* Unix time of start 0; 0 if the file gave none. */
    int64_t rank;         /* -1 if unknown. */
    /* The first start and last end of the events with a role, else of all spans. Markers and the
     * profiler's own spans, whose times can be absurd, play no part. */
    int64_t first_ns, last_ns;
    struct px_samples *samples;           /* NULL if it has none. See samples.h. */
    const struct px_graphs *given_graphs; /* Borrowed: the captures of --graphs, or NULL. */
    const px_trace
        *folded; /* For a trace whose graphs are unfolded: the one that it is made from. */
    struct px_derived *derived;
    unsigned threads;                     /* That its tables may use; 0 counts as 1. */
    struct px_detail *detail;             /* Of an outline (outline.h); else NULL. */
    const struct px_trace_window *window; /* Of a window of an outline; else NULL. */
};

void px_trace_free(px_trace *trace);

/* The bytes that it holds, derived structures included. */
size_t px_trace_size(const px_trace *trace);

/* Returns what `derive` makes, running it only the first time. Any thread may call this, and a
 * derivation may use others. The result lives in `pool`; `scratch` is freed afterwards. Raises. */
const void *px_trace_derived(const px_trace *trace, px_derivation *derive);

/* Asks for derived structures that are about to be needed. */
typedef void px_need(const px_trace *trace);

/* Whether the trace is large and has threads to spare. */
bool px_trace_is_worth_threads(const px_trace *trace);

/* Meets both needs side by side, if the trace is worth threads. What fails is left to fail again
 * when it is asked for. */
void px_trace_prepare(const px_trace *trace, px_need *first, px_need *second);

/* Steps and phases are those of this trace, since a graph's calls did not run at its replay. */
static inline const px_trace *px_as_recorded(const px_trace *trace) {
    return trace->folded ? trace->folded : trace;
}

static inline const char *px_trace_text(const px_trace *trace, px_string id) {
    return px_strings_text(&trace->strings, id);
}

/* The id of `text`, or PX_NONE if the trace has no such string. */
px_string px_trace_find(const px_trace *trace, const char *text);

/* The JSON text of a top-level key, or NULL. */
const char *px_trace_metadata(const px_trace *trace, const char *key);

static inline const char *px_event_name(const px_trace *trace, uint32_t event) {
    return px_trace_text(trace, trace->events.name[event]);
}

static inline int64_t px_event_end(const px_trace *trace, uint32_t event) {
    return trace->events.start[event] + trace->events.duration[event];
}

static inline bool px_event_is(const px_trace *trace, uint32_t event, unsigned roles) {
    return PX_ROLE_BIT(trace->events.role[event]) & roles;
}

/* A kernel and an operator may share a name, so ask only about the trait's own subject. */
static inline bool px_event_has(const px_trace *trace, uint32_t event, px_trait trait) {
    return px_meaning_has(trace->meanings[trace->events.name[event]], trait);
}

static inline px_operation px_event_operation(const px_trace *trace, uint32_t event) {
    return trace->meanings[trace->events.name[event]].operation;
}

/* Whether any event has the trait. */
static inline bool px_trace_has(const px_trace *trace, px_trait trait) {
    return px_meaning_has(trace->all_names, trait);
}

/* The events that have one of `roles`, in file order. */
px_indices px_trace_events(const px_trace *trace, unsigned roles, px_pool *pool);

/* Those of them that have the trait. */
px_indices px_trace_events_with(const px_trace *trace, unsigned roles, px_trait trait,
                                px_pool *pool);
