//! Compares two sets of outputs, by argument and by element.

use std::collections::BTreeMap;
use std::io::{self, Write};

use cranecl::diagnostic::printable;
use cranecl::runtime::capture::{Block, BlockKind, Capture, Layout, Scalar, View};
use opencl_sys as cl;

use super::numbers::{Distance, Number};

/// Of each argument, besides its greatest difference.
const SHOWN: usize = 5;
const CHUNK_BYTES: usize = 256;

/// For each block, unless a driver has no way to read it.
pub type Contents<'a> = [Option<&'a [u8]>];

pub struct Comparison {
    tolerance: Option<Distance>,
    /// The greatest of the differences that are tolerated.
    tolerated: Option<Distance>,
    /// In the order of the arguments.
    sections: BTreeMap<(usize, usize), Section>,
}

/// The differences in one view that are not tolerated.
struct Section {
    title: String,
    elements: usize,
    differing: usize,
    last_element: usize,
    first: Vec<Row>,
    greatest: Row,
    most_ulps: u64,
}

#[derive(Clone)]
struct Row {
    name: String,
    numbers: [Number; 2],
    distance: Distance,
}

impl Comparison {
    pub fn new(capture: &Capture, [left, right]: [&Contents; 2], ulps: Option<u64>) -> Comparison {
        let mut comparison =
            Comparison { tolerance: ulps.map(Distance::Ulps), tolerated: None, sections: BTreeMap::new() };
        for (index, block) in capture.blocks.iter().enumerate() {
            let Some((left, right)) = left[index].zip(right[index]).filter(|(left, right)| left != right) else {
                continue;
            };
            let (name, mut views) = (name_of(block), capture.views(index));
            views.push(View {
                name: &name,
                argument: None,
                offsets: 0..block.size(),
                layout: &Layout::BYTE,
                image: None,
            });
            let mut next = 0;
            while let Some(offset) = first_difference(left, right, next) {
                let view = views.iter().find(|view| view.offsets.contains(&offset)).expect("the last view has all");
                let start = view.offsets.start;
                let contents = [left, right].map(|bytes| &bytes[view.offsets.clone()]);
                next = start + comparison.add(index, view, contents, offset - start);
            }
        }
        comparison
    }

    /// Takes up the number that has the byte at an offset of a view, and gives the offset behind it.
    fn add(&mut self, block: usize, view: &View, contents: [&[u8]; 2], offset: usize) -> usize {
        let size = view.layout.size().max(1);
        let (element, inside) = match view.image.map(|image| (image.steps(), image.size)) {
            Some(([row, slice], [width, height, _]))
                if offset % row / size >= width || offset % slice / row >= height =>
            {
                return offset + 1;
            }
            _ => (offset / size, offset % size),
        };
        let Some(leaf) = view.layout.locate(inside, None) else { return offset + 1 };
        let bytes = Some(offset - leaf.skipped).map(|start| start..start + leaf.scalar.bytes());
        // A buffer may end inside a number.
        let whole = bytes.filter(|bytes| bytes.end <= view.offsets.len());
        let (scalar, bytes) = whole.map_or((Scalar::Byte, offset..offset + 1), |bytes| (leaf.scalar, bytes));
        let numbers = contents.map(|contents| Number::new(scalar, &contents[bytes.clone()]));
        let distance = numbers[0].distance(numbers[1]);
        let Some(distance) = distance.filter(|&distance| Some(distance) > self.tolerance) else {
            self.tolerated = self.tolerated.max(distance);
            return bytes.end;
        };
        let row = || Row { name: name_element(view, offset), numbers, distance };
        let section = self.sections.entry((view.argument.unwrap_or(usize::MAX), block)).or_insert_with(|| Section {
            title: view.argument.map_or(view.name.into(), |index| format!("argument {index} '{}'", view.name)),
            elements: view.image.map_or(view.offsets.len().div_ceil(size), |image| image.size.iter().product()),
            differing: 0,
            last_element: usize::MAX,
            first: Vec::new(),
            greatest: row(),
            most_ulps: 0,
        });
        section.differing += usize::from(std::mem::replace(&mut section.last_element, element) != element);
        if section.first.len() < SHOWN {
            section.first.push(row());
        }
        if distance > section.greatest.distance {
            section.greatest = row();
        }
        if let Distance::Ulps(ulps) = distance {
            section.most_ulps = section.most_ulps.max(ulps);
        }
        bytes.end
    }

    pub fn passes(&self) -> bool {
        self.sections.is_empty()
    }

    /// `subject` is the right one of the two sets, and `reference` the left one.
    pub fn print(&self, out: &mut impl Write, subject: &str, reference: &str, columns: [&str; 2]) -> io::Result<()> {
        let mut lines = vec![match (self.passes(), self.tolerated) {
            (true, None) => format!("{subject} equal {reference}."),
            (true, Some(distance)) => format!("{subject} agree with {reference}, up to {distance}."),
            (false, _) => format!("{subject} differ from {reference}:"),
        }];
        for Section { title, elements, differing, first, greatest, most_ulps, .. } in self.sections.values() {
            let reach =
                if *most_ulps > 0 { format!(", by up to {}", Distance::Ulps(*most_ulps)) } else { String::new() };
            lines.push(format!("  {title}: {differing} of {elements} elements{reach}"));
            let rows = first.iter().chain(Some(greatest).filter(|_| first.iter().all(|row| row.name != greatest.name)));
            let cells = rows.map(|Row { name, numbers: [left, right], distance }| {
                [name.clone(), left.to_string(), right.to_string(), distance.to_string()]
            });
            let table = Vec::from_iter([["", columns[0], columns[1], ""].map(String::from)].into_iter().chain(cells));
            let [a, b, c] =
                [0, 1, 2].map(|column| table.iter().map(|row| row[column].len()).max().unwrap_or(0).min(200));
            lines.extend(
                table.iter().map(|[name, left, right, far]| format!("    {name:a$}  {left:>b$}  {right:>c$}  {far}")),
            );
        }
        lines.iter().try_for_each(|line| writeln!(out, "{}", printable(line.trim_end())))
    }
}

fn first_difference(left: &[u8], right: &[u8], from: usize) -> Option<usize> {
    let equal = left[from..].chunks(CHUNK_BYTES).zip(right[from..].chunks(CHUNK_BYTES)).position(|(a, b)| a != b)?;
    (from + equal * CHUNK_BYTES..left.len()).find(|&offset| left[offset] != right[offset])
}

/// For bytes that no argument points to.
fn name_of(block: &Block) -> String {
    let kind = match block.kind {
        BlockKind::CoarseSvm | BlockKind::FineSvm | BlockKind::AtomicSvm => "SVM",
        BlockKind::HostUsm | BlockKind::SharedUsm | BlockKind::DeviceUsm => "USM",
        _ => "memory",
    };
    format!("{kind} at {:#x}", block.address)
}

fn name_element(view: &View, offset: usize) -> String {
    let size = view.layout.size().max(1);
    let place = match view.image.map(|image| (image.kind, image.steps())) {
        Some((kind, [row, slice])) => {
            let dimensions = match kind {
                cl::CL_MEM_OBJECT_IMAGE1D | cl::CL_MEM_OBJECT_IMAGE1D_BUFFER => 1,
                cl::CL_MEM_OBJECT_IMAGE1D_ARRAY | cl::CL_MEM_OBJECT_IMAGE2D => 2,
                _ => 3,
            };
            let coordinates = [offset % row / size, offset % slice / row, offset / slice].map(|at| at.to_string());
            format!("({})", coordinates[..dimensions].join(", "))
        }
        None if view.argument.is_none() && view.offsets.len() == size => String::new(),
        None => format!("[{}]", offset / size),
    };
    let mut name = view.name.to_owned() + &place;
    view.layout.locate(offset % size, Some(&mut name));
    name
}
