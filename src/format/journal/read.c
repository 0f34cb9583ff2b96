#include "format/journal/read.h"

#include "base/json_text.h"
#include "base/text.h"
#include "format/journal/decoder.h"
#include "format/samples/samples.h"
#include "ring/snapshot.h"
#include "trace/gaps.h"

#include <inttypes.h>

static const px_finding_kind helper_unreadable = {
    "helper-unreadable", PX_SEVERITY_LOSS, "journals of helper processes that could not be read"};

static const px_finding_kind samples_unreadable = {"samples-unreadable", PX_SEVERITY_LOSS,
                                                   "files of samples that could not be read"};

/* A look stands for the time since the one before, which may be longer than a window lasts. */
#define SAMPLES_MARGIN_NS INT64_C(10000000000)

/* Processes of one boot share the monotonic clock, so one offset keeps them exactly in step,
 * whatever happened to the wall clock between their starts. */
static px_ns wall_offset(const px_journal_identity *worker, const px_journal_identity *own) {
    bool same_boot = memcmp(worker->boot, own->boot, sizeof own->boot) == 0;
    return px_wall_offset((same_boot ? worker : own)->start[1]);
}

static bool make_clock(px_decoder *decoder) {
    const px_journal_header *header = &decoder->source.header;
    PX_PUSH(&decoder->pool, &decoder->sync_points, header->identity.start[0]);
    PX_PUSH(&decoder->pool, &decoder->sync_points, header->identity.start[1]);
    /* Nothing is known of the time after a cutoff, or after the place where a file was cut. */
    bool ended_early = decoder->source.info.size < header->size;
    px_ticks latest = {0};
    const px_stored_sync *ends[] = {&header->cut_at, &header->stopped_at};
    PX_FOR_EACH (point, &decoder->sync_points) {
        latest.count = ended_early ? header->identity.start[1].ticks.count
                                   : PX_MAX(latest.count, point->ticks.count);
    }
    for (size_t i = 0; i < PX_COUNT_OF(ends); i++) {
        if (px_sync_is_whole(ends[i])) {
            PX_PUSH(&decoder->pool, &decoder->sync_points, ends[i]->point);
            latest = ended_early ? latest : ends[i]->point.ticks;
            ended_early = true;
        }
    }
    if (!px_clock_map_init(&decoder->clock, decoder->sync_points.items, decoder->sync_points.count,
                           wall_offset(&decoder->timeline->first, &header->identity))) {
        return false;
    }
    decoder->window_start =
        header->window_start.count ? px_decode_time(decoder, header->window_start) : -PX_MAX_TIME;
    decoder->window_end =
        header->window_end.count ? px_decode_time(decoder, header->window_end) : PX_MAX_TIME;
    bool ends_with_window = header->window_end.count && !header->cutoff;
    decoder->latest = ends_with_window
                          ? decoder->window_end
                          : PX_MIN(px_decode_time(decoder, latest), decoder->window_end);
    return true;
}

static void set_metadata(px_builder *builder, const char *key, const char *json) {
    px_builder_metadata(builder, px_builder_text(builder, key), px_builder_text(builder, json));
}

static const char *quoted(px_pool *pool, const char *text, size_t most) {
    px_bytes json = {0};
    px_bytes_add_json(pool, &json, text, strnlen(text, most));
    return json.items;
}

/* What the program itself sets comes later, and wins. */
static void describe_worker(px_decoder *decoder) {
    const px_journal_identity *identity = &decoder->source.header.identity;
    px_builder *builder = decoder->builder;
    px_pool *pool = &decoder->pool;
    decoder->timeline->first = *identity;
    int64_t start = PX_MIN(PX_MAX(identity->start[0].wall.value, 0), PX_TIME_LIMIT);
    builder->trace->base_ns = start - start % PX_BASE_PERIOD_NS;

    const char *host = quoted(pool, identity->host, sizeof identity->host);
    set_metadata(builder, "schemaVersion", "1");
    set_metadata(builder, "host_name", host);
    set_metadata(builder, "praxino_clock",
                 px_pool_printf(pool, "{\"counter\":\"%s\",\"host\":%s,\"boot\":%s}",
                                px_counter_name(identity->counter), host,
                                quoted(pool, identity->boot, sizeof identity->boot)));
    if (decoder->source.info.rank >= 0) {
        set_metadata(builder, "distributedInfo",
                     px_pool_printf(pool, "{\"rank\":%" PRId32 "}", decoder->source.info.rank));
    }
}

/* The worker's gaps are the trace's. An outline has all its steps whole, so it omits nothing. */
static void note_gaps(px_decoder *decoder) {
    px_interval gap = decoder->index->gap, omitted = decoder->timeline->part.omitted;
    if (decoder->first_event == 0) {
        px_intervals gaps = {0};
        px_intervals_add(&decoder->pool, &gaps, gap.start, gap.end);
        if (decoder->timeline->purpose != PX_TO_OUTLINE) {
            px_intervals_add(&decoder->pool, &gaps, omitted.start, omitted.end);
        }
        px_intervals_unite(&decoder->pool, &gaps);
        px_builder_gaps(decoder->builder, &gaps);
    }
}

static void decode_events(px_decoder *decoder) {
    const px_journal_index *index = decoder->index;
    const px_trace_part *part = &decoder->timeline->part;
    bool is_all = !part->window && part->omitted.start >= part->omitted.end &&
                  decoder->timeline->purpose != PX_TO_OUTLINE;
    decoder->is_partial = index->is_made && (!is_all || index->header.overwritten);
    decoder->loaded = part->window ? part->window->loaded : PX_ALL_TIME;
    decoder->skips_operator_args = part->window && part->window->has_bare_operators;
    decoder->skips_external_ids = decoder->skips_operator_args && !index->has_reports;
    PX_PUSH(&decoder->pool, &decoder->detail, PX_ALL_TIME);
    px_emit_process(decoder);
    if (decoder->is_partial) {
        px_decode_stretches(decoder);
    } else {
        px_decode_threads(decoder, &(px_stretch){PX_ALL_TIME, -PX_MAX_TIME, -PX_MAX_TIME,
                                                 .chunks = index->threads});
    }
    if (is_all) {
        px_check_spare_chunks(decoder);
    }
    px_make_steps(decoder, px_place_reports(decoder));
    px_link_autograd(decoder);
    px_emit_activities(decoder);
    px_report_losses(decoder);
    note_gaps(decoder);
}

static px_status decode(void *context, px_error *error) {
    px_decoder *decoder = context;
    const px_journal_info *info = &decoder->source.info;
    if (!decoder->timeline->first.magic[0]) {
        describe_worker(decoder);
    }
    decoder->is_helper = info->helper_of && info->pid != decoder->timeline->first.pid;
    decoder->pid = px_builder_number(decoder->builder, info->pid);
    decoder->torch_thread_key = px_builder_text(decoder->builder, "Torch thread id");
    decoder->inputs.key = px_builder_text(decoder->builder, "Packed inputs");
    decoder->first_event = (uint32_t)decoder->builder->trace->events.count;

    px_journal_index *index = decoder->index;
    px_timeline *timeline = decoder->timeline;
    if (!index->is_listed) {
        px_list_chunks(decoder);
    }
    px_decode_process(decoder, &index->process);
    if (!make_clock(decoder)) {
        return px_fail(error, PX_ERROR_INPUT, "the journal's sync points do not give a clock");
    }
    if (timeline->purpose == PX_TO_INDEX ||
        (timeline->purpose == PX_TO_READ_ALONE && index->header.overwritten)) {
        px_make_index(decoder);
    }
    if (timeline->purpose == PX_TO_INDEX) {
        px_weigh_chunks(decoder);
        return PX_OK;
    }
    decode_events(decoder);
    uint64_t rest = info->size - PX_MIN(decoder->bytes_reported, info->size);
    return px_progress_add(timeline->progress, timeline->counts_bytes ? rest : 0, error);
}

/* A ring is read by way of a snapshot. */
static px_status copy_ring(px_decoder *decoder, px_error *error) {
    px_journal_source *source = &decoder->source;
    px_ring_file ring;
    px_status status =
        px_ring_map(&ring, source->descriptor, &source->header.identity, source->info.size, error);
    if (status != PX_OK) {
        return status;
    }
    px_bytes copy;
    status = px_ring_snapshot(&ring, &(px_ring_window){0}, &decoder->pool, &copy, error);
    px_ring_unmap(&ring);
    if (status == PX_OK) {
        memcpy(&source->header, copy.items, sizeof source->header);
        source->copy = copy.items;
        source->info.size = copy.count;
        source->info.end = source->info.end == PX_END_RUNNING ? PX_END_CLOSED : source->info.end;
    }
    return status;
}

static px_status read_mark(void *context, px_error *error) {
    px_decoder *decoder = context;
    const px_journal_source *source = &decoder->source;
    if (!decoder->timeline->first.magic[0]) {
        return px_fail(error, PX_ERROR_INPUT, "process %d was not recorded: %s", source->info.pid,
                       px_cause_text(source->mark));
    }
    px_report_missing(decoder->builder, source->mark, 1);
    return PX_OK;
}

/* Samples count in the time that their worker's journal covers. */
static px_samples_frame frame_for_samples(px_decoder *decoder) {
    const px_journal_header *header = &decoder->source.header;
    px_samples_frame frame = {
        .is_set = true,
        .worker = header->identity.pid,
        .wall_offset = px_wall_offset(header->identity.start[1]),
        .last_event_end = -PX_MAX_TIME,
        .window = {
            PX_MAX(decoder->window_start, px_decode_time(decoder, header->identity.start[0].ticks)),
            decoder->window_end}};
    if (px_sync_is_whole(&header->stopped_at)) {
        frame.window.end =
            PX_MIN(frame.window.end, px_decode_time(decoder, header->stopped_at.point.ticks));
    }
    const px_trace_window *window = decoder->timeline->part.window;
    if (window) {
        frame.window.start = PX_MAX(frame.window.start, window->loaded.start - SAMPLES_MARGIN_NS);
        frame.window.end = PX_MIN(frame.window.end, window->loaded.end + SAMPLES_MARGIN_NS);
        frame.last_event_end = window->outline->last_ns;
    }
    const px_trace *trace = decoder->builder->trace;
    for (uint32_t event = 0; !window && event < trace->events.count; event++) {
        frame.last_event_end = PX_MAX(frame.last_event_end, px_event_end(trace, event));
    }
    return frame;
}

/* Sets `frame`, unless that is NULL. */
static px_status read_journal(px_timeline *timeline, const char *path, px_journal_index *index,
                              px_samples_frame *frame, px_error *error) {
    px_decoder decoder = {.timeline = timeline,
                          .builder = timeline->builder,
                          .pool.budget = index->pool.budget,
                          .index = index};
    px_status status = px_journal_source_open(&decoder.source, path, error);
    if (status == PX_OK) {
        if (index->is_listed) { /* All parts see a growing journal as it was then. */
            decoder.source.header = index->header;
            decoder.source.info = index->info;
        }
        status = decoder.source.info.is_ring ? copy_ring(&decoder, error) : PX_OK;
        px_task *task = decoder.source.mark == PX_CAUSE_NONE ? decode : read_mark;
        status = status == PX_OK ? px_guard(task, &decoder, error) : status;
        if (status == PX_OK && frame) {
            *frame = frame_for_samples(&decoder);
        }
        px_journal_source_close(&decoder.source);
        px_clock_map_free(&decoder.clock);
        px_pool_clear(&decoder.pool);
    }
    return status;
}

static bool is_wanted(const px_journal_reading *wanted, size_t file) {
    const px_trace_window *window = wanted->part.window;
    if (px_ends_with(wanted->paths[file], PX_SAMPLES_SUFFIX)) {
        return window ? window->has_samples : wanted->purpose >= PX_TO_READ_PART;
    }
    if (!window || file == 0) {
        return true;
    }
    const px_journal_index *index = &wanted->indexes[file];
    return index->has_steps && index->began < window->loaded.end &&
           index->latest >= window->loaded.start;
}

static px_status read_file(const px_journal_reading *wanted, size_t file, px_timeline *timeline,
                           px_samples_frame *frame, px_error *error) {
    const char *path = wanted->paths[file];
    if (px_ends_with(path, PX_SAMPLES_SUFFIX)) {
        return px_samples_read(timeline->builder, path, frame,
                               timeline->counts_bytes ? timeline->progress : NULL, error);
    }
    px_journal_index own = {.pool.budget = wanted->budget};
    px_journal_index *shared = wanted->indexes ? &wanted->indexes[file] : NULL;
    bool shares = shared && (shared->is_listed || wanted->purpose == PX_TO_INDEX);
    px_status status =
        read_journal(timeline, path, shares ? shared : &own, file ? NULL : frame, error);
    px_pool_clear(&own.pool);
    return status;
}

static px_status fill(px_builder *builder, void *context, px_error *error) {
    const px_journal_reading *wanted = context;
    px_timeline timeline = {.builder = builder,
                            .progress = wanted->progress,
                            .part = wanted->part,
                            .purpose = wanted->purpose,
                            .counts_bytes = wanted->counts_bytes};
    if (wanted->part.window) {
        px_trace_window *own = PX_NEW(&builder->trace->pool, px_trace_window, 1);
        builder->trace->window = memcpy(own, wanted->part.window, sizeof *own);
    }
    px_samples_frame frame = {0};
    bool has_samples = false;
    for (size_t i = 0; i < wanted->count; i++) {
        has_samples |= px_ends_with(wanted->paths[i], PX_SAMPLES_SUFFIX) && is_wanted(wanted, i);
    }
    for (size_t i = 0; i < wanted->count; i++) {
        bool is_samples = px_ends_with(wanted->paths[i], PX_SAMPLES_SUFFIX);
        px_status status = is_wanted(wanted, i)
                               ? read_file(wanted, i, &timeline, has_samples ? &frame : NULL, error)
                               : PX_OK;
        if (status != PX_OK &&
            (i == 0 || status == PX_ERROR_LIMIT || status == PX_ERROR_CANCELLED)) {
            return status;
        }
        px_builder_finding(builder, is_samples ? &samples_unreadable : &helper_unreadable,
                           status != PX_OK, -1);
    }
    if (timeline.dropped) {
        /* Findings do not survive a conversion; this does. */
        set_metadata(builder, "praxino_dropped_events",
                     px_pool_printf(&builder->scratch, "%" PRIu64, timeline.dropped));
    }
    return PX_OK;
}

px_status px_read_journals(const px_journal_reading *wanted, px_trace **out, px_error *error) {
    px_status status = px_trace_build(fill, (void *)wanted, wanted->budget, out, error);
    return status == PX_OK ? PX_OK : px_error_wrap(error, status, "%s", wanted->paths[0]);
}
