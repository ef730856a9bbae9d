//! Removes the instructions and block parameters that no effect depends on.
//!
//! ```text
//! x = load.i32 p
//! y = add.i32 x, 1       ->      ret
//! ret
//! ```
//!
//! A plain load may go, since only a wrong program could fault on it. Branches all stay, and so a loop that never ends
//! does too.

use cranelift_entity::SecondaryMap;

use crate::ir::{Block, FuncId, Function, Op, Value};

pub fn remove(function: &mut Function, is_pure: impl Fn(FuncId) -> bool) {
    // What flows into each parameter, as linked lists in one vector.
    let mut head = SecondaryMap::<Value, u32>::with_capacity(function.insts.len());
    let mut links = vec![(Value::from_u32(0), 0)];
    let mut work = function.params().to_vec();
    for block in function.blocks.values() {
        for edge in block.exit.edges() {
            for (&param, &arg) in function.blocks[edge.to].params.iter().zip(&edge.args) {
                links.push((arg, head[param]));
                head[param] = links.len() as u32 - 1;
            }
        }
        work.extend(block.exit.operands());
        work.extend(block.insts.iter().filter(|&&value| match function.op(value) {
            Op::Call(callee) => !is_pure(callee),
            op => op.has_effect(),
        }));
    }

    let mut live = vec![false; function.insts.len()];
    while let Some(value) = work.pop() {
        if !std::mem::replace(&mut live[value.as_u32() as usize], true) {
            work.extend(function.args(value));
            let mut link = head[value];
            while link != 0 {
                work.push(links[link as usize].0);
                link = links[link as usize].1;
            }
        }
    }
    let is_live = |value: Value| live[value.as_u32() as usize];
    // A call keeps all its results beside it, so that no pass has to carry the call itself to another block.
    let owner =
        |value: Value| if let Op::Result(_) = function.insts[value].op { function.insts[value].args[0] } else { value };
    function.blocks.values_mut().for_each(|block| block.insts.retain(|&value| is_live(owner(value))));
    retain_params(function, is_live);
}

/// Removes the parameters that fail `keep`, and what edges pass to them. The function's own stay.
pub fn retain_params(function: &mut Function, keep: impl Fn(Value) -> bool) {
    let mut kept = SecondaryMap::<Block, Vec<bool>>::new();
    for (block, data) in function.blocks.iter_mut().skip(1) {
        if !data.params.iter().all(|&param| keep(param)) {
            kept[block] = data.params.iter().map(|&param| keep(param)).collect();
            data.params.retain(|&param| keep(param));
        }
    }
    for edge in function.blocks.values_mut().flat_map(|block| block.exit.edges_mut()) {
        let mut flags = kept[edge.to].iter();
        edge.args.retain(|_| flags.next() != Some(&false));
    }
}

pub fn count_uses(function: &Function) -> SecondaryMap<Value, u32> {
    let mut counts = SecondaryMap::with_capacity(function.insts.len());
    function.uses().for_each(|value| counts[value] += 1);
    counts
}
