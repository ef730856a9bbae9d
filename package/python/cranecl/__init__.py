"""CraneCL, an OpenCL driver for the CPU. pyopencl finds it without any import of this package."""

from pathlib import Path

COMMAND = Path(__file__).with_name("cranecl")
