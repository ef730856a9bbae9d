//! Marks where the lives of a function's private objects begin and end, as far as a check could tell.
//!
//! ```text
//! b1: claim[declared] s0          b0: host[mark.fresh] s0
//!     call[f] s0           =>     b1: host[mark.fresh] s0
//!     claim[dead] s0                  call[f] s0
//!     jump b1                         claim[dead] s0
//!                                     jump b1
//! ```

use cranelift_entity::SecondaryMap;

use crate::check::analysis::marks::Mark;
use crate::ir::{Claim, Exit, Function, Loops, Op, Type, Value};

/// Takes a function before its variables have become values. The objects of one that `returns` end with it.
pub fn mark_lives(function: &mut Function, loops: &Loops, returns: bool) {
    if function.slots.is_empty() {
        return;
    }
    let escapes = escaping(function, loops);
    let slots: Vec<_> = function.slots.keys().collect();
    let addresses: Vec<_> = slots.iter().map(|&slot| function.floating(Op::SlotAddr(slot), Type::PTR)).collect();
    let escaped: Vec<_> = addresses.iter().copied().filter(|&address| returns && escapes[address]).collect();
    for &block in &loops.order {
        let mut insts = std::mem::take(&mut function.blocks[block].insts);
        insts.retain(|&value| {
            let inst = &mut function.insts[value];
            match inst.op {
                Op::Claim(Claim::Declared) if loops.depth(block) > 0 => inst.op = Mark::Fresh.op(),
                Op::Claim(claim @ (Claim::Declared | Claim::Alive | Claim::Dead)) => {
                    inst.op = Op::Claim(if claim == Claim::Dead { claim } else { Claim::Alive });
                    return escapes[inst.args[0]];
                }
                _ => {}
            }
            true
        });
        function.blocks[block].insts = insts;
        if let Exit::Return(_) = function.blocks[block].exit {
            escaped
                .iter()
                .for_each(|&address| _ = function.append(block, Op::Claim(Claim::Dead), Type::VOID, &[address]));
        }
    }
    // A jump may pass over a declaration.
    let fresh = |(slot, address)| function.create(Mark::Fresh.op(), Type::VOID, &[address], function.slots[slot].span);
    let marks: Vec<_> = slots.into_iter().zip(addresses).map(fresh).collect();
    function.blocks[Function::ENTRY].insts.splice(0..0, marks);
}

/// The objects whose addresses are kept or passed on. The others are accessed only by name, and so in their scope.
fn escaping(function: &Function, loops: &Loops) -> SecondaryMap<Value, bool> {
    let (mut escapes, mut bases) = (SecondaryMap::new(), SecondaryMap::<Value, Option<Value>>::new());
    for data in loops.order.iter().map(|&block| &function.blocks[block]) {
        for &value in &data.insts {
            let args = function.args(value);
            let passed_on = match function.op(value) {
                Op::Offset { .. } | Op::Member { .. } => {
                    bases[value] = bases[args[0]].or(Some(args[0]));
                    continue;
                }
                Op::Claim(_) => continue,
                Op::Load(_) | Op::Store(_) | Op::Atomic(_) => &args[1..],
                _ => args,
            };
            passed_on.iter().for_each(|&arg| escapes[bases[arg].unwrap_or(arg)] = true);
        }
        data.exit.uses().for_each(|used| escapes[bases[used].unwrap_or(used)] = true);
    }
    escapes
}
