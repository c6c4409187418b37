"""Running kernels, with NumPy as the judge."""

import runpy

import numpy as np
import pytest

import isaform


@pytest.fixture
def source(root):
    return (root / "examples/vector_add.s").read_text()


def test_arrays_change_in_place(source):
    a, b = np.random.default_rng(1).normal(size=(2, 500)).astype(np.float32)
    for code, count in [(source, 500), (isaform.assemble(source), np.uint32(500))]:
        c, trace = np.zeros_like(a), []
        counts = isaform.run(code, a, b.tobytes(), c, count, grid=2, block=(256,), trace=trace)
        assert np.array_equal(c, a + b)
        assert counts[-1][1:] == ("s_endpgm", 16) and trace[-1].endswith("s_endpgm")
    expected = a + a
    isaform.run(source, a, a, a, 500, grid=2, block=256)
    assert np.array_equal(a, expected)


def test_the_generated_product_is_numpys(root):
    code = runpy.run_path(root / "python/examples/gemm.py")["generate"](8)
    a, b = np.random.default_rng(1).integers(-9, 9, (2, 24, 24)).astype(np.float32)
    c = np.zeros_like(a)
    isaform.run(code, a, b, c, 24, 24, grid=(3, 3), block=(8, 8))
    assert np.array_equal(c, a @ b)


def test_a_failed_run_names_its_line_and_changes_nothing(source):
    a, c = np.ones(256, np.float32), np.zeros(256, np.float32)
    with pytest.raises(isaform.Error, match="offset 1024 of argument 1") as caught:
        isaform.run(source, a, a, c, 257, grid=2, block=256)
    assert "global_load_b32" in source.splitlines()[caught.value.line - 1] and not c.any()


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        ([np.ones(8)[::2]], "contiguous"),
        ([1.5], "`count`, 4 bytes"),
        ([np.ones(1, np.float32)] * 2 + [bytes(4), 1], "read-only"),
    ],
)
def test_bad_arguments_are_refused(source, arguments, says):
    with pytest.raises(isaform.Error, match=says):
        isaform.run(source, *arguments, grid=1, block=256)
