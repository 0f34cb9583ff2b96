#include "runs/plan.h"

#include "trace/step_of.h"

enum {
    SMALLEST_WINDOW = 1 << 20,
    LARGEST_WINDOW = 24 << 20,
    WINDOWS_IN_BUDGET = 24, /* In memory, one takes up to eight times its bytes. */
    STEPS_PER_WINDOW = 32,  /* So that the steps in its margins cost little. */
    MOST_STEPS = 20000,     /* In a gap they are all that it has. */
    MARGIN_STEPS = 2,
    LEAST_MARGIN_SHARE = 32,
    MOST_MARGIN_SHARE = 8,
    SLACK = 192 << 10, /* A chunk counts from its start, and several threads have one under way. */
    WINDOW_PER_OVERHEAD = 8,
    MOST_SAMPLES_SIZE = 8 << 20,
};

typedef struct planner {
    const px_trace *outline;
    const px_detail *detail;
    px_steps steps; /* None, if the trace marks none. */
    uint64_t size;
} planner;

static planner planner_for(const px_trace *outline, bool with_samples) {
    const px_detail *detail = outline->detail;
    const px_steps *steps = px_trace_steps(outline);
    planner it = {outline, detail, px_steps_are_marked(steps) ? *steps : (px_steps){0},
                  detail->window_size};
    if (!it.size) {
        uint64_t step = it.steps.count ? detail->size / PX_MAX(steps->complete_count, 1) : SLACK;
        uint64_t overhead = detail->overhead + (with_samples ? detail->samples_size : 0);
        it.size = PX_MAX(STEPS_PER_WINDOW * step, WINDOW_PER_OVERHEAD * overhead);
        it.size = PX_MIN(PX_MAX(it.size, SMALLEST_WINDOW), LARGEST_WINDOW);
        const px_budget *budget = outline->pool.budget;
        it.size = budget ? PX_MIN(it.size, budget->limit / WINDOWS_IN_BUDGET + 1) : it.size;
    }
    return it;
}

/* How many steps start by `time`. */
static size_t steps_by(const planner *it, int64_t time) {
    size_t low = 0;
    for (size_t high = it->steps.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (it->steps.items[middle].host.start <= time) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static int64_t start_of(const planner *it, size_t step) {
    return step < it->steps.count ? it->steps.items[step].host.start : PX_ALL_TIME.end;
}

static uint64_t bytes_in(const planner *it, int64_t start, int64_t end) {
    return px_bytes_before(it->detail, end) - px_bytes_before(it->detail, start);
}

static int64_t later_by(const planner *it, int64_t time, uint64_t bytes) {
    return px_time_after_bytes(it->detail, px_bytes_before(it->detail, time) + PX_MAX(bytes, 1));
}

static int64_t earlier_by(const planner *it, int64_t time, uint64_t bytes) {
    uint64_t before = px_bytes_before(it->detail, time);
    if (before <= bytes) {
        return PX_ALL_TIME.start;
    }
    return PX_MIN(px_time_of_byte(it->detail, before - bytes), time);
}

/* A share of a window on either side. That is by bytes, or by time where that is not far more: a
 * back end writes many bytes in a moment. */
static px_interval widen(const planner *it, px_interval time, unsigned share, uint64_t slack) {
    const px_trace *outline = it->outline;
    int64_t length = px_overlap(time, (px_interval){outline->first_ns, outline->last_ns}) / share;
    uint64_t bytes = it->size / share + slack, most = 4 * bytes;
    int64_t start = PX_MAX(time.start - length, earlier_by(it, time.start, most));
    int64_t end =
        PX_MIN(PX_MIN(time.end, PX_MAX_TIME - length) + length, later_by(it, time.end, most));
    return (px_interval){PX_MIN(start, earlier_by(it, time.start, bytes)),
                         PX_MAX(end, later_by(it, time.end, bytes))};
}

static bool is_inside_step(const planner *it, int64_t time) {
    if (!it->steps.count) {
        return time > PX_ALL_TIME.start && time < PX_ALL_TIME.end;
    }
    size_t begun = steps_by(it, time);
    return begun && start_of(it, begun - 1) < time && time < it->steps.items[begun - 1].host.end;
}

static px_interval add_margins(const planner *it, px_interval time) {
    px_interval wide = widen(it, time, LEAST_MARGIN_SHARE, it->steps.count ? 0 : SLACK);
    const px_interval most = widen(it, time, MOST_MARGIN_SHARE, SLACK);
    if (it->steps.count) {
        size_t before = steps_by(it, time.start), after = steps_by(it, time.end - 1);
        /* A gap has no bytes, but may have any number of steps. */
        wide.start = before > MOST_STEPS ? PX_MAX(wide.start, start_of(it, before - MOST_STEPS))
                                         : wide.start;
        wide.end = PX_MIN(wide.end, start_of(it, after + MOST_STEPS));
        int64_t start = start_of(it, before - PX_MIN(before, MARGIN_STEPS));
        wide.start = PX_MIN(wide.start, PX_MAX(start, most.start));
        int64_t end = start_of(it, after + MARGIN_STEPS);
        wide.end = PX_MAX(wide.end, PX_MIN(end, most.end));
    }
    return (px_interval){PX_MIN(wide.start, time.start), PX_MAX(wide.end, time.end)};
}

px_interval px_with_margins(const px_trace *outline, px_interval time) {
    const planner it = planner_for(outline, false);
    return add_margins(&it, time);
}

/* Where the window that owns from `start` should end, at `most`: between steps, if they allow. */
static int64_t next_cut(const planner *it, int64_t start, int64_t most) {
    size_t begun = steps_by(it, start);
    int64_t full = PX_MIN(later_by(it, start, it->size), start_of(it, begun + MOST_STEPS));
    if (most <= full || full == PX_ALL_TIME.end) {
        return PX_MIN(most, full);
    }
    size_t fitting = steps_by(it, full);
    if (fitting > begun) {
        return start_of(it, fitting - 1);
    }
    int64_t next = start_of(it, begun);
    return it->steps.count && bytes_in(it, start, next) <= 2 * it->size ? next : full;
}

/* The first step that starts from `time` on, unless that is far. */
static int64_t next_boundary(const planner *it, int64_t time) {
    int64_t next = start_of(it, steps_by(it, time - 1));
    return it->steps.count && bytes_in(it, time, next) <= it->size ? next : time;
}

px_window_plan px_plan_windows(const px_trace *outline, px_interval wanted, bool with_samples,
                               px_pool *pool, size_t *needed) {
    const planner it = planner_for(outline, with_samples);
    uint64_t slices = with_samples ? it.detail->samples_size / MOST_SAMPLES_SIZE : 0;
    int64_t longest = slices ? (outline->last_ns - outline->first_ns) / (int64_t)slices + 1 : 0;
    /* A range that begins in the last step tends to end just after it. */
    int64_t enough = wanted.end < PX_ALL_TIME.end ? next_boundary(&it, wanted.end + 1) : wanted.end;
    px_window_plan plan = {0};
    *needed = 0;
    for (int64_t start = wanted.start, end; start < PX_ALL_TIME.end; start = end) {
        int64_t most = start < enough ? enough : PX_ALL_TIME.end;
        int64_t from = PX_MAX(start, outline->first_ns);
        if (longest && from < outline->last_ns - longest) {
            most = PX_MIN(most, next_boundary(&it, from + longest));
        }
        end = next_cut(&it, start, most);
        px_interval owned = {start, end};
        PX_PUSH(pool, &plan,
                (px_trace_window){outline, add_margins(&it, owned), owned,
                                  is_inside_step(&it, start), is_inside_step(&it, end),
                                  .has_samples = with_samples});
        *needed += start < enough;
    }
    return plan;
}
