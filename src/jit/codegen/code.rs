//! Machine code in memory, as a back end hands it over.

use std::ops::Range;

use crate::ir::Span;
use crate::jit::abi::Entry;

pub struct Code {
    pub entry: Entry,
    /// Each function's name and addresses. Its constants may follow its instructions.
    pub functions: Vec<(String, Range<usize>)>,
    /// Where the instructions of each source position start, ascending.
    pub lines: Vec<(usize, Span)>,
    /// The frames of all functions together.
    pub stack_bytes: usize,
    /// The assembly text, if it was asked for.
    pub listing: String,
    /// Frees the memory when it is dropped.
    pub _memory: Box<dyn Send + Sync>,
}

impl Code {
    pub fn locate(&self, address: usize) -> Option<Span> {
        let (_, function) = self.functions.iter().find(|(_, addresses)| addresses.contains(&address))?;
        let before = &self.lines[..self.lines.partition_point(|&(start, _)| start <= address)];
        let known =
            before.iter().rev().take_while(|(start, _)| function.contains(start)).find(|(_, span)| span.line != 0);
        Some(known.map(|&(_, span)| span).unwrap_or_default())
    }

    /// Adds the functions to the file in which `perf` looks up code that has no file of its own.
    pub fn name_for_perf(&self) -> std::io::Result<()> {
        use std::io::Write;
        let line =
            |(name, at): &(String, Range<usize>)| format!("{:x} {:x} {}\n", at.start, at.len(), name.escape_debug());
        let lines: String = self.functions.iter().map(line).collect();
        let path = format!("/tmp/perf-{}.map", std::process::id());
        std::fs::OpenOptions::new().create(true).append(true).open(path)?.write_all(lines.as_bytes())
    }
}
