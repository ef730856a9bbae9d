//! Modules: functions, global objects, and what the host needs to know about kernels.

use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;

use super::debug::DebugUnit;
use super::{FuncId, Function, GlobalId, Linkage, SourceFile, Space, Span, Type};

#[derive(Clone, Debug, Default)]
pub struct Module {
    pub functions: PrimaryMap<FuncId, Function>,
    pub globals: PrimaryMap<GlobalId, Global>,
    pub kernels: Vec<Kernel>,
    pub files: Vec<SourceFile>,
    /// The functions that the builtin library has added, by name, so that it adds each one once.
    pub library: FxHashMap<String, FuncId>,
    /// The internal functions that the linker knows by name all the same.
    pub sharing: FxHashMap<FuncId, Sharing>,
    /// The functions that need what the device lacks, each with a sentence that says so. They have no code.
    pub unsupported: FxHashMap<FuncId, String>,
    /// The variables that the host knows by a name of their own.
    pub host_variables: FxHashMap<GlobalId, HostVariable>,
    /// Empty unless it is to be debugged.
    pub debug_units: Vec<DebugUnit>,
}

#[derive(Clone, Debug)]
pub struct HostVariable {
    pub name: String,
    pub may_read: bool,
    pub may_write: bool,
}

/// The part that an internal function has in a link.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sharing {
    /// It serves the imports that no module exports. Its own module keeps it whatever others define, as an `inline`
    /// function may have been compiled with other macros there.
    Offered,
    /// It stands in for an import, and gives way to a definition of its name and type.
    Fallback,
}

/// An object outside any function. One in `Space::Local` exists once for each work-group, and has no initialiser.
#[derive(Clone, Debug)]
pub struct Global {
    pub name: String,
    pub linkage: Linkage,
    pub space: Space,
    pub size: u64,
    pub align: u32,
    /// The first bytes. The rest are zero.
    pub bytes: Vec<u8>,
    pub relocations: Vec<Relocation>,
    pub span: Span,
}

/// A pointer in an initialiser: the 8 bytes at `offset` hold the address of `target` plus `addend`.
#[derive(Clone, Copy, Debug)]
pub struct Relocation {
    pub offset: u64,
    pub target: GlobalId,
    pub addend: i64,
}

/// A kernel whose assertion has failed stores there, where no process has memory.
pub const FAILED_ASSERTION_ADDRESS: usize = 0xfef8;

/// The sizes of a sub-group that a kernel may require.
pub const SUB_GROUP_SIZES: [u32; 5] = [4, 8, 16, 32, 64];

#[derive(Clone, Debug)]
pub struct Kernel {
    pub name: String,
    /// Returns nothing, and takes the parameters of each argument in turn.
    pub function: FuncId,
    pub args: Vec<KernelArg>,
    pub required_group_size: Option<[u64; 3]>,
    pub required_sub_group_size: Option<u32>,
    /// The sub-groups in a work-group, which only SPIR-V can ask for.
    pub required_sub_group_count: Option<u64>,
    /// Whether the local size must divide the global size.
    pub uniform_groups: bool,
    /// The text of `CL_KERNEL_ATTRIBUTES`.
    pub attributes: String,
    /// If it runs a block, the object by whose address other kernels enqueue it. The host does not see it then.
    pub block: Option<GlobalId>,
}

#[derive(Clone, Debug)]
pub struct KernelArg {
    pub name: String,
    /// The text of `CL_KERNEL_ARG_TYPE_NAME`.
    pub type_name: String,
    pub kind: ArgKind,
    pub is_const: bool,
    pub is_restrict: bool,
    pub is_volatile: bool,
    /// What it stands for, if it is an `I64` that the runtime makes from an object of the host's.
    pub handle: Option<Handle>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Handle {
    ReadPipe,
    WritePipe,
    Queue,
}

impl KernelArg {
    pub fn new(name: impl Into<String>, kind: ArgKind) -> KernelArg {
        let (name, type_name) = (name.into(), String::new());
        KernelArg { name, type_name, kind, is_const: false, is_restrict: false, is_volatile: false, handle: None }
    }

    pub fn is_pipe(&self) -> bool {
        matches!(self.handle, Some(Handle::ReadPipe | Handle::WritePipe))
    }
}

/// What an argument is, and the parameters that it arrives in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArgKind {
    /// A scalar or a vector, as `count` parameters. Three components take the room of four.
    Numbers { ty: Type, count: u8 },
    /// A struct or a union, as a pointer to bytes that the kernel must not write.
    Aggregate { size: u64, align: u32 },
    /// A pointer to global, constant or local memory.
    Pointer(Space),
    /// A pointer to an image descriptor.
    Image { shape: ImageShape, access: ImageAccess },
    /// An `I32` with the `CLK_*` bits of the sampler.
    Sampler,
}

impl ArgKind {
    /// The size of an argument that is passed by value.
    pub fn value_size(self) -> Option<u64> {
        match self {
            ArgKind::Numbers { ty, count } => Some(u64::from(ty.bytes()) * u64::from(count.next_power_of_two())),
            ArgKind::Aggregate { size, .. } => Some(size),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ImageShape {
    D1,
    D1Buffer,
    D1Array,
    D2,
    D2Array,
    D2Depth,
    D2ArrayDepth,
    D3,
}

impl ImageShape {
    pub const ALL: [ImageShape; 8] = {
        use ImageShape::*;
        [D1, D1Buffer, D1Array, D2, D2Array, D2Depth, D2ArrayDepth, D3]
    };

    /// The name of its type in OpenCL C.
    pub const fn type_name(self) -> &'static str {
        match self {
            ImageShape::D1 => "image1d_t",
            ImageShape::D1Buffer => "image1d_buffer_t",
            ImageShape::D1Array => "image1d_array_t",
            ImageShape::D2 => "image2d_t",
            ImageShape::D2Array => "image2d_array_t",
            ImageShape::D2Depth => "image2d_depth_t",
            ImageShape::D2ArrayDepth => "image2d_array_depth_t",
            ImageShape::D3 => "image3d_t",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ImageAccess {
    ReadOnly,
    WriteOnly,
    ReadWrite,
}
