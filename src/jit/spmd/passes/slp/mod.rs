//! Superword-level parallelism (Larsen and Amarasinghe, PLDI 2000): front ends take a vector apart, and this puts its
//! components together again where one item does the same to all of them.
//!
//! ```text
//! a0 = add x0, y0; ..; a3 = add x3, y3      ->      a = add x, y;  a0 = extract a, 0; ..
//! ```
//!
//! A pack is computed at the place of its last member, and each later use of a member takes it from there. The members
//! stay for earlier uses, and are dead otherwise. Accesses move only as their bundle allows.

pub mod components;
mod packs;
pub mod subwords;

use rustc_hash::FxHashMap;

use self::packs::{Kind, Layout, Packs};
use crate::ir::{Builder, Emit, Function, Op, Value, Values};
use crate::opt::edit::rewrite::rewrite;

struct Packer<'a, L> {
    packs: &'a Packs,
    layout: &'a L,
    values: Vec<Option<Value>>,
    extracted: FxHashMap<Value, Value>,
}

/// Writes the packs. Each of `wholes` is replaced by the pack of its number.
fn apply(function: &mut Function, packs: &Packs, layout: &impl Layout, wholes: &FxHashMap<Value, usize>) {
    let mut packer = Packer { packs, layout, values: vec![None; packs.all.len()], extracted: FxHashMap::default() };
    packer.add_params(function);
    rewrite(function, |b, value| {
        b.function.insts[value].args.iter_mut().for_each(|arg| *arg = packer.current(*arg));
        if let Some(&whole) = wholes.get(&value) {
            return Some(packer.value(b, whole));
        }
        let index = *packs.owners.get(&value)?;
        let is_store = matches!(b.function.op(value), Op::Store(_));
        if let Kind::Operation { leader, operands } = &packs.all[index].kind
            && *leader == value
        {
            let operands: Values = operands.iter().map(|&operand| packer.value(b, operand)).collect();
            let pack = layout.operation(b, &packs.all[index].members, &operands);
            if !is_store {
                packer.define(b, index, pack);
            }
        }
        is_store.then_some(value)
    });
    packer.add_arguments(function);
}

impl<L: Layout> Packer<'_, L> {
    fn current(&self, value: Value) -> Value {
        self.extracted.get(&value).copied().unwrap_or(value)
    }

    /// A gathered pack is made anew for each user.
    fn value(&self, b: &mut Builder, index: usize) -> Value {
        self.values[index].unwrap_or_else(|| {
            let members: Values = self.packs.all[index].members.iter().map(|&member| self.current(member)).collect();
            self.layout.gather(b, &members)
        })
    }

    fn define(&mut self, b: &mut Builder, index: usize, pack: Value) {
        self.values[index] = Some(pack);
        let members = &self.packs.all[index].members;
        for (at, &member) in members.iter().enumerate() {
            let part = self.layout.extract(b, pack, at, members);
            self.extracted.insert(member, part);
        }
    }

    fn add_params(&mut self, function: &mut Function) {
        let mut b = Builder::take(function);
        for (index, pack) in self.packs.all.iter().enumerate() {
            if let Kind::Params { block, .. } = pack.kind {
                let param = b.function.add_param(block, self.layout.pack_type(b.ty(pack.members[0])));
                let rest = std::mem::take(&mut b.function.blocks[block].insts);
                b.switch_to(block);
                self.define(&mut b, index, param);
                b.function.blocks[block].insts.extend(rest);
            }
        }
        *function = b.finish();
    }

    fn add_arguments(&self, function: &mut Function) {
        let mut b = Builder::take(function);
        b.function.blocks.values_mut().for_each(|block| block.exit.map_uses(|value| self.current(value)));
        for pack in &self.packs.all {
            let Kind::Params { arguments, .. } = &pack.kind else { continue };
            for &(from, edge, argument) in arguments {
                b.switch_to(from);
                let argument = self.value(&mut b, argument);
                b.function.blocks[from].exit.edges_mut()[edge].args.push(argument);
            }
        }
        *function = b.finish();
    }
}
