//! Where a thread is in its launch. The code keeps this up to date, so that a fault can be traced to its items.

use std::mem::offset_of;

use crate::ir::{Emit, Input, Type, Value, WideAccess, WideOp};

/// It lies at the start of scratch memory, in the margin that no object uses.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Cursor {
    pub(in crate::jit) task: [u64; 3],
    /// The first of the items that run together.
    pub(in crate::jit) item: [u32; 3],
}

impl Cursor {
    pub(in crate::jit) fn mark_task(e: &mut impl Emit, axis: usize, coordinate: Value) {
        mark(e, offset_of!(Cursor, task), axis, coordinate);
    }

    pub(in crate::jit) fn mark_item(e: &mut impl Emit, axis: usize, coordinate: Value) {
        mark(e, offset_of!(Cursor, item), axis, coordinate);
    }
}

fn mark(e: &mut impl Emit, field: usize, axis: usize, coordinate: Value) {
    let (scratch, bytes) = (e.input(Input::Scratch, Type::PTR), e.ty(coordinate).bytes());
    let place = WideAccess { offset: (field + axis * bytes as usize) as i32, bytes: bytes as u8 };
    e.wide(WideOp::Store(place), Type::VOID, &[scratch, coordinate]);
}
