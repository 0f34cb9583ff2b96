#include "analysis/advice/looks.h"

#include <stdlib.h>

#include "analysis/advice/slow_step.h"
#include "base/sort.h"

enum {
    ONE_STEP_PERCENT = 90,
    MOST_LINES_APART = 3,
};

static int by_time(const void *a, const void *b) {
    const px_explained_look *first = a, *second = b;
    int order = PX_ORDER(first->look.time, second->look.time);
    return order ? order : PX_ORDER(first->track, second->track);
}

/* Cut where the devices start and stop, so that each is idle time or is not. */
static px_explained_looks traced_looks(const px_review *review, const px_samples *calls) {
    px_intervals rest = px_intervals_subtract(review->scratch, &review->time, &review->idle);
    px_intervals pieces = {0};
    const px_interval *idle = review->idle.items, *busy = rest.items;
    for (size_t i = 0, j = 0; i < review->idle.count || j < rest.count;) {
        bool is_idle = j == rest.count || (i < review->idle.count && idle[i].start < busy[j].start);
        PX_PUSH(review->scratch, &pieces, is_idle ? idle[i++] : busy[j++]);
    }
    return px_explain_looks(review->trace, calls, &pieces, false, review->scratch);
}

static void tally(px_sampled *self, const px_explained_look *look) {
    self->queued += look->reason == PX_REASON_DESCHEDULED ? look->look.weight : 0;
    self->reasons |= PX_REASON_BIT(look->with_core);
}

const px_sampled *px_sample_review(const px_review *review) {
    px_sampled *self = PX_NEW(review->scratch, px_sampled, 1);
    self->samples = px_trace_samples_or_calls(review->trace);
    if (!self->samples) {
        return self;
    }
    self->facts = px_facts_of_sites(&self->samples->stacks, review->scratch);
    self->looks =
        self->samples->are_traced
            ? traced_looks(review, self->samples)
            : px_explain_looks(review->trace, self->samples, &review->time, false, review->scratch);
    /* The total is the longer where the steps of several threads overlap. */
    double sampled = 0, length = (double)PX_MAX(px_intervals_length(&review->time), review->total);
    bool in_order = true;
    PX_FOR_EACH (look, &self->looks) {
        sampled += (double)look->look.weight;
        in_order &= look == self->looks.items || look[-1].look.time <= look->look.time;
    }
    if (sampled <= 0) {
        self->looks.count = 0;
        return self;
    }
    if (!in_order) {
        qsort(self->looks.items, self->looks.count, sizeof *self->looks.items, by_time);
    }
    double scale = self->samples->are_traced ? fmin(length / sampled, 1) : length / sampled;
    PX_FOR_EACH (look, &self->looks) {
        look->look.weight = (int64_t)((double)look->look.weight * scale);
        tally(self, look);
    }
    self->period = (int64_t)(length / (double)self->looks.count);
    return self;
}

const px_sampled *px_sample_more(const px_review *review, const px_explained_looks *more) {
    px_sampled *self = PX_NEW(review->scratch, px_sampled, 1);
    *self = *review->sampled;
    self->looks = (px_explained_looks){0};
    PX_RESERVE(review->scratch, &self->looks, 1);
    PX_FOR_EACH (look, &review->sampled->looks) {
        PX_PUSH(review->scratch, &self->looks, *look);
    }
    PX_FOR_EACH (look, more) {
        PX_PUSH(review->scratch, &self->looks, *look);
        tally(self, look);
    }
    qsort(self->looks.items, self->looks.count, sizeof *self->looks.items, by_time);
    return self;
}

void px_add_to_set(const px_review *review, px_look_set *set, const px_explained_look *look) {
    PX_PUSH(review->scratch, &set->looks, look);
    set->ns += look->look.weight;
}

void px_join_sets(const px_review *review, px_look_set *set, const px_look_set *more) {
    PX_FOR_EACH (look, &more->looks) {
        px_add_to_set(review, set, *look);
    }
}

px_look_set px_looks_in(const px_review *review, const px_intervals *time, unsigned reasons) {
    const px_explained_looks *looks = &review->sampled->looks;
    px_look_set set = {0};
    if (!time->count || !(review->sampled->reasons & reasons)) {
        return set;
    }
    const px_interval *piece = time->items;
    for (size_t at = px_look_from(review, piece->start);
         at < looks->count && looks->items[at].look.time < PX_LAST(time).end; at++) {
        const px_explained_look *look = &looks->items[at];
        while (piece->end <= look->look.time) {
            piece++;
        }
        if (piece->start <= look->look.time && PX_REASON_BIT(look->with_core) & reasons) {
            px_add_to_set(review, &set, look);
        }
    }
    return set;
}

px_look_set px_looks_with(const px_review *review, const px_intervals *time, px_trait trait) {
    const px_sampled *sampled = review->sampled;
    bool is_known = false;
    for (size_t site = 0; sampled->samples && site < sampled->samples->stacks.sites.count; site++) {
        is_known |= px_meaning_has(sampled->facts[site].meaning, trait);
    }
    px_look_set all = px_looks_in(review, time, is_known ? ~0U : 0), set = {0};
    PX_FOR_EACH (look, &all.looks) {
        if (px_look_has(review, *look, trait)) {
            px_add_to_set(review, &set, *look);
        }
    }
    px_pool_release(review->scratch, all.looks.items);
    return set;
}

uint64_t px_key_of_line(const px_review *review, const px_explained_look *look) {
    (void)review;
    return look->place;
}

uint64_t px_key_of_path(const px_review *review, const px_explained_look *look) {
    return review->sampled->facts[look->site].place_site;
}

uint64_t px_key_of_operator(const px_review *review, const px_explained_look *look) {
    return review->trace->events.name[look->operator_event];
}

uint64_t px_key_of_reason(const px_review *review, const px_explained_look *look) {
    (void)review;
    return look->with_core;
}

uint64_t px_key_of_thread(const px_review *review, const px_explained_look *look) {
    (void)review;
    return look->track;
}

static int heavier_first(const void *a, const void *b) {
    const px_look_set *first = a, *second = b;
    int order = PX_ORDER(second->ns, first->ns);
    return order ? order : by_time(first->looks.items[0], second->looks.items[0]);
}

px_look_sets px_split_set(const px_review *review, const px_look_set *set, px_look_key *key) {
    px_look_sets parts = {0};
    PX_RESERVE(review->scratch, &parts, 1);
    px_map by_key = {0};
    PX_FOR_EACH (look, &set->looks) {
        uint32_t at =
            px_map_add(review->scratch, &by_key, key(review, *look), (uint32_t)parts.count);
        if (at == parts.count) {
            PX_PUSH(review->scratch, &parts, (px_look_set){0});
        }
        px_add_to_set(review, &parts.items[at], *look);
    }
    qsort(parts.items, parts.count, sizeof *parts.items, heavier_first);
    return parts;
}

px_look_set px_heaviest_part(const px_review *review, const px_look_set *set, px_look_key *key) {
    px_look_sets parts = px_split_set(review, set, key);
    return parts.count ? parts.items[0] : (px_look_set){0};
}

bool px_is_side_work(const px_review *review, const px_explained_look *look) {
    if (look->place == PX_NONE) {
        return false;
    }
    const px_stacks *stacks = &review->sampled->samples->stacks;
    const px_site_facts *facts = &review->sampled->facts[look->site];
    bool is_in_own_line = stacks->frames.items[stacks->sites.items[look->site].frame].is_users;
    return (facts->side_work != PX_NONE || is_in_own_line) &&
           !px_meaning_has(facts->meaning, PX_TRAIT_IN_MACHINERY);
}

bool px_lines_adjoin(const px_review *review, const px_explained_look *a,
                     const px_explained_look *b) {
    if (a->place == PX_NONE || b->place == PX_NONE) {
        return false;
    }
    const px_stacks *stacks = &review->sampled->samples->stacks;
    const px_site_facts *facts = review->sampled->facts;
    const px_frame *first = &stacks->frames.items[a->place],
                   *second = &stacks->frames.items[b->place];
    return stacks->sites.items[facts[a->site].place_site].caller ==
               stacks->sites.items[facts[b->site].place_site].caller &&
           first->file == second->file && first->function == second->function &&
           llabs((int64_t)first->line - second->line) <= MOST_LINES_APART;
}

uint32_t px_step_of_look(const px_review *review, const px_explained_look *look) {
    uint32_t step =
        px_step_containing(review->steps, (px_interval){look->look.time, look->look.time});
    return step != PX_NONE && review->covers[step] ? step : PX_NONE;
}

px_spread px_spread_of(const px_review *review, const px_look_set *set) {
    px_spread spread = {.heaviest = PX_NONE};
    px_map by_step = {0};
    int64_t *sums = PX_NEW(review->scratch, int64_t, set->looks.count);
    PX_FOR_EACH (look, &set->looks) {
        uint32_t step = px_step_of_look(review, *look);
        if (step == PX_NONE) {
            continue;
        }
        int64_t *sum = &sums[px_map_add(review->scratch, &by_step, step, (uint32_t)by_step.count)];
        *sum += (*look)->look.weight;
        if (*sum > spread.in_heaviest) {
            spread.in_heaviest = *sum;
            spread.heaviest = step;
        }
        if (review->step_count > 1 && px_is_warm_up(review->steps, step)) {
            spread.in_warm_up += (*look)->look.weight;
        }
    }
    spread.steps = (int64_t)by_step.count;
    return spread;
}

/* A pause that the machine made falls on whatever line was running. */
static bool is_mostly_queueing(const px_review *review, const px_look_set *set, int percent) {
    double with_core = 0;
    PX_FOR_EACH (look, &set->looks) {
        with_core += (*look)->reason == PX_REASON_DESCHEDULED ? 0 : (double)(*look)->look.weight;
    }
    return 200 * with_core <= percent * (double)(review->total - review->sampled->queued);
}

bool px_is_worth_advice(const px_review *review, const px_look_set *set, int percent) {
    if (!px_exceeds(review, set->ns, percent) || is_mostly_queueing(review, set, percent) ||
        (set->looks.count < PX_LEAST_LOOKS && !review->sampled->samples->are_traced)) {
        return false;
    }
    px_spread spread = px_spread_of(review, set);
    bool is_one_slow_step = spread.in_heaviest > set->ns / 100 * ONE_STEP_PERCENT &&
                            review->slow_steps->excess[spread.heaviest];
    return !is_one_slow_step && px_exceeds(review, set->ns - spread.in_warm_up, percent);
}

px_intervals px_time_of_set(const px_review *review, const px_look_set *set) {
    const px_explained_looks *all = &review->sampled->looks;
    px_intervals time = {0};
    PX_FOR_EACH (each, &set->looks) {
        /* It reaches half way to its neighbours, but a traced stretch has its exact length. */
        const px_explained_look *look = *each;
        int64_t at = look->look.time, before = look->look.weight / 2, after = before;
        if (!review->sampled->samples->are_traced) {
            before = look == all->items ? before : (at - look[-1].look.time) / 2;
            after = look == &PX_LAST(all) ? after : (look[1].look.time - at + 1) / 2;
        }
        px_intervals_add(review->scratch, &time, at - before, at + PX_MAX(after, 1));
    }
    px_intervals_unite(review->scratch, &time);
    return time;
}

void px_claim_set(px_review *review, const px_look_set *set) {
    px_intervals time = px_time_of_set(review, set);
    px_explain_idle(review, &time);
    review->named = px_intervals_union(review->scratch, &review->named, &time);
}

size_t px_look_from(const px_review *review, int64_t time) {
    const px_explained_looks *looks = &review->sampled->looks;
    size_t low = 0, high = looks->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (looks->items[middle].look.time >= time) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    return low;
}
