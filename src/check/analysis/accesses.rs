//! Puts the accesses that a front end has made of one vector together again, so that they are checked as one.

use super::image_calls::ImageCall;
use crate::ir::{Access, AtomicOp, Function, Module, Op, Role, Scope, Space, Value, Values};

/// One atomic operation, or loads or stores of consecutive bytes.
#[derive(Clone, Copy)]
pub struct AccessRun<'a> {
    pub members: &'a [Value],
    pub pointer: Value,
    /// That of the first member.
    pub access: Access,
    pub bytes: u32,
    pub reads: bool,
    pub writes: bool,
    pub atomic: Option<AtomicOp>,
    /// Within which it is atomic, if it is.
    pub scope: Scope,
}

/// The value that an access moves, or an atomic operation's old one.
pub fn data(function: &Function, access: Value) -> Value {
    if let Op::Store(_) = function.op(access) { function.args(access)[1] } else { access }
}

/// Cuts a block's instructions into runs, and single instructions of other kinds.
pub fn pieces<'a>(function: &Function, insts: &'a [Value]) -> Vec<&'a [Value]> {
    let continues = |&before: &Value, &after: &Value| {
        let (a, b) = (&function.insts[before], &function.insts[after]);
        let ((Op::Load(first), Op::Load(second)) | (Op::Store(first), Op::Store(second))) = (a.op, b.op) else {
            return false;
        };
        let end = i64::from(first.offset) + i64::from(function.accessed_type(before).bytes());
        (a.args[0], a.span, end) == (b.args[0], b.span, second.offset.into())
    };
    insts.chunk_by(continues).collect()
}

impl<'a> AccessRun<'a> {
    pub fn of(function: &Function, members: &'a [Value]) -> Option<AccessRun<'a>> {
        let bytes = || members.iter().map(|&member| function.accessed_type(member).bytes()).sum::<u32>();
        let (access, reads, writes, atomic) = match function.op(members[0]) {
            Op::Load(access) => (access, true, false, None),
            Op::Store(access) => (access, false, true, None),
            Op::Atomic(atomic) => {
                let access = Access { align: bytes() as u8, ..Access::new(atomic.space) };
                (access, atomic.op != AtomicOp::Exchange, atomic.op != AtomicOp::Load, Some(atomic.op))
            }
            _ => return None,
        };
        Some(AccessRun {
            members,
            pointer: function.args(members[0])[0],
            access,
            bytes: bytes(),
            reads,
            writes,
            atomic,
            scope: if let Op::Atomic(atomic) = function.op(members[0]) { atomic.scope } else { Scope::AllDevices },
        })
    }
}

/// What the points-to analysis needs to know of an access, an asynchronous copy or a use of a texel.
pub struct Use {
    pub instruction: Value,
    pub pointer: Value,
    /// Its distance from the pointer, and its size. Those of a copy are not known.
    pub extent: Option<(i32, u32)>,
    /// Those of a texel, whose pointer is its image's descriptor.
    pub coordinates: Values,
    pub space: Space,
    pub reads: bool,
    pub writes: bool,
    pub atomic: Option<AtomicOp>,
    /// Within which it is atomic, if it is.
    pub scope: Scope,
    pub sizes: u32,
    pub scalar_bytes: u32,
    pub is_member: bool,
}

pub fn uses(module: &Module, function: &Function) -> Vec<Use> {
    let mut uses = Vec::new();
    for members in function.blocks.values().flat_map(|block| pieces(function, &block.insts)) {
        if let Some(AccessRun { pointer, access, bytes, reads, writes, atomic, scope, .. }) =
            AccessRun::of(function, members)
        {
            let scalar_bytes = function.accessed_type(members[0]).bytes();
            let sizes = bytes | u32::from(access.align);
            uses.push(Use {
                instruction: members[0],
                pointer,
                extent: Some((access.offset, bytes)),
                coordinates: Values::new(),
                scope,
                space: access.space,
                reads: reads || atomic.is_some(),
                writes,
                atomic,
                sizes,
                scalar_bytes,
                is_member: access.is_member,
            });
        } else if let Some(call) = ImageCall::of(module, function, members[0]) {
            uses.push(Use {
                instruction: members[0],
                pointer: call.descriptor,
                extent: Some((0, 1)),
                coordinates: call.coordinates.into(),
                scope: Scope::AllDevices,
                space: Space::Global,
                reads: !call.writes(),
                writes: call.writes(),
                atomic: None,
                sizes: 0,
                scalar_bytes: 0,
                is_member: false,
            });
        } else if let Op::Call(callee) = function.op(members[0])
            && let Some(Role::AsyncCopy { element_bytes, is_to_local }) = module.functions[callee].role
        {
            for (&pointer, writes) in function.args(members[0]).iter().zip([true, false]) {
                let space = if writes == is_to_local { Space::Local } else { Space::Global };
                uses.push(Use {
                    instruction: members[0],
                    pointer,
                    extent: None,
                    coordinates: Values::new(),
                    scope: Scope::AllDevices,
                    space,
                    reads: !writes,
                    writes,
                    atomic: None,
                    sizes: element_bytes.into(),
                    scalar_bytes: 8,
                    is_member: false,
                });
            }
        }
    }
    uses
}
