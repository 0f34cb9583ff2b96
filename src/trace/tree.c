#include "trace/tree.h"

#include "base/merge_sort.h"
#include "trace/args.h"
#include "trace/intervals.h"
#include "trace/nesting.h"

/* How far up from a launch its operator is sought, before all operators are searched by id. */
enum {
    MAX_CLIMB = 16
};

/* A tree while it can still be written to. */
typedef struct growth {
    const px_trace *trace;
    px_pool *pool, *scratch;
    uint32_t count;
    uint32_t *event, *parent, *after, *node_by_event;
    px_indices launches;
    bool cuts_nodes; /* Some range begins inside a node that is not above it. */
} growth;

static bool is_operator(const growth *tree, uint32_t node) {
    return tree->trace->events.role[tree->event[node]] == PX_ROLE_OPERATOR;
}

/* Steps and ranges need not nest with calls. A range or a module's call that lies mostly past the
 * end of a node is not its child, or that node would be charged with all that follows it. */
static int64_t time_that_parent_holds(const px_events *events, uint32_t event) {
    bool is_operator = events->role[event] == PX_ROLE_OPERATOR;
    return events->start[event] + (is_operator ? 0 : events->duration[event] / 2);
}

/* The chain of parents serves as the stack of open nodes. A step that begins inside a node and
 * outlasts it is no node: it would take that one's children, and each step would lie in the last.
 */
static void nest(growth *tree) {
    const px_events events = tree->trace->events;
    uint32_t *event = tree->event, *parent = tree->parent, *after = tree->after;
    uint32_t top = PX_NONE, node = 0;
    for (uint32_t next = 0, count = tree->count; next < count; next++) {
        uint32_t own = event[next];
        bool same_track = node && events.track[own] == events.track[event[node - 1]];
        bool is_step = events.role[own] == PX_ROLE_STEP;
        int64_t now = !same_track ? INT64_MAX
                      : is_step   ? events.start[own]
                                  : time_that_parent_holds(&events, own);
        while (top != PX_NONE && events.start[event[top]] + events.duration[event[top]] <= now) {
            tree->cuts_nodes |=
                same_track && px_event_end(tree->trace, event[top]) > events.start[own];
            after[top] = node;
            top = parent[top];
        }
        if (PX_UNLIKELY(is_step) && top != PX_NONE &&
            px_event_end(tree->trace, event[top]) < px_event_end(tree->trace, own)) {
            continue;
        }
        event[node] = own;
        parent[node] = top;
        top = node++;
    }
    tree->count = node;
    for (; top != PX_NONE; top = parent[top]) {
        after[top] = node;
    }
}

/* 0 if there is none. It is nearly always the first argument. */
static inline int64_t external_id(const px_trace *trace, uint32_t event) {
    const char *at = px_args_of(trace, event);
    px_arg first;
    if (!px_args_next(&at, &first)) {
        return 0;
    }
    if (first.key == PX_S_EXTERNAL_ID && first.type == PX_ARG_INTEGER && !first.outer) {
        return first.value;
    }
    int64_t id = 0;
    px_arg_integer(trace, event, PX_S_EXTERNAL_ID, &id);
    return id;
}

/* Whether the launch may name an operator other than `node`, the innermost around it, that also
 * contains it. Such an operator is above `node`, unless it ends where a launch of no length is, or
 * a range has cut it. */
static bool may_name_another(const growth *tree, uint32_t launch, uint32_t node) {
    int64_t id = external_id(tree->trace, launch), correlation = 0;
    if (!id) {
        return false;
    }
    unsigned climbed = 0;
    for (; node != PX_NONE && climbed < MAX_CLIMB; node = tree->parent[node], climbed++) {
        if (external_id(tree->trace, tree->event[node]) == id) {
            break;
        }
    }
    if (node == PX_NONE ? tree->trace->events.duration[launch] > 0 && !tree->cuts_nodes
                        : !climbed) {
        return false;
    }
    /* Older traces fill in the correlation where there is no operator. In ours it is chance. */
    px_arg_integer(tree->trace, launch, PX_S_CORRELATION, &correlation);
    return id != correlation || px_trace_metadata(tree->trace, "praxino_clock");
}

/* Gives each of `launches` to the operator that it names, if that one contains it. */
static void follow_external_ids(growth *tree, const px_indices *launches) {
    const px_trace *trace = tree->trace;
    px_map latest = {0}; /* By wanted id: the last operator so far that has it, plus one. */
    PX_FOR_EACH (launch, launches) {
        px_map_set(tree->scratch, &latest, (uint64_t)external_id(trace, *launch), 0);
    }
    uint32_t next = 0;
    PX_FOR_EACH (launch, launches) {
        for (; next < tree->count && px_starts_by(trace, tree->event[next], *launch); next++) {
            if (px_event_end(trace, tree->event[next]) < trace->events.start[*launch] ||
                trace->events.track[tree->event[next]] != trace->events.track[*launch]) {
                continue; /* It holds neither this launch nor a later one. */
            }
            uint64_t id = (uint64_t)external_id(trace, tree->event[next]);
            if (is_operator(tree, next) && px_map_get(&latest, id) != PX_NONE) {
                px_map_set(tree->scratch, &latest, id, next + 1);
            }
        }
        uint32_t node = px_map_get(&latest, (uint64_t)external_id(trace, *launch)) - 1;
        if (node != PX_NONE &&
            trace->events.track[tree->event[node]] == trace->events.track[*launch] &&
            px_event_end(trace, tree->event[node]) >= px_event_end(trace, *launch)) {
            tree->node_by_event[*launch] = node + 1;
        }
    }
}

static void place_by_time(growth *tree, const px_indices *events) {
    px_sweep sweep = {
        .trace = tree->trace, .scratch = tree->scratch, .spans = tree->event, .count = tree->count};
    PX_FOR_EACH (event, events) {
        tree->node_by_event[*event] = px_sweep_around(&sweep, *event) + 1;
    }
}

/* Time and id nearly always agree, so only the launches where they do not are looked up by id. */
static void find_owners(growth *tree) {
    place_by_time(tree, &tree->launches);
    px_indices disputed = {0};
    PX_FOR_EACH (launch, &tree->launches) {
        if (may_name_another(tree, *launch, tree->node_by_event[*launch] - 1)) {
            PX_PUSH(tree->scratch, &disputed, *launch);
        }
    }
    follow_external_ids(tree, &disputed);
}

static bool repeats_parent(const growth *tree, uint32_t node) {
    const px_string *name = tree->trace->events.name;
    /* One branch for the three, as each alone is hard to predict. */
    return node &&
           ((name[tree->event[node]] == name[tree->event[node - 1]]) &
            (tree->parent[node] == node - 1) & (tree->after[node] == tree->after[node - 1])) &&
           is_operator(tree, node) && is_operator(tree, node - 1);
}

/* `event` still lists the nodes as they were before the merge. */
static void renumber(growth *tree, const px_indices *events) {
    PX_FOR_EACH (event, events) {
        uint32_t *node = &tree->node_by_event[*event];
        *node = *node ? tree->node_by_event[tree->event[*node - 1]] : 0;
    }
}

static void merge_namesakes(growth *tree, const px_indices *records) {
    uint32_t *number = tree->node_by_event, merged = 0;
    for (uint32_t node = 0; node < tree->count; node++) {
        merged += !repeats_parent(tree, node);
        number[tree->event[node]] = merged;
    }
    if (merged == tree->count) {
        return;
    }
    renumber(tree, &tree->launches);
    renumber(tree, records);
    for (uint32_t node = 0; node < tree->count; node++) {
        uint32_t parent = tree->parent[node];
        tree->parent[node] = parent == PX_NONE ? PX_NONE : number[tree->event[parent]] - 1;
        tree->after[node] = number[tree->event[tree->after[node] - 1]];
    }
    for (uint32_t node = 0, kept = 0; node < tree->count; node++) {
        if (number[tree->event[node]] > kept) {
            tree->event[kept] = tree->event[node];
            tree->parent[kept] = tree->parent[node];
            tree->after[kept++] = tree->after[node];
        }
    }
    tree->count = merged;
}

static inline bool has_earlier_owner(const void *context, const void *a, const void *b) {
    const uint32_t *node_by_event = context;
    return node_by_event[*(const uint32_t *)a] < node_by_event[*(const uint32_t *)b];
}

static void group_launches(growth *tree) {
    size_t kept = 0;
    PX_FOR_EACH (launch, &tree->launches) {
        tree->launches.items[kept] = *launch;
        kept += tree->node_by_event[*launch] != 0;
    }
    tree->launches.count = kept;
    px_merge_sort(tree->scratch, (char *)tree->launches.items, kept, sizeof(uint32_t),
                  has_earlier_owner, tree->node_by_event);
}

/* Takes children and launches in turn by start, and subtracts what each newly covers. */
static int64_t uncovered_time(const growth *tree, uint32_t node, px_event_list own) {
    const px_trace *trace = tree->trace;
    px_interval rest = px_event_interval(trace, tree->event[node]);
    int64_t self = rest.end - rest.start;
    size_t launch = 0;
    for (uint32_t child = node + 1; child < tree->after[node] || launch < own.count;) {
        uint32_t next;
        if (launch == own.count || (child < tree->after[node] &&
                                    px_starts_by(trace, tree->event[child], own.items[launch]))) {
            next = tree->event[child];
            child = tree->after[child];
        } else {
            next = own.items[launch++];
        }
        px_interval covered = px_event_interval(trace, next);
        self -= px_overlap(rest, covered);
        rest.start = PX_MAX(rest.start, covered.end);
    }
    return self;
}

static int64_t device_time(const px_trace *trace, const px_links *links, px_event_list launches) {
    int64_t total = 0;
    PX_FOR_EACH (launch, &launches) {
        px_event_list activities = px_activities_of(links, *launch);
        PX_FOR_EACH (activity, &activities) {
            total += trace->events.duration[*activity];
        }
    }
    return total;
}

/* Each child takes its own part of its parent, up to where the next begins. */
static int64_t *time_outside_children(const growth *tree) {
    const int64_t *start = tree->trace->events.start, *duration = tree->trace->events.duration;
    const uint32_t *event = tree->event, *parent = tree->parent, count = tree->count;
    int64_t *self = px_pool_resize(tree->pool, NULL, count, sizeof *self);
    for (uint32_t node = 0; node < count; node++) {
        uint32_t inner = event[node];
        self[node] = duration[inner];
        if (parent[node] != PX_NONE) {
            uint32_t outer = event[parent[node]];
            uint32_t next = tree->after[node];
            int64_t until = next < tree->after[parent[node]] ? start[event[next]] : INT64_MAX;
            int64_t left = PX_MIN(start[outer] + duration[outer], until) - start[inner];
            self[parent[node]] -= PX_MIN(PX_MAX(left, 0), duration[inner]);
        }
    }
    return self;
}

static void measure(const growth *tree, const px_links *links, px_tree *done) {
    int64_t *host_self = time_outside_children(tree);
    int64_t *device = tree->launches.count ? PX_NEW(tree->pool, int64_t, tree->count + 1) : NULL;
    size_t next = 0;
    for (uint32_t node = 0; device && node < tree->count; node++) {
        px_event_list own = {tree->launches.items + next, 0};
        while (next < tree->launches.count &&
               tree->node_by_event[tree->launches.items[next]] == node + 1) {
            own.count++;
            next++;
        }
        if (own.count) {
            host_self[node] = uncovered_time(tree, node, own);
        }
        device[node + 1] = device[node] + device_time(tree->trace, links, own);
    }
    done->host_self = host_self;
    done->device_before = device;
}

static const void *derive_tree(const px_trace *trace, px_pool *pool, px_pool *scratch) {
    px_indices nodes = px_nesting_order(trace, PX_ROLES_NODE, pool);
    px_indices records = px_nesting_order(trace, PX_ROLE_BIT(PX_ROLE_MEMORY), scratch);
    growth tree = {.trace = trace,
                   .pool = pool,
                   .scratch = scratch,
                   .count = (uint32_t)nodes.count,
                   .event = nodes.items,
                   .launches = px_nesting_order(trace, PX_ROLE_BIT(PX_ROLE_LAUNCH), pool)};
    tree.parent = px_pool_resize(pool, NULL, nodes.count, sizeof *tree.parent);
    tree.after = px_pool_resize(pool, NULL, nodes.count, sizeof *tree.after);
    tree.node_by_event = PX_NEW(pool, uint32_t, trace->events.count);
    nest(&tree);
    find_owners(&tree);
    place_by_time(&tree, &records);
    merge_namesakes(&tree, &records);
    group_launches(&tree);
    px_tree *done = PX_NEW(pool, px_tree, 1);
    *done = (px_tree){.count = tree.count,
                      .event = tree.event,
                      .parent = tree.parent,
                      .after = tree.after,
                      .node_by_event = tree.node_by_event,
                      .launches = {tree.launches.items, tree.launches.count}};
    measure(&tree, px_trace_links(trace), done); /* Last, as another thread may be making them. */
    return done;
}

const px_tree *px_trace_tree(const px_trace *trace) {
    return px_trace_derived(trace, derive_tree);
}

void px_need_tree(const px_trace *trace) {
    px_trace_tree(trace);
}

static size_t launches_before(const px_tree *tree, uint32_t node) {
    size_t low = 0;
    for (size_t high = tree->launches.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (px_node_of(tree, tree->launches.items[middle]) < node) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

px_event_list px_launches_of(const px_tree *tree, uint32_t first, uint32_t after) {
    size_t skipped = launches_before(tree, first);
    return (px_event_list){tree->launches.items + skipped, launches_before(tree, after) - skipped};
}
