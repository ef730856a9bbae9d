//! Widens bundles whose lanes lie anywhere, as the rows of a matrix or the elements of `table[i]` of `float4` do.

use super::Widener;
use super::forms::Form;
use super::memory::{place, read, write};
use crate::ir::{Access, Builder, Emit, Piece, Type, Value, WideOp};
use crate::jit::spmd::analysis::uniformity::Steps;
use crate::jit::spmd::cost::bundling::PIECE;
use crate::opt::analysis::alias::Location;
use crate::opt::analysis::bundles::Bundle;

impl Widener<'_, '_> {
    /// The address of each lane. An idle lane gets one that is harmless to read, if the pointer has no step.
    fn lane_pointers(&mut self, bundle: &Bundle, mask: Value, copy: usize) -> Vec<Value> {
        let (pointer, offset, lanes) = (bundle.extent.pointer, bundle.extent.offset, i64::from(self.lanes()));
        if let Some(step) = self.lane_step(pointer) {
            let first = self.scalar(pointer, copy);
            let first = self.b.offset(first, offset, 1);
            return (0..lanes).map(|lane| self.b.offset(first, lane.wrapping_mul(step), 1)).collect();
        }
        let (base, mut index, scale) = self.scattered_operands(pointer, copy);
        let (ty, mut base) = (self.b.ty(index), self.b.offset(base, offset, 1));
        if !self.is_full(mask) {
            base = self.if_wanted(base, 0, mask);
            index = self.b.select(mask, index, 0);
            let spilled = self.spare(2);
            write(self.b, spilled, 0, index);
            let live = self.b.mask_bits(mask);
            let lane = self.b.ctz(live);
            let lane = self.b.and(lane, lanes - 1);
            let chosen = super::lanewise::element(self.b, spilled, lane, ty);
            let chosen = read(self.b, ty.lane(), chosen, 0);
            let chosen = self.b.splat(chosen, ty.lanes);
            index = self.b.select(mask, index, chosen);
        }
        let spilled = self.spare(2);
        write(self.b, spilled, 0, index);
        let of_lane = |lane| {
            let index = read(self.b, ty.lane(), spilled, lane as i32 * ty.bytes() as i32);
            let index = self.b.resize(index, Type::I64, true);
            self.b.offset(base, index, scale.into())
        };
        (0..lanes).map(of_lane).collect()
    }

    /// The type of one register of a bundle's elements.
    fn register_type(&self, bundle: &Bundle) -> Type {
        Type::int(8 * bundle.bytes).with_lanes(self.lanes() / (bundle.bytes / 4) as u8)
    }

    /// Gives a vector for each element of a piece.
    pub(super) fn load_pieces(&mut self, bundle: &Bundle, mask: Value, copy: usize) -> Vec<Value> {
        let (pointers, ty) = (self.lane_pointers(bundle, mask, copy), self.register_type(bundle));
        let (count, b) = ((PIECE / bundle.bytes) as usize, &mut *self.b);
        let mut registers = Vec::new();
        for pointers in pointers.chunks(ty.lanes.into()) {
            let mut row = |first| {
                let mut row = b.undef(ty);
                for (index, &pointer) in (0..).zip(pointers.iter().skip(first).step_by(count)) {
                    row = match pointers.len() == count {
                        true => read(b, ty, pointer, 0),
                        false => b.wide(WideOp::LoadPiece(Piece { offset: 0, index }), ty, &[pointer, row]),
                    };
                }
                row
            };
            let rows: Vec<_> = (0..count).map(&mut row).collect();
            registers.push(transpose(b, &rows));
        }
        let whole = |field: usize| match &registers[..] {
            [lower, upper] => b.wide(WideOp::Concat, ty.with_lanes(2 * ty.lanes), &[lower[field], upper[field]]),
            _ => registers[0][field],
        };
        (0..count).map(whole).collect()
    }

    /// Loads the words of four neighbouring copies together, as where a tile is read across its rows. Returns whether
    /// that suits the load.
    pub(super) fn load_across_copies(&mut self, value: Value, access: Access) -> bool {
        let (pointer, ty) = (self.source.args(value)[0], self.source.ty(value));
        let Steps { lane: Some(step), copy: Some(4) } = self.uniformity.steps(pointer) else { return false };
        let suits = ty.bytes() == 4
            && step.unsigned_abs() >= PIECE.into()
            && self.copies().is_multiple_of(4)
            && !access.volatile;
        if !suits || !self.masks.iter().all(|&mask| self.is_full(mask)) {
            return false;
        }
        let extent = Location { pointer, offset: access.offset, bytes: PIECE, space: access.space };
        let bundle = Bundle { is_store: false, extent, bytes: 4, members: Vec::new() };
        for copy in (0..self.copies()).step_by(4) {
            for words in self.load_pieces(&bundle, self.masks[copy], copy) {
                let loaded = self.b.bitcast(words, ty);
                self.forms[value].push(Form::Vector(loaded));
            }
        }
        true
    }

    /// All lanes are live.
    pub(super) fn store_pieces(&mut self, bundle: &Bundle, fields: &[Value], copy: usize) {
        let every = self.full_mask();
        let (pointers, ty) = (self.lane_pointers(bundle, every, copy), self.register_type(bundle));
        for (half, pointers) in (0..).zip(pointers.chunks(ty.lanes.into())) {
            let part = |&field| if bundle.bytes == 8 { self.b.wide(WideOp::Half(half), ty, &[field]) } else { field };
            let parts: Vec<_> = fields.iter().map(part).collect();
            let rows = transpose(self.b, &parts);
            for (lane, &pointer) in pointers.iter().enumerate() {
                let (row, index) = (rows[lane % rows.len()], (lane / rows.len()) as u8);
                match pointers.len() == rows.len() {
                    true => write(self.b, pointer, 0, row),
                    false => self.b.wide(WideOp::StorePiece(Piece { offset: 0, index }), Type::VOID, &[pointer, row]),
                };
            }
        }
    }

    pub(super) fn load_pair(&mut self, bundle: &Bundle, mask: Value, copy: usize) -> Vec<Value> {
        let ((base, index, scale), ty) =
            (self.scattered_operands(bundle.extent.pointer, copy), self.vector_type(Type::I64));
        let both =
            self.b.wide(WideOp::Gather { place: place(ty, bundle.extent.offset), scale }, ty, &[base, index, mask]);
        [both, self.b.lshr(both, 32)].map(|long| self.b.resize(long, Type::I32, false)).to_vec()
    }

    pub(super) fn store_pair(&mut self, bundle: &Bundle, fields: &[Value], mask: Value, copy: usize) {
        let (base, index, scale) = self.scattered_operands(bundle.extent.pointer, copy);
        let [low, high] = [0, 1].map(|field| self.b.resize(fields[field], Type::I64, false));
        let high = self.b.shl(high, 32);
        let both = self.b.or(low, high);
        let place = place(Type::I64, bundle.extent.offset);
        self.b.wide(WideOp::Scatter { place, scale }, Type::VOID, &[base, index, both, mask]);
    }
}

/// Transposes the square that lies in each piece of two or four vectors.
fn transpose(b: &mut Builder, rows: &[Value]) -> Vec<Value> {
    let (side, lanes) = (rows.len() as u64, u64::from(b.ty(rows[0]).lanes));
    // The lower half of each piece comes from the first vector, and the upper half from the second.
    let mut shuffle = |[first, second]: [Value; 2], start: u64, step: u64| {
        let from = |within: u64| within / (side / 2) * lanes + start + within % (side / 2) * step;
        b.permute(first, second, |lane| lane - lane % side + from(lane % side))
    };
    if let &[first, second] = rows {
        return vec![shuffle([first, second], 0, 1), shuffle([first, second], 1, 1)];
    }
    let halves = [0, 2].map(|start| [0, 2].map(|row| shuffle([rows[row], rows[row + 1]], start, 1)));
    (0..4).map(|column| shuffle(halves[column / 2], column as u64 % 2, 2)).collect()
}
