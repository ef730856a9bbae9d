"""Every OpenCL filter of ffmpeg, against its software twin or against what the filter is for."""

import re
from pathlib import Path

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from programs import run

WIDTH, HEIGHT = 164, 124
CLIP = f"size={WIDTH}x{HEIGHT}:rate=10:duration=0.5"
PICTURE, BARS = f"testsrc2={CLIP}", f"smptebars={CLIP}"
# Filters treat the edges each in its own way.
INSIDE = "crop=iw-24:ih-24"

TWINS = {
    "avgblur_opencl=3": "avgblur=3",
    "boxblur_opencl=2:2": "boxblur=2:2",
    "convolution_opencl=0m='1 2 1 2 4 2 1 2 1':0rdiv=1/16": "convolution=0m='1 2 1 2 4 2 1 2 1':0rdiv=1/16",
    "dilation_opencl": "dilation",
    "erosion_opencl": "erosion",
    "pad_opencl=200:160:20:10": "pad=200:160:20:10",
    "prewitt_opencl": "prewitt",
    "roberts_opencl": "roberts",
    "sobel_opencl": "sobel",
    "transpose_opencl=clock": "transpose=clock",
    "overlay_opencl=20:30": "overlay=20:30",
    "xfade_opencl=fade:duration=0.4": "xfade=fade:duration=0.4",
}
OTHERS = {"colorkey", "deshake", "nlmeans", "openclsrc", "program", "remap", "tonemap", "unsharp"}

KERNELS = """
kernel void ramp(write_only image2d_t out, uint frame) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imagef(out, at, (float4)((at.x + at.y + frame) % 256 / 255.0f));
}
kernel void negative(write_only image2d_t out, uint frame, read_only image2d_t in) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imagef(out, at, 1 - read_imagef(in, at));
}
"""


def render(graph: str) -> NDArray[np.int32]:
    """The bytes of all the frames that a filter graph makes."""
    device = ["-init_hw_device", "opencl=device:0.0", "-filter_hw_device", "device"]
    frames = run("ffmpeg", "-v", "error", *device, "-filter_complex", graph, "-f", "rawvideo", "-")
    assert frames
    return np.frombuffer(frames, np.uint8).astype(np.int32)


def on_device(sources: list[str], step: str, pixels: str = "yuv420p") -> str:
    uploads = "".join(f"{source},hwupload[{index}in];" for index, source in enumerate(sources))
    return uploads + "".join(f"[{index}in]" for index in range(len(sources))) + f"{step},hwdownload,format={pixels}"


def test_no_filter_is_left_out() -> None:
    offered = set(re.findall(r"^ \S+ (\w*opencl\w*)", run("ffmpeg", "-filters").decode(), re.MULTILINE))
    assert {name.partition("_")[0] for name in offered} <= OTHERS | {step.partition("_")[0] for step in TWINS}


@pytest.mark.parametrize("step", TWINS, ids=lambda step: str(step).partition("_")[0])
def test_twin(step: str) -> None:
    sources = [f"{source},format=yuv420p" for source in [PICTURE, BARS][: 1 + step.startswith(("overlay", "xfade"))]]
    inputs = "".join(f"{source}[{index}in];" for index, source in enumerate(sources))
    inputs += "".join(f"[{index}in]" for index in range(len(sources)))
    found = render(f"{on_device(sources, step)},extractplanes=y,{INSIDE}")
    expected = render(f"{inputs}{TWINS[step]},format=yuv420p,extractplanes=y,{INSIDE}")
    assert np.abs(found - expected).max() <= 2


def luma(step: str) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """The brightness of a picture before a filter and after it."""
    source = f"{PICTURE},trim=end_frame=1,format=yuv420p"
    before, after = (render(f"{graph},extractplanes=y") for graph in (source, on_device([source], step)))
    return before.reshape(HEIGHT, WIDTH), after.reshape(HEIGHT, WIDTH)


def test_unsharp() -> None:
    before, after = luma("unsharp_opencl=lx=5:ly=5:la=1")
    taps = np.exp(-16 * (np.arange(-2, 3) / 5) ** 2)
    taps /= taps.sum()
    blurred = sliding_window_view(np.pad(before, 2, mode="edge"), (5, 5)) @ taps @ taps
    assert np.abs(after - np.clip(2 * before - blurred, 0, 255)).max() <= 1


def test_nlmeans() -> None:
    before, after = luma("nlmeans_opencl=s=8:p=5:r=7")
    neighbours = np.array([np.roll(before, (y, x), (0, 1)) for y in range(-3, 4) for x in range(-3, 4)])
    # Its patches reach one pixel back and two ahead.
    squares = np.pad((neighbours - before) ** 2, [(0, 0), (1, 2), (1, 2)])
    weights = np.exp(-sliding_window_view(squares, (4, 4), (1, 2)).sum(axis=(3, 4)) / 80**2)
    assert np.abs(after - np.average(neighbours, 0, weights))[6:-6, 6:-6].max() <= 2


def test_colorkey() -> None:
    source = f"{PICTURE},format=rgba"
    found = render(on_device([source], "colorkey_opencl=red:0.21", "rgba")).reshape(-1, 4)
    expected = render(source).reshape(-1, 4)
    is_keyed = np.linalg.norm(expected[:, :3] / 255 - [1, 0, 0], axis=1) <= 0.21
    expected[is_keyed, 3] = 0
    assert is_keyed.any()
    assert np.array_equal(found, expected)


def test_remap() -> None:
    maps = [f"nullsrc={CLIP},format=gray16,geq={formula}" for formula in ("W-1-X", "Y")]
    found = render(on_device([f"{PICTURE},format=rgba", *maps], "remap_opencl=interp=near", "rgba"))
    assert np.array_equal(found, render(f"{PICTURE},format=rgba,hflip"))


def test_programs_of_the_user(tmp_path: Path) -> None:
    (source := tmp_path / "kernels.cl").write_text(KERNELS)
    ramp = f"openclsrc=source={source}:kernel=ramp:size={WIDTH}x{HEIGHT}:format=gray"
    found = render(f"{ramp},program_opencl=source={source}:kernel=negative,hwdownload,format=gray,trim=end_frame=3")
    assert np.array_equal(found, 255 - np.indices((3, HEIGHT, WIDTH)).sum(axis=0).ravel() % 256)


def test_tonemap_keeps_the_order_of_greys() -> None:
    tags = "setparams=color_trc=smpte2084:color_primaries=bt2020:colorspace=bt2020nc:range=tv"
    # From the second frame on, the kernel's last group reads the measured peak while one of its items writes it.
    ramp = f"nullsrc={CLIP},trim=end_frame=1,format=yuv420p10,geq=64+4*X:512:512,format=p010,{tags}"
    found = render(on_device([ramp], "tonemap_opencl=tonemap=hable:format=nv12", "nv12") + ",extractplanes=y")
    rows = found.reshape(-1, WIDTH)
    assert (np.diff(rows) >= 0).all()
    assert (rows[:, 0] == 16).all()
    assert (rows[:, -1] > 200).all()


def test_deshake_steadies_a_picture() -> None:
    still = "mandelbrot=size=400x320:rate=10:start_scale=0.02,trim=end_frame=1,format=yuv420p,loop=19:1,setpts=N"
    shaken = f"{still},crop=324:244:30+4*mod(n\\,2):30+2*mod(n\\,3)"

    def motion(graph: str) -> float:
        frames = render(f"{graph},extractplanes=y,crop=200:160").reshape(20, -1)
        return float(np.abs(np.diff(frames, axis=0)).mean())

    assert motion(on_device([shaken], "deshake_opencl=tripod=1")) < motion(shaken) / 4
