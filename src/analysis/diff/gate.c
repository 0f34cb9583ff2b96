/* docs/reference/diff.md gives the rules, and what they were measured to do. */
#include "analysis/diff/gate.h"

#include <inttypes.h>

#include "analysis/diff/align.h"
#include "analysis/diff/chance.h"
#include "base/sort.h"
#include "base/text.h"

enum {
    LEAST_OPERATORS = 5, /* For "all have slowed alike" to mean something. */
    CHANCE_PERCENT = 4,
    CHANCE_OF_TWICE_THE_LIMIT_PERCENT = 10,
    USUAL_LIMIT_PERCENT = 5,
    MOST_HIDDEN_PERCENT = 1000,
};

/* Shares of the step that were a wait for a core. */
#define LEAST_MORE_QUEUED 0.05
#define BUSY_MACHINE 0.1

typedef enum measure {
    STEP_TIME,
    TIME_WITH_CORE,
    FASTEST_STEP,
    QUEUED_SHARE,
    BUSY_THREADS,
    MEASURE_COUNT
} measure;

/* One measure on both sides. The figures are NaN if a run lacks it. */
typedef struct change {
    px_reals runs[PX_SIDES]; /* Sorted. */
    double before, after;
    double scatter;
    double least; /* With few runs, a growth must exceed the scatter between steps. */
} change;

static double measure_of(const px_side *run, px_statistic statistic, measure which) {
    px_timing figure = run->figures[statistic];
    const double all[MEASURE_COUNT] = {[STEP_TIME] = figure.ns,
                                       [TIME_WITH_CORE] = figure.with_core,
                                       [FASTEST_STEP] = run->fastest_step,
                                       [QUEUED_SHARE] = figure.queued,
                                       [BUSY_THREADS] = run->busy_threads};
    return all[which];
}

static bool are_enough(const px_diff_worker *const workers[PX_SIDES]) {
    return px_are_enough_runs(workers[PX_BEFORE]->runs.count, workers[PX_AFTER]->runs.count);
}

static change change_of(const px_diff_worker *const workers[PX_SIDES], px_statistic statistic,
                        measure which, px_pool *pool) {
    change found = {0};
    for (int side = 0; side < PX_SIDES; side++) {
        PX_FOR_EACH (run, &workers[side]->runs) {
            PX_PUSH(pool, &found.runs[side], measure_of(*run, statistic, which));
            if (isnan(PX_LAST(&found.runs[side]))) {
                return (change){.before = NAN, .after = NAN, .scatter = NAN};
            }
        }
        if (!are_enough(workers) && which <= TIME_WITH_CORE) {
            found.least = fmax(found.least, workers[side]->side->figures[statistic].scatter);
        }
    }
    found.before = px_faster_half(&found.runs[PX_BEFORE]);
    found.after = px_faster_half(&found.runs[PX_AFTER]);
    found.scatter =
        fmax(found.least, px_scatter_of(&found.runs[PX_BEFORE], &found.runs[PX_AFTER], pool));
    return found;
}

static double percent_of(change it) {
    return 100 * (it.after - it.before) / it.before;
}

static bool exceeds(change it, double percent) {
    return 100 * (it.after - it.before) > percent * it.before;
}

/* Whether a growth of that size would stand out among these runs. */
static bool would_show(change it, double growth, px_pool *pool) {
    return growth > it.least &&
           px_is_beyond_chance(&it.runs[PX_BEFORE], &it.runs[PX_AFTER],
                               growth - (it.after - it.before), CHANCE_PERCENT, pool);
}

static bool is_beyond_chance(change it, px_pool *pool) {
    return would_show(it, it.after - it.before, pool);
}

static bool has_grown(change it, double percent, px_pool *pool) {
    return exceeds(it, percent) && is_beyond_chance(it, pool);
}

/* About the largest growth above `limit` that would not show; 0 if there is none. */
static double hidden_percent(change it, double limit, px_pool *pool) {
    double hidden = 0, percent = fmax(limit, 1);
    while (percent < MOST_HIDDEN_PERCENT && !would_show(it, it.before * percent / 100, pool)) {
        hidden = percent;
        percent *= 1.1;
    }
    return hidden > limit ? hidden : 0;
}

typedef struct run_order {
    const px_diff_worker *worker;
    px_statistic statistic;
} run_order;

static int by_step_time(const void *context, uint32_t a, uint32_t b) {
    const run_order *how = context;
    px_side *const *runs = how->worker->runs.items;
    return PX_ORDER(runs[a]->figures[how->statistic].ns, runs[b]->figures[how->statistic].ns);
}

void px_choose_typical_run(px_diff_worker *worker, px_statistic statistic, px_pool *pool) {
    uint32_t *order = PX_NEW(pool, uint32_t, worker->runs.count);
    for (uint32_t i = 0; i < worker->runs.count; i++) {
        order[i] = i;
    }
    px_sort(pool, order, worker->runs.count, by_step_time, &(run_order){worker, statistic});
    worker->side = worker->runs.items[order[worker->runs.count / 4]];
}

static bool are_comparable(const px_diff_worker *const workers[PX_SIDES]) {
    bool comparable = true;
    for (int side = 0; side < PX_SIDES; side++) {
        PX_FOR_EACH (run, &workers[side]->runs) {
            comparable &= (*run)->steps.median && (*run)->marked == workers[0]->side->marked;
        }
    }
    return comparable;
}

/* Whether nine in ten of the rows that matter kept their calls and grew about as the step did. */
static bool slowed_alike(const px_side *before, const px_side *after, px_pool *pool) {
    double steps_before = (double)before->steps.count, steps_after = (double)after->steps.count;
    double growth = after->figures[PX_MEAN].ns / before->figures[PX_MEAN].ns - 1;
    px_map by_name = {0};
    for (uint32_t at = 0; at < after->totals.count; at++) {
        px_map_add(pool, &by_name, after->totals.items[at].name, at);
    }
    size_t rows = 0, alike = 0;
    PX_FOR_EACH (old, &before->totals) {
        if (old->share <= before->steps.total / 100) {
            continue;
        }
        px_string_entry name = before->strings.entries.items[old->name];
        uint32_t at = px_map_get(&by_name, px_strings_find(&after->strings, name.text, name.size));
        const px_name_total *now = at == PX_NONE ? &(px_name_total){0} : &after->totals.items[at];
        double own = (double)now->share / steps_after / ((double)old->share / steps_before) - 1;
        double calls = (double)now->calls / steps_after / ((double)old->calls / steps_before);
        rows++;
        alike += fabs(calls - 1) < 0.01 && own > growth / 2 && own < 2 * growth;
    }
    return rows >= LEAST_OPERATORS && 10 * alike >= 9 * rows;
}

static px_short_text time_text(double ns) {
    return px_readable_time(llround(fmin(ns, (double)PX_MAX_TIME)));
}

static const char *describe(const px_diff_worker *const workers[PX_SIDES], px_statistic statistic,
                            change time, px_pool *pool) {
    const px_diff_worker *before = workers[PX_BEFORE], *after = workers[PX_AFTER];
    px_phase phase = after->side->phase;
    bool are_single = before->runs.count == 1 && after->runs.count == 1;
    return px_pool_printf(pool,
                          "%s %s %s -> %s, %+.1f%% (%" PRId64 " and %" PRId64 " %s, scatter %s)",
                          px_statistic_name(statistic), phase ? px_phase_name(phase) : "step",
                          time_text(time.before).text, time_text(time.after).text, percent_of(time),
                          are_single ? before->side->steps.count : (int64_t)before->runs.count,
                          are_single ? after->side->steps.count : (int64_t)after->runs.count,
                          !are_single ? "runs"
                          : phase     ? "calls"
                                      : "steps",
                          time_text(time.scatter).text);
}

static const char *describe_cores(const char *opening, change queued, change with_core,
                                  px_pool *pool) {
    return px_pool_printf(pool,
                          "%s: the job waited for a core for %.0f%% of the step in BASE and %.0f%% "
                          "in NEW; without that wait, %s -> %s, %+.1f%%",
                          opening, 100 * queued.before, 100 * queued.after,
                          time_text(with_core.before).text, time_text(with_core.after).text,
                          percent_of(with_core));
}

/* All that is known of one worker's two sides. */
typedef struct evidence {
    const px_diff_worker *workers[PX_SIDES];
    change time, with_core, fastest, queued;
    bool crowds_itself;
    bool discounts_waiting; /* The time with a core is the steadier measure, and decides. */
} evidence;

static evidence weigh(const px_diff_worker *before, const px_diff_worker *after,
                      px_statistic statistic, px_pool *pool) {
    evidence all = {.workers = {before, after}};
    all.time = change_of(all.workers, statistic, STEP_TIME, pool);
    all.with_core = change_of(all.workers, statistic, TIME_WITH_CORE, pool);
    all.fastest = change_of(all.workers, statistic, FASTEST_STEP, pool);
    all.queued = change_of(all.workers, statistic, QUEUED_SHARE, pool);
    change threads = change_of(all.workers, statistic, BUSY_THREADS, pool);
    all.crowds_itself = threads.after - threads.before > 0.75;
    bool was_busy =
        !isnan(all.queued.before) && fmax(PX_LAST(&all.queued.runs[PX_BEFORE]),
                                          PX_LAST(&all.queued.runs[PX_AFTER])) > BUSY_MACHINE;
    all.discounts_waiting =
        are_enough(all.workers) && was_busy && !all.crowds_itself &&
        all.with_core.scatter / all.with_core.before < all.time.scatter / all.time.before;
    return all;
}

static bool is_the_machine(const evidence *all, double limit, px_pool *pool) {
    return all->queued.after - all->queued.before > LEAST_MORE_QUEUED && !all->crowds_itself &&
           is_beyond_chance(all->queued, pool) && !has_grown(all->with_core, limit, pool) &&
           percent_of(all->with_core) < percent_of(all->time) / 2;
}

static change judged_of(const evidence *all) {
    return all->discounts_waiting ? all->with_core : all->time;
}

/* Where the runs scatter too much to tell, their fastest steps may have been left undisturbed. They
 * decide if they agree better, and are no trifles. */
static bool do_fastest_decide(const evidence *all, double limit, px_pool *pool) {
    change fastest = all->fastest, judged = judged_of(all);
    return are_enough(all->workers) && fastest.before > all->time.before / 4 &&
           fastest.scatter / fastest.before < judged.scatter / judged.before &&
           hidden_percent(judged, limit, pool) && !is_the_machine(all, limit, pool);
}

/* They seldom differ by twice the limit by chance, so that needs less proof. */
static bool have_fastest_grown(change fastest, double limit, px_pool *pool) {
    return has_grown(fastest, limit, pool) ||
           (exceeds(fastest, 2 * limit) &&
            px_is_beyond_chance(&fastest.runs[PX_BEFORE], &fastest.runs[PX_AFTER], 0,
                                CHANCE_OF_TWICE_THE_LIMIT_PERCENT, pool));
}

/* So unlikely by chance that it can be a second way to fail. */
static bool is_every_run_slower(change it) {
    return it.runs[PX_AFTER].items[0] > PX_LAST(&it.runs[PX_BEFORE]);
}

static const char *cause_of(const evidence *all, double limit, bool is_slower, px_pool *pool) {
    double more_queued = all->queued.after - all->queued.before;
    const char *opening = NULL;
    if (exceeds(all->time, limit) && is_the_machine(all, limit, pool)) {
        opening = exceeds(all->with_core, limit)
                      ? "the machine was slower, and the rest is within the scatter"
                      : "the machine was slower, not the code";
    } else if (is_slower && more_queued > LEAST_MORE_QUEUED) {
        opening = all->crowds_itself ? "NEW has more busy threads or processes"
                                     : "the machine was slower, but that does not explain it all";
    } else if (all->discounts_waiting) {
        opening = "the machine was busy, so waiting is not held against the code";
    } else if (!is_slower && more_queued < -LEAST_MORE_QUEUED && exceeds(all->with_core, limit)) {
        opening = "BASE ran on a busier machine, which may hide a slowdown";
    }
    if (opening) {
        return describe_cores(opening, all->queued, all->with_core, pool);
    }
    return is_slower &&
                   slowed_alike(all->workers[PX_BEFORE]->side, all->workers[PX_AFTER]->side, pool)
               ? "nearly all operators slowed alike with the same calls, which points to a slower "
                 "machine or larger inputs"
               : NULL;
}

/* Why a step that has not failed may still deserve a look. */
static const char *remark_on(const evidence *all, const px_gate *gate, double limit,
                             px_pool *pool) {
    change judged = judged_of(all);
    change mean = change_of(all->workers, PX_MEAN, STEP_TIME, pool);
    if (gate->statistic == PX_MEDIAN && !all->discounts_waiting && !exceeds(all->time, limit) &&
        has_grown(mean, limit, pool)) {
        return px_pool_printf(pool, "; but the mean is %+.1f%% (--statistic mean)",
                              percent_of(mean));
    }
    double size = fabs(judged.after - judged.before);
    if (would_show(judged, size, pool)) {
        return "";
    }
    double hidden = isnan(gate->limit_percent) ? 0 : hidden_percent(judged, limit, pool);
    return hidden ? px_pool_printf(pool, ": within the scatter, which could hide %.0f%%", hidden)
           : size ? ": within the scatter"
                  : "";
}

px_verdict px_judge(const px_diff_worker *before, const px_diff_worker *after, const px_gate *gate,
                    px_pool *pool) {
    if (!are_comparable((const px_diff_worker *[]){before, after})) {
        return (px_verdict){0};
    }
    const evidence all = weigh(before, after, gate->statistic, pool);
    bool has_limit = !isnan(gate->limit_percent);
    double limit = has_limit ? gate->limit_percent : USUAL_LIMIT_PERCENT;
    bool is_slower = all.discounts_waiting
                         ? has_grown(all.with_core, limit, pool)
                         : has_grown(all.time, limit, pool) && !is_the_machine(&all, limit, pool);
    const char *text = describe(all.workers, gate->statistic, all.time, pool);
    if (do_fastest_decide(&all, limit, pool) &&
        !(is_slower && is_every_run_slower(judged_of(&all)))) {
        bool seemed_slower = is_slower;
        is_slower = seemed_slower ? exceeds(all.fastest, limit)
                                  : have_fastest_grown(all.fastest, limit, pool);
        if (is_slower != seemed_slower) {
            text = px_pool_printf(pool, "%s, but %sthe fastest steps %s -> %s, %+.1f%%", text,
                                  is_slower ? "even " : "", time_text(all.fastest.before).text,
                                  time_text(all.fastest.after).text, percent_of(all.fastest));
        }
    }
    const char *remark = !is_slower  ? remark_on(&all, gate, limit, pool)
                         : has_limit ? px_pool_printf(pool, ": above the limit of %g%%", limit)
                                     : "";
    return (px_verdict){true, has_limit && is_slower, percent_of(all.time),
                        px_pool_printf(pool, "%s%s", text, remark),
                        cause_of(&all, limit, is_slower, pool)};
}
