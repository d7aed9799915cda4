"""Many models in one program, since starting a compiler and a simulator costs more than a small model does.

The program poses as one regressor. Its input is a model's number and then that model's row, as bytes,
and its outputs carry the bits of that model's answer. So `chips.run` builds it as it builds any other.
"""

from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from treegen import chips
from treegen.emit import environment, generate
from treegen.model import Feature, Leaf, Model, Tree

_C = """
#include "treegen_harness.h"
{% for name in names %}
#include "{{ folder }}/{{ name }}-adapter"
{% endfor %}

static const uint8_t *batch_next;
static void batch_take(void *to, size_t size)
{
    __builtin_memcpy(to, batch_next, size);
    batch_next += size;
}

{% if language == "cpp" %}
namespace batch {
constexpr uint32_t kId = 0;
static void predict(const uint8_t *x, float *out)
{% else %}
#define BATCH_ID 0
static void batch_predict(const uint8_t *x, float *out)
{% endif %}
{
    static uint32_t answer[{{ words }}];
    batch_next = x + 1;
{% for name in names %}
    if (x[0] == {{ loop.index0 }}) {{ name }}_harness_answer({{ name }}_harness_load(batch_take), answer);
{% endfor %}
    __builtin_memcpy(out, answer, sizeof answer);
}
{{ "}" if language == "cpp" }}
"""
_RUST = """
{% for name in names %}
#[path = "{{ folder }}/{{ name }}-adapter"]
mod {{ name }};
{% endfor %}

pub const ID: u32 = 0;
static mut NEXT: *const u8 = core::ptr::null();

#[inline(never)] // inlined, it meets the fault that `RustSyntax.in_memory_order` describes
unsafe extern "C" fn take(to: *mut u8, size: usize) {
    to.copy_from_nonoverlapping(NEXT, size);
    NEXT = NEXT.add(size);
}

pub unsafe fn predict(x: &[u8]) -> [f32; {{ words }}] {
    let mut answer = [0.0_f32; {{ words }}];
    NEXT = x.as_ptr().add(1);
{% for name in names %}
    if x[0] == {{ loop.index0 }} {
        let input = {{ name }}::{{ name }}_harness_load(take);
        {{ name }}::{{ name }}_harness_answer(input, answer.as_mut_ptr().cast());
    }
{% endfor %}
    answer
}
"""
_MOST_MODELS = 256  # a model's number is one byte


def run_together(jobs, target, call="all"):
    """Answer each pair of a Code and its rows. The codes share a language and differ in name."""
    # An emulator may run a batch's row twice, which a stream must not see.
    if chips.as_target(target).facts.simulator == "unicorn" and any(code.plan.stream for code, _ in jobs):
        if len(jobs) == 1:
            return [chips.run(*jobs[0], target, call)]
    elif len(jobs) <= _MOST_MODELS:
        try:
            return _run(jobs, target, call)
        except chips.TooLarge:
            if len(jobs) == 1:
                raise
    half = len(jobs) // 2
    return run_together(jobs[:half], target, call) + run_together(jobs[half:], target, call)


@contextmanager
def together(codes, call="all"):
    """Yield one Code whose `predict` makes this call on all of them."""
    with TemporaryDirectory() as folder:
        yield _carrier(codes, [chips.adapter(code, call) for code in codes], Path(folder))


def _run(jobs, target, call):
    codes = [code for code, _ in jobs]
    adapters = [chips.adapter(code, call) for code in codes]
    with TemporaryDirectory() as folder:
        carrier = _carrier(codes, adapters, Path(folder))
        width = len(carrier.plan.model.features)
        blocks = []
        for number, (code, rows) in enumerate(jobs):
            own = np.frombuffer(chips.pack_rows(code, rows).tobytes(), np.uint8).reshape(len(rows), -1)
            blocks.append(np.zeros((len(rows), width), np.uint8))
            blocks[-1][:, 0], blocks[-1][:, 1 : 1 + own.shape[1]] = number, own
        records = np.vstack(blocks).view([("row", np.uint8, width)]).ravel()
        words = chips.run(carrier, records, target, "predict").outputs
    parts = np.split(words, np.cumsum([len(block) for block in blocks])[:-1])
    return [
        adapter.read(part[:, : adapter.answer_bytes // 4].tobytes())
        for adapter, part in zip(adapters, parts, strict=True)
    ]


def _carrier(codes, adapters, folder):
    for code, adapter in zip(codes, adapters, strict=True):
        own = adapter.text.replace("treegen_harness_", f"{code.name}_harness_")
        (folder / f"{code.name}-adapter").write_text(own, encoding="utf-8")
        (folder / code.filename).write_text(code.text, encoding="utf-8")
    language = codes[0].language
    words = max(2, *(adapter.answer_bytes // 4 for adapter in adapters))
    features = (Feature(f"x{n}", "uint8") for n in range(1 + max(adapter.row_bytes for adapter in adapters)))
    shape = Model(tuple(features), (Tree((Leaf((0.0,) * words),)),), (0.0,) * words, named=False)
    text = environment().from_string(_RUST if language == "rust" else _C)
    names = [code.name for code in codes]
    return replace(
        generate(shape, "batch", language),
        text=text.render(names=names, folder=folder.as_posix(), language=language, words=words),
    )
