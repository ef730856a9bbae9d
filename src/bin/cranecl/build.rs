//! `cranecl build`: what `clBuildProgram` would say about a file, and what the kernels in it become.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{ArgAction, Parser, ValueEnum};
use cranecl::jit::Listing;
use cranecl::runtime::{InspectedKernel, InspectionRequest};

use crate::Result;
use crate::driver::Driver;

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
    /// Show it for a launch of this global size, such as 1920,1080
    #[arg(long, value_name = "SIZES", value_delimiter = ',', action = ArgAction::Set)]
    global: Vec<u64>,
    /// Show it for a launch of this local size, such as 16,8
    #[arg(long, value_name = "SIZES", value_delimiter = ',', action = ArgAction::Set)]
    local: Vec<u64>,
    /// Build options, as for clBuildProgram: -D NAME=VALUE, -I FOLDER, -cl-std=CL3.0 and the others
    #[arg(allow_hyphen_values = true)]
    options: Vec<String>,
}

impl Request {
    /// Everything after the first build option is taken for one, so our own flags among them are parsed again.
    fn settled(mut self) -> Request {
        let is_ours = |word: &String| {
            matches!(word.split('=').next(), Some("--emit" | "--kernel" | "--global" | "--local" | "--help"))
        };
        let Some(start) = self.options.iter().position(is_ours) else { return self };
        let rest = Request::parse_from(self.options.split_off(start)).settled();
        self.options.extend(rest.options);
        let or = |later: Vec<u64>, earlier| if later.is_empty() { earlier } else { later };
        let (global, local) = (or(rest.global, self.global), or(rest.local, self.local));
        Request {
            emit: rest.emit.or(self.emit),
            kernel: rest.kernel.or(self.kernel),
            global,
            local,
            options: self.options,
        }
    }
}

#[derive(Clone, Copy, ValueEnum)]
enum Emit {
    /// The optimised and widened IR
    Ir,
    /// The machine code
    Asm,
    /// The kernel's shape on the CPU, and the lines that gather, diverge or run lane by lane there
    Report,
}

pub fn run(Arguments { file, request }: Arguments) -> Result {
    let Request { emit, kernel, global, local, options } = request.settled();
    let listing = emit.map(|emit| match emit {
        Emit::Ir => Listing::Ir,
        Emit::Asm => Listing::Assembly,
        Emit::Report => Listing::Report,
    });
    let request = InspectionRequest { file: file.into(), options, listing, kernel, global, local };
    let inspection = Driver::load()?.inspect(&request)?;
    eprint!("{}", inspection.log);
    let Some(kernels) = inspection.kernels? else { return Ok(ExitCode::FAILURE) };
    show(&request, kernels).map(|()| ExitCode::SUCCESS)
}

fn show(request: &InspectionRequest, kernels: Vec<InspectedKernel>) -> Result<()> {
    let (mut out, file) = (std::io::stdout().lock(), request.file.display());
    let names: Vec<&str> = kernels.iter().map(|kernel| kernel.name.as_str()).collect();
    match (request.listing, request.kernel.as_deref()) {
        (None, _) if names.is_empty() => writeln!(out, "{file} builds, and has no kernel")?,
        (None, _) => writeln!(out, "{file} builds: {}", names.join(", "))?,
        (_, Some(wanted)) if !names.contains(&wanted) => {
            return Err(format!("{file} has no kernel named {wanted:?}, only: {}", names.join(", ")).into());
        }
        _ => {}
    }
    for InspectedKernel { name, listing } in kernels {
        if let Some(text) = listing.transpose().map_err(|reason| format!("the kernel '{name}': {reason}"))? {
            writeln!(out, "{text}")?;
        }
    }
    Ok(())
}
