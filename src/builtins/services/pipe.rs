//! The code of the pipe functions. A packet travels through a private copy.

use smallvec::smallvec;

use super::Side;
use super::request::{COMMIT, RESERVE, TRANSFER};
use crate::builtins::{Dialect, Element, Number, Ty, barrier, resolve};
use crate::ir::{
    Access, Builder, Claim, Emit, MemoryOrder, Module, Op, Ordering, Scope, Space, Type, UniformOperand, Value, Values,
};

/// A packet of more pieces is copied by a loop, and the checks do not ask whether any of it is set.
const UNROLLED_PIECES: u64 = 16;

/// Copies between the program's memory and a private object.
pub fn copy(b: &mut Builder, to: (Value, Access), from: (Value, Access), (bytes, align): (u64, u32)) -> Values {
    let piece = 1 << (bytes | u64::from(align) | 8).trailing_zeros();
    if bytes / piece > UNROLLED_PIECES {
        b.copy_bytes(to, Some(from), bytes, align);
        return Values::new();
    }
    let copy_piece = |offset: u64| {
        let value = b.load(Type::int(8 * piece as u32), from.0, from.1.at(offset as i32));
        b.store(to.0, value, to.1.at(offset as i32).raw());
        value
    };
    (0..bytes).step_by(piece as usize).map(copy_piece).collect()
}

pub fn transfer(b: &mut Builder, side: Side, layout @ (bytes, align): (u64, u32), args: &[Value]) -> Value {
    let packet = (b.slot("packet", bytes.max(1), align), Access::new(Space::Private));
    // A packet that is written may be a struct with padding.
    let memory = (args[args.len() - 1], Access { is_member: side == Side::Write, ..Access::new(Space::Generic) });
    match side {
        // For the checks, which do not see the runtime set it.
        Side::Read => b.copy_bytes(packet, None, bytes, align),
        Side::Write => {
            let pieces = copy(b, packet, memory, layout);
            if !pieces.is_empty() {
                b.claim(Claim::Copied, &pieces);
            }
        }
    }
    let [to, size, no, yes] = [side as u64, bytes, 0, 1].map(|number| b.constant(Type::I64, number));
    let place = if let [_, reservation, index, _] = *args { [yes, reservation, index] } else { [no; 3] };
    let status = TRANSFER.ask(b, &[&[to, args[0], packet.0, size], &place[..]].concat());
    if side == Side::Read {
        let has_read = b.equal(status, 0);
        b.when(has_read, |b| _ = copy(b, memory, packet, layout));
    }
    status
}

/// Neither `CLK_NULL_RESERVE_ID`, which has all bits set, nor SPIR-V's null is a reservation.
pub fn is_valid(b: &mut Builder, reservation: Value) -> Value {
    let next = b.add(reservation, 1);
    b.ugt(next, 1)
}

fn call(module: &mut Module, b: &mut Builder, name: &str, args: &[(Element, Value)]) -> Value {
    let types: Vec<_> = args.iter().map(|&(element, _)| Ty::Number(Number { element, width: 1 })).collect();
    let values: Vec<Values> = args.iter().map(|&(_, value)| smallvec![value]).collect();
    let result = resolve(name, &types, Dialect::default()).expect("the table has it").emit(module, b, &values)[0];
    b.is_implicit = true;
    result
}

/// Runs `body` in the first work-item of the scope.
fn once(module: &mut Module, b: &mut Builder, scope: Scope, body: impl FnOnce(&mut Builder)) {
    let id =
        call(module, b, if scope == Scope::SubGroup { "get_sub_group_local_id" } else { "get_local_linear_id" }, &[]);
    let is_first = b.equal(id, 0);
    b.when(is_first, body);
}

fn claim_agreement(b: &mut Builder, scope: Scope, args: &[Value]) {
    args.iter().for_each(|&operand| b.claim(Claim::Uniform(scope, UniformOperand::Reservation), &[operand]));
}

pub fn reserve(module: &mut Module, b: &mut Builder, (side, scope): (Side, Scope), args: &[Value]) -> Value {
    let to = b.constant(Type::I64, side as u64);
    let ask = |b: &mut Builder| b.emit(Op::Host(&RESERVE.0), Type::I64, &[to, args[0], args[1]]);
    if scope == Scope::WorkItem {
        return ask(b);
    }
    let zero = b.constant(Type::I64, 0);
    let reservation = b.variable(zero);
    once(module, b, scope, |b| {
        let answer = ask(b);
        b.set(reservation, answer);
    });
    claim_agreement(b, scope, args);
    let (name, id) = if scope == Scope::SubGroup {
        ("sub_group_broadcast", Element::UInt)
    } else {
        ("work_group_broadcast", Element::ULong)
    };
    let operands = [(Element::ULong, b.get(reservation)), (id, b.constant(id.ir(), 0))];
    call(module, b, name, &operands)
}

pub fn commit(module: &mut Module, b: &mut Builder, (side, scope): (Side, Scope), args: &[Value]) {
    let operands = [b.constant(Type::I64, side as u64), args[0], args[1]];
    if scope == Scope::WorkItem {
        COMMIT.ask(b, &operands);
        return;
    }
    claim_agreement(b, scope, args);
    if scope == Scope::WorkGroup {
        b.claim(Claim::Collective(scope), &[]);
    }
    // All must be done with their packets. OpenCL promises no order of memory here.
    barrier(b, scope, Ordering { local: false, global: false, image: false, order: MemoryOrder::AcqRel, scope });
    once(module, b, scope, |b| _ = COMMIT.ask(b, &operands));
}
