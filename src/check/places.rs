//! Where a span counts: in the file on disk that has its text, if one is known, however it was reached.

use rustc_hash::FxHashMap;

use crate::ir::{OnDisk, SourceFile, Span, without_trail};

pub struct Places {
    /// Those of the module, and then those on disk.
    pub files: Vec<SourceFile>,
    first_on_disk: usize,
    spans: FxHashMap<Span, Span>,
}

impl Places {
    pub fn new(files: &[SourceFile]) -> Places {
        Places { files: files.to_vec(), first_on_disk: files.len(), spans: FxHashMap::default() }
    }

    pub fn of(&mut self, span: Span) -> Span {
        if let Some(&known) = self.spans.get(&span) {
            return known;
        }
        let place = self.on_disk(span).unwrap_or(without_trail(&self.files, span));
        *self.spans.entry(span).or_insert(place)
    }

    pub fn line(&mut self, span: Span) -> (u16, u32) {
        let Span { file, line, .. } = self.of(span);
        (file, line)
    }

    fn on_disk(&mut self, span: Span) -> Option<Span> {
        let first = self.first_on_disk;
        let whereabouts = &self.files[..first].get(usize::from(span.file))?.whereabouts;
        let OnDisk { path, line, column, .. } = whereabouts.of(span.line, span.column.into())?;
        let number = self.files[first..].iter().position(|file| file.name == path).unwrap_or_else(|| {
            self.files.push(SourceFile::new(path, "".into()));
            self.files.len() - first - 1
        });
        Some(Span { file: u16::try_from(first + number).ok()?, line, column: column.try_into().unwrap_or(u16::MAX) })
    }
}

/// What follows the last function counts for nothing. pyopencl appends a random line there.
pub fn digest(SourceFile { name, text, .. }: &SourceFile) -> String {
    let is_idle = |line: &&str| line.is_empty() || line.ends_with(';') && !line.contains(['(', ')', '}']);
    let idle: usize = text.split_inclusive('\n').rev().take_while(|line| is_idle(&line.trim())).map(str::len).sum();
    let end = Some(text.len() - idle).filter(|&end| text[..end].trim_end().ends_with('}')).unwrap_or(text.len());
    blake3::hash(format!("{name}\0{}", text[..end].trim_end()).as_bytes()).to_hex()[..12].to_owned()
}
