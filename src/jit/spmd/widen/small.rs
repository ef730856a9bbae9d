//! Widens the accesses to a small private array whose index differs between lanes. The array is interleaved, so each
//! element is a vector, and going through all of them beats a gather or a scatter.
//!
//! ```text
//! x = load a[i]      ->      x = select (i == 2), a[2], (select (i == 1), a[1], a[0])
//! ```

use super::Widener;
use super::forms::Indexed;
use super::memory::{read, write};
use crate::ir::{Access, Convert, Emit, Type, Value};
use crate::jit::spmd::cost::lookup::small_array;

/// The address of an element's vector, and the lanes that access it.
pub struct Row(Value, Value);

impl Widener<'_, '_> {
    pub(super) fn rows_of_small_array(&mut self, value: Value, access: Access, copy: usize) -> Option<Vec<Row>> {
        let (pointer, frame) = (self.source.args(value)[0], self.around.frame);
        let slot = self.objects.slot_of(pointer).filter(|_| self.items() > 1)?;
        let bytes = frame.elements[slot]?;
        let count = small_array(self.source, value, slot, bytes)?;
        let Indexed { base, index, scale, .. } = self.indexed(pointer, copy)?;
        let start = self.b.offset(self.around.frame_address, frame.offset(slot) + copy as u64 * frame.bytes, 1);
        let [base_bits, start_bits] = [base, start].map(|address| self.b.bitcast(address, Type::I64));
        let lead = self.b.sub(base_bits, start_bits);
        let lead = self.b.convert(Convert::Trunc, lead, Type::I32);
        let (lead, scaled) = (self.b.add(lead, access.offset), self.b.mul(index, scale));
        let lead = self.b.splat(lead, self.lanes());
        let (distance, row_bytes) = (self.b.add(scaled, lead), bytes * u32::from(self.lanes()));
        let element = self.b.lshr(distance, row_bytes.ilog2());
        let row = |at: u32| Row(self.b.offset(start, at * row_bytes, 1), self.b.equal(element, at));
        Some((0..count).map(row).collect())
    }

    pub(super) fn select_row(&mut self, rows: &[Row], ty: Type) -> Value {
        let first = read(self.b, ty, rows[0].0, 0);
        rows[1..].iter().fold(first, |others, &Row(address, is_meant)| {
            let own = read(self.b, ty, address, 0);
            self.b.select(is_meant, own, others)
        })
    }

    pub(super) fn update_rows(&mut self, rows: &[Row], value: Value, mask: Value) {
        for &Row(address, is_meant) in rows {
            let (old, changes) = (read(self.b, self.b.ty(value), address, 0), self.b.and(mask, is_meant));
            let new = self.b.select(changes, value, old);
            write(self.b, address, 0, new);
        }
    }
}
