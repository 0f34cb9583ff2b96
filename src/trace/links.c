#include "trace/links.h"

#include "base/sort.h"
#include "base/text.h"
#include "trace/args.h"

enum {
    FOLLOWERS = PX_ROLES_ACTIVITY | PX_ROLE_BIT(PX_ROLE_SYNC)
};

/* The events of some roles that have a correlation id. */
typedef struct correlated {
    const px_trace *trace;
    px_indices events;
    int64_t *ids;    /* Beside `events`. */
    uint32_t *order; /* Places in `events`, by id and then by start. */
} correlated;

static uint32_t event_at(const correlated *list, size_t rank) {
    return list->events.items[list->order[rank]];
}

static int64_t id_at(const correlated *list, size_t rank) {
    return list->ids[list->order[rank]];
}

static int by_id_and_start(const void *context, uint32_t a, uint32_t b) {
    const correlated *list = context;
    const int64_t *start = list->trace->events.start;
    return list->ids[a] != list->ids[b]
               ? PX_ORDER(list->ids[a], list->ids[b])
               : PX_ORDER(start[list->events.items[a]], start[list->events.items[b]]);
}

static correlated correlate(const px_trace *trace, unsigned roles, px_pool *scratch) {
    correlated list = {.trace = trace, .events = px_trace_events(trace, roles, scratch)};
    list.ids = px_pool_resize(scratch, NULL, list.events.count, sizeof *list.ids);
    list.order = px_pool_resize(scratch, NULL, list.events.count, sizeof *list.order);
    uint32_t kept = 0;
    PX_FOR_EACH (event, &list.events) {
        list.events.items[kept] = *event;
        list.order[kept] = kept;
        kept += px_arg_integer(trace, *event, PX_S_CORRELATION, &list.ids[kept]);
    }
    list.events.count = kept;
    px_sort(scratch, list.order, kept, by_id_and_start, &list);
    return list;
}

static int64_t external_id(const px_trace *trace, uint32_t event) {
    int64_t id = 0;
    px_arg_integer(trace, event, PX_S_EXTERNAL_ID, &id);
    return id;
}

/* The launches that their correlation id does not tell apart. */
typedef struct rivals {
    px_map shared_ids; /* Under rival_key(), with no External id. */
    px_map by_key;     /* The launch whose turn it is. */
    px_map next;       /* By launch: the next of its operator, where the id is 0. */
    px_map taken;      /* The launches among those that have an activity. */
} rivals;

static uint64_t rival_key(int64_t id, px_string process, int64_t external) {
    return px_hash_pair(px_hash_pair((uint64_t)id, id ? process : 0), (uint64_t)external);
}

static px_string process_of(const px_trace *trace, uint32_t event) {
    return trace->tracks.items[trace->events.track[event]].pid;
}

/* From the last to the first, so that each operator's first launch stays in the map. Calls that
 * queue nothing lack an id too, and come into question only if the operator has no other. */
static void note_unnumbered(const correlated *launches, rivals *found, px_pool *scratch) {
    const px_trace *trace = launches->trace;
    size_t end = 0;
    while (end < launches->events.count && id_at(launches, end) <= 0) {
        end++;
    }
    for (size_t rank = end; rank-- > 0 && !id_at(launches, rank);) {
        uint32_t launch = event_at(launches, rank);
        int64_t external = external_id(trace, launch);
        uint64_t key = rival_key(0, 0, external);
        uint32_t later = external ? px_map_get(&found->by_key, key) : PX_NONE;
        bool later_queues = later != PX_NONE && px_event_has(trace, later, PX_TRAIT_QUEUES_WORK);
        if (external && (!later_queues || px_event_has(trace, launch, PX_TRAIT_QUEUES_WORK))) {
            px_map_set(scratch, &found->by_key, key, launch);
            if (later_queues) {
                px_map_set(scratch, &found->next, launch, later);
            }
        }
    }
}

static void note_repeat(const px_trace *trace, int64_t id, uint32_t first, uint32_t repeat,
                        rivals *found, px_pool *scratch) {
    int64_t external = external_id(trace, repeat);
    if (id && external && external != external_id(trace, first)) {
        px_string process = process_of(trace, first);
        px_map_set(scratch, &found->shared_ids, rival_key(id, process, 0), 0);
        px_map_add(scratch, &found->by_key, rival_key(id, process, external), repeat);
    }
}

/* A driver call inside a runtime call repeats its id. Keeps each process's earliest. */
static void drop_repeats(correlated *launches, rivals *found, px_pool *scratch) {
    const px_trace *trace = launches->trace;
    px_map latest = {0}; /* By process: its last kept launch, among those of repeated ids. */
    uint32_t kept = 0, first = 0;
    for (size_t rank = 0; rank < launches->events.count; rank++) {
        if (!kept || id_at(launches, rank) != id_at(launches, first)) {
            first = kept;
        } else {
            px_string process = process_of(trace, event_at(launches, rank));
            uint32_t earlier = process == process_of(trace, event_at(launches, first))
                                   ? first
                                   : px_map_get(&latest, process);
            if (earlier != PX_NONE && earlier >= first) {
                note_repeat(trace, id_at(launches, rank), event_at(launches, earlier),
                            event_at(launches, rank), found, scratch);
                continue;
            }
            px_map_set(scratch, &latest, process, kept);
        }
        launches->order[kept++] = launches->order[rank];
    }
    launches->events.count = kept;
}

static bool is_shared(const px_trace *trace, const rivals *found, int64_t id, uint32_t launch) {
    return found->shared_ids.count &&
           px_map_get(&found->shared_ids, rival_key(id, process_of(trace, launch), 0)) != PX_NONE;
}

static uint32_t shared_launch(const px_trace *trace, const rivals *found, int64_t id,
                              uint32_t earliest, uint32_t follower) {
    uint32_t named = px_map_get(
        &found->by_key, rival_key(id, process_of(trace, earliest), external_id(trace, follower)));
    return named == PX_NONE ? earliest : named;
}

/* An operator's activities take its launches in turn, but none that began after them. */
static uint32_t unnumbered_launch(const px_trace *trace, rivals *found, uint32_t follower,
                                  px_pool *scratch) {
    uint64_t key = rival_key(0, 0, external_id(trace, follower));
    uint32_t launch = px_map_get(&found->by_key, key);
    if (launch == PX_NONE || !px_event_is(trace, follower, PX_ROLES_ACTIVITY)) {
        return PX_NONE;
    }
    uint32_t next = px_map_get(&found->next, launch);
    if (px_map_add(scratch, &found->taken, launch, follower) != follower && next != PX_NONE &&
        trace->events.start[next] <= trace->events.start[follower]) {
        px_map_set(scratch, &found->by_key, key, next);
        px_map_set(scratch, &found->taken, next, follower);
        return next;
    }
    return launch;
}

/* Moves `*at` to the launch of the follower at `rank`. Both lists are in the same order. */
static bool seek_launch(const correlated *launches, size_t *at, const correlated *followers,
                        size_t rank) {
    const int64_t *start = launches->trace->events.start;
    size_t count = launches->events.count;
    int64_t id = id_at(followers, rank);
    while (*at < count && id_at(launches, *at) < id) {
        ++*at;
    }
    while (*at + 1 < count && id_at(launches, *at + 1) == id &&
           start[event_at(launches, *at + 1)] <= start[event_at(followers, rank)]) {
        ++*at;
    }
    return *at < count && id_at(launches, *at) == id;
}

static int by_launch(const void *context, uint32_t a, uint32_t b) {
    const uint32_t *link = context;
    return PX_ORDER(link[a], link[b]);
}

/* Each launch's activities follow one another in `activities`. */
static const uint32_t *list_activities(const px_indices *activities, uint32_t *link,
                                       size_t launch_count, px_pool *pool) {
    uint32_t *lists =
        PX_NEW(pool, uint32_t, 1 + activities->count + PX_MIN(activities->count, launch_count));
    uint32_t count = 1;
    PX_FOR_EACH (activity, activities) {
        uint32_t *list = &link[link[*activity] - 1];
        *list = *list ? *list : count++;
        lists[*list]++;
        lists[count++] = *activity;
    }
    return lists;
}

static const void *derive_links(const px_trace *trace, px_pool *pool, px_pool *scratch) {
    px_links *links = PX_NEW(pool, px_links, 1);
    if (!trace->role_count[PX_ROLE_LAUNCH]) {
        links->lists = PX_NEW(pool, uint32_t, 1);
        return links;
    }
    correlated launches = correlate(trace, PX_ROLE_BIT(PX_ROLE_LAUNCH), scratch);
    correlated followers = correlate(trace, FOLLOWERS, scratch);
    rivals found = {0};
    note_unnumbered(&launches, &found, scratch);
    drop_repeats(&launches, &found, scratch);
    uint32_t *link = PX_NEW(pool, uint32_t, trace->events.count);
    px_indices activities = {0}, ambiguous = {0};
    PX_RESERVE(scratch, &activities, followers.events.count);
    for (size_t rank = 0, at = 0; rank < followers.events.count; rank++) {
        if (!seek_launch(&launches, &at, &followers, rank)) {
            continue;
        }
        uint32_t follower = event_at(&followers, rank), launch = event_at(&launches, at);
        int64_t id = id_at(&followers, rank);
        bool is_activity = px_event_is(trace, follower, PX_ROLES_ACTIVITY);
        if (PX_UNLIKELY(!id || is_shared(trace, &found, id, launch))) {
            launch = id ? shared_launch(trace, &found, id, launch, follower)
                        : unnumbered_launch(trace, &found, follower, scratch);
            if (is_activity) {
                PX_PUSH(pool, &ambiguous, follower);
            }
        }
        link[follower] = launch + 1;
        if (is_activity && launch != PX_NONE) {
            activities.items[activities.count++] = follower;
        }
    }
    if (ambiguous.count) {
        px_sort(scratch, activities.items, activities.count, by_launch, link);
    }
    *links = (px_links){link,
                        list_activities(&activities, link, trace->role_count[PX_ROLE_LAUNCH], pool),
                        {ambiguous.items, ambiguous.count}};
    return links;
}

const px_links *px_trace_links(const px_trace *trace) {
    return px_trace_derived(trace, derive_links);
}

void px_need_links(const px_trace *trace) {
    px_trace_links(trace);
}

bool px_activity_device(const px_trace *trace, uint32_t activity, int64_t *device) {
    px_string pid = trace->tracks.items[trace->events.track[activity]].pid;
    return px_arg_integer(trace, activity, PX_S_DEVICE, device) ||
           px_parse_integer(px_trace_text(trace, pid), device);
}
