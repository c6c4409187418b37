"""The timeline."""

import pytest

import isaform

LOOP = """
top:
    v_wmma_f32_16x16x32_f16 v[0:7], v[16:23], v[24:31], v[0:7]
    v_wmma_f32_16x16x32_f16 v[8:15], v[16:23], v[24:31], v[8:15]
    s_cbranch_scc1 top
    s_endpgm
"""


def test_a_loop_has_a_steady_state():
    [trip] = isaform.timeline(LOOP, "gfx1250", loop="top")
    assert (trip.cycles, trip.stalls, trip.bound) == (16, 13, "matrix")
    assert list(trip.units.items()) == [("matrix", 16), ("branch", 1)]
    second = trip.rows[1]
    assert (second.stall, second.issue, second.done, second.holds) == (7, 14, 22, {"matrix": (14, 22)})
    assert second.instruction.mnemonic == "v_wmma_f32_16x16x32_f16"
    assert "total: 16 cycles" in str(trip)


def test_an_object_takes_as_long_as_its_source(root):
    source = (root / "examples/vector_add.s").read_text()
    [text], [binary] = (isaform.timeline(it, kernel="vector_add") for it in (source, isaform.assemble(source)))
    assert (binary.name, binary.cycles, len(binary.rows)) == ("vector_add", text.cycles, len(text.rows))


def test_what_is_not_there_is_an_error():
    with pytest.raises(isaform.Error, match="no loop has the label `tip`"):
        isaform.timeline(LOOP, loop="tip")
    with pytest.raises(isaform.Error, match="no kernel `gemm`"):
        isaform.timeline(LOOP, kernel="gemm")
    with pytest.raises(isaform.Error, match="no code"):
        isaform.timeline("// nothing")
