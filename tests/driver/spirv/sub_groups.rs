//! Kernels that require a number of sub-groups.

use std::ptr::null;

use cl_sys::*;

use super::malformed::refusal;
use crate::client::{Context, Kernel, Range, device, output, query};
use crate::toolchain::assemble_spirv;

/// The kernel stores how many sub-groups it was enqueued with. `%count` is 3 unless it is specialised.
fn module(modes: &str) -> Vec<u8> {
    assemble_spirv(&format!(
        r#"OpCapability SubgroupDispatch
        OpMemoryModel Physical64 OpenCL
        OpEntryPoint Kernel %k "k" %enqueued
        {modes}
        OpDecorate %enqueued BuiltIn NumEnqueuedSubgroups
        OpDecorate %count SpecId 1
        %void = OpTypeVoid
        %int = OpTypeInt 32 0
        %count = OpSpecConstant %int 3
        %input = OpTypePointer Input %int
        %pointer = OpTypePointer CrossWorkgroup %int
        %signature = OpTypeFunction %void %pointer
        %enqueued = OpVariable %input Input
        %k = OpFunction %void None %signature
        %out = OpFunctionParameter %pointer
        %entry = OpLabel
        %value = OpLoad %int %enqueued
        OpStore %out %value
        OpReturn
        OpFunctionEnd"#
    ))
}

fn kernel(modes: &str, options: &str) -> Kernel {
    Context::new().spirv(&module(modes)).unwrap().built(options).kernel("k")
}

/// The required number of sub-groups, and the greatest.
fn counts(kernel: &Kernel) -> [usize; 2] {
    // SAFETY: `query` gives room of the size that it says, and these queries take no input.
    [CL_KERNEL_COMPILE_NUM_SUB_GROUPS, CL_KERNEL_MAX_NUM_SUB_GROUPS].map(|name| {
        query(|size, room, ret| unsafe {
            clGetKernelSubGroupInfo(kernel.raw, device(), name, 0, null(), size, room, ret)
        })
    })
}

fn launch(kernel: &Kernel, range: impl Into<Range>) -> Result<u32, cl_int> {
    let mut out = [0];
    kernel.try_run(range, [output(&mut out)]).map(|()| out[0])
}

#[test]
fn a_launch_has_the_required_number() {
    const MODES: &str = "OpExecutionMode %k SubgroupsPerWorkgroup 3\nOpExecutionMode %k SubgroupSize 8";
    let (free, uniform) = (kernel(MODES, ""), kernel(MODES, "-cl-uniform-work-group-size"));
    assert_eq!(counts(&free), [3, 3]);
    let launches = [16, 17, 24, 25].map(|local| launch(&free, Range::new([100]).local([local])));
    assert_eq!(launches, [Err(CL_INVALID_WORK_GROUP_SIZE), Ok(3), Ok(3), Err(CL_INVALID_WORK_GROUP_SIZE)]);
    assert_eq!([launch(&free, 101), launch(&free, 1), launch(&uniform, [7, 9])], [Ok(3); 3]);
    assert_eq!(launch(&uniform, 101), Err(CL_INVALID_WORK_GROUP_SIZE));
    assert_eq!(counts(&kernel("", ""))[0], 0);
}

#[test]
fn the_number_may_be_specialised() {
    let program = Context::new().spirv(&module("OpExecutionModeId %k SubgroupsPerWorkgroupId %count")).unwrap();
    assert_eq!(program.specialise(1, 5), CL_SUCCESS);
    let kernel = program.built("").kernel("k");
    assert_eq!((counts(&kernel), launch(&kernel, 1000)), ([5, 5], Ok(5)));
}

#[test]
fn a_required_local_size_is_cut_into_that_many() {
    let modes = |count| format!("OpExecutionMode %k LocalSize 8 8 1\nOpExecutionMode %k SubgroupsPerWorkgroup {count}");
    assert_eq!(launch(&kernel(&modes(4), ""), [16, 8]), Ok(4));
    for count in [0, 3, u32::MAX] {
        let refusal = refusal(&Context::new(), &module(&modes(count)));
        assert!(
            refusal.as_ref().is_some_and(|refusal| refusal.contains(&format!("{count} sub-groups"))),
            "{refusal:?}"
        );
    }
}
