/* Which launch started which activities, told from their correlation ids. */
#pragma once

#include "trace/trace.h"

/* A borrowed list of events, for PX_FOR_EACH. */
typedef struct px_event_list {
    const uint32_t *items;
    size_t count;
} px_event_list;

typedef struct px_links {
    /* By event; NULL if nothing is linked. An activity or a sync holds its launch plus one, and a
     * launch the offset of its list. */
    const uint32_t *link;
    const uint32_t *lists; /* Each is a count, then that many activities. The first is empty. */
    /* The activities whose correlation id is 0, or is shared by the launches of several operators.
     */
    px_event_list ambiguous;
} px_links;

/* An activity belongs to the earliest launch with its id. Ids are per process, and an activity does
 * not name its process: where several use one id, the last to launch before the activity has it.
 * Where the id is 0, or several launches of a process have it, the External id decides. May raise.
 */
const px_links *px_trace_links(const px_trace *trace);
px_need px_need_links;

/* The launch of an activity, or the host call of a PX_ROLE_SYNC event. PX_NONE for an orphan. */
static inline uint32_t px_launch_of(const px_links *links, uint32_t activity) {
    return links->link ? links->link[activity] - 1 : PX_NONE;
}

/* The activities (PX_ROLES_ACTIVITY) of a PX_ROLE_LAUNCH event, by start. */
static inline px_event_list px_activities_of(const px_links *links, uint32_t launch) {
    const uint32_t *list = links->lists + (links->link ? links->link[launch] : 0);
    return (px_event_list){list + 1, *list};
}

/* Whether the event, or the launch that it follows, is a helper process's. */
static inline bool px_event_of_helper(const px_trace *trace, const px_links *links,
                                      uint32_t event) {
    uint32_t launch =
        px_event_is(trace, event, PX_ROLES_ACTIVITY) ? px_launch_of(links, event) : PX_NONE;
    return trace->tracks.items[trace->events.track[launch == PX_NONE ? event : launch]].helper;
}

/* The device of an activity: its "device" argument, else its pid. False if neither is a number. */
bool px_activity_device(const px_trace *trace, uint32_t activity, int64_t *device);
