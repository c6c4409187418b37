"""Times the package beside Triton's assembler and linker. It needs `pip install triton==3.9.0`.

usage: python speed.py [ARCH]
"""

import subprocess
import sys
import threading
import time
import timeit
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from triton.backends.amd.compiler import HIPBackend

import isaform

sys.path.append(str(Path(__file__).parents[1] / "examples"))
from triton_backend import compile_attention


def best(work: Callable[[], object], repeat: int = 50) -> float:
    """The shortest of several times, in seconds: the one that other programs have disturbed least."""
    return min(timeit.repeat(work, number=1, repeat=repeat))


def build(rounds: int) -> bytes:
    """A kernel of four instructions a round, whose operands are made anew each time."""
    k = isaform.KernelBuilder("speed", "gfx1250")
    v, s = k.v, k.s
    for _ in range(rounds):
        k.v_add_f32(v[0], 1.0, -v[1])
        k.ds_load_b128(v[4:7], v[0], offset=16)
        k.v_fma_f32(v[2], v[4], s[3], v[2])
        k.s_add_co_u32(s[0], s[0], 64)
    return k.build()


def import_time() -> float:
    script = "import time; start = time.perf_counter(); import isaform; print(time.perf_counter() - start)"
    return min(float(subprocess.check_output([sys.executable, "-c", script])) for _ in range(10))


def runs_unlocked(work: Callable[[], object]) -> float:
    """The share of its processor time that `work` needs no lock for. One core is enough to measure it."""
    times, may_end = [], threading.Event()

    def measured() -> None:
        times.append(time.thread_time())
        work()
        times.append(time.thread_time())
        may_end.wait()

    # With switching all but off, this thread goes on only when the other lets go of the lock, and then keeps it.
    interval, thread = sys.getswitchinterval(), threading.Thread(target=measured)
    sys.setswitchinterval(1000)
    thread.start()
    clock, end = time.pthread_getcpuclockid(thread.ident), time.perf_counter() + 0.1
    first = time.clock_gettime(clock)
    while time.perf_counter() < end:
        pass
    unlocked = time.clock_gettime(clock) - first
    may_end.set()
    thread.join()
    sys.setswitchinterval(interval)
    return unlocked / (times[1] - times[0])


def main(arch: str) -> None:
    compiled = compile_attention(arch)
    source = compiled.asm["amdgcn"]
    theirs = best(lambda: HIPBackend.make_hsaco(source, {}, compiled.metadata))
    ours = best(lambda: isaform.assemble(source, arch), 500)
    print(f"attention: {ours * 1e3:.2f} ms, Triton {theirs * 1e3:.2f} ms: {theirs / ours:.1f} times as fast")

    def on_threads(count: int) -> float:
        def share(_: int) -> None:
            for _ in range(40 // count):
                isaform.assemble(source, arch)

        with ThreadPoolExecutor(count) as pool:
            return best(lambda: list(pool.map(share, range(count))), 200)

    print(f"two threads: {on_threads(1) / on_threads(2):.2f} times as fast as one")
    # A thread that wakes late sees only the end of the call.
    unlocked = max(runs_unlocked(lambda: isaform.assemble(source, arch)) for _ in range(30))
    print(f"without the lock: at least {unlocked:.0%} of a call")
    print(f"builder: {best(lambda: build(1000)) / 4000 * 1e6:.2f} µs an instruction")
    print(f"import: {import_time() * 1e3:.1f} ms")


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "gfx942")
