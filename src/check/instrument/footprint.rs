//! Makes a traced launch mark the bytes of global memory that it touches. Other launches get no code from here.
//!
//! ```text
//! x = load.i32 p    =>    marks = load.ptr monitor.table[p.object].read
//!                         old = load.i32 marks + p.offset
//!                         if old lacks a mark: store marks + p.offset, four marks
//!                         x = load.i32 p
//! ```
//!
//! The test keeps threads that read the same bytes from fighting over the cache line of their marks.

use std::mem::offset_of;

use super::Instrumenter;
use super::access::CheckedAccess;
use super::images::{SIZES, is_array};
use super::taint::bits_type;
use crate::builtins::image::Descriptor;
use crate::check::analysis::accesses::data;
use crate::check::analysis::points_to::Root;
use crate::check::monitor::footprint::{TABLE_OFFSET, TableEntry};
use crate::check::plan::MarkedUse;
use crate::check::shadow::marks::{MARKED, Mode, PLACES};
use crate::ir::{Access, Builder, Convert, Emit, Function, Op, Role, Space, Type, Unary, Value};

const UNIT_OFFSET: i32 = offset_of!(TableEntry, unit) as i32;

/// An integer of this type with a byte in all its bytes.
fn repeated(byte: u8, ty: Type) -> u64 {
    u64::from_ne_bytes([byte; 8]) >> (64 - 8 * ty.bytes())
}

impl Instrumenter<'_> {
    pub(super) fn mark_access(&mut self, CheckedAccess { flat, run, class, bounds, .. }: CheckedAccess) {
        let mode = match (run.writes, run.atomic) {
            (true, Some(_)) => Mode::Atomic,
            (true, None) => Mode::Write,
            // These are how kernels read what atomic operations write.
            (false, atomic) if atomic.is_some() || run.access.volatile || class.is_swapped => return,
            (false, _) => Mode::Read,
        };
        let Some(leader) = class.leader.filter(|_| class.is_global()) else { return };
        let leading = &self.points_to.objects[leader];
        if matches!(leading.root, Root::Global(_)) && !class.is_written && leading.space == Space::Constant {
            return;
        }
        if let Some(mark) = self.note_use(leader, mode) {
            let types: Vec<_> = run.members.iter().map(|&member| bits_type(flat.ty(data(flat, member)))).collect();
            let entry = self.entry_of(bounds.object);
            self.mark(entry, mode, bounds.offset, mark, &types);
        }
    }

    /// If an instruction reads or writes an image, marks the texel that its coordinates lie in. A sampler may read
    /// others too, which go unrecorded.
    pub(super) fn mark_texel(&mut self, flat: &Function, call: Value) {
        let Op::Call(callee) = flat.op(call) else { return };
        let (mode, dimensions, args) = match self.source.functions[callee].role {
            Some(Role::ReadImage { dimensions }) => (Mode::Read, usize::from(dimensions), flat.args(call)),
            Some(Role::WriteImage { dimensions }) => (Mode::Write, usize::from(dimensions), flat.args(call)),
            _ => return,
        };
        let Some(&arg) = self.points_to.images.get(&args[0]) else { return };
        let object = self.points_to.objects.len() + arg;
        let Some(mark) = self.note_use(object, mode) else { return };
        let field = |b: &mut Builder, ty, at: usize| b.load(ty, args[0], Access::new(Space::Constant).at(at as i32));
        let object = self.b.constant(Type::I32, object as u64);
        let entry = self.entry_of(object);
        let [row, slice] = [offset_of!(Descriptor, row_pitch), offset_of!(Descriptor, slice_pitch)]
            .map(|at| field(&mut self.b, Type::I64, at));
        let steps = [self.b.load(Type::I64, entry, Access::new(Space::Constant).at(UNIT_OFFSET)), row, slice];

        let coordinates = &args[if mode.writes() { 7 } else { 4 }..];
        let (mut offset, mut is_inside) = (self.b.constant(Type::I64, 0), self.b.constant(Type::BOOL, 1));
        for axis in 0..dimensions + usize::from(is_array(self.kernel.args[arg].kind)) {
            let (is_layer, at) = (axis == dimensions, coordinates[axis]);
            let size =
                field(&mut self.b, Type::I32, if is_layer { offset_of!(Descriptor, layers) } else { SIZES[axis] });
            let index = if is_layer && !self.b.ty(at).is_int() {
                let nearest = self.b.unary(Unary::RoundToEven, at);
                self.b.convert(Convert::FToS, nearest, Type::I32)
            } else {
                self.texel(at, size, args[3])
            };
            let (fits, index) = (self.b.ult(index, size), self.b.resize(index, Type::I64, false));
            let distance = self.b.mul(index, if is_layer { slice } else { steps[axis] });
            (offset, is_inside) = (self.b.add(offset, distance), self.b.and(is_inside, fits));
        }
        self.when(is_inside, |this| this.mark(entry, mode, offset, mark, &[Type::I8]));
    }

    /// Puts a use into the plan. Gives its mark if the launch is traced.
    fn note_use(&mut self, leader: usize, mode: Mode) -> Option<u8> {
        let (span, marked) = (self.b.span, &mut self.plan.marked);
        let index = marked.iter().position(|known| (known.leader, known.mode) == (leader, mode)).unwrap_or_else(|| {
            marked.push(MarkedUse { leader, mode, places: vec![self.plan.span] });
            marked.len() - 1
        });
        let places = &mut marked[index].places;
        let number = places.iter().position(|&place| place == span).or_else(|| {
            (places.len() < PLACES).then(|| {
                places.push(span);
                places.len() - 1
            })
        });
        self.plan.is_traced().then_some(MARKED | number.unwrap_or(0) as u8)
    }

    /// The address of an object's entry in the monitor's table.
    fn entry_of(&mut self, object: Value) -> Value {
        let monitor = self.b.bitcast(self.monitor, Type::PTR);
        let table = self.b.load(Type::PTR, monitor, Access::new(Space::Constant).at(TABLE_OFFSET));
        let object = self.b.resize(object, Type::I64, false);
        self.b.offset(table, object, size_of::<TableEntry>() as u64)
    }

    /// Marks consecutive scalars.
    fn mark(&mut self, entry: Value, mode: Mode, offset: Value, mark: u8, types: &[Type]) {
        let marks = self.b.load(Type::PTR, entry, Access::new(Space::Constant).at(8 * mode as i32));
        let address = self.b.offset(marks, offset, 1);
        let scalars = types.iter().scan(0, |at, &ty| {
            *at += ty.bytes() as i32;
            Some((ty, Access::new(Space::Global).at(*at - ty.bytes() as i32)))
        });
        let mut is_new = self.b.constant(Type::BOOL, 0);
        for (ty, access) in scalars.clone() {
            let (old, all) = (self.b.load(ty, address, access), self.b.constant(ty, repeated(MARKED, ty)));
            let present = self.b.and(old, all);
            let lacks = self.b.unequal(present, all);
            is_new = self.b.or(is_new, lacks);
        }
        self.when(is_new, |this| {
            for (ty, access) in scalars {
                let marks = this.b.constant(ty, repeated(mark, ty));
                this.b.store(address, marks, access);
            }
        });
    }
}
