//! Finding and partitioning devices, and their clocks.

use std::sync::Arc;

use opencl_sys::*;

use super::handle::Handle;
use super::platform::Platform;
use super::pointer::{In, Out};
use super::query;
use crate::runtime::{Device, Partition, Result, Testing, ensure, error, limits, now, observe};

pub fn own_type() -> cl_device_type {
    if limits::profile().is_some() { CL_DEVICE_TYPE_GPU } else { CL_DEVICE_TYPE_CPU }
}

/// The devices that `device_type` asks for, of which there must be one.
pub fn devices_of_type(device_type: cl_device_type) -> Result<&'static [Arc<Device>]> {
    const KNOWN: u64 = CL_DEVICE_TYPE_DEFAULT
        | CL_DEVICE_TYPE_CPU
        | CL_DEVICE_TYPE_GPU
        | CL_DEVICE_TYPE_ACCELERATOR
        | CL_DEVICE_TYPE_CUSTOM;
    ensure!(
        device_type == CL_DEVICE_TYPE_ALL || device_type & KNOWN != 0,
        CL_INVALID_DEVICE_TYPE,
        "device_type is {device_type:#x}, which names no type"
    );
    ensure!(!Testing::get().is_refused, CL_DEVICE_NOT_FOUND, "a variable for testing has a bad value");
    let is_offered = device_type & (own_type() | CL_DEVICE_TYPE_DEFAULT) != 0;
    observe::notify(|observer| observer.devices_requested(is_offered));
    let own = if limits::profile().is_some() { "GPU" } else { "CPU" };
    ensure!(is_offered, CL_DEVICE_NOT_FOUND, "the only type of device is {own}");
    Ok(if device_type & own_type() != 0 { Device::roots() } else { &Device::roots()[..1] })
}

pub fn clGetDeviceIDs(
    platform: Handle<Platform>,
    device_type: cl_device_type,
    num_entries: u32,
    devices: Out<Handle<Device>>,
    num_devices: Out<u32>,
) -> Result {
    platform.optional("platform")?;
    ensure!(!devices.is_null() || !num_devices.is_null(), CL_INVALID_VALUE, "devices and num_devices are NULL");
    query::send_entries(Vec::new(), num_entries, devices, num_devices)?;
    query::send_entries(
        devices_of_type(device_type)?.iter().map(Handle::of).collect(),
        num_entries,
        devices,
        num_devices,
    )
}

pub fn clCreateSubDevices(
    in_device: Handle<Device>,
    properties: In<cl_device_partition_property>,
    num_devices: u32,
    out_devices: Out<Handle<Device>>,
    num_devices_ret: Out<u32>,
) -> Result {
    let device = in_device.get("in_device")?;
    let counts = || properties.rest().terminated(1).into_iter().take_while(|&count| count != 0);
    let partition = match properties.read() {
        Some(CL_DEVICE_PARTITION_EQUALLY) => Partition::Equally(properties.rest().read().unwrap_or(0).max(0) as usize),
        Some(CL_DEVICE_PARTITION_BY_COUNTS) => Partition::ByCounts(counts().map(|count| count as usize).collect()),
        _ => return Err(error!(CL_INVALID_VALUE, "properties must ask for a partition into equal parts or by counts")),
    };
    let parts = device.split(&partition)?;
    ensure!(
        out_devices.is_null() || num_devices as usize >= parts.len(),
        CL_INVALID_VALUE,
        "num_devices is {num_devices}, but the partition has {} sub-devices",
        parts.len()
    );
    num_devices_ret.write(parts.len() as u32);
    out_devices.write_all(parts.into_iter().map(Handle::give));
    Ok(())
}

/// The root device is not counted.
pub fn clRetainDevice(device: Handle<Device>) -> Result {
    if device.get("device")?.parent().is_some() { device.retain() } else { Ok(()) }
}

pub fn clReleaseDevice(device: Handle<Device>) -> Result {
    if device.get("device")?.parent().is_some() { device.release() } else { Ok(()) }
}

fn check_timer(device: Handle<Device>) -> Result {
    device.get("device")?;
    ensure!(limits::has_host_timer(), CL_INVALID_OPERATION, "the device's timer is not synchronised with the host's");
    Ok(())
}

pub fn clGetDeviceAndHostTimer(device: Handle<Device>, device_timestamp: Out<u64>, host_timestamp: Out<u64>) -> Result {
    check_timer(device)?;
    let timestamps = [device_timestamp.required("device_timestamp")?, host_timestamp.required("host_timestamp")?];
    let time = now();
    timestamps.iter().for_each(|timestamp| timestamp.write(time));
    Ok(())
}

pub fn clGetHostTimer(device: Handle<Device>, host_timestamp: Out<u64>) -> Result {
    check_timer(device)?;
    host_timestamp.required("host_timestamp")?.write(now());
    Ok(())
}
