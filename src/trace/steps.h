/* A worker's steps. The device runs behind the host, so each is stretched over its device events.
 * Helper processes play no part. */
#pragma once

#include "trace/intervals.h"
#include "trace/links.h"
#include "trace/phase.h"

typedef struct px_step {
    int64_t number;
    uint32_t event;       /* PX_NONE for the one step of a trace that marks none. */
    bool incomplete;      /* It stays out of averages. */
    bool time_only;       /* The trace has none of its events. It is also incomplete. */
    size_t device_events; /* How many it owns. */
    px_interval host;
    px_interval stretched; /* The same as `host` if no step owns a device event. */
    int64_t reach;         /* The latest host end of this step and those before it. */

    px_phase phase;
    px_phase interruption; /* What interrupts it most, if that is more than a trifle. */
    int64_t interrupted;   /* How long it evaluates, saves a checkpoint or compiles. */
    bool is_other_kind;    /* Its phase, or its model, is not that of the usual steps. */
    bool is_unusual; /* That, or it is one of a few that are interrupted. Means leave it out. */

    /* Of a model's call or an engine's range. */
    uint32_t model;     /* That event, or PX_NONE. */
    int64_t turn;       /* Its place among the calls of one generate(), or -1. */
    int64_t tokens;     /* 0 if the trace does not tell. */
    int64_t recomputed; /* The earlier tokens of a sequence that a decode reads anew. */
} px_step;

typedef PX_VECTOR(px_step) px_step_list;

typedef struct px_steps {
    const px_step *items; /* By host start. There are none only if the trace holds no work. */
    size_t count;
    size_t complete_count;
    px_interval window;  /* Around the complete steps, stretched; around all if none is complete. */
    px_phase main_phase; /* That of the usual steps. */
} px_steps;

/* They are the ranges ProfilerStep#N or, in a program that does not train, the model's calls. May
 * raise. */
const px_steps *px_trace_steps(const px_trace *trace);
px_need px_need_steps;

/* For those who build lists of steps, or of other stretches of time. */
px_step px_stretch_of(const px_trace *trace, uint32_t event, px_phase phase);

/* The list must be by start. The first sets `stretched` and `device_events`, and may raise. The
 * second borrows the list. */
void px_stretch_steps(const px_trace *trace, px_step_list *list, px_pool *scratch);
px_steps px_steps_of(px_step_list *list);

/* The index of the first step whose host interval contains `interval`, ends included, or PX_NONE.
 */
uint32_t px_step_containing(const px_steps *steps, px_interval interval);

/* The index of the step that owns an activity, which is the one that contains its launch, or
 * PX_NONE. */
uint32_t px_step_of_activity(const px_trace *trace, const px_steps *steps, const px_links *links,
                             uint32_t activity);
