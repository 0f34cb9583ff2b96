/* Rules about operators that a training step runs, but that do not train. */
#include "analysis/advice/wording.h"
#include "trace/backward.h"

enum {
    LEAST_PERCENT = 20,
    LEAST_ANOMALY_PERCENT = 3,
};

void px_rule_anomaly_detection(px_review *review) {
    px_look_set set = px_looks_with(review, &review->idle, PX_TRAIT_DETECTS_ANOMALIES);
    if (px_is_worth_advice(review, &set, LEAST_ANOMALY_PERCENT)) {
        px_advise_on_set(
            review,
            (px_sampled_advice){
                "anomaly-detection", &set, "saving a traceback for each operator",
                .change = "Turn off torch.autograd.set_detect_anomaly() unless you are looking for "
                          "a NaN. That also spares the backward pass its checks."});
    }
}

static bool causes_backward(const px_review *review, const px_backward *backward, uint32_t event) {
    uint32_t node = px_node_of(review->tree, event);
    return node == PX_NONE || px_backward_time_of(backward, node, review->tree->after[node]).host;
}

/* A helper function counts as one, whatever lines of it run. */
static uint64_t key_of_branch(const px_review *review, const px_explained_look *look) {
    return review->sampled->facts[look->site].side_work;
}

void px_rule_side_operators(px_review *review) {
    /* With a GPU the host's time in an operator is that of a launch, which other rules judge. */
    if (review->device_work.count) {
        return;
    }
    px_look_set all = px_looks_in(review, &review->idle, PX_REASONS_RUNNING), side = {0};
    PX_FOR_EACH (look, &all.looks) {
        if (px_is_side_work(review, *look) && key_of_branch(review, *look) != PX_NONE &&
            !px_look_has(review, *look, PX_TRAIT_RUNS_MODEL)) {
            px_add_to_set(review, &side, *look);
        }
    }
    if (!px_exceeds(review, side.ns, LEAST_PERCENT)) {
        return;
    }
    const px_backward *backward = px_trace_backward(review->trace);
    px_look_sets branches = px_split_set(review, &side, key_of_branch);
    for (size_t i = 0; backward->forward.count && i < branches.count; i++) {
        const px_look_set *branch = &branches.items[i];
        if (!px_is_worth_advice(review, branch, LEAST_PERCENT)) {
            continue;
        }
        int64_t training = 0;
        px_look_set operators = {0};
        PX_FOR_EACH (look, &branch->looks) {
            if ((*look)->operator_event != PX_NONE) {
                px_add_to_set(review, &operators, *look);
                training += causes_backward(review, backward, (*look)->operator_event)
                                ? (*look)->look.weight
                                : 0;
            }
        }
        if (operators.ns > branch->ns / 3 && training <= operators.ns / 10) {
            uint32_t event = px_heaviest_part(review, &operators, px_key_of_operator)
                                 .looks.items[0]
                                 ->operator_event;
            px_advise_on_set(
                review,
                (px_sampled_advice){
                    "side-operators", branch,
                    "running operators that are no part of the model, its backward pass or the "
                    "optimizer",
                    PX_SENTENCE(review, " The heaviest is %s.",
                                px_event_name(review->trace, event)),
                    .change = "If this is a metric or a check, compute it less often or on a "
                              "sample. If it "
                              "prepares data, do it ahead of time or in a DataLoader's workers."});
        }
    }
}
