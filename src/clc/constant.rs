//! Constant evaluation. Each node is folded as it is made, so nothing here walks a whole expression.

use smallvec::{SmallVec, smallvec};

use super::integer::{Integer, words};
use super::limits::with_stack;
use super::tree::{Data, GlobalId, Initializer, Kind, Node, Program};
use super::types::Type;
use crate::builtins::Element;
use crate::ir::eval::{self, evaluate};
use crate::ir::{self, Binary, Cond, Convert, Op, Unary};

type Bits = SmallVec<[u64; 4]>;

/// An object, or none for a number that was cast to a pointer, and an offset.
type ConstantAddress = (Option<GlobalId>, i64);

impl<'a> Program<'a> {
    /// The value of an operation whose operands are constants.
    pub fn fold(&self, kind: Kind<'a>, ty: Type<'a>) -> Option<Bits> {
        let (lane, count) = ty.components();
        match kind {
            Kind::Load(place) => self.load(place),
            Kind::Convert(operand) if let Type::Int128(to) = ty => Some(bits_of(to_int128(operand, to.is_signed)?)),
            Kind::Convert(operand)
            | Kind::Count(_, operand)
            | Kind::Binary(_, operand, _)
            | Kind::Compare(_, _, operand, _)
                if let Type::Int128(_) = operand.ty =>
            {
                fold_int128(kind, operand.exact_integer()?, ty)
            }
            Kind::Swizzle(vector, lanes) => {
                let bits = vector.constant()?;
                Some(lanes.iter().map(|&lane| bits.get(usize::from(lane)).copied().unwrap_or(0)).collect())
            }
            Kind::Convert(pointer) if let (Type::Pointer(_), None) = (pointer.ty, pointer.constant()) => {
                let (None, number) = ty.is_integer().then(|| self.address(pointer))?? else { return None };
                Some(smallvec![cast(number as u64, Element::ULong, ty.number()?.element)?])
            }
            Kind::Convert(operand) => {
                let (bits, from, to) = (operand.constant()?, operand.ty.representation()?, ty.representation()?);
                bits.iter().map(|&bits| cast(bits, from.element, to.element)).collect()
            }
            Kind::Splat(scalar) => Some(smallvec![scalar.constant()?[0]; count]),
            Kind::Reinterpret(operand) => {
                let mut data = Data::default();
                data.write(0, operand.ty, operand.constant()?);
                Some(data.read(0, ty))
            }
            Kind::Vector(parts) => parts.iter().try_fold(Bits::new(), |mut bits, part| {
                bits.extend_from_slice(part.constant()?);
                Some(bits)
            }),
            Kind::Negate(operand) => {
                operand.constant()?.iter().map(|&bits| evaluate(Op::Unary(Unary::FNeg), lane, lane, &[bits])).collect()
            }
            Kind::Count(op, operand) => Some(smallvec![evaluate(Op::Unary(op), lane, lane, operand.constant()?)?]),
            Kind::Binary(op, left, right) => left
                .constant()?
                .iter()
                .zip(right.constant()?)
                .map(|(&a, &b)| evaluate(Op::Binary(op), lane, lane, &[a, b]))
                .collect(),
            Kind::Compare(cond, exchanged, left, right) => {
                let pairs = left
                    .constant()?
                    .iter()
                    .zip(right.constant()?)
                    .map(|(&a, &b)| if exchanged { [b, a] } else { [a, b] });
                let holds = |pair: [u64; 2]| evaluate(Op::Compare(cond), ir::Type::BOOL, left.ty.components().0, &pair);
                pairs.map(|pair| Some(holds(pair)? * lane.all_ones())).collect()
            }
            Kind::Select(&[mask, if_set, if_clear]) => {
                let choices = mask.constant()?.iter().zip(if_set.constant()?.iter().zip(if_clear.constant()?));
                Some(
                    choices
                        .map(|(&bits, (&a, &b))| if mask.ty.components().0.signed(bits) < 0 { a } else { b })
                        .collect(),
                )
            }
            _ => None,
        }
    }

    /// What a place holds that never changes.
    fn load(&self, place: Node<'a>) -> Option<Bits> {
        match place.kind {
            _ if place.place?.is_volatile || place.ty.is_aggregate() => None,
            Kind::Local(local) => self.locals[local].value.map(Bits::from_slice),
            Kind::Swizzle(vector, lanes) => {
                let bits = with_stack(|| self.load(vector))?;
                lanes.iter().map(|&lane| bits.get(usize::from(lane)).copied()).collect()
            }
            _ => {
                let (data, offset) = self.fixed_data(place)?;
                let holds_address =
                    data.addresses.range(offset.saturating_sub(7)..offset + place.ty.stride()).next().is_some();
                (!holds_address).then(|| data.read(offset, place.ty))
            }
        }
    }

    /// The initialiser of the read-only object that contains a place, and the place's offset in it.
    fn fixed_data(&self, place: Node<'a>) -> Option<(&Data, u64)> {
        let (global, offset) = self.location(place)?;
        let (global, offset) = (&self.globals[global?], u64::try_from(offset).ok()?);
        let is_fixed = global.ty.is_read_only() && global.linkage != ir::Linkage::Weak;
        global
            .data
            .as_ref()
            .filter(|_| is_fixed && offset + place.ty.stride() <= global.ty.ty.stride())
            .zip(Some(offset))
    }

    /// Where a place is, if that is known before the program runs.
    fn location(&self, place: Node<'a>) -> Option<ConstantAddress> {
        match place.kind {
            Kind::Global(global) => Some((Some(global), 0)),
            Kind::Deref(pointer) => self.address(pointer),
            Kind::Field(record, offset, _) => Some(moved(self.location(record)?, offset, 1)),
            Kind::Element(array, index) => {
                let index = index.constant()?[0];
                Some(moved(self.location(array)?, index, place.ty.stride()))
            }
            _ => None,
        }
    }

    /// The value of a pointer, if it is an address constant.
    fn address(&self, pointer: Node<'a>) -> Option<ConstantAddress> {
        with_stack(|| match (pointer.kind, pointer.ty) {
            (Kind::Constant(&[bits]), _) => Some((None, bits as i64)),
            (Kind::Address(place), _) => self.location(place),
            (Kind::Convert(operand), _) if matches!(operand.ty, Type::Pointer(_)) => self.address(operand),
            (Kind::Offset(base, index), Type::Pointer(pointee)) => {
                let index = index.constant()?[0];
                Some(moved(self.address(base)?, index, pointee.ty.stride()))
            }
            _ => None,
        })
    }

    /// Writes an initialiser's values from `base` on. The error is the first that is no constant.
    pub fn serialize(&self, initializer: &Initializer<'a>, base: u64, data: &mut Data) -> Result<(), Node<'a>> {
        for &(offset, value) in initializer.parts {
            let offset = base + offset;
            match (value.kind, value.ty) {
                (_, Type::Error) => {}
                (Kind::Constant(bits), _) => data.write(offset, value.ty, bits),
                (Kind::Load(place), _) if let Some((source, start)) = self.fixed_data(place) => {
                    data.copy(offset, source, start..start + value.ty.stride());
                }
                (Kind::Load(place), _) if let Kind::Literal(_, inner) = place.kind => {
                    with_stack(|| self.serialize(inner, offset, data))?
                }
                _ => match self
                    .address(value)
                    .filter(|_| value.ty.size() == Some(8) && value.ty.components().1 == 1)
                    .ok_or(value)?
                {
                    (None, number) => data.write(offset, value.ty, &[number as u64]),
                    (Some(global), addend) => drop(data.addresses.insert(offset, (global, addend))),
                },
            }
        }
        Ok(())
    }
}

fn moved((object, offset): ConstantAddress, steps: u64, stride: u64) -> ConstantAddress {
    (object, offset.wrapping_add(steps.wrapping_mul(stride) as i64))
}

/// A cast of one scalar.
fn cast(bits: u64, from: Element, to: Element) -> Option<u64> {
    let (source, target) = (from.ir(), to.ir());
    let how = match (source.is_float(), target.is_float()) {
        _ if source == target => return Some(bits),
        (true, _) if to == Element::Bool => return evaluate(Op::Compare(Cond::FNe), target, source, &[bits, 0]),
        (false, _) if to == Element::Bool => return Some((bits != 0).into()),
        (false, false) => {
            return Some(if from.is_signed_int() { source.signed(bits) as u64 } else { bits } & target.all_ones());
        }
        (true, true) => Convert::Float,
        (true, false) if to.is_signed_int() => Convert::FToS,
        (true, false) => Convert::FToU,
        (false, true) if from.is_signed_int() => Convert::SToF,
        (false, true) => Convert::UToF,
    };
    evaluate(Op::Convert(how), target, source, &[bits])
}

fn bits_of(int128: u128) -> Bits {
    Bits::from_slice(&words(int128))
}

/// A cast of a scalar.
fn to_int128(operand: Node, is_signed: bool) -> Option<u128> {
    if let Some(value) = operand.exact_integer() {
        return Some(value.bits);
    }
    let number = eval::to_f64(operand.ty.number()?.element.ir(), operand.constant()?[0]);
    Some(if is_signed { number as i128 as u128 } else { number as u128 })
}

/// An operation whose first operand has 128 bits and this value.
fn fold_int128(kind: Kind, value: Integer, ty: Type) -> Option<Bits> {
    let (a, signed) = (value.bits, value.bits as i128);
    let is_negative = value < Integer::ZERO;
    Some(match kind {
        Kind::Binary(op, _, right) => bits_of(binary_int128(op, a, right.exact_integer()?.bits)?),
        Kind::Count(Unary::Clz, _) => bits_of(a.leading_zeros().into()),
        Kind::Count(Unary::Ctz, _) => bits_of(a.trailing_zeros().into()),
        Kind::Count(Unary::Popcount, _) => bits_of(a.count_ones().into()),
        Kind::Compare(cond, exchanged, _, right) => {
            let order = value.cmp(&right.exact_integer()?);
            let order = if exchanged { order.reverse() } else { order };
            let holds = match cond {
                Cond::Eq => order.is_eq(),
                Cond::Ne => order.is_ne(),
                Cond::SLt | Cond::ULt => order.is_lt(),
                _ => order.is_le(),
            };
            smallvec![holds.into()]
        }
        Kind::Convert(_) => smallvec![match ty.number()?.element {
            Element::Bool => (a != 0).into(),
            Element::Float => if is_negative { signed as f32 } else { a as f32 }.to_bits().into(),
            // What `double` has to round is far beyond the range of `half`.
            to if to.is_float() => eval::from_f64(to.ir(), if is_negative { signed as f64 } else { a as f64 }),
            to => a as u64 & to.ir().all_ones(),
        }],
        _ => return None,
    })
}

fn binary_int128(op: Binary, a: u128, b: u128) -> Option<u128> {
    let (signed_a, signed_b, count) = (a as i128, b as i128, b % 128);
    Some(match op {
        Binary::Add => a.wrapping_add(b),
        Binary::Sub => a.wrapping_sub(b),
        Binary::Mul => a.wrapping_mul(b),
        Binary::SDiv => signed_a.checked_div(signed_b).unwrap_or(signed_a) as u128,
        Binary::UDiv => a.checked_div(b).unwrap_or(a),
        Binary::SRem => signed_a.checked_rem(signed_b).unwrap_or(0) as u128,
        Binary::URem => a.checked_rem(b).unwrap_or(0),
        Binary::And => a & b,
        Binary::Or => a | b,
        Binary::Xor => a ^ b,
        Binary::Shl => a << count,
        Binary::LShr => a >> count,
        Binary::AShr => (signed_a >> count) as u128,
        Binary::SMax => signed_a.max(signed_b) as u128,
        _ => return None,
    })
}

impl Data {
    fn put(&mut self, offset: u64, bytes: &[u8]) {
        let range = offset as usize..offset as usize + bytes.len();
        self.bytes.resize(self.bytes.len().max(range.end), 0);
        self.bytes[range].copy_from_slice(bytes);
        while let Some((&covered, _)) = self.addresses.range(offset..offset + bytes.len() as u64).next() {
            self.addresses.remove(&covered);
        }
    }

    fn write(&mut self, offset: u64, ty: Type, components: &[u64]) {
        let size = ty.components().0.bytes() as usize;
        for (index, bits) in components.iter().enumerate() {
            self.put(offset + (index * size) as u64, &bits.to_le_bytes()[..size]);
        }
    }

    fn copy(&mut self, offset: u64, source: &Data, range: std::ops::Range<u64>) {
        let [start, end] = [range.start, range.end].map(|bound| source.bytes.len().min(bound as usize));
        self.put(offset, &source.bytes[start..end]);
        self.addresses
            .extend(source.addresses.range(range.clone()).map(|(at, &address)| (at - range.start + offset, address)));
    }

    fn read(&self, offset: u64, ty: Type) -> Bits {
        let (lane, count) = ty.components();
        let size = lane.bytes() as usize;
        let byte = |at: usize| u64::from(self.bytes.get(offset as usize + at).copied().unwrap_or(0));
        let component =
            |index: usize| (0..size).fold(0, |bits, at| bits | byte(index * size + at) << (8 * at)) & lane.all_ones();
        (0..count).map(component).collect()
    }
}
