//! What the pytest plug-in asks about the journals that it keeps.

use std::io::{self, Write};
use std::process::ExitCode;

use cranecl::runtime::Testing;
use cranecl::runtime::observe::journal::Entry;
use cranecl::runtime::observe::{Census, Count, Findings, Spelling};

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
        /// The lines of the suppressions that have been of use.
        used: Vec<u32>,
    },
}

pub fn answer(question: &Question) -> Result {
    match question {
        Question::Errors => errors(),
        Question::Verdict { allow_empty, used } => {
            let (census, used): (Census, _) = (serde_json::from_reader(io::stdin())?, used.iter().copied().collect());
            for warning in Testing::get().idle_suppressions(&used).filter(|_| census[Count::Programs] > 0) {
                writeln!(io::stdout(), "cranecl: warning: {warning}")?;
            }
            let verdict = census.verdict(*allow_empty, &OPTIONS);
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
