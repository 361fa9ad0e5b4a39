"""Compiled vectors do what NumPy's arrays do."""

import numpy as np
import pytest

from ouenvs._simd.compiler import inline
from ouenvs._simd.program import Program, at
from ouenvs._simd.state import Lanes

ROWS = {
    "step": np.arange(16, dtype=np.uint32) * 1001,
    "signed": np.arange(-8, 8, dtype=np.int32) * 2_000_003,
    "held": np.arange(16) % 2 == 0,
    "other": np.arange(16) % 3 == 0,
    "value": np.linspace(-1, 1, 16, dtype=np.float32),
}


@inline
def expressions(step, signed, held, other, value):
    """Python runs these on arrays, and the kernel on vectors."""
    return (
        (0.01 * step, 0.5 * held, step / 7, signed / 3, 3 * held, held - 2, 0.1 * value, value / 3, held * value),
        (
            signed * value,
            step + signed,
            step + held,
            held + other,
            held * other,
            signed >> 3,
            step > 0.5,
            signed < step,
        ),
    )


def kernel(header):
    t = at(header, 0)
    out = t.out
    first, second = expressions(t.step[0], t.signed[0], t.held[0], t.other[0], t.value[0])
    out[0], out[1], out[2], out[3], out[4], out[5], out[6], out[7], out[8] = first
    out[9], out[10], out[11], out[12], out[13], out[14], out[15], out[16] = second


def test_mixed_arithmetic_promotes_as_numpys_does():
    fields = {name: Lanes(16, 1, row.dtype) for name, row in ROWS.items()} | {"out": Lanes(16, 17, np.float64)}
    for name, row in ROWS.items():
        fields[name].write(row[:, None])
    Program(kernel, (), 16, [fields], 1).run()
    np.testing.assert_array_equal(fields["out"].read().T, np.concatenate(expressions(**ROWS), dtype=float))


@pytest.mark.parametrize("fields", [[{"limit": 5, "n": 3}, {"limit": 2.5}], [{"lanes": 1}]])
def test_a_repeated_field_name_is_refused(fields):
    with pytest.raises(ValueError, match=r"two fields named '(limit|lanes)'"):
        Program(kernel, (), 16, fields, 1)
