//! Makes one function of a kernel and all that it calls, without any optimisation that could erase a fault.
//!
//! In one function, the object behind nearly every pointer is known at compile time, and a barrier in a helper is
//! another barrier for each call. Only builtins that merely compute, and those with a role, stay calls. Where the
//! whole would be too large to compile soon, functions with many callers stay too, as subroutines.
//!
//! What the source said is kept in marks, which `instrument` turns into checks:
//!
//! ```text
//! set[var0] undef:i32                   v1 = host.i32[mark.unset]
//! v1 = get.i32[var0]              =>    v2 = slt.bool v0, v1
//! v2 = call[is_less] v0, v1             host[mark.decision] v2
//! branch v2, b1, b2                     branch v2, b1, b2
//! ```

mod promote;
mod rounds;
mod scopes;
mod vectors;

use std::rc::Rc;

use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

use self::promote::promote_soundly;
use self::vectors::drop_unused_components;
use super::analysis::contexts::CallingContexts;
use super::analysis::flat::FlatKernel;
use super::analysis::marks::Mark;
use super::coverage::{self, CoverageCounters};
use super::efficiency::Planner;
use crate::builtins::HAZARD;
use crate::debug;
use crate::ir::{Emit, Error, Exit, FuncId, Function, Loops, Module, Op, Step, StepKind, Trails, Type, folded};
use crate::opt::analysis::calls::{MOST_INSTRUCTIONS, callees, count_sites, needs_kernel, reachable};
use crate::opt::edit::rewrite::rewrite;
use crate::opt::edit::{clone, ssa};
use crate::opt::passes::flow;
use crate::opt::passes::inline::{Placer, inline_placing};

/// A kernel up to this size is inlined whole.
const MOST_WHOLE: usize = 100_000;
/// In a larger one, how many instructions the further copies of one function may add.
const GROWTH: usize = 1000;
/// A function this small is no larger than a call with the metadata of its arguments.
const TINY: usize = 16;
/// How deeply pointers to private objects are followed through other private objects.
const MOST_ROUNDS: usize = 6;

pub fn flatten(
    module: &Module,
    root: FuncId,
    coverage: Option<&CoverageCounters>,
    mut planner: Option<&mut Planner>,
) -> Result<FlatKernel, Error> {
    let (mut functions, mut whole_sizes) = (Vec::new(), SecondaryMap::<FuncId, usize>::new());
    let mut waits = SecondaryMap::<FuncId, bool>::new();
    let library: FxHashSet<_> = module.library.values().copied().collect();
    for id in reachable(module, root)? {
        let source = &module.functions[id];
        if id != root && (source.pure || source.role.is_some()) {
            continue;
        }
        let mut function = source.clone();
        if let Some(planner) = planner.as_mut().filter(|_| !library.contains(&id)) {
            planner.mark_blocks(&mut function, id == root);
        }
        if let Some(coverage) = coverage {
            coverage.mark(id, &mut function);
        }
        mark(&mut function);
        let (cfg, loops) = Loops::of(&function);
        scopes::mark_lives(&mut function, &loops, id != root);
        let may_wait = |op| matches!(op, Op::Barrier(_)) || matches!(op, Op::Call(callee) if waits[callee]);
        if function.placed().any(|value| may_wait(function.op(value))) {
            rounds::count_rounds(&mut function, &cfg, &loops, may_wait);
            waits[id] = true;
        }
        ssa::construct(&mut function);
        drop_unused_components(&mut function);
        whole_sizes[id] =
            callees(&function).map(|callee| whole_sizes[callee]).fold(function.size(), usize::saturating_add);
        functions.push((id, function));
    }

    let sites = count_sites(functions.iter().map(|(_, function)| function));
    let (mut bodies, mut subroutines) = (FxHashMap::<FuncId, Rc<Function>>::default(), FxHashMap::default());
    let mut trails = Trails::default();
    let mut through_call = |callee: &Function, at, span| {
        let step = || Step { kind: StepKind::Call, name: callee.name.as_str().into(), at };
        folded(&module.files, span, at)
            .unwrap_or_else(|| trails.extend(module.files.len()..1 << u16::BITS, span, at, step))
    };
    for (id, mut function) in functions {
        inline_all(&mut function, &bodies, &mut through_call)?;
        if id == root {
            rounds::claim_rounds(&mut function);
            planner.iter_mut().for_each(|planner| planner.place_probes(&mut function, true));
        }
        if id == root && coverage.is_some() {
            coverage::count_loops_privately(&mut function);
        }
        let (size, mut function) = (function.size(), clone::compacted(&function));
        let multiplies = whole_sizes[root] > MOST_WHOLE && size > TINY && size * sites[id].saturating_sub(1) > GROWTH;
        // Builtins take their place in the source from each call.
        if multiplies && !library.contains(&id) && can_stay_a_call(module, &function) {
            planner.iter_mut().for_each(|planner| planner.place_probes(&mut function, false));
            subroutines.insert(id, function);
        } else {
            bodies.insert(id, Rc::new(function));
        }
    }
    let (kernel, mut files) = (bodies.remove(&root).expect("a function reaches itself"), module.files.clone());
    trails.append_to(&mut files);
    let flat = FlatKernel::new(Rc::unwrap_or_clone(kernel), &subroutines);
    Ok(FlatKernel { files: files.into(), contexts: CallingContexts::new(module, &flat), ..flat })
}

fn inline_all(function: &mut Function, bodies: &FxHashMap<FuncId, Rc<Function>>, placer: Placer) -> Result<(), Error> {
    let inlined: usize = callees(function).filter_map(|callee| bodies.get(&callee)).map(|body| body.size()).sum();
    if function.size() + inlined > MOST_INSTRUCTIONS {
        return Err(format!("it has more than {MOST_INSTRUCTIONS} instructions once its calls are inlined"));
    }
    inline_placing(function, |_, callee, _| bodies.get(&callee).cloned(), Some(placer));
    for _ in 0..MOST_ROUNDS {
        flow::tidy(function, false);
        if !promote_soundly(function) {
            break;
        }
    }
    Ok(())
}

/// What works with the group or with an image ends up in the kernel's own code, with checks or without.
fn can_stay_a_call(module: &Module, function: &Function) -> bool {
    !needs_kernel(module, function) && callees(function).all(|callee| module.functions[callee].role.is_none())
}

fn mark(function: &mut Function) {
    function.map_ops(|op| if op == Op::Host(&HAZARD) { Mark::Hazard.op() } else { op });
    for block in function.blocks.keys() {
        let data = &function.blocks[block];
        if let (&Exit::Branch(condition, _), false) = (&data.exit, data.is_implicit) {
            function.append(block, Mark::Decision.op(), Type::VOID, &[condition]);
        }
    }
    rewrite(function, |b, value| match (b.function.op(value), b.function.args(value)) {
        (Op::Set(var), &[nothing]) if b.function.op(nothing) == Op::Undef => {
            let unset = b.emit(Mark::Unset.op(), b.ty(nothing), &[]);
            b.set(var, unset);
            Some(value)
        }
        // The checks must know where each value comes from, so a debugger cannot change one.
        (Op::Host(host), &[.., kept]) if debug::is_reload(host) => Some(kept),
        _ => None,
    });
}
