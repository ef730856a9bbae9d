//! Builds a captured program. CraneCL takes it as a program binary, and other drivers take its parts.

use std::ffi::CString;
use std::fs;
use std::path::Path;
use std::ptr::{null, null_mut};

use cranecl::diagnostic::printable;
use cranecl::runtime::binary_of;
use cranecl::runtime::capture::{Code, Part, SourceFile};
use opencl_sys as cl;

use super::{Host, query};
use crate::Result;
use crate::client::{Object, call, create};

impl Host {
    pub(super) fn build(&self, parts: &[Part]) -> Result<Object> {
        let Some(folder) = &self.foreign else { return self.build_whole(self.load(&binary_of(parts))?, "") };
        let mut programs = Vec::new();
        for (index, Part { options, code, .. }) in parts.iter().enumerate() {
            let program = self.create(code, &folder.join(format!("part{index}-")))?;
            if parts.len() == 1 {
                return self.build_whole(program, options);
            }
            let (handle, options) = (program.handle, CString::new(options.as_str())?);
            // SAFETY: the options are a C string, and there are no lists.
            let compiled = unsafe {
                call!(
                    self.table,
                    clCompileProgram(handle, 0, null(), options.as_ptr(), 0, null(), null_mut(), None, null_mut())
                )
            };
            programs.push(self.explain(compiled, program)?);
        }
        let handles = Vec::from_iter(programs.iter().map(|program| program.handle));
        let (context, count, list) = (self.context(), handles.len() as u32, handles.as_ptr());
        // SAFETY: the list has this length.
        unsafe {
            create!(
                self.table,
                clLinkProgram(context, 0, null(), c"".as_ptr(), count, list, None, null_mut()),
                clReleaseProgram
            )
        }
    }

    fn load(&self, binary: &[u8]) -> Result<Object> {
        let (context, device, size, mut start) = (self.context(), &self.client.device, binary.len(), binary.as_ptr());
        // SAFETY: the binary comes with its length.
        unsafe {
            create!(
                self.table,
                clCreateProgramWithBinary(context, 1, device, &size, &mut start, null_mut()),
                clReleaseProgram
            )
        }
    }

    fn build_whole(&self, program: Object, options: &str) -> Result<Object> {
        let options = CString::new(options)?;
        // SAFETY: the options are a C string.
        let built =
            unsafe { call!(self.table, clBuildProgram(program.handle, 0, null(), options.as_ptr(), None, null_mut())) };
        self.explain(built, program)
    }

    /// Gives a failure its build log.
    fn explain(&self, outcome: Result<()>, program: Object) -> Result<Object> {
        let Err(error) = outcome else { return Ok(program) };
        let (device, name) = (self.client.device, cl::CL_PROGRAM_BUILD_LOG);
        // SAFETY: the answer has the room that is claimed.
        let log = query(|size, room, size_ret| unsafe {
            call!(self.table, clGetProgramBuildInfo(program.handle, device, name, size, room, size_ret))
        });
        let log = Vec::from_iter(String::from_utf8_lossy(&log).trim_end_matches(['\0', '\n']).lines().map(printable));
        Err(format!("the program does not build: {error}\n{}", log.join("\n")).into())
    }

    /// The files that it includes get paths that start with `prefix`.
    fn create(&self, code: &Code, prefix: &Path) -> Result<Object> {
        let (table, context) = (self.table, self.context());
        match code {
            Code::Source(files) => {
                let path_of = |index: usize| format!("{}{index}.h", prefix.display());
                for (index, file) in files.iter().enumerate().skip(1) {
                    fs::write(path_of(index), redirected(file, path_of)?)?;
                }
                let source = redirected(&files[0], path_of)?;
                let mut text = source.as_ptr().cast();
                // SAFETY: the source comes with its length, which is not 0.
                unsafe {
                    create!(table, clCreateProgramWithSource(context, 1, &mut text, &source.len()), clReleaseProgram)
                }
            }
            Code::Spirv { .. } if !self.device_info(cl::CL_DEVICE_IL_VERSION).starts_with(b"SPIR-V") => {
                Err("the program is SPIR-V, which the device does not take".into())
            }
            // SAFETY: the module and each value come with their lengths.
            Code::Spirv { module, specialisations } => unsafe {
                let program = create!(
                    table,
                    clCreateProgramWithIL(context, module.as_ptr().cast(), module.len()),
                    clReleaseProgram
                )?;
                for (id, value) in specialisations {
                    call!(
                        table,
                        clSetProgramSpecializationConstant(program.handle, *id, value.len(), value.as_ptr().cast())
                    )?;
                }
                Ok(program)
            },
        }
    }
}

/// The text in which each `#include` names the captured file that it has found. Lines keep their numbers.
fn redirected(file: &SourceFile, path_of: impl Fn(usize) -> String) -> Result<Vec<u8>> {
    let (mut text, mut lines) = (Vec::new(), SourceFile::lines(&file.text));
    while let Some(mut line) = lines.next() {
        let directive = SourceFile::directive(line);
        let mut found = file.includes.iter().filter(|(known, _)| *known == directive);
        match (found.next(), found.next(), line.iter().position(|&byte| byte == b'#')) {
            (Some(_), Some(_), _) => {
                return Err(format!("`{}` stands for several files in turn", printable(&directive)).into());
            }
            (Some(&(_, included)), None, Some(start)) => {
                text.extend(&line[..start]);
                text.extend(format!("#include \"{}\"", path_of(included)).bytes());
                while let Some(next) = line.trim_ascii_end().ends_with(b"\\").then(|| lines.next()).flatten() {
                    text.push(b'\n');
                    line = next;
                }
                let last = |mark: &[u8]| line.windows(2).rposition(|pair| pair == mark);
                if last(b"/*") > last(b"*/") && last(b"//").is_none_or(|start| Some(start) > last(b"/*")) {
                    text.extend(b" /*");
                }
            }
            _ => text.extend(line),
        }
        text.push(b'\n');
    }
    Ok(text)
}
