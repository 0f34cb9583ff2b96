/* What the parts of the journal reader share while they read one file. All of them may raise. */
#pragma once

#include "clock/convert.h"
#include "format/journal/read.h"

/* A chunk's records, in memory until the next chunk is loaded. */
typedef struct px_records {
    const uint64_t *at, *end;
    const uint64_t *first;
    uint64_t first_offset;
    bool is_cut; /* The file ends inside the chunk. */
} px_records;

typedef struct px_journal_name {
    px_string text;
    px_string category; /* PX_NONE: the usual one for the kind of event. */
} px_journal_name;

typedef struct px_step_mark {
    int64_t time;
    int64_t number; /* -1: the end of a step. */
    int32_t tid;
    bool is_clipped; /* It began before the window. */
} px_step_mark;

typedef struct px_range_close {
    uint64_t id;
    int64_t time;
} px_range_close;

typedef struct px_open_range {
    uint64_t id;
    uint32_t event;
} px_open_range;

/* A span of which a stretch has only a piece. */
typedef struct px_cut_span {
    int64_t began;
    uint32_t event;
} px_cut_span;

/* A stretch of time whose records are decoded. */
typedef struct px_stretch {
    px_interval time;
    int64_t floor;        /* The end of the gap before it, to which earlier spans are cut. */
    int64_t gap_start;    /* The start of that gap. */
    px_ticks from;        /* The first of `time`. */
    px_chunks chunks;     /* By stream, and then in sequence. */
    const uint64_t *open; /* Entries for what is open at its start. */
    size_t open_words;
} px_stretch;

typedef struct px_numbered_op {
    int64_t key;
    uint32_t event;
} px_numbered_op;

/* An operator's values, types, strides and dims as JSON; zeros if they could not be unpacked. */
typedef struct px_unpacked_inputs {
    px_string lists[4];
} px_unpacked_inputs;

typedef struct px_inputs_cache {
    px_string key;
    px_strings packed;
    PX_VECTOR(px_unpacked_inputs) unpacked; /* By id in `packed`. */
    px_bytes texts[4];
} px_inputs_cache;

/* What the journals of one trace share. */
typedef struct px_timeline {
    px_builder *builder;
    px_progress *progress;
    px_journal_identity first; /* The worker's. */
    int64_t flow_count;
    uint64_t dropped;
    px_trace_part part;
    px_journal_purpose purpose;
    bool counts_bytes; /* Else it only asks `progress` whether to go on. */
} px_timeline;

typedef struct px_decoder {
    px_timeline *timeline;
    px_builder *builder;
    px_pool pool;
    px_journal_source source;
    px_journal_index *index;
    bool is_indexing;
    bool is_partial; /* It reads by way of the index. */
    bool skips_operator_args, skips_external_ids;
    bool is_helper, lacks_python_calls, has_greenlets;
    px_string pid, torch_thread_key;
    uint32_t first_event;
    uint64_t bytes_reported;

    PX_VECTOR(uint64_t) words;
    PX_VECTOR(px_journal_name) names;
    PX_VECTOR(px_sync_point) sync_points;
    px_clock_map clock;
    int64_t latest; /* The last time at which the process is known to have been recording. */
    int64_t window_start, window_end; /* What the trace covers; as a rule all of time. */
    px_intervals detail;              /* All of time, less gaps and what is omitted. */
    px_interval loaded;               /* All of time, but in a window. */
    PX_VECTOR(px_cut_span) cut_spans;

    PX_VECTOR(px_arg) args; /* Of the event in hand. */
    px_bytes text;
    px_inputs_cache inputs;

    px_indices stack;
    px_indices unfinished;
    PX_VECTOR(px_open_range) open_ranges;
    PX_VECTOR(px_range_close) range_closes; /* Those that were not of the latest open range. */
    PX_VECTOR(px_step_mark) step_marks;
    px_indices numbered_parents;
    PX_VECTOR(px_numbered_op) forward_ops, backward_ops;
    struct px_reports *reports; /* What back ends reported; NULL if nothing. */
} px_decoder;

static inline int64_t px_decode_time(px_decoder *decoder, px_ticks ticks) {
    return px_clock_convert(&decoder->clock, ticks).value - decoder->builder->trace->base_ns;
}

/* chunks.c */

/* Fills in the first part of the index. */
void px_list_chunks(px_decoder *decoder);

/* A chunk that fails its check gives no records, and counts as cut. */
px_records px_load_chunk(px_decoder *decoder, const px_chunk *chunk, bool is_last);

/* Checks the chunks that a reading of everything has no need of. */
void px_check_spare_chunks(px_decoder *decoder);

/* The length in words of the long record at `records->at`, or 0 if it is no whole one. */
static inline size_t px_long_record_words(const px_records *records) {
    size_t words = px_head_words(*records->at);
    bool fits = words >= PX_LONG_HEAD_WORDS && words <= (size_t)(records->end - records->at);
    return px_head_tag(*records->at) == PX_TAG_LONG && fits ? words : 0;
}

void px_report_damage(px_decoder *decoder, uint64_t offset);
void px_report_chunks_left_out(px_decoder *decoder);

/* Gives up on a chunk at `records->at`. */
void px_report_bad_record(px_decoder *decoder, const px_records *records);

/* index.c */

/* Makes the second part of the index. Leaves `is_made` false if the gap's end cannot be found. */
void px_make_index(px_decoder *decoder);

/* Sets the index's `bulk` and `began`. */
void px_weigh_chunks(px_decoder *decoder);

/* Fills in the rest of `stretch` from its time. What it points to lasts as long as `tracker`. */
void px_seek(px_decoder *decoder, px_tracker *tracker, px_stretch *stretch);

/* The first ticks that are not before `time`. */
px_ticks px_ticks_at(px_decoder *decoder, int64_t time);

/* A step mark has no length. */
static inline px_interval px_landmark_time(px_decoder *decoder, const uint64_t *entry) {
    int64_t start = PX_MAX(px_decode_time(decoder, px_entry_ticks(entry)), decoder->window_start);
    bool is_span = px_entry_kind(entry) == PX_KIND_RANGE_BEGIN;
    int64_t end = is_span ? px_decode_time(decoder, px_landmark_end(entry)) : start;
    return (px_interval){start, PX_MAX(start, PX_MIN(end, decoder->window_end))};
}

/* stretches.c: decodes the part of the journal that the timeline asks for. */
void px_decode_stretches(px_decoder *decoder);

/* process.c */
void px_decode_process(px_decoder *decoder, const px_chunks *chunks);
px_journal_name px_unknown_name(px_decoder *decoder, uint32_t id);

static inline px_journal_name px_decode_name(px_decoder *decoder, uint32_t id) {
    bool known = id < decoder->names.count && decoder->names.items[id].text != PX_NONE;
    return PX_LIKELY(known) ? decoder->names.items[id] : px_unknown_name(decoder, id);
}

/* values.c */

/* Fills `decoder->args`. Returns false if the words are no list of arguments. */
bool px_decode_args(px_decoder *decoder, const uint64_t *at, const uint64_t *end);

static inline bool px_decode_landmark_args(px_decoder *decoder, const uint64_t *entry) {
    return px_decode_args(decoder, entry + 2 + PX_LONG_HEAD_WORDS, entry + px_entry_words(entry));
}

px_arg px_real_arg(px_decoder *decoder, px_string key, double value);

/* The id of the argument's value as JSON. */
px_string px_arg_as_json(px_decoder *decoder, px_arg arg);

/* packed_inputs.c */

/* Adds the four arguments that the bytes stand for. Returns false if they are no packed inputs. */
bool px_unpack_inputs(px_decoder *decoder, const void *bytes, size_t size);

/* emit.c */

static inline px_string px_span_category(px_journal_name name) {
    return name.category == PX_NONE ? PX_S_CPU_OP : name.category;
}

/* Stores `decoder->args` as those of the next event. */
uint32_t px_store_span_args(px_decoder *decoder, px_string category);

/* Adds a span of no length yet, with `decoder->args`. */
static inline uint32_t px_emit_span(px_decoder *decoder, px_journal_name name, uint32_t track,
                                    int64_t start) {
    px_string category = px_span_category(name);
    bool has_none = !decoder->args.count && decoder->skips_external_ids;
    return px_builder_add(decoder->builder,
                          &(px_event){.start = start,
                                      .name = name.text,
                                      .category = category,
                                      .track = track,
                                      .args = has_none ? 0 : px_store_span_args(decoder, category),
                                      .phase = 'X'});
}

void px_emit_flow(px_decoder *decoder, px_event point, bool is_end, int64_t id);
void px_emit_process(px_decoder *decoder);
uint32_t px_decode_track(px_decoder *decoder, int64_t tid);
void px_emit_thread_name(px_decoder *decoder, uint32_t track, const char *name);

void px_emit_label(px_decoder *decoder, uint32_t track, const char *what, const char *key,
                   const char *text);

/* device/collect.c */

/* Keeps a back end's record, which was written at `now`. Returns false if it is none. */
bool px_collect_report(px_decoder *decoder, const uint64_t *record, size_t words, int64_t now);

/* Collects from all chunks that may report on the work of a stretch. */
void px_collect_reports_on(px_decoder *decoder, const px_intervals *stretches);

/* device/times.c: times the reports, and leaves out what has no place in the recording. Returns the
 * start of what is loaded, or that of an earlier call whose work reaches into it. */
int64_t px_place_reports(px_decoder *decoder);

/* device/activities.c */

/* Call once all the host's spans have their lengths. */
void px_emit_activities(px_decoder *decoder);

/* threads.c */
void px_decode_threads(px_decoder *decoder, const px_stretch *stretch);

/* autograd.c */

/* Called before the span with `decoder->args` is added. `parent` may be PX_NONE. */
void px_note_autograd(px_decoder *decoder, uint32_t parent);
void px_link_autograd(px_decoder *decoder);

/* steps.c: adds those that end after `from`, and start before the end of what is loaded. */
void px_make_steps(px_decoder *decoder, int64_t from);

/* losses.c */
void px_report_losses(px_decoder *decoder);
void px_report_missing(px_builder *builder, px_cause cause, uint64_t count);
