//! What a kernel says about itself.

use opencl_sys::*;

use super::extensions::has_required_sub_group_size;
use super::handle::Handle;
use super::pointer::{Out, Untyped};
use super::query::{self, list, text, value};
use crate::ir::{self, ArgKind, ImageAccess, Space};
use crate::runtime::{Device, DeviceKernel, Error, Kernel, Result, ensure, error, limits};

pub fn clGetKernelInfo(handle: Handle<Kernel>, name: u32, size: usize, out: Untyped, size_ret: Out<usize>) -> Result {
    let kernel = handle.get("kernel")?;
    let answer = match name {
        CL_KERNEL_FUNCTION_NAME => text(&kernel.declaration().name),
        CL_KERNEL_NUM_ARGS => value(kernel.declaration().args.len() as cl_uint),
        CL_KERNEL_REFERENCE_COUNT => value::<cl_uint>(handle.references()),
        CL_KERNEL_CONTEXT => value(Handle::of(&kernel.program.context)),
        CL_KERNEL_PROGRAM => value(Handle::of(&kernel.program)),
        CL_KERNEL_ATTRIBUTES => text(&kernel.declaration().attributes),
        _ => return Err(query::unknown(name)),
    };
    answer.send(size, out, size_ret)
}

pub fn clGetKernelArgInfo(
    kernel: Handle<Kernel>,
    index: u32,
    name: u32,
    size: usize,
    out: Untyped,
    size_ret: Out<usize>,
) -> Result {
    let kernel = kernel.get("kernel")?;
    let arg = kernel.parameter(index as usize)?;
    let answer = match name {
        CL_KERNEL_ARG_ADDRESS_QUALIFIER => value::<cl_kernel_arg_address_qualifier>(match arg.kind {
            ArgKind::Pointer(Space::Local) => CL_KERNEL_ARG_ADDRESS_LOCAL,
            ArgKind::Pointer(Space::Constant) => CL_KERNEL_ARG_ADDRESS_CONSTANT,
            ArgKind::Pointer(_) | ArgKind::Image { .. } => CL_KERNEL_ARG_ADDRESS_GLOBAL,
            _ => CL_KERNEL_ARG_ADDRESS_PRIVATE,
        }),
        CL_KERNEL_ARG_ACCESS_QUALIFIER => value::<cl_kernel_arg_access_qualifier>(match arg.kind {
            ArgKind::Image { access: ImageAccess::ReadOnly, .. } => CL_KERNEL_ARG_ACCESS_READ_ONLY,
            ArgKind::Image { access: ImageAccess::WriteOnly, .. } => CL_KERNEL_ARG_ACCESS_WRITE_ONLY,
            ArgKind::Image { access: ImageAccess::ReadWrite, .. } => CL_KERNEL_ARG_ACCESS_READ_WRITE,
            _ if arg.handle == Some(ir::Handle::ReadPipe) => CL_KERNEL_ARG_ACCESS_READ_ONLY,
            _ if arg.handle == Some(ir::Handle::WritePipe) => CL_KERNEL_ARG_ACCESS_WRITE_ONLY,
            _ => CL_KERNEL_ARG_ACCESS_NONE,
        }),
        CL_KERNEL_ARG_TYPE_QUALIFIER if arg.is_pipe() => value::<cl_bitfield>(CL_KERNEL_ARG_TYPE_PIPE.into()),
        CL_KERNEL_ARG_TYPE_QUALIFIER => {
            let qualifiers = [
                (arg.is_const || arg.kind == ArgKind::Pointer(Space::Constant), CL_KERNEL_ARG_TYPE_CONST),
                (arg.is_restrict, CL_KERNEL_ARG_TYPE_RESTRICT),
                (arg.is_volatile, CL_KERNEL_ARG_TYPE_VOLATILE),
            ];
            let applies = |&&(is_there, _): &&(bool, _)| is_there && matches!(arg.kind, ArgKind::Pointer(_));
            value::<cl_bitfield>(qualifiers.iter().filter(applies).map(|&(_, bit)| u64::from(bit)).sum())
        }
        CL_KERNEL_ARG_TYPE_NAME => text(&arg.type_name),
        CL_KERNEL_ARG_NAME => text(&arg.name),
        _ => return Err(query::unknown(name)),
    };
    ensure!(
        kernel.program.describes_arguments(),
        CL_KERNEL_ARG_INFO_NOT_AVAILABLE,
        "the program was built without -cl-kernel-arg-info"
    );
    answer.send(size, out, size_ret)
}

/// The device may be left out if there is only one.
fn kernel_on(kernel: &Kernel, device: Handle<Device>) -> Result<DeviceKernel<'_>> {
    let only = if let [only] = &kernel.program.devices[..] { Some(only.clone()) } else { None };
    let device = device.optional("device")?.or(only).filter(|device| kernel.program.has(device));
    let device = device.ok_or_else(|| error!(CL_INVALID_DEVICE, "device must be one of the kernel's program"))?;
    kernel.on(&device).map_err(|error| match error.code {
        CL_INVALID_PROGRAM_EXECUTABLE => Error { code: CL_INVALID_DEVICE, ..error },
        _ => error,
    })
}

fn largest_group(kernel: &DeviceKernel) -> usize {
    let required = kernel.declaration().required_group_size.map(|sizes| sizes.into_iter().fold(1, u64::saturating_mul));
    let by_count = kernel.declaration().required_sub_group_count.map(|count| count * kernel.sub_group_size() as u64);
    required.or(by_count).unwrap_or(u64::MAX).min(limits::group_size()) as usize
}

pub fn clGetKernelWorkGroupInfo(
    kernel: Handle<Kernel>,
    device: Handle<Device>,
    name: u32,
    size: usize,
    out: Untyped,
    size_ret: Out<usize>,
) -> Result {
    let kernel = kernel.get("kernel")?;
    let kernel = kernel_on(&kernel, device)?;
    let answer = match name {
        CL_KERNEL_WORK_GROUP_SIZE => {
            let reported = limits::profile().and_then(|profile| profile.kernel_group_size).unwrap_or(u64::MAX);
            value::<usize>(largest_group(&kernel).min(reported as usize))
        }
        CL_KERNEL_COMPILE_WORK_GROUP_SIZE => {
            list(&kernel.declaration().required_group_size.unwrap_or_default().map(|size| size as usize))
        }
        CL_KERNEL_LOCAL_MEM_SIZE => value::<cl_ulong>(kernel.local_bytes()),
        CL_KERNEL_PRIVATE_MEM_SIZE => value::<cl_ulong>(kernel.private_bytes()),
        CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => value::<usize>(limits::preferred_group_multiple()),
        // Code is made for each launch, so this is all that is known to lie outside registers.
        CL_KERNEL_SPILL_MEM_SIZE_INTEL if has_required_sub_group_size() => value::<cl_ulong>(kernel.private_bytes()),
        _ => return Err(query::unknown(name)),
    };
    answer.send(size, out, size_ret)
}

pub fn clGetKernelSubGroupInfo(
    kernel: Handle<Kernel>,
    device: Handle<Device>,
    name: u32,
    input_value_size: usize,
    input_value: Untyped,
    size: usize,
    out: Untyped,
    size_ret: Out<usize>,
) -> Result {
    const WORD: usize = size_of::<usize>();
    let kernel = kernel.get("kernel")?;
    let kernel = kernel_on(&kernel, device)?;
    ensure!(limits::has("__opencl_c_subgroups"), CL_INVALID_OPERATION, "the device has no sub-groups");
    let (sub_group, largest) = (kernel.sub_group_size(), largest_group(&kernel));
    let required_count = kernel.declaration().required_sub_group_count.map(|count| count as usize);
    let input = |most_words: usize| {
        let fits = input_value_size.is_multiple_of(WORD) && (1..=most_words).contains(&(input_value_size / WORD));
        let words = fits.then(|| input_value.input::<usize>().items(input_value_size / WORD)).flatten();
        let product = words.map(|words| words.iter().copied().fold(1, usize::saturating_mul));
        product
            .ok_or_else(|| error!(CL_INVALID_VALUE, "input_value is NULL, or input_value_size does not suit the query"))
    };
    let answer = match name {
        CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE => input(3).map(|_| value::<usize>(sub_group))?,
        CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE => value::<usize>(input(3)?.div_ceil(sub_group)),
        CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT => {
            let count = input(1)?;
            let required = kernel.declaration().required_group_size.map(|sizes| sizes.map(|size| size as usize));
            let local = required.unwrap_or([count.saturating_mul(sub_group), 1, 1]);
            let items = local.into_iter().fold(1, usize::saturating_mul);
            let is_possible = (1..=largest).contains(&items)
                && items.div_ceil(sub_group) == count
                && required_count.is_none_or(|required| required == count);
            // The room for the answer tells how many dimensions are wanted.
            let dimensions = if out.is_null() && size == 0 { 3 } else { (size / WORD).clamp(1, 3) };
            list::<usize>(&if is_possible { local } else { [0; 3] }[..dimensions])
        }
        CL_KERNEL_MAX_NUM_SUB_GROUPS => value::<usize>(largest.div_ceil(sub_group)),
        CL_KERNEL_COMPILE_NUM_SUB_GROUPS => value(required_count.unwrap_or(0)),
        CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL if has_required_sub_group_size() => {
            value(kernel.declaration().required_sub_group_size.unwrap_or(0) as usize)
        }
        _ => return Err(query::unknown(name)),
    };
    answer.send(size, out, size_ret)
}
