//! From what a kernel passes to `enqueue_kernel` to a launch like any other.

use std::sync::Arc;

use smallvec::SmallVec;

use super::Retained;
use crate::builtins::services::{ChildLaunch, RANGE_WORDS, Refusal, packed_size};
use crate::ir::{self, ArgKind, Space};
use crate::runtime::kernel::build::Unbuilt;
use crate::runtime::kernel::declared::Declared;
use crate::runtime::kernel::object::{BoundArgument, local_bytes};
use crate::runtime::{DeviceQueue, Executable, NdRange, Result, UsmKind, Work, limits, observe};

/// What all the launches of a family may use.
pub struct Estate {
    pub executable: Arc<Executable>,
    /// The host's arguments, and then the memory that it has declared.
    pub held: Vec<Retained>,
    /// The kinds of USM that it has let kernels reach.
    pub kinds: Vec<UsmKind>,
    pub default_queue: Option<Arc<DeviceQueue>>,
    /// The family could race with another command.
    pub has_rivals: bool,
}

pub struct Child {
    kernel: usize,
    range: ir::Range,
    bindings: Vec<Option<BoundArgument>>,
}

impl Estate {
    pub fn queues(&self) -> impl Iterator<Item = &Arc<DeviceQueue>> {
        let given =
            self.held.iter().filter_map(|held| if let Retained::Queue(queue) = held { Some(queue) } else { None });
        self.default_queue.iter().chain(given)
    }

    pub fn kernel_of(&self, block: usize) -> std::result::Result<usize, Refusal> {
        let is_meant =
            |kernel: &ir::Kernel| kernel.block.is_some_and(|own| self.executable.code.address_of(own) == block);
        self.executable.kernels().iter().position(is_meant).ok_or(Refusal::OutOfResources)
    }

    pub fn range(&self, kernel: usize, words: [u64; RANGE_WORDS]) -> Option<ir::Range> {
        let dimensions = Some(words[0] as usize).filter(|dimensions| (1..=3).contains(dimensions))?;
        let list = |first: usize, unused| {
            std::array::from_fn(|axis| if axis < dimensions { words[first + axis] } else { unused })
        };
        let local = (list(7, 0) != [0; 3]).then(|| list(7, 1));
        let geometry = NdRange { dimensions: dimensions as u32, offset: list(1, 0), global: list(4, 1), local };
        self.executable.range(kernel, &geometry).ok()
    }

    /// The object that a captured pointer leads into. It may point just past the end, so where two objects touch, it
    /// could mean either, and gets no bounds.
    fn object_at(&self, address: usize) -> Retained {
        let extents = self.held.iter().filter_map(|held| Some((held, held.extent()?)));
        let around: SmallVec<[_; 2]> =
            extents.filter(|(_, extent)| (extent.start..=extent.end).contains(&address)).collect();
        let holds_all = |(_, outer): &&(_, std::ops::Range<usize>)| {
            around.iter().all(|(_, inner)| outer.start <= inner.start && inner.end <= outer.end)
        };
        around.iter().find(holds_all).map_or(Retained::Nothing, |(held, _)| (*held).clone())
    }

    fn bind(&self, kind: ArgKind, bytes: &[u8]) -> std::result::Result<BoundArgument, Refusal> {
        let word = bytes.first_chunk().map_or(0, |word| u64::from_ne_bytes(*word));
        Ok(match kind {
            ArgKind::Pointer(Space::Local) if word == 0 => return Err(Refusal::EmptyLocal),
            ArgKind::Pointer(Space::Local) => BoundArgument::Local(word),
            ArgKind::Pointer(_) => BoundArgument::Address { address: word as usize, must_be_svm: false },
            ArgKind::Image { .. } => {
                let image = self.held.iter().find_map(|held| match held {
                    Retained::Image { object, descriptor } if bytes.starts_with(descriptor.as_bytes()) => Some(object),
                    _ => None,
                });
                BoundArgument::Object(Arc::downgrade(image.ok_or(Refusal::OutOfResources)?))
            }
            _ => BoundArgument::Bytes(bytes[..kind.value_size().unwrap_or(4) as usize].into()),
        })
    }
}

impl Child {
    /// `None` if it has no work-items.
    pub fn new(estate: &Estate, launch: &ChildLaunch) -> std::result::Result<Option<Child>, Refusal> {
        let (kernel, mut rest) = (estate.kernel_of(launch.block)?, launch.arguments);
        let range = estate.range(kernel, launch.range).ok_or(Refusal::InvalidRange)?;
        let bind = |arg: &ir::KernelArg| {
            let bytes = rest.split_off(..packed_size(arg.kind) as usize).ok_or(Refusal::OutOfResources)?;
            estate.bind(arg.kind, bytes).map(Some)
        };
        let bindings =
            estate.executable.kernels()[kernel].args.iter().map(bind).collect::<std::result::Result<Vec<_>, _>>()?;
        let limit = limits::local_bytes_for(estate.executable.code.resources(kernel).local_bytes);
        if local_bytes(&estate.executable, kernel, &bindings, range.local.iter().product()) > limit {
            return Err(Refusal::OutOfResources);
        }
        Ok((!range.global.contains(&0)).then_some(Child { kernel, range, bindings }))
    }

    /// If it `has_rivals` in its family, it records the bytes that it touches.
    pub fn build(self, estate: &Estate, has_rivals: bool) -> Result<Box<dyn Work>> {
        let hold = |binding: &BoundArgument| match binding {
            &BoundArgument::Address { address, .. } => estate.object_at(address),
            BoundArgument::Object(image) => image.upgrade().map_or(Retained::Nothing, Retained::of),
            _ => Retained::Nothing,
        };
        let declared = match observe::follows_commands() {
            true => Declared { held: estate.held.clone(), kinds: estate.kinds[..].into() },
            false => Declared::default(),
        };
        let unbuilt = Unbuilt {
            executable: estate.executable.clone(),
            kernel: self.kernel,
            range: self.range,
            held: self.bindings.iter().flatten().map(hold).collect(),
            declared,
            has_rivals: has_rivals || estate.has_rivals,
            default_queue: None,
        };
        let code = unbuilt.code(&self.bindings, false)?.expect("it was not allowed to defer");
        code.1.iter().for_each(|monitor| unbuilt.confine(monitor));
        unbuilt.into_run(code, &self.bindings)
    }
}
