"""x264's look-ahead on a stand-in for a GPU, against that of its host code. Its kernels need lock step."""

import re
from pathlib import Path

import numpy as np
import pytest
from programs import run

WIDTH, HEIGHT, FRAMES = 320, 192, 24


def write_pan(path: Path) -> None:
    """A smooth texture that moves, so that the look-ahead has motion to find."""
    texture = np.random.default_rng(1).random((HEIGHT + 200, WIDTH + 200))
    for _ in range(6):
        texture = np.mean([np.roll(texture, (y, x), (0, 1)) for y in (0, 1) for x in (0, 1)], axis=0)
    luma = ((texture - texture.min()) / np.ptp(texture) * 255).astype(np.uint8)
    grey = bytes([128]) * (WIDTH * HEIGHT // 2)
    frames = (b"FRAME\n" + luma[2 * n :, 5 * n :][:HEIGHT, :WIDTH].tobytes() + grey for n in range(FRAMES))
    path.write_bytes(f"YUV4MPEG2 W{WIDTH} H{HEIGHT} F25:1\n".encode() + b"".join(frames))


def encode(clip: Path, *options: str | Path) -> tuple[float, str]:
    """The bit rate in kb/s, and all that x264 has said."""
    command = ("x264", "--no-progress", "--threads=1", "--output", clip.with_suffix(".264"), *options, clip)
    said = run(*command, with_errors=True).decode()
    (rate,) = re.findall(r"^encoded .* ([\d.]+) kb/s", said, re.MULTILINE)
    return float(rate), said


@pytest.mark.parametrize("profile", ["gpu", "amd"])
def test_bit_rate(profile: str, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("CRANECL_DEVICE", profile)
    clip = tmp_path / "pan.y4m"
    write_pan(clip)
    rate, said = encode(clip, "--opencl", "--opencl-clbin", tmp_path / "kernels")
    # After any failure, it goes on with its host code.
    assert "OpenCL acceleration enabled" in said, said
    assert not re.search(r"\[(warning|error)\]", said), said
    assert rate == pytest.approx(encode(clip)[0], rel=0.05)
