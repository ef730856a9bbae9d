#!/usr/bin/env python3
"""Measures how the time and memory from source to machine code grow when a program becomes ten times as large."""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path


def kernel(body: str, before: str = "") -> str:
    return f"""{before}
kernel void k(global uint *p) {{
    local uint shared[256];
    uint id = get_local_id(0), x = p[get_global_id(0)], y = id;
    {body}
    p[get_global_id(0)] = x + y;
}}"""


def lines(count: int, line: Callable[[int], str]) -> str:
    return "\n".join(map(line, range(count)))


def step(n: int) -> str:
    return f"x = x * {2 * n + 3} + (y >> {n % 7 + 1}); y ^= x + {n};"


SHAPES: dict[str, Callable[[int], str]] = {
    "many functions": lambda count: kernel(
        lines(count, lambda n: f"x = f{n}(x, y);"),
        lines(count, lambda n: f"uint f{n}(uint x, uint y) {{ {step(n)} return x ^ y; }}"),
    ),
    "chain of calls": lambda count: kernel(
        f"x = f{count}(x, y);",
        "uint f0(uint x, uint y) { return x; }"
        + lines(count, lambda n: f"uint f{n + 1}(uint x, uint y) {{ {step(n)} return f{n}(x, y); }}"),
    ),
    "tree of calls": lambda count: kernel(
        f"x = f{count}(x, y);",
        "uint f0(uint x, uint y) { return x + get_global_id(0); }"
        + lines(count, lambda n: f"uint f{n + 1}(uint x, uint y) {{ return x > y ? f{n}(y, x) : f{n}(x, y * x); }}"),
    ),
    "chain of choices": lambda count: kernel("x = " + lines(count, lambda n: f"x == {n} ? p[y + {n}] :") + " y;"),
    "one long function": lambda count: kernel(lines(count, step)),
    "many accesses": lambda count: kernel(lines(count, lambda n: f"x += p[id + {n * 300}]; p[x % 77 + {n}] = y;")),
    "many barriers": lambda count: kernel(
        lines(count, lambda n: f"shared[id] = x; barrier(CLK_LOCAL_MEM_FENCE); x += shared[(id + {n}) % 256];")
    ),
    "many branches": lambda count: kernel(lines(count, lambda n: f"if (x > {n}) {{ {step(n)} p[id] = x; }}")),
    "many loops": lambda count: kernel(lines(count, lambda n: f"for (uint i = 0; i < y % 8; i++) {{ {step(n)} }}")),
    "many printfs": lambda count: kernel(lines(count, lambda n: f'printf("%u %u\\n", x, y); {step(n)}')),
    "many live values": lambda count: kernel(
        lines(count, lambda n: f"uint v{n} = p[id + {n * 256}];")
        + lines(count, lambda n: f"if (x > v{n}) p[y % 256] = x; x = x * 3 + v{count - 1 - n};")
    ),
    "many cases": lambda count: kernel(
        "switch (x) {" + lines(count, lambda n: f"case {n}: {step(n)} p[id] = x; break;") + "}"
    ),
    "deep branches": lambda count: kernel(
        lines(count, lambda n: f"if (x > {n}) {{ {step(n)} p[id] = x;") + lines(count, lambda n: f"y += {n}; }}")
    ),
}


def measure(cranecl: Path, source: str) -> tuple[float, float]:
    """The seconds of CPU time and the most resident MiB."""
    with tempfile.NamedTemporaryFile("w", suffix=".cl") as file:
        file.write(source)
        file.flush()
        process = subprocess.Popen([cranecl, "build", file.name, "--emit", "report"], stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{cranecl} has failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cranecl", type=Path, help="the path of the program")
    parser.add_argument("--size", type=int, default=1000, help="the lines of the smaller program (default: 1000)")
    parser.add_argument("--shape", action="append", choices=SHAPES, help="measure only this (default: all)")
    options = parser.parse_args()
    print(f"{'':20}{'s':>8}{'10x: s':>8}{'ratio':>7}{'MiB':>8}{'10x: MiB':>10}")
    for name in options.shape or SHAPES:
        (time, memory), (more_time, more_memory) = (
            measure(options.cranecl, SHAPES[name](options.size * factor)) for factor in (1, 10)
        )
        print(
            f"{name:20}{time:8.3f}{more_time:8.2f}{more_time / time:7.1f}{memory:8.0f}{more_memory:10.0f}", flush=True
        )


if __name__ == "__main__":
    main()
