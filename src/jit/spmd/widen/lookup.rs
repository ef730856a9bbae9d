//! Widens a load from a small table: all of the table is read, and shuffles pick each lane's word.

use super::Widener;
use super::forms::Indexed;
use super::memory::{place, read};
use crate::ir::{Access, Emit, Type, Value, WideOp};
use crate::jit::spmd::cost::lookup::Table;

impl Widener<'_, '_> {
    /// Idle lanes need no mask, since no index leads outside the table.
    pub(super) fn look_up(&mut self, table: Table, at: Indexed, access: Access, ty: Type) -> Value {
        let object = self.scalar(table.object, 0);
        let [base, start] = [at.base, object].map(|pointer| self.b.bitcast(pointer, Type::I64));
        let distance = self.b.sub(base, start);
        let distance = self.b.resize(distance, Type::I32, false);
        let distance = self.b.add(distance, access.offset.wrapping_sub_unsigned(table.start));
        let (unit, word) = (if at.scale.is_multiple_of(4) && ty.bytes() == 4 { 4 } else { 1 }, self.b.ty(at.index));
        let (distance, scaled) = (self.b.ashr(distance, u32::ilog2(unit)), self.b.mul(at.index, at.scale / unit));
        let distance = self.b.splat(distance, ty.lanes);
        let position = self.b.add(scaled, distance);
        let index = self.b.lshr(position, u32::ilog2(4 / unit));

        let together = if self.unit.target.has_paired_lookup() { 2 } else { 1 };
        let mut found = Vec::new();
        for first in (0..table.vectors).step_by(together as usize) {
            let parts = first..table.vectors.min(first + together);
            let mut args: Vec<_> = parts.map(|part| self.table_vector(table, object, part, word)).collect();
            args.push(index);
            found.push(self.b.wide(WideOp::Lookup, word, &args));
        }
        let mut bit = together * u32::from(ty.lanes);
        while found.len() > 1 {
            let tested = self.b.and(index, bit);
            let is_later = self.b.unequal(tested, 0);
            found = found.chunks(2).map(|pair| self.b.select(is_later, pair[pair.len() - 1], pair[0])).collect();
            bit *= 2;
        }
        if ty.bytes() == 4 { self.b.bitcast(found[0], ty) } else { self.narrow_lanes(found[0], position, ty) }
    }

    fn table_vector(&mut self, table: Table, object: Value, part: u32, ty: Type) -> Value {
        let offset = (table.start + part * 4 * u32::from(ty.lanes)) as i32;
        let Some(words) = table.last_words.filter(|_| part + 1 == table.vectors) else {
            return read(self.b, ty, object, offset);
        };
        let lanes = self.b.lanes(ty, |lane| lane);
        let exists = self.b.slt(lanes, words);
        self.b.wide(WideOp::Load(place(ty, offset)), ty, &[object, exists])
    }
}
