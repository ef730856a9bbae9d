//! Turns variables into values (Cytron et al., 1991), and values back into variables for passes that rewire blocks.
//!
//! ```text
//! b1: set x, 1; jump b3              b1: jump b3(1)
//! b2: set x, 2; jump b3      ->      b2: jump b3(2)
//! b3: ret (get x)                    b3(x): ret x
//! ```

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::ir::{Block, Cfg, Function, Op, Type, Value, Var};

/// The most blocks that a variable's life is followed through.
const SHORT_LIFE: usize = 16;

type Blocks = SmallVec<[Block; 2]>;

/// Replaces every `Get` and `Set`. It leaves some parameters that nothing uses.
pub fn construct(function: &mut Function) {
    if function.vars.is_empty() {
        return;
    }
    let cfg = Cfg::new(function);
    let merged = place_params(function, &cfg);

    let mut current = SecondaryMap::<Var, Option<Value>>::new();
    let mut read = SecondaryMap::<Value, Option<Value>>::new();
    // The open blocks of the dominator tree, and what their writes overwrote.
    let (mut open, mut undo) = (Vec::<(Block, usize)>::new(), Vec::new());
    for &block in &cfg.order {
        while let Some((_, mark)) = open.pop_if(|(above, _)| !cfg.dominates(*above, block)) {
            undo.drain(mark..).rev().for_each(|(var, old)| current[var] = old);
        }
        open.push((block, undo.len()));
        for &(var, param) in &merged[block] {
            undo.push((var, current[var].replace(param)));
        }
        let mut insts = std::mem::take(&mut function.blocks[block].insts);
        insts.retain(|&value| {
            function.insts[value].args.iter_mut().for_each(|arg| *arg = read[*arg].unwrap_or(*arg));
            match function.op(value) {
                Op::Get(var) => {
                    read[value] = Some(current[var].unwrap_or_else(|| function.floating(Op::Undef, function.vars[var])))
                }
                Op::Set(var) => undo.push((var, current[var].replace(function.args(value)[0]))),
                _ => return true,
            }
            false
        });
        let mut exit = std::mem::take(&mut function.blocks[block].exit);
        exit.map_uses(|value| read[value].unwrap_or(value));
        for edge in exit.edges_mut() {
            for &(var, _) in &merged[edge.to] {
                edge.args.push(current[var].unwrap_or_else(|| function.floating(Op::Undef, function.vars[var])));
            }
        }
        (function.blocks[block].insts, function.blocks[block].exit) = (insts, exit);
    }
    function.vars.clear();
    drop_unreached(function, &cfg);
}

/// Numbers the variables that instructions name anew, in the same order, and forgets the others.
pub fn drop_unused_variables(function: &mut Function) {
    let named = function.insts.values().filter_map(|inst| match inst.op {
        Op::Get(var) | Op::Set(var) => Some(var),
        _ => None,
    });
    let mut named: Vec<_> = named.collect();
    named.sort_unstable();
    named.dedup();
    function.vars = named.iter().map(|&var| function.vars[var]).collect();
    for inst in function.insts.values_mut() {
        if let Op::Get(var) | Op::Set(var) = &mut inst.op {
            *var = Var::from_u32(named.partition_point(|other| other < var) as u32);
        }
    }
}

/// Empties the blocks that the entry does not reach.
pub fn drop_unreached(function: &mut Function, cfg: &Cfg) {
    function
        .blocks
        .iter_mut()
        .filter(|(block, _)| !cfg.reaches(*block))
        .for_each(|(_, data)| *data = Default::default());
}

/// Gives each variable that is read outside the block that wrote it a parameter wherever its writes meet.
fn place_params(function: &mut Function, cfg: &Cfg) -> SecondaryMap<Block, Vec<(Var, Value)>> {
    let mut writers = SecondaryMap::<Var, Blocks>::new();
    // The blocks that read a variable before they write it.
    let mut readers = SecondaryMap::<Var, Blocks>::new();
    for &block in &cfg.order {
        for &value in &function.blocks[block].insts {
            match function.op(value) {
                Op::Set(var) if writers[var].last() != Some(&block) => writers[var].push(block),
                Op::Get(var) if ![writers[var].last(), readers[var].last()].contains(&Some(&block)) => {
                    readers[var].push(block)
                }
                _ => {}
            }
        }
    }

    let frontiers = frontiers(cfg);
    let mut merged = SecondaryMap::<Block, Vec<(Var, Value)>>::new();
    for var in function.vars.keys().filter(|&var| !readers[var].is_empty()) {
        let life = short_life(cfg, &readers[var], &writers[var]);
        let is_live = |join: &&Block| life.as_ref().is_none_or(|life| life.contains(join));
        let mut work = std::mem::take(&mut writers[var]);
        while let Some(block) = work.pop() {
            for &join in frontiers[block].iter().filter(is_live) {
                if merged[join].last().is_none_or(|&(last, _)| last != var) {
                    merged[join].push((var, function.add_param(join, function.vars[var])));
                    work.push(join);
                }
            }
        }
    }
    merged
}

/// The blocks at whose start a variable is live, if they are few. Without this, the temporary of each link of
/// `a ? b : c ? d : ..` would get a parameter at the end of every link around it.
fn short_life(cfg: &Cfg, readers: &[Block], writers: &[Block]) -> Option<SmallVec<[Block; SHORT_LIFE]>> {
    if readers.len().max(writers.len()) > SHORT_LIFE {
        return None;
    }
    let (mut life, mut done) = (SmallVec::from_slice(readers), 0);
    while let Some(&block) = life.get(done) {
        done += 1;
        for &pred in cfg.preds(block) {
            if !writers.contains(&pred) && !life.contains(&pred) {
                if life.len() == SHORT_LIFE {
                    return None;
                }
                life.push(pred);
            }
        }
    }
    Some(life)
}

fn frontiers(cfg: &Cfg) -> SecondaryMap<Block, Blocks> {
    let mut frontiers = SecondaryMap::<Block, Blocks>::new();
    for &join in cfg.order.iter().filter(|&&block| cfg.preds(block).len() > 1) {
        for &pred in cfg.preds(join) {
            let mut runner = Some(pred);
            while let Some(block) =
                runner.filter(|&block| runner != cfg.idom(join) && frontiers[block].last() != Some(&join))
            {
                frontiers[block].push(join);
                runner = cfg.idom(block);
            }
        }
    }
    frontiers
}

/// The block of each parameter and instruction.
pub fn homes(function: &Function) -> SecondaryMap<Value, Option<Block>> {
    let mut homes = SecondaryMap::with_capacity(function.insts.len());
    for (block, data) in &function.blocks {
        data.params.iter().chain(&data.insts).for_each(|&value| homes[value] = Some(block));
    }
    homes
}

/// A new variable for each of `values`.
pub fn variables_for(
    function: &mut Function,
    values: impl IntoIterator<Item = Value>,
) -> SecondaryMap<Value, Option<Var>> {
    let mut vars = SecondaryMap::<Value, Option<Var>>::new();
    for value in values {
        vars[value].get_or_insert_with(|| function.vars.push(function.ty(value)));
    }
    vars
}

/// Writes each value that has a variable to it right after its definition. A use reads the variable instead of the
/// value wherever `reads(value, block of the use)` holds.
pub fn demote(function: &mut Function, vars: &SecondaryMap<Value, Option<Var>>, reads: impl Fn(Value, Block) -> bool) {
    for block in function.blocks.keys() {
        let old = std::mem::take(&mut function.blocks[block].insts);
        let read = |function: &mut Function, value: Value| match vars[value] {
            Some(var) if reads(value, block) => function.append(block, Op::Get(var), function.ty(value), &[]),
            _ => value,
        };
        let write = |function: &mut Function, value: Value| {
            if let Some(var) = vars[value] {
                function.append(block, Op::Set(var), Type::VOID, &[value]);
            }
        };
        function.blocks[block].params.clone().into_iter().for_each(|param| write(function, param));
        for value in old {
            for index in 0..function.args(value).len() {
                function.insts[value].args[index] = read(function, function.args(value)[index]);
            }
            function.blocks[block].insts.push(value);
            write(function, value);
        }
        let mut exit = std::mem::take(&mut function.blocks[block].exit);
        exit.map_uses(|value| read(function, value));
        function.blocks[block].exit = exit;
    }
}

/// Leaves no block parameter, and no value that is used outside its block, so that edges can go anywhere.
pub fn use_variables_only(function: &mut Function) {
    let mut passed = SecondaryMap::<Block, Vec<Var>>::new();
    for block in function.blocks.keys().skip(1) {
        let params = std::mem::take(&mut function.blocks[block].params);
        for &param in &params {
            let var = function.vars.push(function.ty(param));
            function.insts[param].op = Op::Get(var);
            passed[block].push(var);
        }
        function.blocks[block].insts.splice(0..0, params);
    }
    for block in function.blocks.keys() {
        for index in 0..function.blocks[block].exit.edges().len() {
            if !function.blocks[block].exit.edges()[index].args.is_empty() {
                let middle = function.split_edge(block, index);
                let edge = &mut function.blocks[middle].exit.edges_mut()[0];
                let (to, args) = (edge.to, std::mem::take(&mut edge.args));
                for (&var, arg) in passed[to].iter().zip(args) {
                    function.append(middle, Op::Set(var), Type::VOID, &[arg]);
                }
            }
        }
    }
    let homes = homes(function);
    let is_foreign = |value: Value, block| homes[value].is_some_and(|home| home != block);
    let mut shared = Vec::new();
    for_each_use(function, |value, block| shared.extend(is_foreign(value, block).then_some(value)));
    let vars = variables_for(function, shared);
    demote(function, &vars, is_foreign);
}

/// Calls `visit` with each use and the block that it is in.
pub fn for_each_use(function: &Function, mut visit: impl FnMut(Value, Block)) {
    for (block, data) in &function.blocks {
        let operands = data.insts.iter().flat_map(|&value| function.args(value)).copied();
        operands.chain(data.exit.uses()).for_each(|value| visit(value, block));
    }
}

/// For each of these blocks, the values that are defined before it and used from it on.
pub fn live_into(function: &Function, starts: &[Block]) -> Vec<Vec<Value>> {
    let (cfg, homes) = (Cfg::new(function), homes(function));
    let indices: FxHashMap<_, _> = starts.iter().enumerate().map(|(index, &block)| (block, index)).collect();
    let mut uses = Vec::new();
    for_each_use(function, |value, block| {
        uses.extend(homes[value].is_some_and(|home| home != block).then_some((value, block)))
    });
    uses.sort_unstable();

    let (mut live, mut visited) = (vec![Vec::new(); starts.len()], SecondaryMap::<Block, Option<Value>>::new());
    for (value, block) in uses {
        let mut work = vec![block];
        while let Some(block) = work.pop() {
            if homes[value] != Some(block) && visited[block].replace(value) != Some(value) {
                indices.get(&block).into_iter().for_each(|&index| live[index].push(value));
                work.extend(cfg.preds(block));
            }
        }
    }
    live
}
