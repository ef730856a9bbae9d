//! The launches of a command buffer, and their updates.

use opencl_sys::*;

use super::keeps_group_count;
use super::recording::{Recording, SyncPointList};
use crate::icd::exec_info::set_exec_info;
use crate::icd::extensions::{MUTABLE_DISPATCH, UPDATABLE_FIELDS};
use crate::icd::handle::Handle;
use crate::icd::kernel::{geometry, kernel_for, set_argument};
use crate::icd::pointer::{self, In, Out, Untyped};
use crate::icd::query::{self, list, value};
use crate::icd::svm::check_svm;
use crate::runtime::limits::has_api_extension;
use crate::runtime::{
    ArgumentValue, CommandBuffer, Dispatch, DispatchRequest, Kernel, NdRange, Queue, Result, SyncPoint, Update, ensure,
    error,
};

/// A `cl_mutable_dispatch_config_khr`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Config {
    command: Handle<Dispatch>,
    num_args: u32,
    num_svm_args: u32,
    num_exec_infos: u32,
    work_dim: u32,
    arg_list: In<Setting>,
    arg_svm_list: In<Setting>,
    exec_info_list: In<Setting>,
    global_work_offset: In<usize>,
    global_work_size: In<usize>,
    local_work_size: In<usize>,
}

/// A `cl_mutable_dispatch_arg_khr` or a `cl_mutable_dispatch_exec_info_khr`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Setting {
    /// The index of an argument, or a `param_name`.
    key: u32,
    size: usize,
    value: Untyped,
}

pub fn clCommandNDRangeKernelKHR(
    command_buffer: Handle<CommandBuffer>,
    queue: Handle<Queue>,
    properties: In<u64>,
    kernel: Handle<Kernel>,
    work_dim: u32,
    global_work_offset: In<usize>,
    global_work_size: In<usize>,
    local_work_size: In<usize>,
    num_points: u32,
    wait_list: SyncPointList,
    sync_point: Out<SyncPoint>,
    handle: Out<Handle<Dispatch>>,
) -> Result {
    let Recording { buffer, after, .. } = Recording::new(command_buffer, queue, num_points, wait_list, sync_point)?;
    let (kernel, properties) = (kernel_for(&buffer.queue, kernel)?, properties.terminated(2));
    let pairs = pointer::properties(&properties, CL_INVALID_VALUE)?;
    ensure!(
        (pairs.is_empty() && handle.is_null()) || has_api_extension(MUTABLE_DISPATCH),
        CL_INVALID_VALUE,
        "properties and mutable_handle need {MUTABLE_DISPATCH}, which the device does not have"
    );
    let (mut updatable, mut keeps_count) = (UPDATABLE_FIELDS, false);
    for &[name, value] in pairs {
        match name {
            CL_MUTABLE_DISPATCH_UPDATABLE_FIELDS_KHR => updatable = value,
            CL_MUTABLE_DISPATCH_ASSERTS_KHR => keeps_count = keeps_group_count(value)?,
            _ => return Err(error!(CL_INVALID_VALUE, "properties has {name:#x}, which is unknown")),
        }
    }
    let unknown = updatable & !UPDATABLE_FIELDS;
    ensure!(unknown == 0, CL_INVALID_OPERATION, "the device cannot update the fields {unknown:#x}");
    let geometry = geometry(work_dim, global_work_offset, global_work_size, local_work_size)?;
    let request = DispatchRequest { kernel, properties, updatable, keeps_group_count: keeps_count };
    let (point, dispatch) = buffer.record_launch(request, geometry, after)?;
    sync_point.write(point);
    handle.write_all(std::iter::once(&dispatch).map(Handle::of));
    Ok(())
}

impl Config {
    fn fields(&self) -> cl_mutable_dispatch_fields_khr {
        let fields = [
            (!self.global_work_offset.is_null(), CL_MUTABLE_DISPATCH_GLOBAL_OFFSET_KHR),
            (!self.global_work_size.is_null(), CL_MUTABLE_DISPATCH_GLOBAL_SIZE_KHR),
            (!self.local_work_size.is_null(), CL_MUTABLE_DISPATCH_LOCAL_SIZE_KHR),
            (self.num_args > 0 || self.num_svm_args > 0, CL_MUTABLE_DISPATCH_ARGUMENTS_KHR),
            (self.num_exec_infos > 0, CL_MUTABLE_DISPATCH_EXEC_INFO_KHR),
        ];
        fields.into_iter().filter_map(|(is_given, field)| is_given.then_some(field)).sum()
    }

    fn change_kernel(&self, kernel: &Kernel) -> Result {
        for &Setting { key, size, value } in self.arg_list.list(self.num_args, "arg_list")? {
            set_argument(kernel, key as usize, size, value)?;
        }
        for &Setting { key, value, .. } in self.arg_svm_list.list(self.num_svm_args, "arg_svm_list")? {
            check_svm()?;
            kernel.set_argument(key as usize, ArgumentValue::Svm(value.address()))?;
        }
        let infos = self.exec_info_list.list(self.num_exec_infos, "exec_info_list")?;
        infos.iter().try_for_each(|&Setting { key, size, value }| set_exec_info(kernel, key, size, value))
    }

    fn change_geometry(&self, old: &mut NdRange) -> Result {
        let (given, recorded) = (self.work_dim, old.dimensions);
        ensure!(
            [0, recorded].contains(&given),
            CL_INVALID_OPERATION,
            "work_dim is {given}, but was recorded as {recorded}"
        );
        let new = geometry(recorded, self.global_work_offset, self.global_work_size, self.local_work_size)?;
        if !self.global_work_offset.is_null() {
            old.offset = new.offset;
        }
        if !self.global_work_size.is_null() {
            old.global = new.global;
        }
        old.local = new.local.or(old.local);
        Ok(())
    }

    fn add_to(&self, update: &mut Update) -> Result {
        update.change(&*self.command.get("command")?, self.fields(), |kernel, geometry| {
            self.change_geometry(geometry).and_then(|()| self.change_kernel(kernel))
        })
    }
}

pub fn clUpdateMutableCommandsKHR(
    command_buffer: Handle<CommandBuffer>,
    num_configs: u32,
    config_types: In<cl_command_buffer_update_type_khr>,
    configs: In<Untyped>,
) -> Result {
    let buffer = command_buffer.get("command_buffer")?;
    let mut update = buffer.update()?;
    for (&kind, config) in
        config_types.list(num_configs, "config_types")?.iter().zip(configs.list(num_configs, "configs")?)
    {
        ensure!(
            kind == CL_STRUCTURE_TYPE_MUTABLE_DISPATCH_CONFIG_KHR,
            CL_INVALID_VALUE,
            "config_types has {kind:#x}, which is unknown"
        );
        let config: Config = config.input().read().ok_or_else(|| error!(CL_INVALID_VALUE, "one of configs is NULL"))?;
        config.add_to(&mut update)?;
    }
    update.commit();
    Ok(())
}

pub fn clGetMutableCommandInfoKHR(
    command: Handle<Dispatch>,
    name: u32,
    size: usize,
    out: Untyped,
    size_ret: Out<usize>,
) -> Result {
    let dispatch = command.get("command")?;
    let buffer = dispatch.buffer.upgrade();
    let buffer =
        buffer.ok_or_else(|| error!(CL_INVALID_MUTABLE_COMMAND_KHR, "the command buffer of command is gone"))?;
    let NdRange { dimensions, offset, global, local } = dispatch.geometry(&buffer);
    let sizes = |sizes: [u64; 3]| list(&sizes.map(|size| size as usize)[..dimensions as usize]);
    let answer = match name {
        CL_MUTABLE_COMMAND_COMMAND_QUEUE_KHR => value(Handle::of(&buffer.queue)),
        CL_MUTABLE_COMMAND_COMMAND_BUFFER_KHR => value(Handle::of(&buffer)),
        CL_MUTABLE_COMMAND_COMMAND_TYPE_KHR => value::<cl_command_type>(CL_COMMAND_NDRANGE_KERNEL),
        CL_MUTABLE_COMMAND_PROPERTIES_ARRAY_KHR => list::<cl_command_properties_khr>(&dispatch.request.properties),
        CL_MUTABLE_DISPATCH_KERNEL_KHR => value(Handle::of(&dispatch.request.kernel)),
        CL_MUTABLE_DISPATCH_DIMENSIONS_KHR => value::<cl_uint>(dimensions),
        CL_MUTABLE_DISPATCH_GLOBAL_WORK_OFFSET_KHR => sizes(offset),
        CL_MUTABLE_DISPATCH_GLOBAL_WORK_SIZE_KHR => sizes(global),
        CL_MUTABLE_DISPATCH_LOCAL_WORK_SIZE_KHR => sizes(local.unwrap_or_default()),
        _ => return Err(query::unknown(name)),
    };
    answer.send(size, out, size_ret)
}
