/* A run that mostly evaluates gains little from faster training steps. */
#include "analysis/advice/place.h"
#include "trace/interruptions.h"

/* The time stays open to the other rules, which may find why the evaluation is slow. */
void px_rule_evaluation(px_review *review) {
    const px_request *request = review->query->request;
    if (px_request_text(request, "step") || px_request_text(request, "phase")) {
        return; /* The steps may have been chosen for it. */
    }
    const px_interruptions *interruptions = px_trace_interruptions(review->trace);
    px_intervals evaluating = px_intervals_intersect(
        review->scratch, &interruptions->time[PX_PHASE_EVALUATION], &review->time);
    int64_t spent = px_intervals_length(&evaluating);
    if (!px_exceeds(review, spent, PX_MOST_PERCENT)) {
        return;
    }
    px_indices events = {0};
    PX_FOR_EACH (it, &interruptions->stretches[PX_PHASE_EVALUATION]) {
        if (px_intervals_within(&evaluating, it->host)) {
            PX_PUSH(review->scratch, &events, it->event);
        }
    }
    const char *evidence = PX_SENTENCE(
        review, "Training stands still for %zu evaluation%s, for %s in all: %.1f%% of %s.",
        events.count, events.count == 1 ? "" : "s", px_readable_time(spent).text,
        px_share(review, spent),
        px_steps_are_marked(review->steps) ? "the steps' time" : review->the_step);
    const char *change = "Evaluate less often, or on less data until the end of the run. "
                         "`--phase evaluation` narrows a table to that time.";
    px_advise(review, (px_advice){"evaluation", spent, evidence, change,
                                  .event = px_longest(review->trace, &events)});
}
