"""Jobs that time their own phases. None knows of Praxino, and none downloads anything.

Each takes a folder and its model's width. As a program, this runs each in a process of its own, and
prints that process's id and its stopwatch: bench/phases.py holds those against the recording.
"""

import contextlib
import json
import os
import sys
import tempfile
import time
from collections import defaultdict

import lightning
import torch
import transformers
from torch import nn
from torch.utils.data import DataLoader
from workloads import in_forks

REQUESTS, BATCH, PROMPT, NEW_TOKENS = 2, 3, 40, 6


class Stopwatch:
    def __init__(self):
        self.laps, self._starts = defaultdict(list), {}

    def start(self, phase):
        self._starts[phase] = time.perf_counter()

    def stop(self, phase):
        if phase in self._starts:
            self.laps[phase].append(time.perf_counter() - self._starts.pop(phase))

    def switch_to(self, phase):
        """At one reading of the clock, so that no time falls between two laps."""
        now = time.perf_counter()
        for running, start in self._starts.items():
            self.laps[running].append(now - start)
        self._starts = {phase: now}

    @contextlib.contextmanager
    def __call__(self, phase):
        self.start(phase)
        yield
        self.stop(phase)


def llama(width):
    sizes = {"vocab_size": 64, "hidden_size": width, "intermediate_size": 4 * width}
    config = transformers.LlamaConfig(num_hidden_layers=2, num_attention_heads=2, **sizes)
    return transformers.LlamaForCausalLM(config)


def generate(model, first_call, **options):
    """A request's time is prefill until the model's call that follows `first_call`."""
    watch, prompts = Stopwatch(), torch.randint(3, 64, (BATCH, PROMPT))

    def next_token(*_):
        if not is_prefill:
            watch.switch_to("decode")

    def end_prefill(*_):
        nonlocal is_prefill
        is_prefill = False

    model.eval().register_forward_pre_hook(next_token)
    first_call.register_forward_hook(end_prefill)
    for _ in range(REQUESTS):
        is_prefill = True
        watch.start("prefill")
        model.generate(
            prompts, min_new_tokens=NEW_TOKENS, max_new_tokens=NEW_TOKENS, pad_token_id=0, **options
        )
        watch.stop("decode")
    return watch.laps


def decoder_only(_, width, **options):
    model = llama(width)
    return generate(model, model, **options)


def encoder_decoder(_, width):
    sizes = {"vocab_size": 64, "d_model": width, "d_ff": 4 * width, "num_layers": 2, "num_heads": 2}
    config = transformers.T5Config(decoder_start_token_id=0, **sizes)
    model = transformers.T5ForConditionalGeneration(config)
    return generate(model, model.encoder)


def trainer(folder, width):
    watch = Stopwatch()

    class Timed(transformers.Trainer):
        def compute_loss(self, model, *args, **kwargs):
            with watch("forward") if model.training else contextlib.nullcontext():
                return super().compute_loss(model, *args, **kwargs)

        def evaluate(self, *args, **kwargs):
            with watch("evaluation"):
                return super().evaluate(*args, **kwargs)

        def _save_checkpoint(self, *args, **kwargs):
            with watch("checkpoint"):
                return super()._save_checkpoint(*args, **kwargs)

    class AroundOptimizer(transformers.TrainerCallback):
        def on_train_begin(self, *_, optimizer, **__):
            inner = optimizer.optimizer  # Without Accelerate's wrapper and the Trainer's callbacks.
            inner.step = watch("optimizer")(inner.step)

    arguments = transformers.TrainingArguments(
        str(folder),
        max_steps=8,
        per_device_train_batch_size=2,
        gradient_accumulation_steps=2,
        eval_strategy="steps",
        eval_steps=4,
        save_steps=6,
        use_cpu=True,
        report_to=[],
        disable_tqdm=True,
    )
    data = [{"input_ids": text, "labels": text} for text in torch.randint(64, (32, PROMPT))]
    sets = {"train_dataset": data, "eval_dataset": data[:16]}
    timed = Timed(llama(width), arguments, callbacks=[AroundOptimizer()], **sets)
    timed.remove_callback(transformers.PrinterCallback)
    timed.accelerator.backward = watch("backward")(timed.accelerator.backward)
    timed.train()
    return watch.laps


def fit(folder, width):
    watch = Stopwatch()

    class Lit(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.model = nn.Sequential(nn.Linear(width, 8 * width), nn.Linear(8 * width, width))

        def training_step(self, batch, _index):
            with watch("forward"):
                return self.model(batch).square().mean()

        def backward(self, loss):
            with watch("backward"):
                loss.backward()

        def on_before_optimizer_step(self, _):
            watch.start("optimizer")

        def optimizer_step(self, *args):
            super().optimizer_step(*args)
            watch.stop("optimizer")

        def validation_step(self, batch, _index):
            self.model(batch)

        def on_validation_model_eval(self):
            watch.start("evaluation")
            super().on_validation_model_eval()

        def on_validation_model_train(self):
            super().on_validation_model_train()
            watch.stop("evaluation")

        def configure_optimizers(self):
            return torch.optim.Adam(self.parameters())

    class Timed(lightning.Trainer):
        def save_checkpoint(self, *args, **kwargs):
            with watch("checkpoint"):
                super().save_checkpoint(*args, **kwargs)

    saver = lightning.pytorch.callbacks.ModelCheckpoint(folder, save_on_train_epoch_end=True)
    quiet = dict.fromkeys(["logger", "enable_progress_bar", "enable_model_summary"], False)
    timed = Timed(
        accelerator="cpu", max_epochs=2, num_sanity_val_steps=0, callbacks=[saver], **quiet
    )
    timed.fit(Lit(), *(DataLoader(torch.randn(count, width // 4, width), 2) for count in (8, 32)))
    return watch.laps


JOBS = {job.__name__: job for job in (decoder_only, encoder_decoder, trainer, fit)}

if __name__ == "__main__":
    torch.set_num_threads(1)
    for name, job in JOBS.items():
        with tempfile.TemporaryDirectory() as home:
            ((pid, laps),) = in_forks(
                lambda _, job=job, home=home: (os.getpid(), dict(job(home, int(sys.argv[1]))))
            )
        print(json.dumps({"job": name, "pid": pid, "laps": laps}), flush=True)
