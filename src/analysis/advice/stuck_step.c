/* A trace that ends in a hang has its news in the one step that no rule reviews. */
#include "analysis/advice/wording.h"

#include <inttypes.h>

#define LEAST_NS INT64_C(1000000000)
enum {
    LEAST_RATIO = 5,
};

void px_rule_stuck_step(px_review *review) {
    const px_steps *steps = review->steps;
    const px_samples *samples = review->trace->samples;
    if (!samples || !px_steps_are_marked(steps) || review->covers[steps->count - 1]) {
        return;
    }
    const px_step *last = &PX_LAST(steps);
    if (last->event == PX_NONE || !px_step_selected(review->query, last) ||
        !(review->trace->events.flags[last->event] & PX_EVENT_UNFINISHED)) {
        return;
    }
    int64_t end = PX_MAX(last->host.end, samples->time.end), length = end - last->host.start;
    if (length < LEAST_NS || length / LEAST_RATIO < review->total / review->step_count) {
        return;
    }
    /* The earlier half may hold work that came to a good end. */
    px_intervals time = {0};
    px_intervals_add(review->scratch, &time, end - length / 2, end);
    px_explained_looks looks =
        px_explain_looks(review->trace, samples, &time, false, review->scratch);
    px_look_set set = {0};
    PX_FOR_EACH (look, &looks) {
        px_add_to_set(review, &set, look);
    }
    if (set.looks.count >= PX_LEAST_LOOKS) {
        px_table_note(review->table,
                      "the trace ends %s into step %" PRId64 ", where the loop is mostly %s",
                      px_readable_time(length).text, last->number, px_doing_where(review, &set));
    }
}
