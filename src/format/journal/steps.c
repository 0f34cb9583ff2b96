/* Makes ProfilerStep#N events from step marks, or else from an optimizer's steps. */
#include "format/journal/decoder.h"

#include "../../../python/praxino/torch/shim/leading_optimizer.h"
#include "base/sort.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdio.h>

/* Linux gives no thread an id as large as this. */
#define STEP_TRACK_TID (1 << 22)

typedef px_made_step step;
typedef px_made_steps step_list;

typedef struct optimizer_call {
    px_interval time;
    int64_t tid;
    uint64_t optimizer; /* Two of one class have one name. An argument can tell them apart. */
    bool is_unfinished;
} optimizer_call;

/* What steps are made from, besides the marks. */
typedef struct clues {
    PX_VECTOR(optimizer_call) calls;
    px_interval spans; /* From the first start to the last end. */
    bool has_steps;    /* The program named steps itself. */
} clues;

typedef enum meaning {
    MEANS_NOTHING,
    MEANS_STEP,
    MEANS_OPTIMIZER,
} meaning;

static int by_mark_time(const void *context, uint32_t a, uint32_t b) {
    const px_step_mark *marks = context;
    return PX_ORDER(marks[a].time, marks[b].time);
}

static step_list steps_from_marks(px_decoder *decoder) {
    size_t count = decoder->step_marks.count;
    const px_step_mark *marks = decoder->step_marks.items;
    uint32_t *order = PX_NEW(&decoder->pool, uint32_t, count);
    for (uint32_t i = 0; i < count; i++) {
        order[i] = i;
    }
    px_sort(&decoder->pool, order, count, by_mark_time, marks);
    /* The last mark needs no end if the program then exits in good order. */
    const px_journal_header *header = &decoder->source.header;
    bool exited =
        header->state == PX_JOURNAL_EXITED && !header->cutoff && !decoder->unfinished.count;
    uint8_t open_flags = PX_EVENT_INCOMPLETE | (exited ? 0 : PX_EVENT_UNFINISHED);
    step_list steps = {0};
    for (size_t i = 0; i < count; i++) {
        px_step_mark mark = marks[order[i]];
        bool is_open = i + 1 == count;
        /* A window that ends with a step holds nothing of the next. */
        if (mark.number >= 0 && mark.time < decoder->window_end) {
            uint8_t flags = is_open ? open_flags : mark.is_clipped ? PX_EVENT_INCOMPLETE : 0;
            steps.tid = steps.count ? steps.tid : mark.tid;
            PX_PUSH(&decoder->pool, &steps,
                    (step){mark.time,
                           is_open ? PX_MAX(decoder->latest, mark.time) : marks[order[i + 1]].time,
                           mark.number, flags});
        }
    }
    return steps;
}

/* By string id. NULL if no name of the journal has a meaning. */
static uint8_t *find_meanings(px_decoder *decoder, bool are_steps_known) {
    const px_trace *trace = decoder->builder->trace;
    uint8_t *meanings = NULL;
    PX_FOR_EACH (name, &decoder->names) {
        const char *text = name->text == PX_NONE ? "" : px_trace_text(trace, name->text);
        int64_t number;
        meaning means = px_step_number(text, &number) ? MEANS_STEP
                        : !are_steps_known &&
                                px_meaning_has(px_meaning_of(PX_SUBJECT_HOST, text, &decoder->pool),
                                               PX_TRAIT_OPTIMIZES)
                            ? MEANS_OPTIMIZER
                            : MEANS_NOTHING;
        if (means != MEANS_NOTHING) {
            meanings =
                meanings ? meanings : PX_NEW(&decoder->pool, uint8_t, trace->strings.entries.count);
            meanings[name->text] = means;
        }
    }
    return meanings;
}

#define OPTIMIZER_KEY "Optimizer id"

static void add_call_of_event(px_decoder *decoder, clues *found, uint32_t event) {
    const px_trace *trace = decoder->builder->trace;
    int64_t id = 0, tid = 0;
    px_arg_integer(trace, event, px_trace_find(trace, OPTIMIZER_KEY), &id);
    px_parse_integer(px_trace_text(trace, trace->tracks.items[trace->events.track[event]].tid),
                     &tid);
    PX_PUSH(&decoder->pool, &found->calls,
            (optimizer_call){px_event_interval(trace, event), tid,
                             px_key_pair(trace->events.name[event], (uint32_t)id),
                             trace->events.flags[event] & PX_EVENT_UNFINISHED});
}

static clues survey_events(px_decoder *decoder, bool are_steps_known) {
    const uint8_t *meanings = find_meanings(decoder, are_steps_known);
    const px_events *events = &decoder->builder->trace->events;
    clues found = {.spans = {INT64_MAX, INT64_MIN}};
    for (uint32_t event = decoder->first_event; meanings && event < events->count; event++) {
        if (events->phase[event] != 'X') {
            continue;
        }
        found.spans.start = PX_MIN(found.spans.start, events->start[event]);
        found.spans.end = PX_MAX(found.spans.end, events->start[event] + events->duration[event]);
        if (meanings[events->name[event]] == MEANS_STEP) {
            found.has_steps = true;
            bool is_partial = events->flags[event] & PX_EVENT_UNFINISHED ||
                              events->start[event] == decoder->window_start;
            events->flags[event] |= is_partial ? PX_EVENT_INCOMPLETE : 0;
        } else if (meanings[events->name[event]] == MEANS_OPTIMIZER && !decoder->is_partial) {
            add_call_of_event(decoder, &found, event);
        }
    }
    return found;
}

static void add_call_of_landmark(px_decoder *decoder, clues *found, const uint64_t *entry) {
    px_string key = px_trace_find(decoder->builder->trace, OPTIMIZER_KEY);
    uint32_t id = 0;
    px_decode_landmark_args(decoder, entry);
    PX_FOR_EACH (arg, &decoder->args) {
        id = arg->key == key && arg->type == PX_ARG_INTEGER ? (uint32_t)arg->value : id;
    }
    px_string name = px_decode_name(decoder, px_head_name(entry[1])).text;
    PX_PUSH(&decoder->pool, &found->calls,
            (optimizer_call){px_landmark_time(decoder, entry), px_entry_tid(entry),
                             px_key_pair(name, id), false});
}

/* The index has the marks and the calls of the whole recording, in place of those that were read.
 */
static void survey_landmarks(px_decoder *decoder, clues *found) {
    const px_journal_index *index = decoder->index;
    decoder->step_marks.count = 0;
    PX_FOR_EACH (at, &index->landmarks) {
        const uint64_t *entry = index->landmark_words.items + *at;
        px_record_kind kind = px_entry_kind(entry);
        int64_t time = px_decode_time(decoder, px_entry_ticks(entry));
        if (time > decoder->window_end) {
            break;
        }
        if (kind == PX_KIND_STEP_BEGIN || kind == PX_KIND_STEP_END) {
            int64_t number = kind == PX_KIND_STEP_END ? -1 : (int64_t)(uint32_t)entry[3];
            PX_PUSH(&decoder->pool, &decoder->step_marks,
                    (px_step_mark){PX_MAX(time, decoder->window_start), number, px_entry_tid(entry),
                                   time < decoder->window_start});
        } else if (px_is_optimizer_landmark(index, entry)) {
            add_call_of_landmark(decoder, found, entry);
        }
    }
    found->spans.start = PX_MAX(index->spans.start, decoder->window_start);
    found->spans.end = PX_MAX(found->spans.end, PX_MIN(index->spans.end, decoder->window_end));
}

static int outer_first(const void *context, uint32_t a, uint32_t b) {
    const optimizer_call *calls = context;
    px_interval left = calls[a].time, right = calls[b].time;
    return left.start != right.start ? PX_ORDER(left.start, right.start)
                                     : PX_ORDER(right.end, left.end);
}

/* By start. */
static px_indices outermost_calls(px_decoder *decoder, const clues *found) {
    const optimizer_call *calls = found->calls.items;
    uint32_t *order = PX_NEW(&decoder->pool, uint32_t, found->calls.count);
    for (uint32_t i = 0; i < found->calls.count; i++) {
        order[i] = i;
    }
    px_sort(&decoder->pool, order, found->calls.count, outer_first, calls);
    px_indices outermost = {0};
    px_map latest_by_thread = {0};
    for (size_t i = 0; i < found->calls.count; i++) {
        const optimizer_call *call = &calls[order[i]];
        uint32_t last = px_map_get(&latest_by_thread, (uint64_t)call->tid);
        if (last == PX_NONE || calls[last].time.end <= call->time.start) {
            px_map_set(&decoder->pool, &latest_by_thread, (uint64_t)call->tid, order[i]);
            PX_PUSH(&decoder->pool, &outermost, order[i]);
        }
    }
    return outermost;
}

/* The calls that end steps. */
static px_indices leading_calls(px_decoder *decoder, const clues *found, const px_indices *calls) {
    typedef struct optimizer {
        uint64_t mark;
        uint32_t latest_call;
    } optimizer;
    optimizer *optimizers = PX_NEW(&decoder->pool, optimizer, calls->count);
    px_indices leading = {0};
    px_map numbers = {0};
    px_lead lead = {0};
    PX_FOR_EACH (call, calls) {
        uint32_t number = px_map_add(&decoder->pool, &numbers, found->calls.items[*call].optimizer,
                                     (uint32_t)numbers.count);
        px_turn turn = px_note_optimizer_step(&lead, number, &optimizers[number].mark);
        if (turn == PX_TAKES_OVER) {
            PX_PUSH(&decoder->pool, &leading, optimizers[number].latest_call);
        }
        if (turn != PX_FOLLOWS) {
            PX_PUSH(&decoder->pool, &leading, *call);
        }
        optimizers[number].latest_call = *call;
    }
    return leading;
}

static step_list steps_from_optimizer(px_decoder *decoder, const clues *found) {
    px_indices calls = outermost_calls(decoder, found);
    int64_t edge = found->spans.start, last_end = found->spans.end;
    /* NOLINTNEXTLINE(*NullDereference): the first call is an outermost one */
    step_list steps = {.tid = found->calls.items[calls.items[0]].tid};
    px_indices leading = leading_calls(decoder, found, &calls);
    PX_FOR_EACH (call, &leading) {
        int64_t end = found->calls.items[*call].time.end, number = (int64_t)steps.count;
        if (end >= edge && !found->calls.items[*call].is_unfinished) {
            /* The first holds the program's start-up. */
            PX_PUSH(&decoder->pool, &steps,
                    (step){edge, end, number, number == 0 ? PX_EVENT_INCOMPLETE : 0});
            edge = end;
        }
    }
    if (last_end > edge) {
        uint8_t open = decoder->unfinished.count ? PX_EVENT_UNFINISHED : 0;
        step tail = {edge, last_end, (int64_t)steps.count, PX_EVENT_INCOMPLETE | open};
        PX_PUSH(&decoder->pool, &steps, tail);
    }
    return steps;
}

/* The last step that starts before `time`, or else the first. */
static const step *step_before(const step_list *steps, int64_t time) {
    size_t low = 0, high = steps->count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        *(steps->items[middle].start < time ? &low : &high) = middle;
    }
    return &steps->items[low];
}

/* Whether a span of the steps' thread lies partly inside a step and partly outside, or around one.
 */
static bool is_crossed(const px_decoder *decoder, const step_list *steps, uint32_t track) {
    const px_events *events = &decoder->builder->trace->events;
    const step *near = steps->items;
    for (uint32_t event = decoder->first_event; event < events->count; event++) {
        int64_t start = events->start[event], end = start + events->duration[event];
        if (events->track[event] != track || (start >= near->start && end <= near->end) ||
            events->category[event] == PX_S_PYTHON_FUNCTION) {
            continue;
        }
        const step *first = step_before(steps, start);
        near = step_before(steps, end);
        if ((first->start < start && start < first->end && first->end < end) ||
            (start < near->start && near->start < end) ||
            (start == near->start && near->end < end) || (near > first && start <= first->start)) {
            return true;
        }
    }
    return false;
}

static void emit_steps(px_decoder *decoder, const step_list *steps) {
    /* Other tools expect the spans of one thread to nest, and a step takes no span's self time. */
    uint32_t track = px_decode_track(decoder, steps->tid);
    if (is_crossed(decoder, steps, track)) {
        track = px_decode_track(decoder, STEP_TRACK_TID);
        px_emit_thread_name(decoder, track, "steps");
    }
    px_events *events = &decoder->builder->trace->events;
    PX_FOR_EACH (one, steps) {
        char text[48];
        snprintf(text, sizeof text, PX_STEP_NAME "#%" PRId64, one->number);
        px_journal_name name = {px_builder_text(decoder->builder, text), PX_S_USER_ANNOTATION};
        decoder->args.count = 0;
        uint32_t event = px_emit_span(decoder, name, track, one->start);
        events->duration[event] = one->end - one->start;
        events->flags[event] = one->flags;
    }
}

static step_list find_steps(px_decoder *decoder, clues *found) {
    if (decoder->is_partial) {
        survey_landmarks(decoder, found);
    }
    step_list steps = steps_from_marks(decoder);
    /* As in torch.profiler, a profile without a schedule has no steps. */
    bool has_steps =
        found->has_steps || px_trace_metadata(decoder->builder->trace, "praxino_only_marked_steps");
    return steps.count || has_steps || decoder->is_helper || !found->calls.count
               ? steps
               : steps_from_optimizer(decoder, found);
}

/* An outline finds them, for all the parts that are read later. */
static void keep_steps(px_decoder *decoder, step_list steps) {
    px_journal_index *index = decoder->index;
    index->steps.tid = steps.tid;
    PX_FOR_EACH (one, &steps) {
        PX_PUSH(&index->pool, &index->steps, *one);
    }
    index->latest = PX_MAX(decoder->latest, PX_MIN(index->spans.end, decoder->window_end));
    index->has_steps = true;
}

void px_make_steps(px_decoder *decoder, int64_t from) {
    bool are_known = decoder->is_partial && decoder->index->has_steps;
    clues found = survey_events(decoder, are_known);
    step_list steps = are_known ? decoder->index->steps : find_steps(decoder, &found);
    if (decoder->timeline->purpose == PX_TO_OUTLINE) {
        keep_steps(decoder, steps);
    }
    if (steps.count) {
        size_t first = (size_t)(step_before(&steps, from) - steps.items);
        size_t end = (size_t)(step_before(&steps, decoder->loaded.end) - steps.items);
        first += steps.items[first].end < from;
        end += steps.items[end].start < decoder->loaded.end;
        steps = (step_list){steps.items + first, end - PX_MIN(first, end), .tid = steps.tid};
    }
    if (steps.count) {
        emit_steps(decoder, &steps);
    }
}
