// Passes PyTorch's operators and ranges to the recorder. It is compiled for each version of
// PyTorch, as one unit, because these hooks have no stable ABI. hooks.py calls the functions at the
// end.
#include "collectives.h"
#include "fast_ranges.h"
#include "graph_capture.h"
#include "inputs.h"
#include "interpreter.h"
#include "names.h"
#include "optimizers.h"
#include "phases.h"
#include "slot.h"
#include "step_counter.h"

#include <ATen/record_function.h>

#include <atomic>
#include <cstdlib>
#include <cstring>

namespace {

// hooks.py has the same numbers.
enum Flag : unsigned {
    OPERATORS = 1,
    SHAPES = 2,
    MEMORY = 4,
    OVERLOAD_NAMES = 8,
    LIGHT = 16,
};

std::atomic<unsigned> flags;
std::atomic<bool> awaits_first_operator;
at::CallbackHandle callback = at::INVALID_CALLBACK_HANDLE;

const px_name annotation_category = px_intern("user_annotation");
const px_name sequence_key = px_intern("Sequence number");
const px_name forward_thread_key = px_intern("Fwd thread id");
const px_name thread_key = px_intern("Torch thread id");

// The context of an event that need not nest. Those that do have none, which saves an allocation.
struct Range final : at::ObserverContext {
    px_range_id id = 0;
    Notice notice = NO_NOTICE;
    bool nests = false; // It has a context only because it began under torch.profiler.
    bool began_under_torch = false;
    bool is_optimizer_step = false;
    bool is_engine_step = false;
    int64_t optimizer = 0;
};

// vLLM's and SGLang's.
bool is_engine_step(std::string_view name) {
    return name.starts_with("step[") ||
           (name.starts_with("execute_") && name.find(")_generation_") != name.npos);
}

// A script's own marks define its steps. Without any, the steps of its leading optimizer do.
std::unique_ptr<Range> new_range(const at::RecordFunction &event, std::string_view name) {
    auto range = std::make_unique<Range>();
    range->began_under_torch = update_slot();
    if (!finds_steps() || event.scope() != at::RecordScope::USER_SCOPE) {
        return range;
    }
    if (name.starts_with("ProfilerStep#")) {
        has_marks = true;
        range->notice = MARKED_STEP_ENDED;
        count_marked_step(event.name());
    } else if (optimizers_end_steps() && name.starts_with("Optimizer.step#")) {
        range->is_optimizer_step = true;
        if (open_optimizer_steps++ == 0) {
            OptimizerStep step = note_optimizer_step();
            range->optimizer = step.optimizer;
            range->notice = step.leads ? OPTIMIZER_STEP_ENDED : NO_NOTICE;
        }
    } else if (!own_calls.depth && is_engine_step(name)) {
        range->is_engine_step = true;
        own_calls.depth++;
        begin_model_step();
    }
    return range;
}

// An event that lives in a caller's stack frame ends before that frame does, so such events nest.
// Others belong to objects, and may end in any order and on any thread.
inline bool nests(const at::RecordFunction &event) {
    constexpr uintptr_t nearby = 4096;
    auto here = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
    return reinterpret_cast<uintptr_t>(&event) - here < nearby && !event.isNcclMeta() &&
           event.scope() != at::RecordScope::USER_SCOPE;
}

__attribute__((noinline)) std::unique_ptr<at::ObserverContext>
begin_range(const at::RecordFunction &event, const px_record_arg *common, size_t count) {
    Arguments args(common, count);
    if (event.isAsync()) {
        args.add_integer("Async", 1);
    }
    if (event.isNcclMeta()) {
        add_collective(args);
    }
    if (event.needsInputs() && flags.load(std::memory_order_relaxed) & SHAPES) {
        add_keyword_inputs(args, event);
    }
    std::string_view name = event.name();
    px_name category = event.scope() == at::RecordScope::USER_SCOPE ? annotation_category : 0;
    auto range = new_range(event, name);
    if (in_ring && range->notice == MARKED_STEP_ENDED) {
        px_step_begin(std::strtoul(std::strchr(event.name(), '#') + 1, nullptr, 10));
        return range;
    }
    if (range->notice == MARKED_STEP_ENDED && counts_steps()) {
        return range;
    }
    if (range->optimizer) {
        args.add_integer("Optimizer id", range->optimizer);
    }
    if (range->is_engine_step && own_calls.step >= 0) {
        args.add_integer("Step", own_calls.step);
    }
    range->id =
        px_range_begin(px_intern_in(category, name.data(), name.size()), args.data(), args.size());
    return range;
}

__attribute__((noinline)) std::unique_ptr<Range> nested_under_torch() {
    auto range = std::make_unique<Range>();
    range->nests = range->began_under_torch = true;
    return range;
}

// A template, because PyTorch has it from 2.7.
template <typename Event> const char *overload_name(const Event &event) {
    if constexpr (requires { event.overload_name(); }) {
        return event.overload_name();
    } else {
        return "";
    }
}

// Field by field: the compiler would copy a px_int() through the stack, in wide loads that stall.
inline void set_integer(px_record_arg &arg, px_name key, uint64_t value) {
    arg.key = key;
    arg.type = PX_RECORD_INT;
    arg.count = 0;
    arg.value.integer = static_cast<int64_t>(value);
}

// Every recorded event passes through this function and end().
template <bool detailed>
std::unique_ptr<at::ObserverContext> begin(const at::RecordFunction &event) {
    if (C10_UNLIKELY(awaits_first_operator.load(std::memory_order_relaxed)) && is_python_thread() &&
        awaits_first_operator.exchange(false)) {
        tell(FIRST_OPERATOR);
    }
    bool is_under_torch = keep_slot(event.threadId());

    px_record_arg args[5];
    size_t count = 0;
    if (event.seqNr() >= 0) {
        set_integer(args[count++], sequence_key, event.seqNr());
        set_integer(args[count++], forward_thread_key, event.forwardThreadId());
        // Readers take a forward operator without it to be on PyTorch's first thread.
        if (event.forwardThreadId() == 0 && event.threadId() != 1) {
            set_integer(args[count++], thread_key, event.threadId());
        }
    }
    [[maybe_unused]] std::conditional_t<detailed, PackedInputs, char> packed;
    if constexpr (detailed) {
        unsigned wanted = flags.load(std::memory_order_relaxed);
        if (wanted & SHAPES && event.needsInputs() && !event.inputs().empty()) {
            args[count++] = packed.pack(event.inputs());
        }
        if (wanted & OVERLOAD_NAMES && *overload_name(event)) {
            args[count++] = px_interned(PX_NAME("Overload name"), px_intern(overload_name(event)));
        }
    }

    if (C10_UNLIKELY(!nests(event))) {
        return begin_range(event, args, count);
    }
    px_begin_with(operator_names.of(event), args, count);
    return C10_UNLIKELY(is_under_torch) ? nested_under_torch() : nullptr;
}

std::unique_ptr<at::ObserverContext> begin_unrecorded(const at::RecordFunction &event) {
    return new_range(event, event.name());
}

__attribute__((noinline)) void end_range(const Range &range) {
    range.nests ? px_end() : px_range_end(range.id);
    open_optimizer_steps -= range.is_optimizer_step;
    if (range.notice != NO_NOTICE) {
        end_step(range.notice);
    }
    if (range.is_engine_step && own_calls.depth) {
        own_calls.depth--;
        end_model_step();
    }
    if (range.began_under_torch) {
        give_up_slot(); // torch.profiler's callback comes next.
    }
}

void end(const at::RecordFunction &, at::ObserverContext *context) {
    if (C10_LIKELY(!context)) {
        px_end();
    } else {
        end_range(*static_cast<Range *>(context));
    }
}

// Autograd pays for any callback at each node, so an armed job has one only while it has no other
// way to count: Python's hook cannot tell when one optimizer's step() is inside another's.
bool has_irregular_steps;

bool needs_idle_callback() {
    return watches_steps || (step_source == StepSource::MARKS && !models_have_settled()) ||
           (step_source == StepSource::OPTIMIZER &&
            (has_irregular_steps || !optimizers.have_settled()));
}

// Events that are open keep the callback that they began with.
void replace_callback() {
    if (callback != at::INVALID_CALLBACK_HANDLE) {
        at::removeCallback(std::exchange(callback, at::INVALID_CALLBACK_HANDLE));
    }
    if (flags & LIGHT) {
        // Process groups open a range of this scope around each collective.
        callback = at::addGlobalCallback(
            at::RecordFunctionCallback(begin<false>, end).scopes({at::RecordScope::USER_SCOPE}));
    } else if (flags & OPERATORS) {
        auto *start = flags & (SHAPES | OVERLOAD_NAMES) ? begin<true> : begin<false>;
        // Autograd pays for each scope twice at each node. The others occur only in mobile builds.
        using Scope = at::RecordScope;
        callback = at::addGlobalCallback(
            at::RecordFunctionCallback(start, end)
                .needsInputs(flags & SHAPES)
                .scopes({Scope::FUNCTION, Scope::BACKWARD_FUNCTION, Scope::TORCHSCRIPT_FUNCTION,
                         Scope::USER_SCOPE, Scope::STATIC_RUNTIME_OP,
                         Scope::STATIC_RUNTIME_MODEL}));
    } else if (needs_idle_callback()) {
        callback = at::addGlobalCallback(at::RecordFunctionCallback(begin_unrecorded, end)
                                             .scopes({at::RecordScope::USER_SCOPE}));
    }
}

void update_idle_callback() {
    bool is_there = callback != at::INVALID_CALLBACK_HANDLE;
    if (!flags && is_there != needs_idle_callback()) {
        replace_callback();
    }
}

// From a hook inside the range of the optimizer's step, which the callback may have seen begin.
PyObject *count_optimizer_step(PyObject *, PyObject *optimizer) {
    has_irregular_steps |= open_optimizer_steps > 1 || !optimizers.knows(optimizer);
    if (open_optimizer_steps == 0 && optimizers.note_step(optimizer).leads) {
        count_step(StepSource::OPTIMIZER);
    }
    update_idle_callback();
    return none();
}

} // namespace

// Python calls these with its lock held, so never two at once.
#pragma GCC visibility push(default)
extern "C" {

void px_torch_configure(unsigned new_flags) {
    flags = new_flags;
    records_phases = new_flags != 0;
    configure_slot(new_flags & OPERATORS && !(new_flags & LIGHT), new_flags & SHAPES,
                   new_flags & MEMORY);
    replace_callback();
}

void px_torch_listen(PyObject *new_listener, int steps) {
    listener = new_listener;
    awaits_first_operator = new_listener != nullptr;
    watches_steps = steps;
    update_idle_callback();
}

void px_torch_count_steps() {
    if (!counts_steps()) {
        step_source = StepSource::MARKS;
        update_idle_callback();
    }
}

void px_torch_count_step() {
    count_step(StepSource::CALLS);
    update_idle_callback();
}

// A function of Python's, as a call through ctypes would cost a step more than all else that we do.
PyObject *px_torch_optimizer_step_counter() {
    constexpr int one_argument = 8;
    static MethodEntry<Method> entry = {"count_step", count_optimizer_step, one_argument, nullptr};
    return PyCFunction_NewEx(&entry, nullptr, nullptr);
}

// The model's calls are no steps from now on.
void px_torch_expect_optimizer() {
    has_optimizer = true;
    update_idle_callback();
}

int px_torch_watch_backward(PyObject *engine_type) {
    return replace_method(engine_type, "run_backward", on_backward, run_backward);
}

// `known` is a tuple: see Known.
void px_torch_introduce(PyObject *tuple) {
    known = Known(tuple);
}

// Returns the entry point that is to replace `original`. The function must stay alive.
Entry px_torch_watch(PyObject *function, Entry original, int kind, const char *name) {
    return watch(function, original, static_cast<Watched>(kind), name);
}

px_range_id px_torch_begin_compile(int number) {
    own_calls.depth++; // The compiler calls modules too.
    own_calls.compilations++;
    const px_record_arg which = px_int(PX_NAME("Compile"), number);
    return begin_phase(phase_name("compile"), &which, 1);
}

void px_torch_end_compile(px_range_id range) {
    px_range_end(range);
    own_calls.compilations--;
    own_calls.depth--;
}

// `note_place` must stay alive.
void px_torch_begin_capture(const CaptureSource *source, PyObject *note_place) {
    GraphCapture::begin(*source, note_place);
}

const char *px_torch_end_capture() {
    return GraphCapture::end();
}

void px_torch_leave_slot() {
    yield_slot_to_torch();
}

int px_torch_guard_fast_ranges(PyObject *type) {
    return FastRanges::guard(type);
}
}
#pragma GCC visibility pop
