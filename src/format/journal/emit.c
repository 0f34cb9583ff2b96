/* Makes events as they are in Kineto's files, whose readers count on more than a journal holds. */
#include "format/journal/decoder.h"

static bool has_arg(const px_decoder *decoder, px_string key) {
    PX_FOR_EACH (arg, &decoder->args) {
        if (arg->key == key) {
            return true;
        }
    }
    return false;
}

uint32_t px_store_span_args(px_decoder *decoder, px_string category) {
    px_builder *builder = decoder->builder;
    size_t count = decoder->args.count;
    uint32_t list = count ? px_builder_args(builder, decoder->args.items, count) : 0;
    if ((category != PX_S_CPU_OP && category != PX_S_USER_ANNOTATION) ||
        has_arg(decoder, PX_S_EXTERNAL_ID)) {
        return list;
    }
    int64_t id = (int64_t)builder->trace->events.count + 1;
    return px_builder_append_arg(builder, list,
                                 (px_arg){PX_S_EXTERNAL_ID, PX_ARG_INTEGER, false, id});
}

void px_emit_flow(px_decoder *decoder, px_event point, bool is_end, int64_t id) {
    const px_arg args[] = {
        {PX_S_ID, PX_ARG_INTEGER, true, id},
        {PX_S_BP, PX_ARG_STRING, true, px_builder_text(decoder->builder, "e")},
    };
    point.phase = is_end ? 'f' : 's';
    point.args = px_builder_args(decoder->builder, args, is_end ? 2 : 1);
    px_builder_add(decoder->builder, &point);
}

uint32_t px_decode_track(px_decoder *decoder, int64_t tid) {
    px_builder *builder = decoder->builder;
    uint32_t track = px_builder_track(builder, decoder->pid, px_builder_number(builder, tid));
    builder->trace->tracks.items[track].helper = decoder->is_helper;
    return track;
}

void px_emit_label(px_decoder *decoder, uint32_t track, const char *what, const char *key,
                   const char *text) {
    px_builder *builder = decoder->builder;
    const px_arg arg = {px_builder_text(builder, key), PX_ARG_STRING, false,
                        px_builder_text(builder, text)};
    const px_event event = {
        .start = px_decode_time(decoder, decoder->source.header.identity.start[0].ticks),
        .name = px_builder_text(builder, what),
        .track = track,
        .args = px_builder_args(builder, &arg, 1),
        .phase = 'M',
    };
    px_builder_add(builder, &event);
}

void px_emit_process(px_decoder *decoder) {
    uint32_t track = px_decode_track(decoder, 0);
    px_emit_label(decoder, track, "process_name", "name", decoder->source.info.program);
    px_emit_label(decoder, track, "process_labels", "labels", "CPU");
}

void px_emit_thread_name(px_decoder *decoder, uint32_t track, const char *name) {
    const px_trace *trace = decoder->builder->trace;
    decoder->text.count = 0;
    px_bytes_printf(&decoder->pool, &decoder->text, "thread %s (%s)",
                    px_trace_text(trace, trace->tracks.items[track].tid), name);
    px_emit_label(decoder, track, "thread_name", "name", decoder->text.items);
}
