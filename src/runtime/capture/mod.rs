//! A captured launch: all that it takes to run one kernel again without its application.
//!
//! The driver records one in `kernel/capturing`, and the command replays it. `docs/capture.md` describes the file,
//! whose description is these types as JSON. So a change to them is a change of the format.

mod file;
mod layout;
mod notices;
mod pointers;
mod requests;
mod validate;

use std::ops::Range;

pub use file::{Blob, file_name};
pub use layout::{Field, Layout, Leaf, Scalar};
pub use notices::{Event, Notice, Tally};
pub use pointers::{Relocation, resemble_integers, words};
pub use requests::Requests;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Capture {
    /// Of the CraneCL that has written it.
    pub release: String,
    pub kernel: String,
    /// Among the launches of kernels with this name in its process, from 1.
    pub number: u64,
    /// The values of `--as` and `--shuffle`.
    pub profile: Option<String>,
    pub shuffle: Option<u64>,
    pub sizes: Sizes,
    /// Several are linked.
    pub parts: Vec<Part>,
    pub arguments: Vec<Argument>,
    pub objects: Vec<Object>,
    /// In the order of their addresses. No two overlap.
    pub blocks: Vec<Block>,
    /// The size of the device's default queue, if the kernel may need that.
    pub default_queue: Option<u32>,
    pub outcome: Outcome,
    pub findings: Vec<Remark>,
}

#[derive(Serialize, Deserialize)]
pub struct Sizes {
    pub offset: Vec<u64>,
    pub global: Vec<u64>,
    pub local: Vec<u64>,
    /// The host has left the local size to the driver.
    pub is_local_chosen: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Part {
    pub options: String,
    /// It comes from a program binary of format 1, and keeps the language of that time.
    pub is_legacy: bool,
    pub code: Code,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    /// The source, and then the files that it has read.
    Source(Vec<SourceFile>),
    Spirv {
        module: Blob,
        specialisations: Vec<(u32, Vec<u8>)>,
    },
}

#[derive(Serialize, Deserialize)]
pub struct SourceFile {
    pub name: String,
    /// It was given to `clCompileProgram`.
    pub is_header: bool,
    pub text: Blob,
    /// The first line of each `#include` in it, and the index of the file that this has found.
    pub includes: Vec<(String, usize)>,
}

#[derive(Serialize, Deserialize)]
pub struct Argument {
    pub name: String,
    pub is_const: bool,
    /// Of the value, or of what it points to.
    pub layout: Layout,
    pub value: Value,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Value {
    Bytes(Blob),
    Local(u64),
    Null,
    /// An index into the objects.
    Object(usize),
    Pointer {
        block: usize,
        offset: usize,
    },
    Sampler {
        is_normalized: bool,
        addressing: u32,
        filter: u32,
    },
    Queue {
        bytes: u32,
        is_default: bool,
    },
}

/// A buffer or an image.
#[derive(Serialize, Deserialize)]
pub struct Object {
    pub block: usize,
    pub offset: usize,
    pub size: usize,
    pub access: Access,
    pub image: Option<Image>,
}

/// What kernels may do.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    #[default]
    ReadWrite,
    ReadOnly,
    WriteOnly,
}

/// With the numbers of OpenCL's constants.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Image {
    pub kind: u32,
    pub order: u32,
    pub data_type: u32,
    /// As the region of the whole image.
    pub size: [usize; 3],
    pub row_pitch: usize,
    pub slice_pitch: usize,
}

/// Consecutive bytes that the launch may reach.
#[derive(Serialize, Deserialize)]
pub struct Block {
    pub kind: BlockKind,
    pub address: usize,
    /// For memory that is no object.
    pub access: Access,
    /// The host has named it with `clSetKernelExecInfo`.
    pub is_declared: bool,
    pub before: Blob,
    /// A bit for each byte, from the lowest on, which is 1 if the byte was uninitialised.
    pub unset: Option<Blob>,
    /// `None` if nothing has changed.
    pub after: Option<Blob>,
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BlockKind {
    Buffer,
    Image,
    /// The host's memory, in which buffers overlap or are not aligned.
    Host,
    /// A buffer with a device address.
    Addressed,
    CoarseSvm,
    FineSvm,
    AtomicSvm,
    HostUsm,
    SharedUsm,
    DeviceUsm,
    /// `rank` counts the program's earlier variables of this name.
    Variable {
        name: String,
        rank: usize,
        has_first_value: bool,
        layout: Layout,
    },
}

#[derive(PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// The process has ended first.
    Unfinished,
    Failed(String),
    Complete,
}

/// A finding of the captured launch.
#[derive(Serialize, Deserialize)]
pub struct Remark {
    pub kind: String,
    pub place: String,
    pub sentence: String,
}

/// A part of a block, as the kernel's source sees it.
pub struct View<'a> {
    pub name: &'a str,
    /// `None` for a variable.
    pub argument: Option<usize>,
    pub offsets: Range<usize>,
    pub layout: &'a Layout,
    pub image: Option<Image>,
}

impl SourceFile {
    /// As the preprocessor counts them, without their ends. There is at least one.
    pub fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
        let lines = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text).split(|&byte| byte == b'\n');
        lines.flat_map(|line| line.strip_suffix(b"\r").unwrap_or(line).split(|&byte| byte == b'\r'))
    }

    /// How `includes` has a line.
    pub fn directive(line: &[u8]) -> String {
        String::from_utf8_lossy(line.trim_ascii()).into()
    }
}

impl Block {
    pub fn size(&self) -> usize {
        self.before.len()
    }

    pub fn output(&self) -> &[u8] {
        self.after.as_ref().unwrap_or(&self.before)
    }

    /// Whether memory may hold its address.
    pub fn has_fixed_address(&self) -> bool {
        !matches!(self.kind, BlockKind::Buffer | BlockKind::Image | BlockKind::Host)
    }

    pub fn is_unset(&self, offset: usize) -> bool {
        self.unset.as_ref().is_some_and(|bits| bits[offset / 8] >> (offset % 8) & 1 == 1)
    }
}

impl Image {
    pub fn texel_bytes(&self) -> Option<usize> {
        crate::builtins::image::Format { order: self.order, data_type: self.data_type }.texel_bytes()
    }

    /// The bytes from one value of the second coordinate to the next, and the same for the third.
    pub fn steps(&self) -> [usize; 2] {
        let row = if self.kind == opencl_sys::CL_MEM_OBJECT_IMAGE1D_ARRAY { self.slice_pitch } else { self.row_pitch };
        [row, self.slice_pitch.max(row.saturating_mul(self.size[1]))]
    }
}

impl Capture {
    /// Those through which the kernel may write come first.
    pub fn views(&self, block: usize) -> Vec<View<'_>> {
        let size = self.blocks[block].size();
        let of_arguments = self.arguments.iter().enumerate().filter_map(|(index, argument)| {
            let (own, offsets, image) = match argument.value {
                Value::Pointer { block, offset } => (block, offset..size, None),
                Value::Object(object) => {
                    let Object { block, offset, size, image, .. } = self.objects[object];
                    (block, offset..offset + size, image)
                }
                _ => return None,
            };
            let Argument { name, layout, .. } = argument;
            (own == block).then_some(View { name, argument: Some(index), offsets, layout, image })
        });
        let mut views: Vec<_> = of_arguments.collect();
        let is_const = |view: &View| view.argument.is_some_and(|index| self.arguments[index].is_const);
        views.sort_by_key(|view| (is_const(view), std::cmp::Reverse(view.offsets.start)));
        if let BlockKind::Variable { name, layout, .. } = &self.blocks[block].kind {
            views.push(View { name, argument: None, offsets: 0..size, layout, image: None });
        }
        views
    }
}
