"""Some of darktable's modules on a stand-in for a GPU, against its CPU path."""

import re
import struct
from pathlib import Path

import numpy as np
import pytest
from numpy.typing import NDArray
from programs import run

WIDTH, HEIGHT = 128, 96
# The two paths treat the edges each in its own way.
EDGE = 8

# The operation, and the version and the bytes of its parameters.
MODULES = {
    "sharpen": ("sharpen", 1, struct.pack("<3f", 2, 0.8, 0.5)),
    "soften": ("soften", 1, struct.pack("<4f", 50, 100, 0.33, 50)),
    "velvia": ("velvia", 2, struct.pack("<2f", 60, 1)),
    "monochrome": ("monochrome", 2, struct.pack("<4f", 10, 10, 2, 0.3)),
    "bilateral-grid": ("bilat", 3, struct.pack("<i4f", 0, 20, 10, 1, 0.5)),
    "local-laplacian": ("bilat", 3, struct.pack("<i4f", 1, 0.5, 0.5, 1, 0.5)),
    "gaussian": ("lowpass", 4, struct.pack("<i4f2i", 0, 4, 1, 0, 1, 0, 1)),
    "haze-removal": ("hazeremoval", 1, struct.pack("<2f", 0.5, 0.25)),
}

HISTORY = """<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description rdf:about="" xmlns:darktable="http://darktable.sf.net/" darktable:xmp_version="5"
    darktable:history_end="1" darktable:iop_order_version="2" darktable:auto_presets_applied="1">
<darktable:history><rdf:Seq>
<rdf:li darktable:num="0" darktable:enabled="1" darktable:multi_name="" darktable:multi_priority="0"
    darktable:operation="{}" darktable:modversion="{}" darktable:params="{}"/>
</rdf:Seq></darktable:history></rdf:Description></rdf:RDF></x:xmpmeta>
"""


def write_picture(path: Path) -> None:
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    colours = np.stack([x / WIDTH, y / HEIGHT, (x // 16 + y // 16) % 2 * 0.6 + 0.1], axis=-1)
    noisy = 0.8 * colours + 0.1 * np.random.default_rng(1).random(colours.shape)
    path.write_bytes(f"PF\n{WIDTH} {HEIGHT}\n-1.0\n".encode() + noisy.astype("<f4").tobytes())


def develop(name: str, files: list[str], *options: str) -> tuple[NDArray[np.float32], list[str]]:
    """The pixels away from the edges, and where each step of the pipeline has run."""
    said = run("darktable-cli", *files, f"{name}.pfm", "--core", "-d", "perf", *options).decode()
    pixels = np.frombuffer(Path(f"{name}.pfm").read_bytes()[-12 * WIDTH * HEIGHT :], np.float32)
    return pixels.reshape(HEIGHT, WIDTH, 3)[EDGE:-EDGE, EDGE:-EDGE], re.findall(r"processed `.*' on (\w+)", said)


@pytest.mark.parametrize("module", MODULES)
def test_module(module: str, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CRANECL_DEVICE", "gpu")
    operation, version, parameters = MODULES[module]
    write_picture(Path("in.pfm"))
    Path("history.xmp").write_text(HISTORY.format(operation, version, parameters.hex()))
    pixels, places = develop("device", ["in.pfm", "history.xmp"])
    # The module lies between the colour profiles of input and output. After a failure, it would run on the CPU.
    assert places == ["GPU"] * 3
    expected, _ = develop("host", ["in.pfm", "history.xmp"], "--disable-opencl")
    plain, _ = develop("plain", ["in.pfm"], "--disable-opencl")
    assert np.abs(pixels - expected).mean() < 0.01 * np.abs(expected - plain).mean()
