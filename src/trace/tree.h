/* The call tree of each thread: operators, annotations, steps and modules, with their launches.
 *
 * A node is an index. Nodes are in nesting order (nesting.h), so a parent comes before its children
 * and a subtree is the range [node, after[node]). An operator whose only child is an operator of
 * the same name is one node with it, under the outer event. A step that begins inside a node and
 * outlasts it is left out. */
#pragma once

#include "trace/links.h"

typedef struct px_tree {
    uint32_t count;
    const uint32_t *event;  /* By node, like the next three. */
    const uint32_t *parent; /* PX_NONE at the top of a thread. */
    const uint32_t *after;  /* Children: for (c = node + 1; c < after[node]; c = after[c]) */
    const int64_t *host_self;
    const int64_t *device_before; /* Device self time of all earlier nodes; NULL if none has any. */
    const uint32_t *node_by_event; /* The node plus one. Use px_node_of(). */
    px_event_list launches;        /* Those with an owner: by owner, then by start. */
} px_tree;

/* May raise. */
const px_tree *px_trace_tree(const px_trace *trace);
px_need px_need_tree;

/* A node's event gives that node, a launch its owner, and a [memory] record the innermost node
 * around it. Otherwise PX_NONE. */
static inline uint32_t px_node_of(const px_tree *tree, uint32_t event) {
    return tree->node_by_event[event] - 1;
}

/* The owner of an activity's launch, or PX_NONE. */
static inline uint32_t px_node_of_activity(const px_tree *tree, const px_links *links,
                                           uint32_t activity) {
    uint32_t launch = px_launch_of(links, activity);
    return launch == PX_NONE ? PX_NONE : px_node_of(tree, launch);
}

static inline int64_t px_host_total(const px_trace *trace, const px_tree *tree, uint32_t node) {
    return trace->events.duration[tree->event[node]];
}

/* Device times sum kernels, copies and memsets, overlapping or not. */
static inline int64_t px_device_self(const px_tree *tree, uint32_t node) {
    return tree->device_before ? tree->device_before[node + 1] - tree->device_before[node] : 0;
}

static inline int64_t px_device_total(const px_tree *tree, uint32_t node) {
    const int64_t *before = tree->device_before;
    return before ? before[tree->after[node]] - before[node] : 0;
}

/* The launches that the nodes [first, after) own: (node, node + 1) for a node's own, and
 * (node, tree->after[node]) for its subtree's. */
px_event_list px_launches_of(const px_tree *tree, uint32_t first, uint32_t after);
