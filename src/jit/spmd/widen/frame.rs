//! Where the private objects of one vector of work-items lie. One that is not interleaved lies whole, lane after lane.

use cranelift_entity::SecondaryMap;

use crate::ir::{Function, Slot};
use crate::jit::spmd::analysis::usage::{Elements, Usages};

pub struct Frame {
    /// Each object's offset, and the bytes from one lane's object to the next lane's.
    places: SecondaryMap<Slot, (u64, u64)>,
    pub bytes: u64,
    /// What the frame's address must be a multiple of, for each object to have the alignment that it asks for.
    pub align: u64,
    pub elements: Elements,
    /// The objects whose addresses any of the frame's functions lets out of sight.
    pub escaped: Vec<Slot>,
}

impl Frame {
    pub fn lay_out(function: &Function, usages: &Usages, lanes: u8) -> Frame {
        let mut frame =
            Frame { places: SecondaryMap::new(), bytes: 0, align: 64, elements: Elements::new(), escaped: Vec::new() };
        for (slot, data) in function.slots.iter().filter(|&(slot, _)| usages[slot].is_named) {
            frame.escaped.extend(usages[slot].is_out_of_sight.then_some(slot));
            frame.elements[slot] = usages[slot].element();
            let size = data.size.max(1).next_multiple_of(data.align.max(1).into());
            let step = frame.elements[slot].map_or(size, u64::from);
            frame.align = frame.align.max(data.align.into());
            // Whole vectors are read from it, across the lanes' objects or along a long one.
            let vector = if size >= 64 { 64 } else { 4 * u64::from(lanes) };
            let offset = frame.bytes.next_multiple_of(u64::from(data.align).max(vector));
            frame.places[slot] = (offset, step);
            frame.bytes = offset + size.next_multiple_of(step) * u64::from(lanes);
        }
        frame.bytes = frame.bytes.next_multiple_of(frame.align);
        frame
    }

    pub fn offset(&self, slot: Slot) -> u64 {
        self.places[slot].0
    }

    pub fn lane_step(&self, slot: Slot) -> u64 {
        self.places[slot].1
    }
}
