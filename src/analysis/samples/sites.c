#include "analysis/samples/sites.h"

enum {
    LONGEST_COMPREHENSION = 8 /* In lines. */
};

/* A comprehension has a frame of its own in some versions of Python, and no name to know it by. So
 * it counts as the line that holds it, which may have handed it to a library. Returns that line's
 * site, or PX_NONE. */
static uint32_t holder_of(const px_stacks *stacks, const px_meaning *meanings,
                          const px_site_facts *facts, px_site site) {
    if (site.caller == PX_NONE || facts[site.caller].place == PX_NONE ||
        !px_meaning_has(meanings[site.frame], PX_TRAIT_COMPREHENSION)) {
        return PX_NONE;
    }
    const px_frame *frame = &stacks->frames.items[site.frame];
    uint32_t holder = frame->is_users ? facts[site.caller].place_site : site.caller;
    const px_frame *around = &stacks->frames.items[stacks->sites.items[holder].frame];
    return frame->file == around->file && frame->line >= around->line &&
                   frame->line - around->line < LONGEST_COMPREHENSION
               ? holder
               : PX_NONE;
}

static void find_side_work(const px_stacks *stacks, const px_meaning *meanings,
                           px_site_facts *facts) {
    for (size_t at = stacks->sites.count; at-- > 0;) {
        px_site site = stacks->sites.items[at];
        facts[at].leads_to_model |= px_meaning_has(meanings[site.frame], PX_TRAIT_RUNS_MODEL);
        if (site.caller != PX_NONE) {
            facts[site.caller].leads_to_model |= facts[at].leads_to_model;
        }
    }
    for (uint32_t at = 0; at < stacks->sites.count; at++) {
        uint32_t caller = stacks->sites.items[at].caller;
        uint32_t outer = caller == PX_NONE ? PX_NONE : facts[caller].side_work;
        facts[at].side_work = facts[at].leads_to_model ? PX_NONE : PX_MIN(outer, at);
    }
}

const px_site_facts *px_facts_of_sites(const px_stacks *stacks, px_pool *pool) {
    px_meaning *meanings = PX_NEW(pool, px_meaning, stacks->frames.count);
    for (uint32_t frame = 0; frame < stacks->frames.count; frame++) {
        meanings[frame] = px_meaning_of(PX_SUBJECT_FRAME, px_frame_name(stacks, frame), pool);
    }
    px_site_facts *facts = PX_NEW(pool, px_site_facts, stacks->sites.count);
    for (uint32_t at = 0; at < stacks->sites.count; at++) {
        px_site site = stacks->sites.items[at];
        px_site_facts own = site.caller == PX_NONE
                                ? (px_site_facts){.place = PX_NONE, .call = PX_NONE}
                                : facts[site.caller];
        uint32_t holder = holder_of(stacks, meanings, facts, site);
        if (holder != PX_NONE) {
            facts[at] = facts[holder];
            facts[at].meaning = own.meaning;
            continue;
        }
        own.meaning.traits |= meanings[site.frame].traits;
        const px_frame *frame = &stacks->frames.items[site.frame];
        own.ends_in_pytorch = px_meaning_has(meanings[site.frame], PX_TRAIT_IN_PYTORCH);
        own.ends_in_backward = px_meaning_has(meanings[site.frame], PX_TRAIT_RUNS_BACKWARD);
        own.ends_in_replica_sync = px_meaning_has(meanings[site.frame], PX_TRAIT_SYNCS_REPLICAS);
        own.calls_library |= !own.ends_in_pytorch && frame->file != PX_NONE;
        bool has_better = site.users_frame != PX_NONE ||
                          (own.ends_in_pytorch && own.place != PX_NONE &&
                           !px_meaning_has(meanings[own.place], PX_TRAIT_IN_PYTORCH));
        if (frame->is_users || (!has_better && frame->file != PX_NONE)) {
            own.place = site.frame;
            own.place_site = at;
            own.call = PX_NONE;
            own.calls_library = false;
        } else if (own.call == PX_NONE || px_meaning_has(meanings[own.call], PX_TRAIT_PASSES_ON)) {
            own.call = site.frame;
        }
        facts[at] = own;
    }
    find_side_work(stacks, meanings, facts);
    return facts;
}
