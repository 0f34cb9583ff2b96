/* Random traces, full of ties and crossing spans, against the definitions applied by brute force.
 */
#include "support/sketch.h"

#include <stdlib.h>

#include "analysis/worker/step_parts.h"
#include "base/text.h"
#include "trace/stacks.h"
#include "trace/threads.h"
#include "trace/tree.h"

enum {
    ROUNDS = 400,
    EVENTS = 60,
    NOBODY = -1,
};

typedef struct reference {
    sketch_event events[EVENTS];
    int64_t external_id[EVENTS];
    const px_trace *trace;
    int parent[EVENTS];    /* A node's parent, a launch's owner, a device event's launch. */
    bool left_out[EVENTS]; /* A step that outlasts the node that it begins in. */
    int call[EVENTS];      /* The outermost of the namesakes that a node is merged with. */
} reference;

static void make_trace(reference *made, uint64_t seed) {
    static const char *const kinds[][2] = {{"cpu_op", "a"},
                                           {"cpu_op", "a"},
                                           {"cpu_op", "a"},
                                           {"cpu_op", "b"},
                                           {"user_annotation", "a"},
                                           {"user_annotation", "ProfilerStep#1"},
                                           {"user_annotation", "enumerate(DataPipe)#"},
                                           {"cuda_runtime", "call"},
                                           {"cuda_runtime", "call"},
                                           {"cuda_runtime", "call"},
                                           {"kernel", "k"},
                                           {"kernel", "nccl"},
                                           {"gpu_memcpy", "c"},
                                           {"gpu_memset", "s"},
                                           {"python_function", "f"}};
    seed <<= 32;
    int64_t longest = 2 + random_below(&seed, 38);
    for (int i = 0; i < EVENTS; i++) {
        const char *const *kind = kinds[random_below(&seed, PX_COUNT_OF(kinds))];
        sketch_event *event = &made->events[i];
        *event = SPAN(kind[0], kind[1], random_below(&seed, 80), 0);
        bool launch = px_equal(kind[0], "cuda_runtime");
        event->duration = random_below(&seed, launch ? 5 : longest);
        event->tid = (int)random_below(&seed, 2);
        event->correlation = random_below(&seed, 12);
        event->name = px_equal(kind[1], "f") ? sketch_text("f%d", i) : kind[1];
        made->external_id[i] = launch ? random_below(&seed, EVENTS + 1) : i + 1;
        event->args = sketch_text("External id=%d", (int)made->external_id[i]);
    }
    made->trace = sketch_trace(made->events, EVENTS);
}

static bool is(const reference *made, int event, unsigned roles) {
    return px_event_is(made->trace, (uint32_t)event, roles);
}

static int64_t end_of(const sketch_event *event) {
    return event->start + event->duration;
}

static bool nests_before(const reference *made, int a, int b) {
    const sketch_event *left = &made->events[a], *right = &made->events[b];
    if (left->start != right->start) {
        return left->start < right->start;
    }
    return left->duration != right->duration ? left->duration > right->duration : a < b;
}

/* The last span of `roles` on the event's thread that holds its start and lasts until `end`. */
static int last_around(const reference *made, int event, unsigned roles, int64_t end) {
    const sketch_event *inner = &made->events[event];
    int found = NOBODY;
    for (int i = 0; i < EVENTS; i++) {
        const sketch_event *outer = &made->events[i];
        if (is(made, i, roles) && !made->left_out[i] && outer->tid == inner->tid &&
            outer->start <= inner->start && end_of(outer) > inner->start && end_of(outer) >= end &&
            (!is(made, event, roles) || nests_before(made, i, event)) &&
            (found == NOBODY || nests_before(made, found, i))) {
            found = i;
        }
    }
    return found;
}

static int owner_of(const reference *made, int launch) {
    const sketch_event *call = &made->events[launch];
    int named = (int)made->external_id[launch] - 1;
    if (named >= 0 && named + 1 != call->correlation &&
        is(made, named, PX_ROLE_BIT(PX_ROLE_OPERATOR)) && made->events[named].tid == call->tid &&
        made->events[named].start <= call->start && end_of(&made->events[named]) >= end_of(call)) {
        return named;
    }
    return last_around(made, launch, PX_ROLES_NODE, end_of(call));
}

/* Of the launches with the event's id, the first with its External id, else the first of all. */
static int launch_of(const reference *made, int event) {
    int found[2] = {NOBODY, NOBODY};
    for (int i = 0; i < EVENTS && made->events[event].correlation; i++) {
        if (!is(made, i, PX_ROLE_BIT(PX_ROLE_LAUNCH)) ||
            made->events[i].correlation != made->events[event].correlation) {
            continue;
        }
        int kinds = made->external_id[i] == made->external_id[event] ? 2 : 1;
        for (int named = 0; named < kinds; named++) {
            if (found[named] == NOBODY ||
                made->events[i].start < made->events[found[named]].start) {
                found[named] = i;
            }
        }
    }
    return found[found[1] != NOBODY];
}

static int parent_of(const reference *made, int node) {
    const sketch_event *own = &made->events[node];
    bool range = is(made, node, PX_ROLES_ANNOTATION);
    return last_around(made, node, PX_ROLES_NODE, range ? own->start + own->duration / 2 + 1 : 0);
}

/* Whether a step is left out depends on the steps before it, so this repeats until nothing changes.
 */
static void leave_out_crossing_steps(reference *made) {
    memset(made->left_out, 0, sizeof made->left_out);
    for (bool changed = true; changed;) {
        changed = false;
        for (int i = 0; i < EVENTS; i++) {
            int parent = is(made, i, PX_ROLE_BIT(PX_ROLE_STEP)) ? parent_of(made, i) : NOBODY;
            bool crosses =
                parent != NOBODY && end_of(&made->events[parent]) < end_of(&made->events[i]);
            changed |= crosses != made->left_out[i];
            made->left_out[i] = crosses;
        }
    }
}

static bool merges_upwards(const reference *made, int node) {
    int parent = made->parent[node], children = 0;
    for (int i = 0; i < EVENTS; i++) {
        children += is(made, i, PX_ROLES_NODE) && made->parent[i] == parent;
    }
    return parent != NOBODY && children == 1 && is(made, node, PX_ROLE_BIT(PX_ROLE_OPERATOR)) &&
           is(made, parent, PX_ROLE_BIT(PX_ROLE_OPERATOR)) &&
           px_equal(made->events[node].name, made->events[parent].name);
}

static void work_out(reference *made, uint64_t seed) {
    make_trace(made, seed);
    leave_out_crossing_steps(made);
    for (int i = 0; i < EVENTS; i++) {
        made->parent[i] = made->left_out[i]                          ? NOBODY
                          : is(made, i, PX_ROLES_NODE)               ? parent_of(made, i)
                          : is(made, i, PX_ROLE_BIT(PX_ROLE_LAUNCH)) ? owner_of(made, i)
                          : is(made, i, PX_ROLES_ACTIVITY)           ? launch_of(made, i)
                                                                     : NOBODY;
    }
    for (int i = 0; i < EVENTS; i++) {
        for (made->call[i] = i; merges_upwards(made, made->call[i]);) {
            made->call[i] = made->parent[made->call[i]];
        }
    }
}

/* The merged call that an event's parent is, or NOBODY. */
static int above(const reference *made, int event) {
    return event == NOBODY || made->parent[event] == NOBODY ? NOBODY
                                                            : made->call[made->parent[event]];
}

static bool runs_at(const sketch_event *event, int64_t instant) {
    return event->start <= instant && instant < end_of(event);
}

static void check_node(const reference *made, int event) {
    int64_t host_self = 0, device_self = 0, device_total = 0;
    for (int64_t instant = made->events[event].start; runs_at(&made->events[event], instant);
         instant++) {
        bool covered = false;
        for (int i = 0; i < EVENTS; i++) {
            covered |=
                made->call[i] == i && above(made, i) == event && runs_at(&made->events[i], instant);
        }
        host_self += !covered;
    }
    for (int i = 0; i < EVENTS; i++) {
        int owner = is(made, i, PX_ROLES_ACTIVITY) ? above(made, made->parent[i]) : NOBODY;
        device_self += owner == event ? made->events[i].duration : 0;
        for (; owner != NOBODY; owner = above(made, owner)) {
            device_total += owner == event ? made->events[i].duration : 0;
        }
    }
    const px_tree *tree = px_trace_tree(made->trace);
    uint32_t node = px_node_of(tree, (uint32_t)event), parent = tree->parent[node];
    assert_int_equal(tree->event[node], event);
    assert_int_equal(parent == PX_NONE ? NOBODY : (int)tree->event[parent], above(made, event));
    assert_int_equal(tree->host_self[node], host_self);
    assert_int_equal(px_device_self(tree, node), device_self);
    assert_int_equal(px_device_total(tree, node), device_total);
}

TEST(the_tree_and_the_frames_agree_with_brute_force) {
    int merged = 0;
    for (uint64_t seed = 0; seed < ROUNDS; seed++) {
        reference made;
        work_out(&made, seed);
        for (int i = 0; i < EVENTS; i++) {
            merged += made.call[i] != i;
            if (is(&made, i, PX_ROLES_NODE) && made.call[i] == i && !made.left_out[i]) {
                check_node(&made, i);
            }
            if (!is(&made, i, PX_ROLES_ACTIVITY)) {
                const px_stacks *stacks = px_trace_stacks(made.trace);
                uint32_t site = px_site_of(stacks, (uint32_t)i);
                int caller =
                    last_around(&made, i, PX_ROLE_BIT(PX_ROLE_PYTHON), end_of(&made.events[i]));
                assert_string_equal(
                    site == PX_NONE ? "" : px_frame_name(stacks, stacks->sites.items[site].frame),
                    caller == NOBODY ? "" : made.events[caller].name);
            }
        }
        forget_sketches();
    }
    assert_true(merged > ROUNDS / 4);
}

TEST(device_time_is_neither_lost_nor_counted_twice) {
    for (uint64_t seed = 0; seed < ROUNDS; seed++) {
        reference made;
        work_out(&made, seed);
        int64_t owned = 0, at_the_top = 0, selves = 0;
        for (int i = 0; i < EVENTS; i++) {
            bool has_owner =
                is(&made, i, PX_ROLES_ACTIVITY) && above(&made, made.parent[i]) != NOBODY;
            owned += has_owner ? made.events[i].duration : 0;
        }
        const px_tree *tree = px_trace_tree(made.trace);
        for (uint32_t node = 0; node < tree->count; node++) {
            assert_in_range(tree->host_self[node], 0, px_host_total(made.trace, tree, node));
            at_the_top += tree->parent[node] == PX_NONE ? px_device_total(tree, node) : 0;
            selves += px_device_self(tree, node);
        }
        assert_int_equal(at_the_top, owned);
        assert_int_equal(selves, owned);
        forget_sketches();
    }
}

static bool is_busy(const reference *made, int64_t instant) {
    const uint8_t *threads = px_trace_threads(made->trace);
    for (int i = 0; i < EVENTS; i++) {
        if (runs_at(&made->events[i], instant) && threads[made->trace->events.track[i]] &&
            is(made, i, PX_ROLE_BIT(PX_ROLE_OPERATOR) | PX_ROLE_BIT(PX_ROLE_ANNOTATION))) {
            return true;
        }
    }
    return false;
}

static bool loads_in_background(const reference *made, int event) {
    return is(made, event, PX_ROLE_BIT(PX_ROLE_LOADER)) &&
           !px_trace_threads(made->trace)[made->trace->events.track[event]];
}

static px_step_part part_at(const reference *made, int64_t instant) {
    static const struct {
        const char *name;
        px_step_part part;
    } parts[] = {{"k", PX_PART_KERNEL},     {"c", PX_PART_MEMCPY},
                 {"s", PX_PART_MEMSET},     {"nccl", PX_PART_COMMUNICATION},
                 {"call", PX_PART_RUNTIME}, {"enumerate(DataPipe)#", PX_PART_DATALOADER},
                 {"a", PX_PART_CPU_EXEC},   {"b", PX_PART_CPU_EXEC}};
    for (size_t rank = 0; rank < PX_COUNT_OF(parts); rank++) {
        for (int i = 0; i < EVENTS; i++) {
            if (runs_at(&made->events[i], instant) &&
                px_equal(made->events[i].name, parts[rank].name) &&
                !(loads_in_background(made, i) && is_busy(made, instant))) {
                return parts[rank].part;
            }
        }
    }
    return PX_PART_OTHER;
}

static uint32_t first_step_around(const px_steps *steps, const sketch_event *launch) {
    for (uint32_t i = 0; i < steps->count; i++) {
        if (steps->items[i].host.start <= launch->start &&
            end_of(launch) <= steps->items[i].host.end) {
            return i;
        }
    }
    return PX_NONE;
}

TEST(a_steps_parts_agree_with_a_look_at_each_instant) {
    for (uint64_t seed = 0; seed < ROUNDS; seed++) {
        reference made;
        work_out(&made, seed);
        const px_steps *steps = px_trace_steps(made.trace);
        PX_FOR_EACH (step, steps) {
            px_step_parts expected = {{0}};
            for (int64_t instant = step->stretched.start; instant < step->stretched.end;
                 instant++) {
                expected.ns[part_at(&made, instant)]++;
            }
            assert_memory_equal(&px_trace_step_parts(made.trace)[step - steps->items], &expected,
                                sizeof expected);
        }
        for (int i = 0; i < EVENTS; i++) {
            if (is(&made, i, PX_ROLES_ACTIVITY) && made.parent[i] != NOBODY) {
                uint32_t owner = first_step_around(steps, &made.events[made.parent[i]]);
                assert_int_equal(
                    px_step_of_activity(made.trace, steps, px_trace_links(made.trace), (uint32_t)i),
                    owner);
                assert_true(owner == PX_NONE ||
                            steps->items[owner].stretched.end >= end_of(&made.events[i]));
            }
        }
        forget_sketches();
    }
}

static uint64_t bits_of(px_interval interval) {
    return (UINT64_C(1) << interval.end) - (UINT64_C(1) << interval.start);
}

static uint64_t bits_of_set(px_intervals set) {
    uint64_t bits = 0;
    PX_FOR_EACH (interval, &set) {
        assert_true(interval->start < interval->end);
        assert_true(interval == set.items || interval[-1].end < interval->start);
        bits |= bits_of(*interval);
    }
    return bits;
}

TEST(interval_sets_agree_with_bit_masks) {
    px_pool pool = {0};
    uint64_t seed = 0;
    for (int round = 0; round < 5 * ROUNDS; round++) {
        px_intervals sets[2] = {{0}};
        uint64_t bits[2] = {0};
        for (int64_t i = random_below(&seed, 20); i > 0; i--) {
            int64_t start = random_below(&seed, 50), end = start + random_below(&seed, 12);
            px_intervals_add(&pool, &sets[i % 2], start, end);
            bits[i % 2] |= bits_of((px_interval){start, end});
        }
        px_intervals_unite(&pool, &sets[0]);
        px_intervals_unite(&pool, &sets[1]);
        assert_int_equal(px_intervals_length(&sets[0]), __builtin_popcountll(bits[0]));
        assert_int_equal(bits_of_set(px_intervals_union(&pool, &sets[0], &sets[1])),
                         bits[0] | bits[1]);
        assert_int_equal(bits_of_set(px_intervals_intersect(&pool, &sets[0], &sets[1])),
                         bits[0] & bits[1]);
        assert_int_equal(bits_of_set(px_intervals_subtract(&pool, &sets[0], &sets[1])),
                         bits[0] & ~bits[1]);
        px_coverage coverage = px_coverage_of(&pool, &sets[0]);
        int64_t from = random_below(&seed, 31), to = from + random_below(&seed, 31);
        assert_int_equal(px_coverage_within(&coverage, from, to),
                         __builtin_popcountll(bits[0] & bits_of((px_interval){from, to})));
        px_pool_clear(&pool);
    }
}

/* Runs of one kind, short and long, so that some blocks of events are passed over and some not. */
static const px_trace *trace_of_runs(uint64_t seed) {
    static const char *const categories[] = {"cpu_op",       "user_annotation", "python_function",
                                             "cuda_runtime", "kernel",          "gpu_memset"};
    static sketch_event events[3000];
    const char *category = NULL;
    for (int64_t i = 0, run_end = 0; i < (int64_t)PX_COUNT_OF(events); i++) {
        if (i == run_end) {
            category = categories[random_below(&seed, PX_COUNT_OF(categories))];
            run_end += 1 + (random_below(&seed, 2) ? random_below(&seed, 400) : 0);
        }
        events[i] = SPAN(category, "a", i, 1);
    }
    return sketch_trace(events, PX_COUNT_OF(events));
}

TEST(any_set_of_roles_gives_its_events_and_no_other) {
    uint64_t seed = 1;
    const px_trace *trace = trace_of_runs(seed);
    for (unsigned round = 0; round < 4 * PX_ROLE_COUNT; round++) {
        unsigned roles = PX_ROLE_BIT(round % PX_ROLE_COUNT);
        roles |= round < PX_ROLE_COUNT ? 0 : PX_ROLE_BIT(random_below(&seed, PX_ROLE_COUNT));
        px_pool pool = {0};
        px_indices found = px_trace_events(trace, roles, &pool);
        size_t seen = 0;
        for (uint32_t event = 0; event < trace->events.count; event++) {
            if (px_event_is(trace, event, roles)) {
                assert_true(seen < found.count && found.items[seen++] == event);
            }
        }
        assert_int_equal(seen, found.count);
        px_pool_clear(&pool);
    }
}

/* Recursion would overflow the stack here, and a walk up the tree for each event would not end. */
TEST(a_very_deep_trace_is_no_trouble) {
    enum {
        DEPTH = 50000
    };
    sketch_event *events = calloc(DEPTH, 4 * sizeof *events);
    assert_non_null(events);
    for (int i = 0; i < DEPTH; i++) {
        int64_t length = 2 * (DEPTH - i);
        events[4 * i] = PYTHON("nn.Module: M_0", i, length, .args = "Python module id=0");
        events[4 * i + 1] = OP("a", i, length, .args = "Sequence number=1");
        events[4 * i + 2] = LAUNCH(0, DEPTH, 2 * DEPTH, .args = "External id=5");
        events[4 * i + 3] = SPAN("", "[memory]", DEPTH, 0, .phase = 'i', .args = "Bytes=1;Addr=1");
    }
    const px_trace *trace = sketch_trace(events, 4 * (size_t)DEPTH);
    free(events);
    assert_rows(TABLE(trace, "ops", "backward"), "calls,host_self_us", "50000,100000");
    assert_int_equal(TABLE(trace, "ops", "by=stack")->row_count, 201);
    assert_rows(TABLE(trace, "modules", "within=a"), "calls,operators", "50000,50000");
    assert_rows(TABLE(trace, "memory-ops"), "self_allocations,allocations", "50000,2500000000");
    assert_int_equal(TABLE(trace, "memory-blocks")->row_count, DEPTH);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_tree_and_the_frames_agree_with_brute_force),
        cmocka_unit_test(device_time_is_neither_lost_nor_counted_twice),
        cmocka_unit_test(a_steps_parts_agree_with_a_look_at_each_instant),
        cmocka_unit_test(interval_sets_agree_with_bit_masks),
        cmocka_unit_test(any_set_of_roles_gives_its_events_and_no_other),
        cmocka_unit_test(a_very_deep_trace_is_no_trouble),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
