/* Training stands still while it saves checkpoints or evaluates. */
#include "analysis/advice/place.h"
#include "trace/interruptions.h"

enum {
    LEAST_SAVING_PERCENT = 10,
};

static px_intervals time_in(const px_review *review, px_phase phase) {
    return px_intervals_intersect(
        review->scratch, &px_trace_interruptions(review->trace)->time[phase], &review->time);
}

static px_advice advice_on(const px_review *review, px_phase phase, const px_intervals *time,
                           const char *rule, const char *change) {
    px_indices events = {0};
    PX_FOR_EACH (it, &px_trace_interruptions(review->trace)->stretches[phase]) {
        if (px_intervals_within(time, it->host)) {
            PX_PUSH(review->scratch, &events, it->event);
        }
    }
    int64_t spent = px_intervals_length(time);
    const char *evidence =
        PX_SENTENCE(review, "Training stands still for %zu %s%s, for %s in all: %.1f%% of %s.",
                    events.count, px_phase_name(phase), events.count == 1 ? "" : "s",
                    px_readable_time(spent).text, px_share(review, spent),
                    px_steps_are_marked(review->steps) ? "the steps' time" : review->the_step);
    return (px_advice){rule, spent, evidence, change, .event = px_longest(review->trace, &events)};
}

void px_rule_checkpoints(px_review *review) {
    px_intervals saving = time_in(review, PX_PHASE_CHECKPOINT);
    saving = px_intervals_subtract(review->scratch, &saving, &review->named);
    if (!px_exceeds(review, px_intervals_length(&saving), LEAST_SAVING_PERCENT)) {
        return;
    }
    px_explain_idle(review, &saving);
    review->named = px_intervals_union(review->scratch, &review->named, &saving);
    px_advise(review, advice_on(review, PX_PHASE_CHECKPOINT, &saving, "checkpoints",
                                "Save less often, or in the background, as "
                                "torch.distributed.checkpoint.async_save does."));
}

/* The time stays open to the other rules, which may find why the evaluation is slow. */
void px_rule_evaluation(px_review *review) {
    const px_request *request = review->query->request;
    if (px_request_text(request, "step") || px_request_text(request, "phase")) {
        return; /* The steps may have been chosen for it. */
    }
    px_intervals evaluating = time_in(review, PX_PHASE_EVALUATION);
    if (px_exceeds(review, px_intervals_length(&evaluating), PX_MOST_PERCENT)) {
        px_advise(review,
                  advice_on(review, PX_PHASE_EVALUATION, &evaluating, "evaluation",
                            "Evaluate less often, or on less data until the end of the run. "
                            "`--phase evaluation` narrows a table to that time."));
    }
}
