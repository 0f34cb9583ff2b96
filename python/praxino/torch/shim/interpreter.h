// The little that the operators' shim asks of Python. These functions are in its stable ABI, and
// are declared here so that recording operators needs no Python.h.
#pragma once

#include <c10/util/python_stub.h>

#include <sys/types.h>

#include <memory>

#pragma GCC visibility push(default)
extern "C" {
void *PyGILState_GetThisThreadState();
int PyGILState_Ensure();
void PyGILState_Release(int state);
PyObject *PyEval_GetFrame();
PyObject *PyObject_GetAttr(PyObject *object, PyObject *name);
PyObject *PyObject_CallFunction(PyObject *callable, const char *format, ...);
PyObject *PyObject_GetItem(PyObject *mapping, PyObject *key);
PyObject *PyUnicode_InternFromString(const char *text);
PyObject *PyObject_Type(PyObject *object);
PyObject *PyObject_GenericGetDict(PyObject *object, void *context);
PyObject *PyDict_GetItem(PyObject *dict, PyObject *key);
int PyDict_Next(PyObject *dict, ssize_t *place, PyObject **key, PyObject **value);
ssize_t PyTuple_Size(PyObject *tuple);
PyObject *PyTuple_GetItem(PyObject *tuple, ssize_t place);
long long PyLong_AsLongLong(PyObject *number);
const char *PyUnicode_AsUTF8AndSize(PyObject *text, ssize_t *size);
int PyUnicode_Compare(PyObject *left, PyObject *right);
int PySequence_Contains(PyObject *sequence, PyObject *item);
void Py_IncRef(PyObject *object);
void Py_DecRef(PyObject *object);
int Py_AddPendingCall(int (*function)(void *), void *argument);
void *PyType_GetSlot(PyObject *type, int slot);
PyObject *PyCFunction_NewEx(void *entry, PyObject *self, PyObject *module);
PyObject *Py_BuildValue(const char *format, ...);
extern PyObject *PyExc_Exception;
int PyErr_ExceptionMatches(PyObject *type);
void PyErr_Clear();
void PyErr_Fetch(PyObject **type, PyObject **value, PyObject **traceback);
void PyErr_Restore(PyObject *type, PyObject *value, PyObject *traceback);
void PyErr_WriteUnraisable(PyObject *culprit);
}
#pragma GCC visibility pop

namespace {

// Python may wait for one of PyTorch's own threads with its lock held.
inline bool is_python_thread() {
    return PyGILState_GetThisThreadState() != nullptr;
}

class InterpreterLock {
  public:
    InterpreterLock() = default;
    InterpreterLock(const InterpreterLock &) = delete;
    InterpreterLock &operator=(const InterpreterLock &) = delete;
    ~InterpreterLock() {
        PyGILState_Release(state_);
    }

  private:
    int state_ = PyGILState_Ensure();
};

// All that follows needs the lock.

using Owned = std::unique_ptr<PyObject, decltype(&Py_DecRef)>;

inline Owned or_null(PyObject *result) {
    if (!result) {
        PyErr_Clear();
    }
    return {result, Py_DecRef};
}

inline Owned borrowed(PyObject *object) {
    Py_IncRef(object);
    return {object, Py_DecRef};
}

inline PyObject *none() {
    return Py_BuildValue("");
}

inline bool is_none(const PyObject *object) {
    static const PyObject *const the_none = none();
    return object == the_none;
}

// An interned name finds its attribute in the type's cache. These are kept for good.
inline PyObject *interned(const char *name) {
    return or_null(PyUnicode_InternFromString(name)).release();
}

inline Owned attribute(const Owned &object, PyObject *name) {
    return or_null(object && name ? PyObject_GetAttr(object.get(), name) : nullptr);
}

// The address of the optimizer whose step() is opening its range, or null.
inline const void *calling_optimizer() {
    constexpr int farthest = 6;
    static PyObject *const f_code = interned("f_code"), *const f_back = interned("f_back"),
                           *const f_locals = interned("f_locals"), *const self = interned("self"),
                           *const co_varnames = interned("co_varnames"),
                           *const sign = interned("profile_name"); // Optimizer.profile_hook_step
    Owned frame = borrowed(PyEval_GetFrame());
    for (int depth = 0; self && sign && frame && depth < farthest; depth++) {
        // Not f_locals at once: it is a copy, which would keep the program's tensors alive.
        Owned names = attribute(attribute(frame, f_code), co_varnames);
        if (names && PySequence_Contains(names.get(), sign) > 0) {
            Owned values = attribute(frame, f_locals);
            return or_null(values ? PyObject_GetItem(values.get(), self) : nullptr).get();
        }
        frame = attribute(frame, f_back);
    }
    return nullptr;
}

struct Raised {
    PyObject *type, *value, *traceback;
};

// Lets us call Python while an exception of the program's is on its way up.
class ExceptionAside {
  public:
    ExceptionAside() {
        PyErr_Fetch(&raised_.type, &raised_.value, &raised_.traceback);
    }
    ExceptionAside(const ExceptionAside &) = delete;
    ExceptionAside &operator=(const ExceptionAside &) = delete;
    ~ExceptionAside() {
        PyErr_Restore(raised_.type, raised_.value, raised_.traceback);
    }

  private:
    Raised raised_;
};

inline int raise_again(void *kept) {
    std::unique_ptr<Raised> raised(static_cast<Raised *>(kept));
    PyErr_Restore(raised->type, raised->value, raised->traceback);
    return -1;
}

// What `function` raises is the program's, such as Ctrl-C. It gets that once the operator returns.
inline void call_on_the_side(PyObject *function, int argument) {
    if (Owned(PyObject_CallFunction(function, "i", argument), Py_DecRef)) {
        return;
    }
    auto *raised = new Raised;
    PyErr_Fetch(&raised->type, &raised->value, &raised->traceback);
    if (Py_AddPendingCall(raise_again, raised) != 0) {
        raise_again(raised);
        PyErr_WriteUnraisable(function);
    }
}

} // namespace
