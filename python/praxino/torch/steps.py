"""Marks each step as it begins, with no operator callback once the job has settled."""

import ctypes
import functools

from torch.compiler import is_dynamo_compiling
from torch.optim.optimizer import register_optimizer_step_post_hook

from praxino.torch import build, hooks


@functools.cache
def count() -> None:
    hooks.load(hooks.Options())
    build.operators().px_torch_count_steps()
    make_counter = build.operators().px_torch_optimizer_step_counter
    make_counter.restype = ctypes.py_object
    count_step = make_counter()

    def after_step(optimizer: object, *_: object) -> None:
        if not is_dynamo_compiling():
            count_step(optimizer)

    register_optimizer_step_post_hook(after_step)
