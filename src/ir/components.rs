//! What both front ends do with the components of a source-level vector, each of which is a value of its own.

use super::{Builder, Emit, Type, Value, Values};

impl Builder {
    /// The same bits as `count` values of type `to`, lowest first. Bits that `values` lack are undefined.
    pub fn reinterpret(&mut self, values: &[Value], to: Type, count: usize) -> Values {
        let from = self.ty(values[0]);
        let (from_bits, to_bits) = (from.bits() as usize, to.bits() as usize);
        let component = |index: usize| {
            let start = index * to_bits;
            let sources = values.get(start / from_bits..).unwrap_or_default();
            if let ([source, ..], true) = (sources, from_bits == to_bits) {
                return self.bitcast(*source, to);
            }
            let mut joined = None;
            for (position, &source) in sources.iter().take(to_bits.div_ceil(from_bits)).enumerate() {
                let mut piece = self.bitcast(source, from.as_int());
                if !start.is_multiple_of(from_bits) {
                    piece = self.lshr(piece, (start % from_bits) as u64);
                }
                piece = self.resize(piece, to.as_int(), false);
                joined = Some(joined.map_or(piece, |low| {
                    let high = self.shl(piece, (position * from_bits) as u64);
                    self.or(low, high)
                }));
            }
            match joined {
                Some(bits) => self.bitcast(bits, to),
                None => self.undef(to),
            }
        };
        (0..count).map(component).collect()
    }

    /// The component at `index`, or the first if there is none.
    pub fn extract(&mut self, values: &[Value], index: Value) -> Value {
        (1_u32..).zip(&values[1..]).fold(values[0], |others, (position, &value)| {
            let is_chosen = self.equal(index, position);
            self.select(is_chosen, value, others)
        })
    }

    /// The components, with `new` in place of the one at `index`.
    pub fn insert(&mut self, values: &[Value], index: Value, new: Value) -> Values {
        let replace = |(position, &old): (u32, &Value)| {
            let is_chosen = self.equal(index, position);
            self.select(is_chosen, new, old)
        };
        (0..).zip(values).map(replace).collect()
    }
}
