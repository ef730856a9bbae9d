//! `cranecl build`: what `clBuildProgram` would say about a file, and what the kernels in it become.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Parser, ValueEnum};
use cranecl::jit::Listing;
use cranecl::runtime::{Executable, on_large_stack, translate_spirv};
use cranecl::{clc, ir};

use crate::Result;

#[derive(clap::Args)]
pub struct Arguments {
    /// OpenCL C source, or SPIR-V if its name ends in .spv
    file: PathBuf,
    #[command(flatten)]
    request: Request,
}

#[derive(Parser)]
#[command(name = "cranecl build FILE", no_binary_name = true)]
struct Request {
    /// Show this for each kernel
    #[arg(long)]
    emit: Option<Emit>,
    /// Show it for this kernel only
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// Build options, as for clBuildProgram: -D NAME=VALUE, -I FOLDER, -cl-std=CL3.0 and the others
    #[arg(allow_hyphen_values = true)]
    options: Vec<String>,
}

impl Request {
    /// Everything after the first build option is taken for one, so our own flags among them are parsed again.
    fn settled(mut self) -> Request {
        let is_ours = |word: &String| matches!(word.split('=').next(), Some("--emit" | "--kernel" | "--help"));
        let Some(start) = self.options.iter().position(is_ours) else { return self };
        let rest = Request::parse_from(self.options.split_off(start)).settled();
        self.options.extend(rest.options);
        Request { emit: rest.emit.or(self.emit), kernel: rest.kernel.or(self.kernel), options: self.options }
    }
}

#[derive(Clone, Copy, ValueEnum)]
enum Emit {
    /// The optimised and widened IR
    Ir,
    /// The machine code
    Asm,
    /// The kernel's shape, and the lines that gather, diverge or run lane by lane
    Report,
}

pub fn run(Arguments { file, request }: Arguments) -> Result {
    let request = request.settled();
    on_large_stack(|| {
        let Some(module) = translate(&file, &request.options)? else { return Ok(ExitCode::FAILURE) };
        let executable = Executable::new(module).map_err(|reason| format!("{}: {reason}", file.display()))?;
        show(&executable, &file, &request).map(|()| ExitCode::SUCCESS)
    })?
}

/// `None` stands for errors that have been printed.
fn translate(file: &Path, options: &[String]) -> Result<Option<ir::Module>> {
    let name = file.display().to_string();
    let options = clc::Options::from_words(options.iter().cloned())?;
    let bytes = std::fs::read(file).map_err(|error| format!("cannot read {name}: {error}"))?;
    if file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("spv")) {
        return Ok(Some(translate_spirv(&bytes, &[], &options).map_err(|reason| format!("{name}: {reason}"))?));
    }
    let output = clc::compile(&bytes, &clc::Options { whole_program: true, file_name: Some(name), ..options }, &[]);
    eprint!("{}", output.log);
    Ok(output.module)
}

fn show(executable: &Executable, file: &Path, Request { emit, kernel: wanted, .. }: &Request) -> Result<()> {
    let mut out = std::io::stdout().lock();
    let names: Vec<&str> = executable.kernels().iter().map(|kernel| kernel.name.as_str()).collect();
    let listing = match emit {
        Some(Emit::Ir) => Listing::Ir,
        Some(Emit::Asm) => Listing::Assembly,
        Some(Emit::Report) => Listing::Report,
        None if names.is_empty() => return Ok(writeln!(out, "{} builds, and has no kernel", file.display())?),
        None => return Ok(writeln!(out, "{} builds: {}", file.display(), names.join(", "))?),
    };
    if let Some(wanted) = wanted.as_deref().filter(|wanted| !names.contains(wanted)) {
        return Err(format!("{} has no kernel named {wanted:?}, only: {}", file.display(), names.join(", ")).into());
    }
    for (index, name) in
        names.iter().enumerate().filter(|(_, name)| wanted.as_deref().is_none_or(|wanted| wanted == **name))
    {
        let text =
            executable.code.listing(index, listing).map_err(|reason| format!("the kernel '{name}': {reason}"))?;
        writeln!(out, "{text}")?;
    }
    Ok(())
}
