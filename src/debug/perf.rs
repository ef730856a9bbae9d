//! Tells `perf` of machine code: by a map of names, and by a jitdump, which also has the code, its lines and the time
//! from which it lies at its address.

use std::collections::VecDeque;
use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::sync::Mutex;

use super::CodeOwner;
use super::proxy::arch;
use super::sources::{Copies, SourcePaths};
use crate::clock::now;
use crate::diagnostic::{demangled, printable};
use crate::ir::{Module, Span};
use crate::lock;
use crate::pages::page_bytes;

const MAGIC: u32 = u32::from_be_bytes(*b"JiTD");
const VERSION: u32 = 1;
const HEADER_BYTES: u32 = 40;
const CODE_LOAD: u32 = 0;
const DEBUG_INFO: u32 = 2;
/// Of the latest builds. Each takes a few of the mappings that a process may have.
const MOST_KEPT: usize = 4096;

static DUMP: Mutex<Option<Dump>> = Mutex::new(None);

pub struct MachineFunction<'a> {
    pub name: &'a str,
    pub address: usize,
    pub code: &'a [u8],
    /// Where the instructions of each source position start, ascending.
    pub lines: &'a [(usize, Span)],
}

struct Dump {
    /// The host may close any descriptor that we kept.
    path: PathBuf,
    copies: Copies,
    process: u32,
    functions: u64,
    /// The map knows no times, so it is right only as long as no address is used again.
    kept: VecDeque<CodeOwner>,
}

/// For code that has not run yet.
pub fn announce_to_perf(module: &Module, functions: &[MachineFunction], owner: CodeOwner) -> io::Result<()> {
    let (mut dump, process) = (lock(&DUMP), std::process::id());
    let dump = match dump.take().filter(|dump| dump.process == process) {
        Some(own) => dump.insert(own),
        None => dump.insert(Dump::new(process)?),
    };
    dump.kept.truncate(MOST_KEPT - 1);
    dump.kept.push_front(owner);
    let spans = functions.iter().flat_map(|function| function.lines).map(|&(_, span)| span);
    let paths = SourcePaths::new(module, spans, &mut dump.copies)?;
    let (mut records, mut map) = (Vec::new(), String::new());
    for function in functions {
        let name = demangled(function.name).unwrap_or_else(|| function.name.into());
        let (name, Range { start, end }) = (printable(&name), function.addresses());
        dump.functions += 1;
        records.extend(lines_record(function, |span| paths.place(&module.files, span)));
        let ids = [process, process].map(u32::to_ne_bytes).concat();
        let place = [start as u64, start as u64, function.code.len() as u64, dump.functions].map(u64::to_ne_bytes);
        records.extend(record(CODE_LOAD, &[&ids, &place.concat(), name.as_bytes(), &[0], function.code]));
        map += &format!("{start:x} {:x} {name}\n", end - start);
    }
    OpenOptions::new().append(true).open(&dump.path)?.write_all(&records)?;
    let mut options = OpenOptions::new();
    options.create(true).append(true).custom_flags(libc::O_NOFOLLOW);
    options.open(format!("/tmp/perf-{process}.map"))?.write_all(map.as_bytes())
}

impl MachineFunction<'_> {
    fn addresses(&self) -> Range<usize> {
        self.address..self.address + self.code.len()
    }
}

impl Dump {
    /// In a new folder, where `perf inject` also puts a file for each function.
    fn new(process: u32) -> io::Result<Dump> {
        let folder = tempfile::TempDir::with_prefix("cranecl-perf-")?.keep();
        let path = std::path::absolute(folder.join(format!("jit-{process}.dump")))?;
        let mut file = File::create_new(&path)?;
        let words = [MAGIC, VERSION, HEADER_BYTES, arch::MACHINE.into(), 0, process].map(u32::to_ne_bytes);
        file.write_all(&[words.concat(), [now(), 0].map(u64::to_ne_bytes).concat()].concat())?;
        let protection = libc::PROT_READ | libc::PROT_EXEC;
        // SAFETY: a new private mapping disturbs nothing. `perf record` finds the file by it, so it stays.
        let marker = unsafe {
            libc::mmap(std::ptr::null_mut(), page_bytes(), protection, libc::MAP_PRIVATE, file.as_raw_fd(), 0)
        };
        if marker == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        Ok(Dump { path, copies: Copies::kept_in(folder), process, functions: 0, kept: VecDeque::new() })
    }
}

fn record(kind: u32, parts: &[&[u8]]) -> Vec<u8> {
    let body = parts.concat();
    [&kind.to_ne_bytes()[..], &(16 + body.len() as u32).to_ne_bytes(), &now().to_ne_bytes(), &body].concat()
}

/// Code without a line of its own, such as the loop over work-items, counts for the line before it, or for the top one.
fn lines_record<'a>(function: &MachineFunction, place_of: impl Fn(Span) -> Option<(&'a str, u32)>) -> Vec<u8> {
    let mut rows = Vec::from_iter(function.lines.iter().filter_map(|&(at, span)| Some((at, place_of(span)?))));
    rows.dedup_by_key(|&mut (_, place)| place);
    let (Some(&(start, _)), Some(&(_, last))) = (rows.first(), rows.last()) else { return Vec::new() };
    let top = rows.iter().map(|&(_, place)| place).filter(|place| place.0 == last.0).min().unwrap_or(last);
    rows.splice(..0, Some((function.address, top)).filter(|_| start > function.address));
    // perf ends the table at its last row.
    rows.push((function.addresses().end, last));
    let entries = rows.iter().flat_map(|&(at, (path, line))| {
        [&at.to_ne_bytes()[..], &line.to_ne_bytes(), &[0; 4], path.replace('\0', "").as_bytes(), &[0]].concat()
    });
    let head = [function.address, rows.len()].map(usize::to_ne_bytes).concat();
    record(DEBUG_INFO, &[&head, &entries.collect::<Vec<_>>()])
}
