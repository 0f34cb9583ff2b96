#include "trace/roles.h"

#include "trace/args.h"

enum {
    UNKNOWN = 0xff
};

/* What is known by string id, each worked out when the string is first met. */
typedef struct memo {
    px_trace *trace;
    px_pool *scratch;
    uint8_t *role_of_category;
    uint8_t *role_of_host_name;
    uint8_t *subjects;   /* A bit for each under which the name's meaning is known. */
    px_string step_name; /* The first, or PX_NONE. */
} memo;

typedef struct extent {
    int64_t first, last;
} extent;

static void learn(memo *known, px_subject subject, px_string name, px_meaning more) {
    px_trace *trace = known->trace;
    trace->meanings[name].traits |= more.traits;
    trace->meanings[name].operation |= more.operation;
    trace->all_names.traits |= more.traits;
    known->subjects[name] |= 1 << subject;
}

static inline px_meaning meaning_as(memo *known, px_subject subject, px_string name) {
    if (PX_UNLIKELY(!(known->subjects[name] >> subject & 1))) {
        learn(known, subject, name,
              px_meaning_of(subject, px_trace_text(known->trace, name), known->scratch));
    }
    return known->trace->meanings[name];
}

static px_role role_of_category(memo *known, px_string category) {
    switch (category) {
    case PX_S_CPU_OP:
        return PX_ROLE_OPERATOR;
    case PX_S_USER_ANNOTATION:
    case PX_S_NVTX:
        return PX_ROLE_ANNOTATION;
    case PX_S_PYTHON_FUNCTION:
        return PX_ROLE_PYTHON;
    case PX_S_KERNEL:
    case PX_S_MTIA_CCP_EVENTS:
        return PX_ROLE_KERNEL;
    case PX_S_GPU_MEMCPY:
        return PX_ROLE_MEMCPY;
    case PX_S_GPU_MEMSET:
        return PX_ROLE_MEMSET;
    case PX_S_TORCH_PHASE:
        return PX_ROLE_PHASE;
    case PX_S_CUDA_SYNC:
        return PX_ROLE_SYNC;
    default:
        return px_meaning_has(meaning_as(known, PX_SUBJECT_CATEGORY, category),
                              PX_TRAIT_HOLDS_CALLS)
                   ? PX_ROLE_LAUNCH
                   : PX_ROLE_OTHER;
    }
}

/* Older PyTorch filed steps and annotations as operators, so the name overrules the category. */
static px_role role_of_host_name(memo *known, px_string name) {
    int64_t number;
    if (px_step_number(px_trace_text(known->trace, name), &number)) {
        /* Each step has a name of its own, and all of them mean the same. */
        known->step_name = known->step_name == PX_NONE ? name : known->step_name;
        learn(known, PX_SUBJECT_HOST, name, meaning_as(known, PX_SUBJECT_HOST, known->step_name));
        return PX_ROLE_STEP;
    }
    px_meaning meaning = meaning_as(known, PX_SUBJECT_HOST, name);
    return px_meaning_has(meaning, PX_TRAIT_LOADS)      ? PX_ROLE_LOADER
           : px_meaning_has(meaning, PX_TRAIT_IS_RANGE) ? PX_ROLE_ANNOTATION
                                                        : PX_ROLE_OPERATOR;
}

/* MTIA has one category for all that its device does. */
static px_role role_on_mtia(px_meaning meaning) {
    return px_meaning_has(meaning, PX_TRAIT_MTIA_MARKER) ? PX_ROLE_OTHER
           : px_meaning_has(meaning, PX_TRAIT_MTIA_COPY) ? PX_ROLE_MEMCPY
                                                         : PX_ROLE_KERNEL;
}

static px_role role_of_span(memo *known, uint32_t event, px_string category, px_string name) {
    if (known->role_of_category[category] == UNKNOWN) {
        known->role_of_category[category] = role_of_category(known, category);
    }
    px_role role = known->role_of_category[category];
    px_arg module;
    switch (role) {
    case PX_ROLE_OPERATOR:
    case PX_ROLE_ANNOTATION:
        if (known->role_of_host_name[name] == UNKNOWN) {
            known->role_of_host_name[name] = role_of_host_name(known, name);
        }
        return known->role_of_host_name[name] == PX_ROLE_OPERATOR ? role
                                                                  : known->role_of_host_name[name];
    case PX_ROLE_PYTHON:
        return px_arg_find(known->trace, event, PX_S_PYTHON_MODULE_ID, &module) ? PX_ROLE_MODULE
                                                                                : role;
    case PX_ROLE_LAUNCH:
        meaning_as(known, PX_SUBJECT_CALL, name);
        return role;
    case PX_ROLE_SYNC:
        meaning_as(known, PX_SUBJECT_SYNC, name);
        return role;
    case PX_ROLE_PHASE:
        meaning_as(known, PX_SUBJECT_PHASE, name);
        return role;
    case PX_ROLE_OTHER:
        if (category == PX_S_GPU_USER_ANNOTATION) {
            meaning_as(known, PX_SUBJECT_HOST, name); /* It repeats a host range's name. */
        }
        return role;
    default: {
        px_meaning meaning = meaning_as(known, PX_SUBJECT_ACTIVITY, name);
        return category == PX_S_MTIA_CCP_EVENTS ? role_on_mtia(meaning) : role;
    }
    }
}

static uint8_t *new_memo(const px_trace *trace, px_pool *scratch) {
    size_t count = trace->strings.entries.count;
    return memset(px_pool_resize(scratch, NULL, count, 1), UNKNOWN, count);
}

static void widen(extent *all, int64_t start, int64_t duration) {
    all->first = PX_MIN(all->first, start);
    all->last = PX_MAX(all->last, start + duration);
}

/* Checked once here, so that no table has to test its sums for overflow. */
static int64_t add_duration(int64_t total, int64_t duration) {
    if (duration > PX_MAX_TIME - total) {
        px_raise(PX_ERROR_LIMIT, "the durations add up to more than the limit of 146 years");
    }
    return total + duration;
}

void px_assign_roles(px_trace *trace, px_pool *scratch) {
    trace->events.role = px_pool_resize(&trace->pool, NULL, trace->events.count, 1);
    const px_events events = trace->events; /* A copy, which storing a role cannot alias. */
    trace->meanings = PX_NEW(&trace->pool, px_meaning, trace->strings.entries.count);
    memo known = {trace,
                  scratch,
                  new_memo(trace, scratch),
                  new_memo(trace, scratch),
                  PX_NEW(scratch, uint8_t, trace->strings.entries.count),
                  PX_NONE};
    const uint8_t *host_roles = known.role_of_host_name;
    int64_t total = 0;
    extent work = {INT64_MAX, INT64_MIN}, others = work;
    for (uint32_t event = 0; event < events.count; event++) {
        bool timed = !(events.flags[event] & (PX_EVENT_IGNORED | PX_EVENT_NO_START));
        char phase = events.phase[event];
        px_role role = PX_ROLE_OTHER;
        if (timed && phase == 'X') {
            int64_t start = events.start[event], duration = events.duration[event];
            px_string category = events.category[event], name = events.name[event];
            role = category == PX_S_CPU_OP && host_roles[name] == PX_ROLE_OPERATOR
                       ? PX_ROLE_OPERATOR /* Nearly all of them. */
                       : role_of_span(&known, event, category, name);
            total = add_duration(total, duration);
            if (role != PX_ROLE_OTHER) {
                widen(&work, start, duration);
            } else if (start + duration != 0) {
                widen(&others, start, duration);
            }
        } else if (timed && events.name[event] == PX_S_MEMORY && (phase == 'i' || phase == 'I')) {
            role = PX_ROLE_MEMORY;
            widen(&work, events.start[event], 0);
        }
        events.role[event] = role;
        trace->role_count[role]++;
    }
    extent chosen = work.first <= work.last ? work : others;
    if (chosen.first <= chosen.last) {
        trace->first_ns = chosen.first;
        trace->last_ns = chosen.last;
    }
}
