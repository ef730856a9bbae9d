//! Makes a kernel fault where a GPU does: at a misaligned access, and at one outside the local memory of its group.
//!
//! ```text
//! p = offset.ptr[1] a, i              p = offset.ptr[1] a, i
//! x = load.i32[align 4] p     =>      is_odd = ne (and i, 3), 0
//!                                     branch is_odd, trap, go_on
//!                                 trap:
//!                                     store[constant] 0xff02:ptr, 0:i8
//! ```
//!
//! Unlike the checks, guards go in once the launch is known and the code has been folded. So they miss the accesses
//! that a card's compiler removes as well, and nearly all are proved needless and never written.

mod address;
mod alignment;
mod layout;
mod local_range;
mod trap;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use self::alignment::AlignmentTest;
pub use self::layout::LocalLayout;
use self::layout::{WIDEST, pointee_alignment};
pub use self::local_range::LocalExtent;
use self::local_range::RangeTest;
pub use self::trap::Trap;
use crate::ir::{ArgKind, Cfg, FuncId, Function, Input, Kernel, Op, Space, Value};
use crate::opt::analysis::alias::AliasAnalysis;
use crate::opt::analysis::calls::{callees, count_sites};
use crate::opt::analysis::low_bits::{LowZeros, MOST_ZEROS, zeros_of};
use crate::opt::call_graph::CallGraph;
use crate::opt::context::Context;
use crate::opt::edit::rewrite::rewrite;

/// What a kernel's code watches for. The default is nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Guards {
    pub alignment: bool,
    pub local_range: bool,
    /// What the driver keeps for itself in local memory.
    pub reserved_bytes: u64,
    /// What the kernel's own variables take there.
    pub variable_bytes: u64,
}

impl Guards {
    pub fn is_empty(self) -> bool {
        !self.alignment && !self.local_range
    }

    /// `size_of` gives the bytes of a local argument by its index.
    pub fn local_layout(self, kernel: &Kernel, size_of: impl Fn(usize) -> u64) -> LocalLayout {
        LocalLayout::new(kernel, self.variable_bytes, self.reserved_bytes, size_of)
    }
}

/// Puts the guards into the code for one launch.
pub struct Guarder<'a> {
    pub guards: Guards,
    pub kernel: &'a Kernel,
    pub context: &'a Context<'a>,
    pub extent: LocalExtent,
}

/// For each function that is called, the low zero bits that all its callers so far give to each parameter.
type Passed = FxHashMap<FuncId, SmallVec<[u8; 8]>>;

impl Guarder<'_> {
    /// `kernel` is the call graph's, with the facts of the launch in it. Gives the callees with their guards.
    pub fn run(&self, kernel: &mut Function, call_graph: &CallGraph) -> FxHashMap<FuncId, Function> {
        let (mut guarded, mut passed) = (call_graph.callees.clone(), Passed::default());
        self.guard(kernel, None, &mut passed);
        // Callers come first. The builtin library reaches only what the driver has laid out.
        let mut waiting = count_sites(guarded.values());
        let mut ready: Vec<_> = guarded.keys().copied().filter(|&id| waiting[id] == 0).collect();
        while let Some(id) = ready.pop() {
            let function = guarded.get_mut(&id).expect("the call graph has all callees");
            if let Some(given) = passed.remove(&id).filter(|_| !call_graph.library.contains(&id)) {
                self.guard(function, Some(&given), &mut passed);
            }
            for callee in callees(function) {
                waiting[callee] -= 1;
                ready.extend((waiting[callee] == 0).then_some(callee));
            }
        }
        guarded
    }

    /// Only the kernel has no `parameters`, and only it knows where local objects start.
    fn guard(&self, function: &mut Function, parameters: Option<&[u8]>, passed: &mut Passed) {
        let (cfg, objects) = (Cfg::new(function), AliasAnalysis::new(function));
        let mut aligned = SecondaryMap::<Value, Option<AlignmentTest>>::new();
        let mut inside = SecondaryMap::<Value, Option<RangeTest>>::new();
        if self.guards.alignment {
            let zeros = LowZeros::new(function, &cfg, |value| self.given_zeros(function, value, parameters));
            note_arguments(function, &zeros, passed);
            aligned = alignment::plan(function, &cfg, &objects, self.context, &zeros);
        }
        if self.guards.local_range && parameters.is_none() {
            inside = local_range::plan(function, &cfg, &objects, self.context, self.extent);
        }
        if !aligned.is_empty() || !inside.is_empty() {
            rewrite(function, |b, value| {
                aligned[value].iter().for_each(|test| test.emit(b));
                inside[value].iter().for_each(|test| test.emit(b, self.extent));
                None
            });
            crate::opt::checked(function, "guarding");
            crate::opt::clean(function, self.context, true);
        }
        // A test that sees only the address must come to the same result as one that sees the object.
        for slot in AliasAnalysis::new(function).escaped().filter(|_| self.guards.alignment) {
            let slot = &mut function.slots_mut()[slot];
            slot.align = slot.align.max(WIDEST as u32);
        }
    }

    /// A card's compiler aligns a variable as its accesses need it, so each counts as aligned for all.
    fn given_zeros(&self, function: &Function, value: Value, parameters: Option<&[u8]>) -> u8 {
        match function.op(value) {
            Op::Param => {
                let index = function.params().iter().position(|&param| param == value);
                parameters.zip(index).map_or(0, |(zeros, index)| zeros[index])
            }
            Op::Input(Input::Argument(index)) => match self.kernel.args.get(usize::from(index)) {
                _ if self.context.arguments[usize::from(index)].is_aligned => MOST_ZEROS,
                Some(arg) if arg.kind == ArgKind::Pointer(Space::Local) => pointee_alignment(arg).map_or(0, zeros_of),
                Some(arg) if matches!(arg.kind, ArgKind::Pointer(_)) => 0,
                _ => MOST_ZEROS,
            },
            Op::Input(_) => 0,
            _ => MOST_ZEROS,
        }
    }
}

fn note_arguments(function: &Function, zeros: &LowZeros, passed: &mut Passed) {
    for call in function.placed() {
        if let (Op::Call(callee), args) = (function.op(call), function.args(call)) {
            let least = passed.entry(callee).or_insert_with(|| SmallVec::from_elem(MOST_ZEROS, args.len()));
            least.iter_mut().zip(args).for_each(|(least, &arg)| *least = zeros.of(arg).min(*least));
        }
    }
}
