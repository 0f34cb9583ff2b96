// Which operators add which nodes to a CUDA graph that is being captured. It needs no recording,
// since a capture often comes long before one. graphs.py has the rest.
#pragma once

#include "inputs.h"
#include "interpreter.h"

#include <ATen/record_function.h>

#include <exception>
#include <mutex>
#include <string>
#include <vector>

// graph_nodes.py fills it in. The driver allows both questions during a capture.
struct CaptureSource {
    void *stream;
    int (*describe_capture)(void *stream, int *status, uint64_t *id, void **graph, void *, void *);
    int (*list_nodes)(void *graph, void **nodes, size_t *count);
};

namespace {

class GraphCapture {
  public:
    // The callback is this thread's, and so also autograd's while that works for it. No other
    // thread may look at the graph.
    static void begin(const CaptureSource &source, PyObject *note_place) {
        end();
        std::lock_guard lock(mutex_);
        source_ = source;
        note_place_ = note_place;
        depth_ = 0;
        callback_ = at::addThreadLocalCallback(
            at::RecordFunctionCallback(enter, leave)
                .needsInputs(true)
                .scopes({at::RecordScope::FUNCTION, at::RecordScope::BACKWARD_FUNCTION}));
    }

    // A JSON list of the operators that added nodes, each before those inside it: its number, its
    // first node, the node after its last, its name and its inputs. It lasts until the next call.
    static const char *end() {
        static std::string json;
        std::lock_guard lock(mutex_);
        if (callback_ != at::INVALID_CALLBACK_HANDLE) {
            at::removeCallback(std::exchange(callback_, at::INVALID_CALLBACK_HANDLE));
        }
        json = "[";
        for (size_t at = 0; at < calls_.size(); at++) {
            if (const Call &call = calls_[at]; call.after > call.first) {
                json += (json.size() > 1 ? ",[" : "[") + std::to_string(at) + ',' +
                        std::to_string(call.first) + ',' + std::to_string(call.after) + ',' +
                        call.description + ']';
            }
        }
        calls_ = {};
        source_ = {};
        captures_++;
        return (json += ']').c_str();
    }

  private:
    struct Call {
        size_t first, after;
        std::string description;
    };

    struct Open final : at::ObserverContext {
        uint64_t capture = 0;
        size_t call = 0;
    };

    static bool count_nodes(size_t &count) {
        constexpr int active = 1;
        int status = 0;
        void *graph = nullptr;
        return source_.describe_capture &&
               !source_.describe_capture(source_.stream, &status, nullptr, &graph, nullptr,
                                         nullptr) &&
               status == active && !source_.list_nodes(graph, nullptr, &count);
    }

    static std::string dims_of(const c10::IValue &input) {
        bool has_sizes = input.isTensor() && input.toTensor().defined() &&
                         !input.toTensor().is_nested() &&
                         !input.toTensor().unsafeGetTensorImpl()->has_symbolic_sizes_strides();
        const char *comma = "";
        std::string text;
        if (has_sizes) {
            for (int64_t size : input.toTensor().sizes()) {
                text += std::exchange(comma, ",") + std::to_string(size);
            }
        } else if (is_short_list(input) && input.isTensorList()) {
            for (const c10::IValue &item : input.toListRef()) {
                text += std::exchange(comma, ",") + dims_of(item);
            }
        }
        return '[' + text + ']';
    }

    static bool is_short_list(const c10::IValue &input) {
        return input.isList() && input.toListRef().size() <= 30; // As in a recording.
    }

    static std::string type_of(const c10::IValue &input) {
        if (input.isTensor()) {
            return input.toTensor().defined() ? std::string(input.toTensor().dtype().name()) : "";
        }
        return input.isScalar()                          ? "Scalar"
               : input.isTensorList()                    ? "TensorList"
               : input.isIntList() || input.isBoolList() ? "ScalarList"
                                                         : "";
    }

    // Only the values that formulas of cost use.
    static std::string value_of(const c10::IValue &input) {
        if (is_short_list(input) && (input.isIntList() || input.isBoolList())) {
            std::string text;
            for (const c10::IValue &item : input.toListRef()) {
                text += (text.empty() ? "" : ", ") + value_of(item);
            }
            return '[' + text + ']';
        }
        return input.isInt()     ? std::to_string(input.toInt())
               : !input.isBool() ? ""
               : input.toBool()  ? "True"
                                 : "False";
    }

    static std::string describe(const at::RecordFunction &event) {
        std::string dims, types, values;
        const char *comma = "";
        for (const c10::IValue &input : event.inputs()) {
            dims += comma + dims_of(input);
            types += comma + json_string(type_of(input));
            values += std::exchange(comma, ",") + json_string(value_of(input));
        }
        return json_string(event.name()) + ",[" + dims + "],[" + types + "],[" + values + ']';
    }

    // PyTorch catches what a callback throws. A tensor's subclass may run Python for its sizes, so
    // the lock is not held for that.
    static std::unique_ptr<at::ObserverContext> enter(const at::RecordFunction &event) {
        Call call = {0, 0, describe(event)};
        std::lock_guard lock(mutex_);
        if (!count_nodes(call.first)) {
            return nullptr;
        }
        auto open = std::make_unique<Open>();
        open->capture = captures_;
        open->call = calls_.size();
        calls_.push_back(std::move(call));
        depth_++;
        return open;
    }

    static bool close(const Open &open) {
        std::lock_guard lock(mutex_);
        if (open.capture != captures_) {
            return false;
        }
        Call &call = calls_[open.call];
        return count_nodes(call.after) && call.after > call.first;
    }

    // After an outermost operator, the thread is about to take Python's lock anyway.
    static void leave(const at::RecordFunction &, at::ObserverContext *context) {
        if (const auto *open = static_cast<Open *>(context)) {
            bool is_outermost = --depth_ == 0;
            if (close(*open) && is_outermost && is_python_thread() && !std::uncaught_exceptions()) {
                InterpreterLock lock;
                call_on_the_side(note_place_, static_cast<int>(open->call));
            }
        }
    }

    static inline std::mutex mutex_;
    static inline CaptureSource source_;
    static inline PyObject *note_place_;
    static inline at::CallbackHandle callback_ = at::INVALID_CALLBACK_HANDLE;
    static inline uint64_t captures_;
    static inline std::vector<Call> calls_;
    static inline thread_local int depth_;
};

} // namespace
