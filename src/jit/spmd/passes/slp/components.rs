//! Puts the components of vectors into lanes, for few work-items with wide types. All lanes then run one item.
//!
//! ```text
//! x0 = load p[0]; ..; x15 = load p[15]               x = load p[lane]
//! s0 = fadd s0, x0; ..                       ->      s = fadd s, x
//! ```
//!
//! Each lane does what was done to its component, so no sum is reordered.

use rustc_hash::FxHashMap;

use super::packs::{Grower, Layout, Packs, operands};
use crate::ir::{Across, Builder, Cfg, Emit, Function, Input, Op, Type, Value, Values};
use crate::opt::analysis::alias::AliasAnalysis;
use crate::opt::analysis::bundles::{self, Bundle};
use crate::opt::context::Context;

pub struct Components {
    pub lanes: u8,
    /// The share of the kernel's instructions that they save.
    pub saving: f64,
    packs: Packs,
    layout: Lanes,
}

/// For each access, the number of its bundle and its offset.
#[derive(Clone)]
struct Lanes(FxHashMap<Value, (usize, i32)>);

/// The packs that save most, with any number of lanes up to `most_lanes`.
pub fn find(kernel: &Function, context: &Context, most_lanes: u8) -> Option<Components> {
    let (objects, blocks) = (AliasAnalysis::new(kernel), Cfg::new(kernel).order);
    let found = blocks.into_iter().flat_map(|block| bundles::find(kernel, context, &objects, block, |_| true));
    let mut found: Vec<_> = found.filter(|bundle| bundle.members.len() >= 4).collect();
    found.sort_by_key(|bundle| !bundle.is_store);
    let numbered = found.iter().enumerate();
    let layout =
        Lanes(numbered.flat_map(|(at, all)| all.members.iter().map(move |one| (one.0, (at, one.1)))).collect());
    let with_lanes = |lanes: u8| {
        let mut grower = Grower::new(kernel, &layout);
        for mut window in found.iter().flat_map(|bundle: &Bundle| bundle.windows(bundle.bytes * u32::from(lanes))) {
            window.members.sort_unstable_by_key(|&(_, offset)| offset);
            if window.members.len() == usize::from(lanes) {
                grower.grow(&window.members.iter().map(|&(member, _)| member).collect::<Vec<_>>());
            }
        }
        let whole: i64 = kernel.placed().map(|value| grower.frequency(value)).sum();
        Components {
            lanes,
            saving: grower.gain(|_| false) as f64 / whole as f64,
            packs: grower.packs,
            layout: layout.clone(),
        }
    };
    let widths = [4, 8, 16].into_iter().filter(|&lanes| lanes <= most_lanes && !found.is_empty());
    widths.map(with_lanes).filter(|found| found.saving > 0.0).max_by(|a, b| a.saving.total_cmp(&b.saving))
}

impl Components {
    /// `kernel` is the one in which they were found.
    pub fn spread(&self, kernel: &mut Function) {
        super::apply(kernel, &self.packs, &self.layout, &FxHashMap::default());
    }
}

fn lane(b: &mut Builder, count: usize) -> Value {
    let lane = b.input(Input::Lane, Type::I32);
    b.emit(Op::AtMost(count as u32 - 1), Type::I32, &[lane])
}

impl Layout for Lanes {
    fn plan(&self, function: &Function, members: &[Value]) -> Option<(i64, Vec<Values>)> {
        let (first, mut operands) = (members[0], operands(function, members));
        match function.op(first) {
            Op::Load(_) | Op::Store(_) => {
                let (&(bundle, start), bytes) = (self.0.get(&first)?, function.accessed_type(first).bytes() as i32);
                (0..)
                    .zip(members)
                    .all(|(at, member)| self.0.get(member) == Some(&(bundle, start + at * bytes)))
                    .then_some(())?;
                operands.remove(0);
            }
            Op::Unary(_) | Op::Binary(_) | Op::Fma | Op::MulAdd | Op::Compare(_) | Op::Select | Op::Convert(_) => {}
            _ => return None,
        }
        let is_even = |values: &[Value]| values.iter().all(|&value| function.ty(value) == function.ty(values[0]));
        let fits = |values: &[Value]| is_even(values) && self.holds(function.ty(values[0]), values.len());
        (fits(members) && operands.iter().all(|operand| fits(operand))).then_some((1, operands))
    }

    fn operation(&self, b: &mut Builder, members: &[Value], operands: &[Value]) -> Value {
        let (op, ty, mut args) = (b.function.op(members[0]), b.ty(members[0]), Values::from_slice(operands));
        let (Op::Load(access) | Op::Store(access)) = op else { return b.emit(op, ty, &args) };
        let (pointer, bytes) = (b.function.args(members[0])[0], b.function.accessed_type(members[0]).bytes());
        let (lane, access) = (lane(b, members.len()), crate::ir::Access { align: 1, ..access });
        args.insert(0, b.emit(Op::Offset { scale: bytes }, Type::PTR, &[pointer, lane]));
        b.emit(if ty == Type::VOID { Op::Store(access) } else { Op::Load(access) }, ty, &args)
    }

    fn holds(&self, ty: Type, _: usize) -> bool {
        !ty.is_ptr()
    }

    fn pack_type(&self, member: Type) -> Type {
        member
    }

    fn gather_cost(&self, _: &Function, members: &[Value]) -> i64 {
        1 + 2 * members.iter().filter(|&&member| member != members[0]).count() as i64
    }

    fn gather(&self, b: &mut Builder, members: &[Value]) -> Value {
        let lane = lane(b, members.len());
        let others = (0u32..).zip(members).filter(|&(_, &member)| member != members[0]);
        others.fold(members[0], |rest, (at, &member)| {
            let is_here = b.equal(lane, at);
            b.select(is_here, member, rest)
        })
    }

    fn extract(&self, b: &mut Builder, pack: Value, index: usize, _: &[Value]) -> Value {
        let data = if b.ty(pack).is_bool() { b.resize(pack, Type::I32, true) } else { pack };
        let part = b.emit(Op::Across(Across::Lane(index as u8)), b.ty(data), &[data]);
        if data == pack { part } else { b.unequal(part, 0) }
    }
}
