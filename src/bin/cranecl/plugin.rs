//! What the pytest plug-in asks about the journals that it keeps.

use std::io::{self, Write};
use std::process::ExitCode;

use cranecl::runtime::observe::journal::Entry;
use cranecl::runtime::observe::{Census, Findings, Spelling};

use crate::Result;

const OPTIONS: Spelling = Spelling { as_gpu: "--cranecl-as gpu", allow_empty: "--cranecl-allow-empty" };

#[derive(clap::Subcommand)]
pub enum Question {
    /// Prints the errors among the entries on standard input.
    Errors,
    /// Prints the last lines of a checked run, for the census on standard input, and fails if the run does.
    Verdict {
        #[arg(long)]
        allow_empty: bool,
    },
}

pub fn answer(question: &Question) -> Result {
    match *question {
        Question::Errors => errors(),
        Question::Verdict { allow_empty } => {
            let verdict = serde_json::from_reader::<_, Census>(io::stdin())?.verdict(allow_empty, &OPTIONS);
            verdict.lines.iter().try_for_each(|line| writeln!(io::stdout(), "cranecl: {line}"))?;
            Ok(if verdict.passes { ExitCode::SUCCESS } else { ExitCode::FAILURE })
        }
    }
}

fn errors() -> Result {
    let mut findings = Findings::default();
    for line in io::stdin().lines() {
        if let Entry::Finding(finding) = serde_json::from_str(&line?)?
            && finding.kind.is_error()
            && let Some(new) = findings.add(finding)
        {
            write!(io::stdout(), "{new}")?;
        }
    }
    Ok(ExitCode::SUCCESS)
}
