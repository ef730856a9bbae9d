//! Modules of one kernel, for tests that differ in a few instructions.

use crate::client::{Context, Program, Range, output};
use crate::toolchain::assemble_spirv;

/// The kernel `k` loads `%x` from its element of a buffer of `ulong`, and stores `%y` there.
#[derive(Clone, Copy, Default)]
pub struct Template<'t> {
    /// Capabilities, extensions, entry points and decorations.
    pub head: &'t str,
    /// Types, constants and whole functions.
    pub declarations: &'t str,
    pub body: &'t str,
}

impl Template<'_> {
    pub fn assembled(self) -> Vec<u8> {
        let Template { head, declarations, body } = self;
        assemble_spirv(&format!(
            r#"{head}
            OpMemoryModel Physical64 OpenCL
            OpEntryPoint Kernel %k "k" %ids
            OpDecorate %ids BuiltIn GlobalLinearId
            %void = OpTypeVoid
            %bool = OpTypeBool
            %char = OpTypeInt 8 0
            %short = OpTypeInt 16 0
            %int = OpTypeInt 32 0
            %long = OpTypeInt 64 0
            %half = OpTypeFloat 16
            %float = OpTypeFloat 32
            %int2 = OpTypeVector %int 2
            %0i = OpConstant %int 0
            %1i = OpConstant %int 1
            %2i = OpConstant %int 2
            %3i = OpConstant %int 3
            %input = OpTypePointer Input %long
            %pointer = OpTypePointer CrossWorkgroup %long
            %signature = OpTypeFunction %void %pointer
            %ids = OpVariable %input Input
            {declarations}
            %k = OpFunction %void None %signature
            %data = OpFunctionParameter %pointer
            %entry = OpLabel
            %id = OpLoad %long %ids
            %own = OpPtrAccessChain %pointer %data %id
            %x = OpLoad %long %own
            {body}
            OpStore %own %y
            OpReturn
            OpFunctionEnd"#
        ))
    }

    pub fn program(self) -> Program {
        Context::new().spirv(&self.assembled()).unwrap()
    }

    /// In one work-group.
    #[track_caller]
    pub fn map(self, inputs: &[u64]) -> Vec<u64> {
        mapped(&self.program().built(""), inputs)
    }
}

#[track_caller]
pub fn mapped(program: &Program, inputs: &[u64]) -> Vec<u64> {
    let mut data = inputs.to_vec();
    program.kernel("k").run(Range::new([data.len()]).local([data.len()]), [output(&mut data)]);
    data
}
