//! Programs. A build is over when its call returns, so its callback comes before that.

use std::ffi::{c_char, c_void};
use std::sync::Arc;

use opencl_sys::*;

use super::context::ObjectCallback;
use super::handle::Handle;
use super::pointer::{FromC, In, Out, Text, Untyped};
use super::query::{self, flag, list, text, value};
use super::shim::guard;
use crate::runtime::{
    BinaryType, BuildStatus, Context, Device, Program, ProgramBinary, Result, ensure, error, limits, sanitizer,
};

type DeviceList = In<Handle<Device>>;

/// The devices of a list that may be empty, each of which must be one that its owner `has`.
pub fn devices(list: DeviceList, count: u32, has: impl Fn(&Device) -> bool) -> Result<Vec<Arc<Device>>> {
    let devices: Vec<_> = list.objects(count, "device_list")?;
    ensure!(devices.iter().all(|device| has(device)), CL_INVALID_DEVICE, "device_list has a device from elsewhere");
    Ok(devices)
}

pub fn clCreateProgramWithSource(
    context: Handle<Context>,
    count: u32,
    strings: In<Text>,
    lengths: In<usize>,
) -> Result<Arc<Program>> {
    let (context, strings) = (context.get("context")?, strings.nonempty_list(count, "strings")?);
    let mut source = Vec::new();
    for (index, string) in strings.iter().enumerate() {
        let bytes = match lengths.items(strings.len()).map_or(0, |lengths| lengths[index]) {
            0 => string.bytes(),
            length => string.bytes_of_length(length),
        };
        let bytes = bytes.ok_or_else(|| error!(CL_INVALID_VALUE, "strings[{index}] is NULL"))?;
        // Hosts often count the zero that ends a string, or the whole array that holds it.
        source.extend_from_slice(&bytes[..bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)]);
    }
    Ok(Program::from_source(context, source))
}

fn check_spirv() -> Result {
    ensure!(!limits::spirv_versions().is_empty(), CL_INVALID_OPERATION, "the device takes no SPIR-V");
    Ok(())
}

pub fn clCreateProgramWithIL(context: Handle<Context>, il: Untyped, length: usize) -> Result<Arc<Program>> {
    let context = context.get("context")?;
    check_spirv()?;
    Program::from_spirv(context, il.bytes(length, "il")?)
}

pub fn clCreateProgramWithBinary(
    context: Handle<Context>,
    num_devices: u32,
    device_list: DeviceList,
    lengths: In<usize>,
    binaries: In<In<u8>>,
    binary_status: Out<i32>,
) -> Result<Arc<Program>> {
    let context = context.get("context")?;
    device_list.nonempty_list(num_devices, "device_list")?;
    let devices = devices(device_list, num_devices, |device| context.has(device))?;
    let (lengths, binaries) = (lengths.list(num_devices, "lengths")?, binaries.list(num_devices, "binaries")?);
    let bytes = lengths.iter().zip(binaries).map(|(&length, binary)| {
        let bytes = binary.items(length).filter(|bytes| !bytes.is_empty());
        bytes.ok_or_else(|| error!(CL_INVALID_VALUE, "one of binaries is NULL, or its length is 0"))
    });
    let binaries = ProgramBinary::load_all(&bytes.collect::<Vec<_>>());
    binary_status
        .write_all(binaries.iter().map(|binary| binary.as_ref().map_or_else(|error| error.code, |_| CL_SUCCESS)));
    Ok(Program::from_binaries(context, devices, binaries.into_iter().collect::<Result<_>>()?))
}

/// Calls back if a build has been attempted, whether it worked or not.
fn notify(program: Handle<Program>, outcome: &Result, pfn_notify: Option<ObjectCallback>, user_data: Untyped) {
    const FAILURES: [i32; 3] = [CL_BUILD_PROGRAM_FAILURE, CL_COMPILE_PROGRAM_FAILURE, CL_LINK_PROGRAM_FAILURE];
    if let Some(notify) =
        pfn_notify.filter(|_| outcome.as_ref().err().is_none_or(|error| FAILURES.contains(&error.code)))
    {
        // SAFETY: the host has given this function for this purpose.
        sanitizer::shown(|| unsafe { notify(program.pointer(), user_data.pointer()) });
    }
}

pub fn clBuildProgram(
    handle: Handle<Program>,
    num_devices: u32,
    device_list: DeviceList,
    options: Text,
    pfn_notify: Option<ObjectCallback>,
    user_data: Untyped,
) -> Result {
    let program = handle.get("program")?;
    user_data.goes_with(&pfn_notify)?;
    let devices = devices(device_list, num_devices, |device| program.has(device))?;
    let outcome = program.build(&devices, &options.text().unwrap_or_default());
    notify(handle, &outcome, pfn_notify, user_data);
    outcome
}

pub fn clCompileProgram(
    handle: Handle<Program>,
    num_devices: u32,
    device_list: DeviceList,
    options: Text,
    num_input_headers: u32,
    input_headers: In<Handle<Program>>,
    header_include_names: In<Text>,
    pfn_notify: Option<ObjectCallback>,
    user_data: Untyped,
) -> Result {
    let program = handle.get("program")?;
    user_data.goes_with(&pfn_notify)?;
    let devices = devices(device_list, num_devices, |device| program.has(device))?;
    let names = header_include_names.list(num_input_headers, "header_include_names")?;
    let names: Option<Vec<String>> = names.iter().map(|name| name.text().map(String::from)).collect();
    let names = names.ok_or_else(|| error!(CL_INVALID_VALUE, "one of header_include_names is NULL"))?;
    let headers: Vec<_> = input_headers.objects(num_input_headers, "input_headers")?;
    let headers: Vec<_> = names.into_iter().zip(headers).collect();
    let outcome = program.compile(&devices, &options.text().unwrap_or_default(), &headers);
    notify(handle, &outcome, pfn_notify, user_data);
    outcome
}

/// No shim fits this call, which returns a program along with an error, so that the host can read the log.
///
/// # Safety
/// The arguments must be as the specification says.
pub unsafe extern "C" fn clLinkProgram(
    context: cl_context,
    num_devices: cl_uint,
    device_list: *const cl_device_id,
    options: *const c_char,
    num_input_programs: cl_uint,
    input_programs: *const cl_program,
    pfn_notify: Option<ObjectCallback>,
    user_data: *mut c_void,
    errcode_ret: *mut cl_int,
) -> cl_program {
    // SAFETY: the host vouches for its arguments.
    let (device_list, options, inputs, user_data, errcode_ret): (
        DeviceList,
        Text,
        In<Handle<Program>>,
        Untyped,
        Out<i32>,
    ) = unsafe {
        (
            In::from_c(device_list),
            In::from_c(options),
            In::from_c(input_programs),
            Untyped::from_c(user_data),
            Out::from_c(errcode_ret),
        )
    };
    let mut linked = Handle::NULL;
    let outcome = guard("clLinkProgram", context as usize, &mut || {
        let context = Handle::<Context>::at(context as usize).get("context")?;
        user_data.goes_with(&pfn_notify)?;
        let devices = Some(devices(device_list, num_devices, |device| context.has(device))?);
        let devices = devices.filter(|devices| !devices.is_empty()).unwrap_or_else(|| context.devices.clone());
        let inputs = inputs.nonempty_objects(num_input_programs, "input_programs")?;
        let (program, outcome) = Program::link(context, &devices, &options.text().unwrap_or_default(), &inputs)?;
        linked = Handle::give(program);
        notify(linked, &outcome, pfn_notify, user_data);
        outcome
    });
    errcode_ret.write(outcome.err().unwrap_or(CL_SUCCESS));
    linked.pointer()
}

pub fn clSetProgramSpecializationConstant(
    program: Handle<Program>,
    id: u32,
    size: usize,
    spec_value: Untyped,
) -> Result {
    let program = program.get("program")?;
    check_spirv()?;
    program.specialise(id, spec_value.bytes(size, "spec_value").unwrap_or_default())
}

pub fn clGetProgramInfo(handle: Handle<Program>, name: u32, size: usize, out: Untyped, size_ret: Out<usize>) -> Result {
    let program = handle.get("program")?;
    let device_count = program.devices.len();
    let answer = match name {
        CL_PROGRAM_REFERENCE_COUNT => value::<cl_uint>(handle.references()),
        CL_PROGRAM_CONTEXT => value(Handle::of(&program.context)),
        CL_PROGRAM_NUM_DEVICES => value(device_count as cl_uint),
        CL_PROGRAM_DEVICES => list(&program.devices.iter().map(Handle::of).collect::<Vec<_>>()),
        CL_PROGRAM_SOURCE => text(program.source().unwrap_or_default()),
        CL_PROGRAM_IL => list(program.spirv().unwrap_or_default()),
        CL_PROGRAM_BINARY_SIZES => {
            list::<usize>(&Vec::from_iter(program.builds().iter().map(|build| build.binary().len())))
        }
        CL_PROGRAM_BINARIES => {
            query::announce(device_count * size_of::<Untyped>(), size, out, size_ret)?;
            let destinations = out.input::<Untyped>().items(device_count).unwrap_or_default();
            program.builds().iter().zip(destinations).for_each(|(build, &to)| query::copy_out(build.binary(), to));
            return Ok(());
        }
        CL_PROGRAM_NUM_KERNELS => value::<usize>(program.executables()?.kernels().count()),
        CL_PROGRAM_KERNEL_NAMES => {
            let executables = program.executables()?;
            text(Vec::from_iter(executables.kernels().map(|kernel| kernel.declaration().name.clone())).join(";"))
        }
        CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT | CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT => {
            program.executables().map(|_| flag(false))?
        }
        _ => return Err(query::unknown(name)),
    };
    answer.send(size, out, size_ret)
}

pub fn clGetProgramBuildInfo(
    program: Handle<Program>,
    device: Handle<Device>,
    name: u32,
    size: usize,
    out: Untyped,
    size_ret: Out<usize>,
) -> Result {
    let build = program.get("program")?.build_for(&*device.get("device")?);
    let build = build.ok_or_else(|| error!(CL_INVALID_DEVICE, "device is not one of the program's"))?;
    let answer = match name {
        CL_PROGRAM_BUILD_STATUS => value::<cl_build_status>(match build.status {
            BuildStatus::None => CL_BUILD_NONE,
            BuildStatus::InProgress => CL_BUILD_IN_PROGRESS,
            BuildStatus::Failed => CL_BUILD_ERROR,
            BuildStatus::Succeeded => CL_BUILD_SUCCESS,
        }),
        CL_PROGRAM_BUILD_OPTIONS => text(&build.options),
        CL_PROGRAM_BUILD_LOG => text(&build.log),
        CL_PROGRAM_BINARY_TYPE => value::<cl_program_binary_type>(match build.binary_type() {
            None => CL_PROGRAM_BINARY_TYPE_NONE,
            Some(BinaryType::Object) => CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT,
            Some(BinaryType::Library) => CL_PROGRAM_BINARY_TYPE_LIBRARY,
            Some(BinaryType::Executable) => CL_PROGRAM_BINARY_TYPE_EXECUTABLE,
        }),
        CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE => {
            value(build.executable().map_or(0, |executable| executable.first().global_variable_bytes() as usize))
        }
        _ => return Err(query::unknown(name)),
    };
    answer.send(size, out, size_ret)
}
