//! Checks what every pass may assume, in the blocks that the entry reaches:
//!
//! - a value is defined once, and its definition dominates its uses;
//! - operands have the types that their operation asks for, and an edge has a value for each parameter;
//! - calls and returns fit their function's signature, and no edge leads to the entry.

use cranelift_entity::SecondaryMap;

use super::{
    AtomicOp, Binary, Block, Cfg, Cond, Convert, Exit, Function, Linkage, Module, Op, SubGroupOp, Type, Unary, Value,
    WideOp,
};

pub fn verify(module: &Module) -> Result<(), String> {
    for function in module.functions.values().filter(|function| function.linkage != Linkage::Import) {
        verify_function(function)?;
        for value in function.placed() {
            let fits = match function.op(value) {
                Op::Call(callee) => module
                    .functions
                    .get(callee)
                    .is_some_and(|callee| types(function, function.args(value)) == callee.param_types()),
                Op::Result(index) => match function.args(value).first().map(|&call| function.op(call)) {
                    Some(Op::Call(callee)) => {
                        module.functions.get(callee).and_then(|callee| callee.results.get(usize::from(index)))
                            == Some(&function.ty(value))
                    }
                    _ => false,
                },
                _ => true,
            };
            if !fits {
                return Err(format!("in {}: a call does not fit its callee", function.name));
            }
        }
    }
    Ok(())
}

pub fn verify_function(function: &Function) -> Result<(), String> {
    check(function).map_err(|fault| format!("in {}: {fault}", function.name))
}

fn types(function: &Function, values: &[Value]) -> Vec<Type> {
    values.iter().map(|&value| function.ty(value)).collect()
}

fn check(function: &Function) -> Result<(), String> {
    let cfg = Cfg::new(function);
    if !cfg.preds(Function::ENTRY).is_empty() {
        return Err("an edge leads to the entry".into());
    }
    let mut home = SecondaryMap::<Value, Option<Block>>::new();
    for &block in &cfg.order {
        let data = &function.blocks[block];
        let available = |home: &SecondaryMap<Value, Option<Block>>, value: Value| {
            let op = function.op(value);
            let dominates = op.is_floating() || home[value].is_some_and(|home| cfg.dominates(home, block));
            if dominates { Ok(()) } else { Err(format!("{op:?} is used where it is not defined")) }
        };
        for &value in data.params.iter().chain(&data.insts) {
            let inst = &function.insts[value];
            inst.args.iter().try_for_each(|&arg| available(&home, arg))?;
            if home[value].replace(block).is_some() {
                return Err(format!("{:?} is defined twice", inst.op));
            }
            let args = types(function, &inst.args);
            if !is_well_typed(function, inst.op, inst.ty, &args) {
                let args: Vec<_> = args.iter().map(Type::to_string).collect();
                return Err(format!(
                    "{:?} on line {} cannot make {} from ({})",
                    inst.op,
                    inst.span.line,
                    inst.ty,
                    args.join(", ")
                ));
            }
        }
        data.exit.uses().try_for_each(|value| available(&home, value))?;
        let fits = match &data.exit {
            Exit::Branch(condition, _) => function.ty(*condition) == Type::BOOL,
            Exit::Return(values) => types(function, values) == function.results,
            _ => true,
        };
        let edges = data.exit.edges();
        if !fits
            || edges.iter().any(|edge| types(function, &edge.args) != types(function, &function.blocks[edge.to].params))
        {
            return Err(format!("the jump or return on line {} has operands of the wrong types", data.exit_span.line));
        }
    }
    Ok(())
}

fn is_well_typed(function: &Function, op: Op, ty: Type, args: &[Type]) -> bool {
    let mask = ty.with_scalar(Type::BOOL);
    let is_data = |ty: Type| ty.bits() >= 8;
    match (op, args) {
        (Op::Param, []) => ty != Type::VOID,
        (Op::Get(var), []) => function.vars.get(var) == Some(&ty),
        (Op::Set(var), &[value]) => function.vars.get(var) == Some(&value),
        (Op::Unary(Unary::Clz | Unary::Ctz | Unary::Popcount), &[a]) => a == ty && ty.is_int(),
        (Op::Unary(Unary::RoughRsqrt), &[a]) => a == ty && ty.lane() == Type::F32,
        (Op::Unary(_), &[a]) => a == ty && ty.is_float(),
        (Op::Binary(op), &[a, b]) => {
            use Binary::*;
            let fits = match op {
                FAdd | FSub | FMul | FDiv | FMin | FMax => ty.is_float(),
                And | Or | Xor => ty.is_int() || ty.is_bool(),
                _ => ty.is_int(),
            };
            fits && a == ty && b == ty
        }
        (Op::Packed(op, bits), _) => args == [ty; 2] && ty.lane() == Type::I32 && op.is_packed(bits),
        (Op::Fma | Op::MulAdd, _) => args == [ty; 3] && ty.is_float(),
        (Op::Compare(cond), &[a, b]) => {
            let fits = match cond {
                Cond::FEq | Cond::FNe | Cond::FLt | Cond::FLe | Cond::FUnordered => a.is_float(),
                Cond::Eq | Cond::Ne => a.is_int() || a.is_ptr() || a.is_bool(),
                _ => a.is_int() || a.is_ptr(),
            };
            fits && a == b && ty == a.with_scalar(Type::BOOL)
        }
        (Op::Select, _) => args == [mask, ty, ty] && ty != Type::VOID,
        (Op::Convert(how), &[a]) => a.lanes == ty.lanes && converts(how, a, ty),
        (Op::Offset { .. }, &[pointer, index]) => pointer == ty && ty.is_ptr() && index.is_int() && index.bits() >= 32,
        (Op::Member { .. }, &[Type::PTR]) => ty == Type::PTR,
        (Op::InSpace(_), &[Type::PTR]) => ty == Type::BOOL,
        (Op::Load(_), &[Type::PTR]) => is_data(ty),
        (Op::Store(_), &[Type::PTR, value]) => is_data(value),
        (Op::Atomic(atomic), [Type::PTR, operands @ ..]) => {
            let count = match atomic.op {
                AtomicOp::Load => 0,
                AtomicOp::CompareExchange => 2,
                _ => 1,
            };
            matches!(ty, Type::I16 | Type::I32 | Type::I64) && operands == &[ty; 2][..count]
        }
        (Op::Fence(_) | Op::Barrier(_) | Op::SubGroup(SubGroupOp::Barrier), []) => ty == Type::VOID,
        (Op::Query(_), []) => matches!(ty, Type::I32 | Type::I64),
        (Op::SubGroup(SubGroupOp::Shuffle), &[value, Type::I32]) => value == ty && is_data(ty),
        (Op::SubGroup(SubGroupOp::Ballot), &[Type::BOOL]) => ty == Type::I64,
        (Op::SubGroup(SubGroupOp::Reduce(op)), &[value] | &[value, Type::I32])
        | (Op::SubGroup(SubGroupOp::InclusiveScan(op) | SubGroupOp::ExclusiveScan(op)), &[value]) => {
            value == ty && (ty.is_int() || ty.is_float()) && op.neutral(ty).is_some()
        }
        (Op::AtMost(_) | Op::InBounds, &[Type::I32]) => ty == Type::I32,
        (Op::Across(_), &[value]) => value == ty && is_data(ty),
        (Op::Call(_) | Op::Claim(_), _) | (Op::Output(_), [_]) => ty == Type::VOID,
        (Op::Result(_), &[Type::VOID]) => ty != Type::VOID,
        (Op::Host(_), _) => !ty.is_bool() && !args.contains(&Type::VOID),
        (Op::Wide(op), _) => is_well_typed_wide(op, ty, args),
        _ => false,
    }
}

fn converts(how: Convert, from: Type, to: Type) -> bool {
    match how {
        Convert::ZExt | Convert::SExt => (from.is_int() || from.is_bool()) && to.is_int() && from.bits() < to.bits(),
        Convert::Trunc => from.is_int() && to.is_int() && from.bits() > to.bits(),
        Convert::Float => from.is_float() && to.is_float(),
        Convert::SToF | Convert::UToF => from.is_int() && to.is_float(),
        Convert::FToS | Convert::FToU => from.is_float() && to.is_int(),
        Convert::Bitcast => from.bits() == to.bits() && to.bits() >= 8,
    }
}

fn is_well_typed_wide(op: WideOp, ty: Type, args: &[Type]) -> bool {
    let masks = |rest: &[Type], data: Type| rest.is_empty() || rest == [data.with_scalar(Type::BOOL)];
    match (op, args) {
        (WideOp::Splat, &[a]) => a == ty.lane() && ty.is_vector(),
        (WideOp::First, &[a]) => a.lane() == ty,
        (WideOp::Permute(_) | WideOp::MulLowHalves, _) => args == [ty; 2],
        (WideOp::Lookup, &[a, indices]) => a == ty && indices == ty.with_scalar(Type::I32),
        (WideOp::Lookup, &[a, b, indices]) => [a, b] == [ty; 2] && indices == ty.with_scalar(Type::I32),
        (WideOp::LoadPiece(_), _) => args == [Type::PTR, ty],
        (WideOp::Prefetch(_), &[Type::PTR]) => true,
        (WideOp::StorePiece(_), &[Type::PTR, vector]) => vector.is_vector(),
        (WideOp::MaskBits, &[a]) => a.is_bool() && ty == Type::I32,
        (WideOp::Half(_), &[a]) => a == ty.with_lanes(ty.lanes * 2),
        (WideOp::Concat, _) => args == [ty.with_lanes(ty.lanes / 2); 2],
        (WideOp::FromHalf, &[a]) => a == ty.with_scalar(Type::I32) && ty.lane() == Type::F32,
        (WideOp::ToHalf, &[a]) => a == ty.with_scalar(Type::F32) && ty.lane() == Type::I32,
        (WideOp::Chop, &[a]) => a.lanes == ty.lanes && converts(Convert::FToS, a, ty),
        (WideOp::CallHost(_), &[Type::PTR]) => ty == Type::I64,
        (WideOp::Load(_), [Type::PTR, rest @ ..]) => masks(rest, ty),
        (WideOp::Store(_), [Type::PTR, value, rest @ ..]) => masks(rest, *value),
        (WideOp::Gather { .. }, &[Type::PTR, indices, mask]) => indices.lanes == ty.lanes && masks(&[mask], ty),
        (WideOp::Scatter { .. }, &[Type::PTR, indices, value, mask]) => {
            indices.lanes == value.lanes && masks(&[mask], value)
        }
        _ => false,
    }
}
