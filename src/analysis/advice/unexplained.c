/* Owns up to the time that the recording cannot explain, and names the option that would. */
#include "analysis/advice/looks.h"

enum {
    LEAST_PERCENT = 20,
    ENOUGH_LOOKS = 50,
};

/* The idle time that no rule has named, and in which no operator runs and no call is made. */
static int64_t unrecorded_time(const px_review *review) {
    const px_trace *trace = review->trace;
    unsigned roles = PX_ROLE_BIT(PX_ROLE_OPERATOR) | PX_ROLE_BIT(PX_ROLE_LAUNCH);
    roles |= trace->role_count[PX_ROLE_OPERATOR] ? 0 : PX_ROLES_ANNOTATION;
    px_indices events = px_trace_events(trace, roles, review->scratch);
    px_intervals working = px_time_of(review, &events);
    px_intervals rest = px_intervals_subtract(review->scratch, &review->idle, &working);
    return px_intervals_length(&rest);
}

static void note(const px_review *review, int64_t ns, const char *why) {
    if (px_exceeds(review, ns, LEAST_PERCENT)) {
        px_table_note(review->table, "%.0f%% of %s is unexplained: %s", px_share(review, ns),
                      review->the_step, why);
    }
}

void px_rule_unexplained(px_review *review) {
    const px_sampled *sampled = review->sampled;
    bool has_operators = review->trace->role_count[PX_ROLE_OPERATOR];
    if (review->idle_is_reported) {
        return;
    }
    if (!sampled->samples) {
        if (has_operators) {
            note(review, unrecorded_time(review),
                 "no operator runs then, and the trace has no samples. `praxino record` takes "
                 "them, and so does praxino.profiler with sample_rate; with torch.profiler, pass "
                 "with_stack=True");
        } else if (px_steps_are_marked(review->steps)) {
            note(review, unrecorded_time(review),
                 "nothing was recorded then. Put ranges around the step's parts");
        }
    } else if (!sampled->samples->are_traced && sampled->looks.count < ENOUGH_LOOKS) {
        note(review, unrecorded_time(review),
             PX_SENTENCE(review,
                         "%s, and %zu samples are too few to say what runs. "
                         "Record for longer, or raise --sample-rate",
                         has_operators ? "it is outside operators" : "no operators were recorded",
                         sampled->looks.count));
    } else if (!has_operators && px_steps_are_marked(review->steps)) {
        px_look_set running = px_looks_in(review, &review->idle, PX_REASONS_RUNNING);
        note(review, running.ns,
             "it is spent running, but no operators were recorded. `praxino causes` gives its "
             "lines, and `praxino record` with no other option records the operators");
    }
}
