//! Refuses the programs that the GPU of a profile could not build.

use super::{DeviceProfile, Rule, native};
use crate::builtins::is_work_group_scratch;
use crate::ir::{self, ArgKind, Atomic, ImageAccess, ImageShape, MemoryOrder, Op, Scope, Space, Type};

impl DeviceProfile {
    fn supply<'a>(&self, mut needs: impl Iterator<Item = (&'a str, &'static str)>) -> Result<(), String> {
        let unmet = needs.find(|(_, needed)| self.absent.contains(needed) && !self.dialect.unlisted.cover(needed));
        unmet.map_or(Ok(()), |(user, needed)| Err(format!("'{user}' needs {needed}, which the device does not have")))
    }

    pub fn admit_spirv_version(&self, minor: u8) -> Result<(), String> {
        let own = &native::SPIRV_VERSIONS[..self.spirv_versions];
        (usize::from(minor) < own.len())
            .then_some(())
            .ok_or_else(|| format!("it is SPIR-V 1.{minor}, but the device takes only {}", own.join(", ")))
    }

    /// Refuses the orders and scopes that the device lacks. SPIR-V has no capabilities for them, and in source the
    /// front end knows them by name.
    pub fn admit_spirv(&self, module: &ir::Module) -> Result<(), String> {
        self.supply(module.functions.values().flat_map(|function| {
            let needed = function.placed().flat_map(|value| ordering_needs(function.op(value))).flatten();
            needed.map(|needed| (function.name.as_str(), needed))
        }))
    }

    /// Refuses a program that needs more than this device has, and gives its kernels this device's ways.
    pub fn admit(&self, module: &mut ir::Module) -> Result<(), String> {
        self.supply(needs(module))?;
        for kernel in &mut module.kernels {
            let name = &kernel.name;
            let bytes = parameter_bytes(kernel);
            if bytes > self.parameter_size as u64 {
                return Err(format!(
                    "the arguments of '{name}' have {bytes} bytes with their padding, but the device takes {}",
                    self.parameter_size
                ));
            }
            let constants = kernel.args.iter().filter(|arg| arg.kind == ArgKind::Pointer(Space::Constant)).count();
            if constants > self.constant_arguments as usize && self.enforces(Rule::ConstantArguments) {
                return Err(format!(
                    "'{name}' has {constants} constant arguments, but the device takes {}",
                    self.constant_arguments
                ));
            }
            kernel.required_sub_group_size.get_or_insert(self.sub_group_size);
            kernel.uniform_groups |= !self.non_uniform_groups;
        }
        Ok(())
    }
}

/// The arguments lie as the members of a struct do, with no padding at the end. Each handle has 8 bytes.
fn parameter_bytes(kernel: &ir::Kernel) -> u64 {
    kernel.args.iter().fold(0, |end: u64, arg| {
        let size = arg.kind.value_size().unwrap_or(8);
        let align = if let ArgKind::Aggregate { align, .. } = arg.kind { align.into() } else { size };
        end.next_multiple_of(align.max(1)) + size
    })
}

fn ordering_needs(op: Op) -> [Option<&'static str>; 2] {
    let (order, scope) = match op {
        // Translators make this of the atomics of OpenCL 1.x, which every device has.
        Op::Atomic(Atomic { order: MemoryOrder::Relaxed, scope: Scope::Device, .. }) => return [None; 2],
        Op::Atomic(Atomic { order, scope, .. }) => (order, scope),
        // They also give every barrier the strongest order.
        Op::Fence(ordering) | Op::Barrier(ordering) => (MemoryOrder::AcqRel, ordering.scope),
        _ => return [None; 2],
    };
    let of_scope = match scope {
        Scope::Device => Some("__opencl_c_atomic_scope_device"),
        Scope::AllDevices => Some("__opencl_c_atomic_scope_all_devices"),
        _ => None,
    };
    [(order == MemoryOrder::SeqCst).then_some("__opencl_c_atomic_order_seq_cst"), of_scope]
}

/// The optional capabilities that show in the IR, each after the name of what uses it. Types show only in a front end.
fn needs(module: &ir::Module) -> impl Iterator<Item = (&str, &'static str)> {
    let of_code = module.functions.values().flat_map(|function| {
        let needed = function.placed().filter_map(|value| match function.op(value) {
            Op::SubGroup(_) | Op::Query(ir::Query::MaxSubGroupSize | ir::Query::SubGroupLocalId) => {
                Some("__opencl_c_subgroups")
            }
            Op::Atomic(_) if function.ty(value) == Type::I64 => Some("cl_khr_int64_base_atomics"),
            Op::Atomic(atomic) if !matches!(atomic.order, MemoryOrder::Relaxed | MemoryOrder::SeqCst) => {
                Some("__opencl_c_atomic_order_acq_rel")
            }
            _ => None,
        });
        needed.map(|needed| (function.name.as_str(), needed))
    });
    let of_globals = module.globals.values().filter_map(|global| match global.space {
        Space::Global => Some((global.name.as_str(), "__opencl_c_program_scope_global_variables")),
        Space::Local if is_work_group_scratch(&global.name) => {
            Some(("work_group_*", "__opencl_c_work_group_collective_functions"))
        }
        _ => None,
    });
    let of_images = module.kernels.iter().flat_map(|kernel| {
        let images = kernel.args.iter().filter_map(|arg| {
            if let ArgKind::Image { shape, access } = arg.kind { Some((shape, access)) } else { None }
        });
        let needed = images.flat_map(|(shape, access)| {
            [
                Some("__opencl_c_images"),
                (access == ImageAccess::ReadWrite).then_some("__opencl_c_read_write_images"),
                (shape == ImageShape::D3 && access != ImageAccess::ReadOnly).then_some("cl_khr_3d_image_writes"),
                matches!(shape, ImageShape::D2Depth | ImageShape::D2ArrayDepth).then_some("cl_khr_depth_images"),
            ]
        });
        needed.flatten().map(|needed| (kernel.name.as_str(), needed))
    });
    of_code.chain(of_globals).chain(of_images)
}
