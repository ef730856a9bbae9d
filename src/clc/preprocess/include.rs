//! Finding, opening and closing files.

use std::fmt::Write;
use std::io::{self, Read};
use std::path::Path;

use rustc_hash::FxHashMap;

use super::Preprocessor;
use crate::clc::lexer::Lexer;
use crate::clc::limits;
use crate::clc::options::MacroOption;
use crate::clc::source::{Pos, Text};
use crate::clc::symbols::Symbol;
use crate::clc::token::{Kind, Token};

/// The files that a build included, by the paths under which it found them. With the source and the options they are
/// all that it takes to repeat the build, on any machine.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Includes {
    pub headers: Vec<(String, Vec<u8>)>,
    pub files: Vec<(String, Vec<u8>)>,
    /// If the source is described, the path and the line from 0 of each `#include`, and the path that it has found.
    #[serde(skip)]
    pub directives: Vec<(String, usize, String)>,
}

/// Where `#include` looks.
#[derive(Clone, Copy)]
pub enum Files<'o> {
    /// In these headers, and then in the file system.
    System(&'o [(&'o str, &'o [u8])]),
    Recorded(&'o Includes),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum IncludeSource {
    Headers,
    Files,
}

/// Finds out whether all of a file lies inside one `#ifndef`, so that it need not be read again.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Guard {
    Start,
    Open(Symbol),
    Closed(Symbol),
    None,
}

impl Guard {
    /// Notes a token or a directive, and says whether it is the first of the file.
    #[inline]
    pub fn saw_text(&mut self) -> bool {
        let first = *self == Guard::Start;
        if !matches!(self, Guard::Open(_)) {
            *self = Guard::None;
        }
        first
    }

    pub fn open(&mut self, name: Symbol) {
        *self = Guard::Open(name);
    }

    /// Notes the end of a group that is in no other.
    pub fn close(&mut self, by_endif: bool) {
        *self = match *self {
            Guard::Open(name) if by_endif => Guard::Closed(name),
            _ => Guard::None,
        };
    }
}

pub struct OpenFile<'a> {
    pub lexer: Lexer<'a>,
    pub guard: Guard,
    /// How many conditionals were open before this file was.
    pub outer_conditionals: usize,
    index: usize,
}

struct LoadedFile<'a> {
    path: &'a str,
    text: Text<'a>,
    guard: Guard,
    once: bool,
}

pub struct IncludeLoader<'a, 'o> {
    from: Files<'o>,
    loaded: Vec<LoadedFile<'a>>,
    /// Indices into `loaded`, or `None` where there is no file.
    by_path: FxHashMap<(IncludeSource, String), Option<usize>>,
    record: Includes,
    bytes_read: usize,
    /// `__has_include` loads files that are never read through.
    bytes_loaded: usize,
}

impl<'o> IncludeLoader<'_, 'o> {
    pub fn new(from: Files<'o>) -> Self {
        IncludeLoader {
            from,
            loaded: Vec::new(),
            by_path: FxHashMap::default(),
            record: Includes::default(),
            bytes_read: 0,
            bytes_loaded: 0,
        }
    }

    pub fn into_includes(self) -> Includes {
        self.record
    }

    fn read(&self, shelf: IncludeSource, path: &str) -> io::Result<Option<Vec<u8>>> {
        let recorded = |list: &[(String, Vec<u8>)]| list.iter().find(|file| file.0 == path).map(|file| file.1.clone());
        Ok(match (self.from, shelf) {
            (Files::Recorded(includes), IncludeSource::Headers) => recorded(&includes.headers),
            (Files::Recorded(includes), IncludeSource::Files) => recorded(&includes.files),
            (Files::System(headers), IncludeSource::Headers) => {
                let parts = |path| Path::new(path).components().filter(|part| *part != std::path::Component::CurDir);
                headers.iter().find(|header| parts(header.0).eq(parts(path))).map(|header| header.1.to_vec())
            }
            (Files::System(_), IncludeSource::Files) if Path::new(path).is_file() => {
                let mut bytes = Vec::new();
                std::fs::File::open(path)?.take(limits::SOURCE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
                Some(bytes)
            }
            (Files::System(_), IncludeSource::Files) => None,
        })
    }
}

impl Preprocessor<'_, '_> {
    /// Opens the source, and on top of it the macros of the options.
    pub(super) fn open_program(&mut self, source: &[u8]) {
        let fault = match source {
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => Some("the source is in UTF-16 or UTF-32: save it as UTF-8".into()),
            _ => (source.len() > limits::SOURCE_BYTES).then(too_large),
        };
        let start = Token::new(Kind::End, Symbol::NONE, Pos::default());
        let name = self.options.file_name.as_deref().unwrap_or("<source>");
        let program = self.load(name, if fault.is_some() { &[] } else { source });
        self.enter(start, program);
        if let Some(fault) = fault {
            return self.stop(start, fault);
        }
        if !self.options.macros.is_empty() {
            let mut text = String::new();
            for option in &self.options.macros {
                // The comment keeps a final backslash from joining two lines.
                let _ = match option {
                    MacroOption::Define { name, body } if body.ends_with('\\') => {
                        writeln!(text, "#define {name} {body}//")
                    }
                    MacroOption::Define { name, body } => writeln!(text, "#define {name} {}", body.replace('\n', " ")),
                    MacroOption::Undefine(name) => writeln!(text, "#undef {name}"),
                };
            }
            let options = self.load("<options>", text.as_bytes());
            self.enter(start, options);
        }
    }

    fn load(&mut self, path: &str, bytes: &[u8]) -> usize {
        self.loader.bytes_loaded += bytes.len();
        let text = self.sources.add(self.arena, path, bytes);
        self.loader.loaded.push(LoadedFile { path: self.arena.alloc_str(path), text, guard: Guard::None, once: false });
        self.loader.loaded.len() - 1
    }

    fn enter(&mut self, at: Token, index: usize) {
        let LoadedFile { text, guard, once, .. } = self.loader.loaded[index];
        if once || matches!(guard, Guard::Closed(name) if self.is_defined(name)) {
            return;
        }
        self.loader.bytes_read += text.bytes.len();
        if self.loader.bytes_read > limits::SOURCE_BYTES {
            return self.stop(at, too_large());
        }
        if self.open.len() >= limits::INCLUDE_DEPTH {
            return self.stop(at, format!("#include is nested beyond the limit of {} files", limits::INCLUDE_DEPTH));
        }
        let outer_conditionals = self.conditionals.len();
        self.open.push(OpenFile { lexer: Lexer::new(text), guard: Guard::Start, outer_conditionals, index });
    }

    pub(super) fn close_file(&mut self) {
        let Some(file) = self.open.pop() else { return };
        self.loader.loaded[file.index].guard = file.guard;
        for conditional in self.conditionals.split_off(file.outer_conditionals) {
            self.error(conditional.start, format!("this #{} has no #endif", self.spell(conditional.start)));
        }
    }

    /// `#pragma once`
    pub(super) fn include_once(&mut self) {
        if let Some(file) = self.open.last() {
            self.loader.loaded[file.index].once = true;
        }
    }

    pub(super) fn include(&mut self, directive: Token) {
        let bracketed = self.open.last_mut().and_then(|file| file.lexer.header_name());
        let line = self.rest_of_line(directive);
        let name = bracketed.map(|name| (String::from_utf8_lossy(name).into_owned(), false));
        let Some((name, quoted)) = name.or_else(|| self.computed_name(line)) else {
            return self.stop(directive, "#include takes \"file\" or <file>");
        };
        match self.find(directive, &name, quoted) {
            Some(index) => {
                if let Some(includer) = self.open.last().filter(|_| self.options.describes_source) {
                    let [from, to] = [includer.index, index].map(|index| self.loader.loaded[index].path.to_owned());
                    self.loader.record.directives.push((from, self.sources.find(directive.pos).1, to));
                }
                self.enter(directive, index)
            }
            None => self.stop(directive, format!("cannot find the file '{name}': name its directory with -I")),
        }
    }

    /// The name that a line expands to, and whether it is in quotes.
    pub(super) fn computed_name(&mut self, line: Vec<Token>) -> Option<(String, bool)> {
        let line = self.expand_line(line);
        match line[..] {
            [string @ Token { kind: Kind::String, .. }, ..] => {
                let text = self.spell(string);
                Some((text[1..text.len() - 1].to_owned(), true))
            }
            [Token { kind: Kind::Less, .. }, ref name @ .., Token { kind: Kind::Greater, .. }] => {
                Some((self.join(name), false))
            }
            _ => None,
        }
    }

    /// Looks in the given headers, beside the including file, in the `-I` directories and in the working directory.
    pub(super) fn find(&mut self, at: Token, name: &str, quoted: bool) -> Option<usize> {
        let includer = self.open.last().map(|file| self.loader.loaded[file.index].path);
        let beside = includer.filter(|_| quoted).and_then(|path| Some(path.rsplit_once('/')?.0));
        let options = self.options;
        let directories = beside.into_iter().chain(options.include_directories.iter().map(String::as_str)).chain([""]);
        let headers = beside.into_iter().chain([""]).map(|directory| (IncludeSource::Headers, directory));
        headers
            .chain(directories.map(|directory| (IncludeSource::Files, directory)))
            .find_map(|(shelf, directory)| self.fetch(at, shelf, Path::new(directory).join(name).display().to_string()))
    }

    fn fetch(&mut self, at: Token, shelf: IncludeSource, path: String) -> Option<usize> {
        let key = (shelf, path);
        if let Some(&known) = self.loader.by_path.get(&key) {
            return known;
        }
        if self.loader.bytes_loaded > limits::SOURCE_BYTES {
            self.stop(at, too_large());
            return None;
        }
        let bytes = self.loader.read(shelf, &key.1).unwrap_or_else(|error| {
            self.stop(at, format!("cannot read '{}': {error}", key.1));
            None
        });
        let index = bytes.map(|bytes| {
            let index = self.load(&key.1, &bytes);
            // One file has many paths, and `#pragma once` holds for them all.
            let (earlier, new) = self.loader.loaded.split_at_mut(index);
            new[0].once = earlier.iter().any(|file| file.once && file.text.bytes == new[0].text.bytes);
            let record = &mut self.loader.record;
            if shelf == IncludeSource::Headers { &mut record.headers } else { &mut record.files }
                .push((key.1.clone(), bytes));
            index
        });
        self.loader.by_path.insert(key, index);
        index
    }
}

fn too_large() -> String {
    format!("the source and what it includes are beyond the limit of {} MiB", limits::SOURCE_BYTES >> 20)
}
