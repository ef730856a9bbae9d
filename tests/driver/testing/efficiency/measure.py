"""Prints measured.csv: what Nsight Compute counts for kernels.cl, built as CUDA. It needs nvcc, ncu and a card."""

import csv
import re
import subprocess
import sys
import tempfile
from pathlib import Path

AS_CUDA = """
#include <cuda_runtime.h>
typedef unsigned char uchar;
#define AXIS(of, axis) ((axis) == 0 ? of.x : of.y)
#define get_local_id(axis) AXIS(threadIdx, axis)
#define get_group_id(axis) AXIS(blockIdx, axis)
#define get_num_groups(axis) AXIS(gridDim, axis)
#define get_global_id(axis) (get_group_id(axis) * AXIS(blockDim, axis) + get_local_id(axis))
#define barrier(flags) __syncthreads()
"""
WORDS = {"kernel": 'extern "C" __global__', "global": "", "local": "__shared__", "static": "__device__"}
METRICS = {
    "load_requests": "l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum",
    "load_sectors": "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum",
    "store_requests": "l1tex__t_requests_pipe_lsu_mem_global_op_st.sum",
    "store_sectors": "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum",
    "local_load_requests": "smsp__inst_executed_op_shared_ld_pred_on_any.sum",
    "local_load_passes": "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_ld.sum",
    "local_load_conflicts": "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_ld.sum",
    "local_store_requests": "smsp__inst_executed_op_shared_st_pred_on_any.sum",
    "local_store_passes": "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_st.sum",
    "local_store_conflicts": "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_st.sum",
}


def launches(source: str) -> list[str]:
    calls = []
    for part in source.split("// launch: ")[1:]:
        sizes, groups = ([int(size) for size in side.split()] for side in part.splitlines()[0].split("/"))
        grid = ", ".join(str(size // group) for size, group in zip(sizes, groups, strict=True))
        block = ", ".join(map(str, groups))
        for name in re.findall(r"^(?:kernel void |PATTERN\()(\w+)", part, re.MULTILINE):
            calls.append(f"cudaLaunchKernel((void *){name}, dim3({grid}), dim3({block}), arguments, 0, 0);")
    return calls


def program(source: str) -> str:
    kernels = re.sub(rf"\b({'|'.join(WORDS)})\b", lambda word: WORDS[word[0]], source)
    return f"""{AS_CUDA}#line 1
{kernels}
int main() {{
    void *in, *out, *arguments[] = {{&in, &out}};
    cudaMalloc(&in, 4 << 20);
    cudaMalloc(&out, 4 << 20);
    {" ".join(launches(source))}
    return cudaDeviceSynchronize();
}}
"""


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "kernels.cu").write_text(program(Path(__file__).with_name("kernels.cl").read_text()))
        subprocess.run(["nvcc", "-arch=native", "kernels.cu", "-o", "kernels"], cwd=folder, check=True)
        options = ["--csv", "--page", "raw", "--clock-control", "none", "--metrics", ",".join(METRICS.values())]
        output = subprocess.check_output(["ncu", *options, "./kernels"], cwd=folder, text=True)
    table = csv.writer(sys.stdout, lineterminator="\n")
    table.writerow(["kernel", *METRICS])
    for row in csv.DictReader(line for line in output.splitlines() if line.startswith('"')):
        if row["Kernel Name"]:
            table.writerow([row["Kernel Name"], *(row[metric].replace(",", "") for metric in METRICS.values())])


if __name__ == "__main__":
    main()
