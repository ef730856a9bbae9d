//! The host's access to a program's variables by name, on which SYCL's `device_global` rests.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use super::{Executable, Program};
use crate::ir::{Linkage, Space};
use crate::runtime::{Device, HostMemory, Intent, Pace, Region, Result, Transfer, Work, ensure, error};

/// A variable on one device.
pub struct Variable {
    /// It owns the memory.
    executable: Arc<Executable>,
    pub address: usize,
    pub size: usize,
    may_read: bool,
    may_write: bool,
}

struct VariableTransfer {
    transfer: Transfer,
    is_to_host: bool,
    _executable: Arc<Executable>,
}

impl Program {
    fn executable_on(&self, device: &Arc<Device>) -> Result<Arc<Executable>> {
        let unbuilt = || error!(CL_INVALID_PROGRAM_EXECUTABLE, "program has not been built for the device");
        self.executables()?.on(device).ok_or_else(unbuilt)?.on(device)
    }

    /// The addresses of a variable or a constant, whatever its linkage. `rank` counts earlier ones of the same name.
    pub fn find_global(&self, device: &Arc<Device>, name: &str, rank: usize) -> Result<Option<Range<usize>>> {
        let code = &self.executable_on(device)?.code;
        let all = code.module().globals.iter().filter(|(_, global)| global.space != Space::Local && global.size > 0);
        let found = all.filter(|(_, global)| global.name == name).nth(rank);
        Ok(found.map(|(id, global)| code.address_of(id)..code.address_of(id) + global.size as usize))
    }

    /// The name is one that the module gives the host, or else one that it exports.
    pub fn variable(&self, device: &Arc<Device>, name: &str) -> Result<Variable> {
        let executable = self.executable_on(device)?;
        let module = executable.code.module();
        let named = module.host_variables.iter().filter(|(_, variable)| variable.name == name).map(|(&id, _)| id).min();
        let exported = || {
            let mut visible =
                module.globals.iter().filter(|(_, global)| matches!(global.linkage, Linkage::Export | Linkage::Weak));
            visible.find(|(_, global)| global.name == name).map(|(id, _)| id)
        };
        let id = named.or_else(exported).filter(|&id| module.globals[id].space != Space::Local);
        let id = id.ok_or_else(|| error!(CL_INVALID_ARG_VALUE, "program has no variable named {name:?}"))?;
        let (global, access) = (&module.globals[id], module.host_variables.get(&id));
        Ok(Variable {
            address: executable.code.address_of(id),
            size: global.size as usize,
            may_read: access.is_none_or(|access| access.may_read),
            // Machine code may hold the values of constants.
            may_write: access.is_none_or(|access| access.may_write) && global.space == Space::Global,
            executable,
        })
    }
}

impl Variable {
    pub fn read(self, offset: usize, size: usize, into: HostMemory) -> Result<impl Work> {
        let transfer = Transfer::new(self.region(offset, size)?, Region::of_host(into, size)?);
        ensure!(self.may_read, CL_INVALID_OPERATION, "the program does not let the host read the variable");
        Ok(VariableTransfer { transfer, is_to_host: true, _executable: self.executable })
    }

    pub fn write(self, offset: usize, size: usize, from: HostMemory) -> Result<impl Work> {
        let transfer = Transfer::new(Region::of_host(from, size)?, self.region(offset, size)?);
        ensure!(self.may_write, CL_INVALID_OPERATION, "the program does not let the host write the variable");
        Ok(VariableTransfer { transfer, is_to_host: false, _executable: self.executable })
    }

    fn region(&self, offset: usize, size: usize) -> Result<Region> {
        ensure!(
            offset.checked_add(size).is_some_and(|end| end <= self.size),
            CL_INVALID_VALUE,
            "{size} bytes at offset {offset} do not fit in a variable of {} bytes",
            self.size
        );
        // SAFETY: the bytes lie inside the variable, and the transfer keeps its executable alive.
        Region::of_host(unsafe { HostMemory::new(self.address + offset) }, size)
    }
}

impl Work for VariableTransfer {
    fn tasks(&self) -> u64 {
        self.transfer.tasks()
    }

    fn pace(&self) -> Pace {
        self.transfer.pace()
    }

    fn run(&self, tasks: Range<u64>) -> Result {
        self.transfer.run(tasks)
    }

    fn conclude(&self, busy: Option<Duration>) {
        self.transfer.conclude(busy);
    }

    /// The variable's side is not open to the host.
    fn intent(&self) -> Intent {
        match self.is_to_host {
            true => Intent { source: None, ..self.transfer.intent() },
            false => Intent { target: None, ..self.transfer.intent() },
        }
    }

    fn describe(&self) -> String {
        self.transfer.describe()
    }
}
