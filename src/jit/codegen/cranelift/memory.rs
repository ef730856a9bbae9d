//! Loads, stores and atomics. A gather or a scatter goes lane by lane, and sends idle lanes to a harmless place.

use cranelift_codegen::ir::{self as clif, AtomicRmwOp, InstBuilder, MemFlagsData, types};

use super::IS_AARCH64;
use super::translate::{Translator, clif_type};
use crate::ir::{AtomicOp, Type, Value, WideOp};

/// Not aligned, and it may fault.
const FLAGS: MemFlagsData = MemFlagsData::new();

impl Translator<'_> {
    pub(super) fn access(&mut self, op: WideOp, ty: Type, args: &[Value]) -> Option<clif::Value> {
        let pointer = self.get(args[0]);
        match op {
            WideOp::Load(place) => return Some(self.load(clif_type(ty), place.bytes, pointer, place.offset)),
            WideOp::Store(place) => {
                let value = self.get(args[1]);
                self.store(value, place.bytes, pointer, place.offset);
            }
            WideOp::Gather { place, scale } => {
                // As floats, the lanes never pass through an integer register.
                let (whole, lane) = match place.bytes {
                    4 => (types::F32X4, types::F32),
                    8 => (types::F64X2, types::F64),
                    _ => (clif_type(ty), clif_type(ty.lane())),
                };
                let mut gathered = None;
                for (index, address) in (0..).zip(self.addresses(pointer, place.offset, scale, args[1], args[2])) {
                    let one = self.load(lane, place.bytes, address, 0);
                    gathered = Some(match gathered {
                        None => self.b.ins().scalar_to_vector(whole, one),
                        Some(lower) => self.b.ins().insertlane(lower, one, index),
                    });
                }
                return gathered.map(|gathered| self.cast(gathered, clif_type(ty)));
            }
            WideOp::Scatter { place, scale } => {
                let values = self.get(args[2]);
                for (lane, address) in (0..).zip(self.addresses(pointer, place.offset, scale, args[1], args[3])) {
                    let one = self.b.ins().extractlane(values, lane);
                    self.store(one, place.bytes, address, 0);
                }
            }
            _ => unreachable!("{op:?} is no access"),
        }
        None
    }

    fn addresses(
        &mut self,
        pointer: clif::Value,
        offset: i32,
        scale: u8,
        indices: Value,
        mask: Value,
    ) -> Vec<clif::Value> {
        let (ty, is_full) = (self.source.ty(indices), self.source.as_const(mask) == Some(1));
        let (base, indices) = (self.b.ins().iadd_imm_s(pointer, i64::from(offset)), self.get(indices));
        let live = (!is_full).then(|| {
            let (bits, step) = if IS_AARCH64 {
                (self.packed_mask(mask), 64 / ty.lanes)
            } else {
                let mask = self.get(mask);
                (self.b.ins().vhigh_bits(types::I32, mask), 1)
            };
            (bits, step, self.b.ins().stack_addr(types::I64, self.sink, 0))
        });
        let address = |lane: u8| {
            let index = self.b.ins().extractlane(indices, lane);
            let index = if ty.bits() == 32 { self.b.ins().sextend(types::I64, index) } else { index };
            let address = self.offset(base, index, scale.into());
            let Some((bits, step, sink)) = live else { return address };
            let bit = self.b.ins().band_imm_u(bits, 1 << (lane * step));
            self.b.ins().select(bit, address, sink)
        };
        (0..ty.lanes).map(address).collect()
    }

    fn load(&mut self, ty: clif::Type, bytes: u8, pointer: clif::Value, offset: i32) -> clif::Value {
        match (bytes, ty.is_vector()) {
            (1, false) => self.b.ins().uload8(ty, FLAGS, pointer, offset),
            (2, false) => self.b.ins().uload16(ty, FLAGS, pointer, offset),
            (2, true) => self.b.ins().uload16x4(FLAGS, pointer, offset),
            (1, true) => {
                let word = self.b.ins().load(types::I32, FLAGS, pointer, offset);
                let words = self.b.ins().scalar_to_vector(types::I32X4, word);
                let packed = self.cast(words, types::I8X16);
                let halves = self.b.ins().uwiden_low(packed);
                self.b.ins().uwiden_low(halves)
            }
            _ => self.b.ins().load(ty, FLAGS, pointer, offset),
        }
    }

    fn store(&mut self, value: clif::Value, bytes: u8, pointer: clif::Value, offset: i32) {
        match (bytes, self.b.func.dfg.value_type(value).is_vector()) {
            (1, false) => self.b.ins().istore8(FLAGS, value, pointer, offset),
            (2, false) => self.b.ins().istore16(FLAGS, value, pointer, offset),
            (1 | 2, true) => {
                // Narrow lanes have zeros above them, so they never saturate.
                let mut packed = self.b.ins().unarrow(value, value);
                if bytes == 1 {
                    packed = self.b.ins().unarrow(packed, packed);
                }
                let pieces = self.cast(packed, if bytes == 1 { types::I32X4 } else { types::I64X2 });
                let piece = self.b.ins().extractlane(pieces, 0);
                self.b.ins().store(FLAGS, piece, pointer, offset)
            }
            _ => self.b.ins().store(FLAGS, value, pointer, offset),
        };
    }

    pub(super) fn atomic(&mut self, op: AtomicOp, ty: clif::Type, args: &[clif::Value]) -> clif::Value {
        let op = match op {
            AtomicOp::Load => return self.b.ins().atomic_load(ty, FLAGS, args[0]),
            AtomicOp::CompareExchange => return self.b.ins().atomic_cas(FLAGS, args[0], args[1], args[2]),
            AtomicOp::Exchange => AtomicRmwOp::Xchg,
            AtomicOp::Add => AtomicRmwOp::Add,
            AtomicOp::And => AtomicRmwOp::And,
            AtomicOp::Or => AtomicRmwOp::Or,
            AtomicOp::Xor => AtomicRmwOp::Xor,
            AtomicOp::SMin => AtomicRmwOp::Smin,
            AtomicOp::SMax => AtomicRmwOp::Smax,
            AtomicOp::UMin => AtomicRmwOp::Umin,
            AtomicOp::UMax => AtomicRmwOp::Umax,
            AtomicOp::FAdd | AtomicOp::FMin | AtomicOp::FMax => unreachable!("widening makes a loop of {op:?}"),
        };
        self.b.ins().atomic_rmw(ty, FLAGS, op, args[0], args[1])
    }
}
