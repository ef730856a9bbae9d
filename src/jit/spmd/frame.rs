//! Where the private objects of one vector of work-items lie.
//!
//! An object whose address stays in sight, and that is accessed in elements of one size, is interleaved: element
//! `i` of all lanes is one vector. Any other lies whole, lane after lane.

use cranelift_entity::SecondaryMap;

use crate::ir::{Function, Op, Slot, Value};
use crate::jit::opt::objects::{Object, Objects};

#[derive(Default)]
pub struct Frame {
    /// Each object's offset, and the bytes from one lane's object to the next lane's.
    places: SecondaryMap<Slot, (u64, u64)>,
    pub bytes: u64,
    /// The objects that lie whole. Among them is each whose address any of the functions lets out of sight.
    pub whole: Vec<Slot>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Layout {
    #[default]
    Unused,
    /// It has been met, but not accessed.
    Open,
    Interleaved(u32),
    Whole,
}

/// The alignment of frames, and the most that an object in one can have.
pub const FRAME_ALIGN: u64 = 128;

impl Frame {
    /// Lays out the objects that `functions` share, and spreads the addresses of those that it interleaves.
    pub fn lay_out(functions: &mut [Function], lanes: u8) -> Frame {
        let objects: Vec<_> = functions.iter().map(Objects::new).collect();
        let layouts = layouts(functions, &objects);
        let (mut frame, mut align) = (Frame::default(), 64);
        for (slot, &layout) in layouts.iter().filter(|(_, layout)| **layout != Layout::Unused) {
            let data = &functions[0].slots[slot];
            frame.whole.extend((layout == Layout::Whole).then_some(slot));
            let size = data.size.max(1).next_multiple_of(data.align.max(1).into());
            let step = if let Layout::Interleaved(element) = layout { element.into() } else { size };
            align = align.max(data.align.into());
            let offset = frame.bytes.next_multiple_of(u64::from(data.align).max(4 * u64::from(lanes)));
            frame.places[slot] = (offset, step);
            frame.bytes = offset + size.next_multiple_of(step) * u64::from(lanes);
        }
        frame.bytes = frame.bytes.next_multiple_of(align);
        for (function, objects) in functions.iter_mut().zip(&objects) {
            for value in function.placed().collect::<Vec<_>>() {
                if let Some(slot) = slot_behind(function, objects, value)
                    && let Layout::Interleaved(_) = layouts[slot]
                {
                    match &mut function.insts[value].op {
                        Op::Offset { scale } => *scale *= u32::from(lanes),
                        Op::Load(access) | Op::Store(access) => access.offset *= i32::from(lanes),
                        _ => {}
                    }
                }
            }
        }
        frame
    }

    pub fn offset(&self, slot: Slot) -> u64 {
        self.places[slot].0
    }

    pub fn lane_step(&self, slot: Slot) -> u64 {
        self.places[slot].1
    }
}

/// The element size of each object that can be interleaved.
pub fn element_sizes(functions: &[Function]) -> impl Fn(Slot) -> Option<u32> + use<> {
    let layouts = layouts(functions, &functions.iter().map(Objects::new).collect::<Vec<_>>());
    move |slot| if let Layout::Interleaved(element) = layouts[slot] { Some(element) } else { None }
}

/// The private object that an instruction's first operand points into.
fn slot_behind(function: &Function, objects: &Objects, value: Value) -> Option<Slot> {
    match objects.of(*function.args(value).first()?) {
        Object::Private(slot) => Some(slot),
        _ => None,
    }
}

fn layouts(functions: &[Function], objects: &[Objects]) -> SecondaryMap<Slot, Layout> {
    let mut layouts = SecondaryMap::<Slot, Layout>::new();
    // The bits of every distance that is added to a pointer into the object.
    let mut distances = SecondaryMap::<Slot, u64>::new();
    for (function, objects) in functions.iter().zip(objects) {
        for value in function.uses() {
            match function.op(value) {
                Op::SlotAddr(slot) if objects.escapes(slot) => layouts[slot] = Layout::Whole,
                Op::SlotAddr(slot) if layouts[slot] == Layout::Unused => layouts[slot] = Layout::Open,
                _ => {}
            }
        }
        for value in function.placed() {
            let Some(slot) = slot_behind(function, objects, value) else { continue };
            let args = function.args(value);
            let (distance, reach) = match function.op(value) {
                Op::Offset { scale } => (u64::from(scale).wrapping_mul(function.as_const(args[1]).unwrap_or(1)), scale),
                Op::Load(access) | Op::Store(access) => {
                    let element = Layout::Interleaved(function.ty(args.get(1).copied().unwrap_or(value)).bytes());
                    layouts[slot] =
                        if [Layout::Open, element].contains(&layouts[slot]) { element } else { Layout::Whole };
                    (access.offset as u64, access.offset.unsigned_abs())
                }
                _ => continue,
            };
            distances[slot] |= distance | u64::from(reach >= 1 << 24);
        }
    }
    for (slot, layout) in layouts.iter_mut() {
        if let Layout::Interleaved(element) = *layout
            && !distances[slot].is_multiple_of(element.into())
        {
            *layout = Layout::Whole;
        }
    }
    layouts
}
