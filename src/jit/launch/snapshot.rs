//! A build between two stages, with all that the next one needs. As text it is the first half of a file test.
//!
//! ```text
//! run specialise
//! sizes (1, local [64, 1, 1])
//! pointees [(global, 0, is_small)]
//! target (avx2, 8)
//! kernel k, f0, [(out, pointer(global))]
//! f0 = fn k(v0: ptr) { .. }
//! ```

use std::fmt::{self, Display, Formatter};
use std::str::FromStr;
use std::sync::Arc;

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};

use super::facts::Facts;
use super::stages::Conditions;
use crate::check::Guards;
use crate::ir::text::{Notation, Parsed, Reader, SyntaxError, record, variants};
use crate::ir::{FuncId, Function, GlobalId, Kernel, Module, SourceFile};
use crate::jit::abi::geometry::Sizes;
use crate::jit::abi::shape::Shape;
use crate::jit::options::Backend;
use crate::jit::target::Target;
use crate::opt::call_graph::GroupUsage;
use crate::opt::context::Pointee;

#[derive(Clone, Debug)]
pub struct Snapshot {
    /// What is to run next.
    pub passes: Vec<String>,
    pub facts: Facts,
    pub conditions: Conditions,
    pub module: Module,
}

/// Is shown each build, after the kernel's name.
pub type Watcher = Arc<dyn Fn(&str, Progress) + Send + Sync>;

pub enum Progress<'a> {
    /// The input of the next stage.
    Stage(&'a Snapshot),
    /// The listing of the machine code.
    Done(&'a str),
}

impl Snapshot {
    /// For a stage that knows nothing of the launch.
    pub fn new(pass: &str, module: Module) -> Snapshot {
        Snapshot { passes: vec![pass.into()], facts: defaults(), conditions: defaults(), module }
    }
}

/// A module of one kernel and these versions of its functions, which keep their numbers in `whole`.
pub fn excerpt<'a>(
    whole: &Module,
    kernel: &Kernel,
    functions: impl IntoIterator<Item = (FuncId, &'a Function)>,
) -> Module {
    let mut kept: PrimaryMap<_, _> = whole.functions.keys().map(|_| Function::placeholder()).collect();
    functions.into_iter().for_each(|(id, function)| kept[id] = function.clone());
    let library = whole.library.iter().filter(|&(_, &id)| !kept[id].is_placeholder());
    Module {
        library: library.map(|(name, &id)| (name.clone(), id)).collect(),
        functions: kept,
        globals: whole.globals.clone(),
        kernels: vec![kernel.clone()],
        files: whole.files.iter().map(|file| SourceFile::new(file.name.clone(), "".into())).collect(),
        ..Module::default()
    }
}

impl Display for Snapshot {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(f, "run {}", self.passes.join(", "))?;
        self.facts.items().iter().chain(&self.conditions.items()).try_for_each(|line| writeln!(f, "{line}"))?;
        write!(f, "{:#}", self.module)
    }
}

impl FromStr for Snapshot {
    type Err = SyntaxError;

    fn from_str(text: &str) -> Parsed<Snapshot> {
        Reader::whole(text, |reader| {
            reader.expect("run")?;
            let (mut passes, mut facts, mut conditions) = (Vec::new(), defaults::<Facts>(), defaults::<Conditions>());
            while !reader.is_at_line_end() {
                passes.push(String::read(reader)?);
            }
            reader.end_line()?;
            while facts.read_field(reader)? || conditions.read_field(reader)? {
                reader.end_line()?;
            }
            Ok(Snapshot { passes, facts, conditions, module: Module::read(reader)? })
        })
    }
}

/// A record that has only named fields, when none is named.
fn defaults<T: Notation>() -> T {
    Reader::whole("", T::read).expect("each field has a default")
}

// What a file leaves out is as for a launch in one dimension on a CPU with AVX2, whatever this machine is.
record! { Facts {
    ;
    sizes = ONE_DIMENSION, pointees = Default::default(), values = Default::default(),
    allows_overlaps = false, is_hot = false,
} }
record! { Conditions {
    ;
    target = Target { backend: Backend::Avx2, lanes: 8, has_fma: true, has_vector_popcount: false, is_zen5: false },
    most_lanes = Shape::MOST_LANES, shape = None, group_usage = GroupUsage::default(), addresses = SecondaryMap::new(),
    local_end = 0, guards = Guards::default(),
} }
record! { Sizes {
    dimensions;
    global = ONE_DIMENSION.global, local = ONE_DIMENSION.local, offset = ONE_DIMENSION.offset,
    is_short = ONE_DIMENSION.is_short, is_narrow = true, is_uniform = true,
} }
record! { Guards { ; alignment = false, local_range = false, reserved_bytes = 0, variable_bytes = 0 } }
record! { Pointee { space, class; is_small = false, is_aligned = false } }
record! { Target { backend, lanes; has_fma = true, has_vector_popcount = false, is_zen5 = false } }
record! { Shape { lanes; lane_axis = 0, copies = 1, copy_axis = 0 } }
record! { GroupUsage { ; cooperates = false, may_wait = false, knows_groups = false, has_sub_groups = false, in_step = false } }
variants! { Backend { Cranelift, Avx2, Avx512 } }

const ONE_DIMENSION: Sizes = Sizes {
    dimensions: 1,
    global: [None, Some(1), Some(1)],
    local: [None, Some(1), Some(1)],
    offset: [Some(0); 3],
    is_short: [[false, true, true]; 2],
    is_narrow: true,
    is_uniform: true,
};

impl Notation for SecondaryMap<GlobalId, u64> {
    fn write(&self, items: &mut Vec<String>) {
        self.values().copied().collect::<Vec<_>>().write(items);
    }

    fn read(reader: &mut Reader) -> Parsed<Self> {
        let mut addresses = SecondaryMap::new();
        for (index, address) in Vec::read(reader)?.into_iter().enumerate() {
            addresses[GlobalId::new(index)] = address;
        }
        Ok(addresses)
    }
}
