#include "analysis/ranks/lateness.h"

#include "analysis/ranks/listing.h"
#include "analysis/ranks/mean_step.h"
#include "analysis/selection.h"

enum {
    STRAGGLER_PERCENT = 2,
    LEAST_LATE_PER_WAIT = 4,
};

#define LEAST_DEVIATIONS 2.5

static const px_column steps_column = {.name = "_steps", .type = PX_COLUMN_COUNT};

/* Ranks leave their imports seconds apart, which says nothing about their steps. */
static bool is_start_up(const px_query *query, uint32_t step) {
    const px_steps *steps = px_trace_steps(query->trace);
    return step == 0 && steps->items->incomplete && steps->complete_count &&
           !query->selection->narrowed;
}

size_t px_attach_lateness(const px_query *query, px_table *table) {
    px_listing list = px_list_collectives(query, false);
    for (size_t i = 0; i < list.summary.collectives.count; i++) {
        const px_listed *about = &list.details[i];
        bool counts = px_selected(query, about->event) && !is_start_up(query, about->step);
        list.summary.collectives.items[i].row = counts ? 0 : PX_NONE;
    }
    size_t row = px_summary_attach(table, &list.summary);
    int64_t steps = list.summary.collectives.count ? px_attach_costs(query, table, row) : 0;
    px_table_set(table, row, px_table_add_column(table, &steps_column), px_integer(steps));
    return row;
}

static px_lateness lateness_of(const px_table *table, const px_ranks *job, const px_rank *rank,
                               px_cause cause) {
    px_lateness own = {.steps = px_table_cell(table, rank->summary_row, steps_column.name).integer,
                       .step = px_mean_part(table, rank, PX_PART_TOTAL).integer,
                       .cause = cause};
    double squares = 0; /* Of lateness less waiting. */
    PX_FOR_EACH (it, &rank->summary.collectives) {
        const px_meeting *met = px_meeting_of(job, it);
        if (met && it->row != PX_NONE) {
            int64_t start = it->start + rank->shift;
            squares +=
                pow((double)(start - met->first_start) - (double)(met->last_start - start), 2);
            own.collectives++;
            own.last += start == met->last_start;
            own.late = px_summary_clamp((__int128)own.late + start - met->first_start);
            own.wait = px_summary_clamp((__int128)own.wait + met->last_start - start);
        }
    }
    /* Ranks that take turns at being last wait about as long as they delay. */
    bool is_steadily_late = own.late > LEAST_LATE_PER_WAIT * own.wait ||
                            (double)(own.late - own.wait) > LEAST_DEVIATIONS * sqrt(squares);
    /* Some rank is always the latest, and has a cause. */
    double least = (double)own.step * STRAGGLER_PERCENT / 100;
    own.straggles = is_steadily_late && (double)cause.excess > least &&
                    (double)own.late > least * (double)own.steps;
    return own;
}

const px_lateness *px_find_lateness(const px_table *table, const size_t *first_cost,
                                    const px_ranks *job, px_pool *scratch) {
    const px_cause *causes = px_find_causes(table, first_cost, job, scratch);
    px_lateness *all = PX_NEW(scratch, px_lateness, job->count);
    for (size_t i = 0; i < job->count; i++) {
        all[i] = lateness_of(table, job, &job->items[i], causes[i]);
    }
    return all;
}
