//! The operations, each with its operands and its meaning. Unless it says otherwise, one works lane by lane.

use super::{Claim, FuncId, GlobalId, Slot, Space, Table, Type, Var, eval};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// These bits in every lane. Constants belong to no block.
    Const(u64),
    /// A value that was never set. It belongs to no block, and reads as zero.
    Undef,
    /// A parameter of a block. Those of the entry block are the function's.
    Param,
    /// Reads a variable. SSA construction replaces it.
    Get(Var),
    /// `(value)`: writes a variable. SSA construction removes it.
    Set(Var),

    Unary(Unary),
    Binary(Binary),
    /// `(a, b)`: the operation on each field of this many bits in two `I32`s. See [`Binary::is_packed`].
    Packed(Binary, u8),
    /// `(a, b, c)`: `a * b + c`, rounded once.
    Fma,
    /// `(a, b, c)`: `a * b + c`, rounded once if the CPU has FMA and twice otherwise.
    MulAdd,
    /// `(a, b)`: a `Bool`.
    Compare(Cond),
    /// `(condition, if_true, if_false)`.
    Select,
    Convert(Convert),

    /// The address of a private object of this function. Addresses of objects belong to no block.
    SlotAddr(Slot),
    GlobalAddr(GlobalId),
    /// `(pointer, index)`: `pointer + index * scale`, modulo 2^64. It may lie anywhere, but an access through it lies
    /// in the object of `pointer`. The index is a signed `I64`; only the optimiser narrows it to an `I32`.
    Offset {
        scale: u32,
    },
    /// `(pointer)`: the same address, as the start of an array of `size` bytes inside a struct.
    Member {
        size: u32,
    },
    /// `(pointer)`: whether a generic pointer lies in the space. `Global` includes constant memory.
    InSpace(Space),
    /// `(pointer)`.
    Load(Access),
    /// `(pointer, value)`.
    Store(Access),
    /// `(pointer, operands..)` on 16, 32 or 64 bits of integer: gives what the memory held before.
    Atomic(Atomic),
    Fence(Ordering),
    /// Waits for all work-items of the group that have not returned.
    Barrier(Ordering),

    /// Where this work-item stands in the launch.
    Query(Query),
    SubGroup(SubGroupOp),
    /// For checking. Only front ends and builtins make it, and the optimiser starts by removing it.
    Claim(Claim),

    /// `(arguments..)`. It has no value itself: `Result` gives each one.
    Call(FuncId),
    /// `(call)`: one of the values that a call returned.
    Result(u16),
    /// `(arguments..)`: calls compiled Rust, once for each work-item. It has any scalar type but `Bool`, or none.
    Host(&'static HostFn),

    /// Something that the launch gives a kernel, once it is specialised. It belongs to no block.
    Input(Input),
    /// `(value)`: the same `I32`, which is known to lie in `0..=max`.
    AtMost(u32),
    /// `(index)`: the same `I32`, for an `Offset` from the start of a small object that only accesses use. So for an
    /// item that makes one of them, `index * scale` is far from the ends of an `I32`. For others it may be anything.
    InBounds,
    /// `(value)`: hands a value that is the same in the whole group from a region to its successors.
    Output(u32),
    /// `(value)`: one value from those of all the lanes and copies of a pass, which must be live.
    Across(Across),
    /// An operation of widened code.
    Wide(WideOp),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    /// Leading zeros; the width for zero.
    Clz,
    /// Trailing zeros; the width for zero.
    Ctz,
    Popcount,
    FNeg,
    FAbs,
    Sqrt,
    Floor,
    Ceil,
    /// Rounds to a whole number towards zero.
    RoundToZero,
    /// Rounds to the nearest whole number, and ties to the even one.
    RoundToEven,
    /// `1 / sqrt(x)` of an `F32` to 11 bits or better. Back ends differ, so it is for `native_*` and relaxed math.
    RoughRsqrt,
}

/// Both operands and the result have one type. Integers wrap, and shifts take their count modulo the width.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    /// The upper half of the double-width product.
    SMulHi,
    UMulHi,
    /// Division by zero divides by one instead, and the least value divided by -1 is itself.
    SDiv,
    UDiv,
    /// Zero where the divisor is zero.
    SRem,
    URem,
    /// `And`, `Or` and `Xor` take `Bool` too.
    And,
    Or,
    Xor,
    Shl,
    LShr,
    AShr,
    Rotl,
    SMin,
    SMax,
    UMin,
    UMax,
    FAdd,
    FSub,
    FMul,
    FDiv,
    /// `a < b ? a : b`, and so `b` if either is a NaN.
    FMin,
    /// `a > b ? a : b`, and so `b` if either is a NaN.
    FMax,
}

/// Integer conditions take pointers too. Of the floating-point ones only `FNe` and `FUnordered` hold for a NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cond {
    Eq,
    Ne,
    SLt,
    SLe,
    ULt,
    ULe,
    FEq,
    FNe,
    FLt,
    FLe,
    FUnordered,
}

/// The instruction's type is the target. Results that need rounding go to the nearest, and ties to even.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Convert {
    /// From a narrower integer, or from a `Bool` to 0 or 1.
    ZExt,
    /// From a narrower integer, or from a `Bool` to 0 or -1.
    SExt,
    /// From a wider integer.
    Trunc,
    /// Between any two floating-point types.
    Float,
    SToF,
    UToF,
    /// Rounds towards zero, saturates, and gives 0 for a NaN.
    FToS,
    FToU,
    /// Between types of one size, pointers included.
    Bitcast,
}

/// How a load or a store reaches memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    /// Bytes added to the pointer.
    pub offset: i32,
    pub space: Space,
    /// The alignment that the source promises. Results never rely on it.
    pub align: u8,
    pub volatile: bool,
    /// For checking: a store of bytes that a correct program may have left unset, such as the rest of a union.
    pub is_raw: bool,
    /// For checking: it is to a struct, or to a vector of three outside global memory. Either may have padding.
    pub is_member: bool,
    /// For checking: a load that must see what neighbouring lanes have just stored, and so is never forwarded.
    pub rereads: bool,
}

impl Access {
    /// A plain access that promises no alignment.
    pub const fn new(space: Space) -> Access {
        Access { offset: 0, space, align: 1, volatile: false, is_raw: false, is_member: false, rereads: false }
    }

    pub const fn raw(self) -> Access {
        Access { is_raw: true, ..self }
    }

    pub const fn at(self, offset: i32) -> Access {
        Access { offset, ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Atomic {
    pub op: AtomicOp,
    pub space: Space,
    pub order: MemoryOrder,
    pub scope: Scope,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AtomicOp {
    /// No operand.
    Load,
    /// An atomic store is an exchange whose result goes unused.
    Exchange,
    /// `(pointer, expected, desired)`.
    CompareExchange,
    Add,
    And,
    Or,
    Xor,
    SMin,
    SMax,
    UMin,
    UMax,
    /// These three take the bits for a floating-point number. The minimum and the maximum pass over a NaN.
    FAdd,
    FMin,
    FMax,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MemoryOrder {
    Relaxed,
    Acquire,
    Release,
    AcqRel,
    SeqCst,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Scope {
    WorkItem,
    SubGroup,
    WorkGroup,
    Device,
    AllDevices,
}

/// What a fence or a barrier orders.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Ordering {
    pub local: bool,
    pub global: bool,
    pub image: bool,
    pub order: MemoryOrder,
    pub scope: Scope,
}

impl Ordering {
    /// It only keeps the compiler from moving accesses past it.
    pub const OF_PROGRAM: Ordering =
        Ordering { local: true, global: true, image: true, order: MemoryOrder::SeqCst, scope: Scope::WorkItem };

    /// A group lives on one thread, so only a fence towards other groups needs an instruction.
    pub fn concerns_other_threads(self) -> bool {
        (self.global || self.image) && self.scope >= Scope::Device && self.order != MemoryOrder::Relaxed
    }

    /// OpenCL 1.x has only `mem_fence`, whose scope is the group, and programs publish to other groups with it. That
    /// works where the CPU keeps stores in order, and a CPU that does not needs a fence to give the same results.
    pub fn may_be_meant_for_other_groups(self) -> bool {
        self.global && self.scope == Scope::WorkGroup && self.order != MemoryOrder::Relaxed
    }
}

/// The work-item functions. Those with a dimension, which is below 3, give an `I64`, and the others an `I32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Query {
    GlobalId(u8),
    LocalId(u8),
    GroupId(u8),
    GlobalSize(u8),
    /// Of this group, which at the edge of a non-uniform launch is less than `EnqueuedLocalSize`.
    LocalSize(u8),
    EnqueuedLocalSize(u8),
    GroupCount(u8),
    GlobalOffset(u8),
    WorkDim,
    /// The size of a full sub-group, a power of two. Sub-groups are runs of consecutive linear local ids.
    MaxSubGroupSize,
    SubGroupLocalId,
}

/// The work-items of a sub-group run these in lock-step. Only those that are here together take part, so no pass may
/// move one to a place that other work-items reach, or merge two.
///
/// Where values are combined, `FMin` and `FMax` pass over a NaN, and the order of operations hangs on the size of the
/// sub-group alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SubGroupOp {
    /// `(value, index: I32)`: the value that the item at `index`, modulo the full size, passes here.
    Shuffle,
    /// `(condition)`: an `I64` with a bit for each item that passes true here.
    Ballot,
    /// `(value, size: I32?)`: the values of all items, or of those in this item's aligned cluster of this size, combined.
    Reduce(Binary),
    /// `(value)`: the values of this item and of those before it, combined.
    InclusiveScan(Binary),
    /// `(value)`: those of the items before it, or [`Binary::neutral`] if there are none.
    ExclusiveScan(Binary),
    Barrier,
}

/// A function in compiled Rust that kernels call.
#[derive(Debug)]
pub struct HostFn {
    /// Unique among host functions.
    pub name: &'static str,
    /// Takes the bits of each argument, zero-extended, and returns the bits of the result. It must not unwind.
    pub call: unsafe extern "C" fn(arguments: *const u64) -> u64,
    /// Whether the result depends on the arguments alone, and no memory is read or written.
    pub pure: bool,
}

impl PartialEq for HostFn {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for HostFn {}

impl std::hash::Hash for HostFn {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Input {
    /// The number at this offset of the parameter block.
    Parameter(u32),
    /// The pointer that a kernel argument passes, by the argument's index.
    Argument(u16),
    /// An `I32`: the work-item's coordinate along an axis of the item loops.
    Item(u8),
    /// An `I32`: the number of the lane, counting through all copies.
    Lane,
    /// The start of the thread's scratch memory.
    Scratch,
    /// The start of the program's global and constant objects. It alone stays in legal code, as a relocation.
    Globals,
    /// An `I64`: the task's coordinate along an axis.
    Task(u8),
    /// What a predecessor of this region passed to `Output`.
    Carried(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Across {
    /// That of this lane of the first copy.
    Lane(u8),
    /// All of them, combined by an operation whose order does not matter. There is one copy.
    Reduce(Binary),
}

/// A mask is a vector of `Bool`. Where an access takes one, it comes last, and idle lanes touch no memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum WideOp {
    /// `(scalar)`: a copy in every lane.
    Splat,
    /// A constant whose lanes differ. It belongs to no block.
    Table(Table),
    /// `(vector)`: its first lane.
    First,
    /// `(a, b)`: the lanes that the table names, counting through `a` and then `b`.
    Permute(Table),
    /// `(vector, more?, indices)`: the 32-bit lanes at these indices, modulo the count of lanes in the vectors.
    Lookup,
    /// `(mask)`: an `I32` with a bit for each lane.
    MaskBits,
    /// `(vector)`: its lower or upper half.
    Half(u8),
    /// `(lower, upper)`.
    Concat,
    /// `(a, b)`: the products of the unsigned lower halves of 64-bit lanes.
    MulLowHalves,
    /// `(bits)`: the `F32` that the `half` in the lower bits of an `I32` stands for.
    FromHalf,
    /// `(F32)`: the bits of the nearest `half`, as an `I32`.
    ToHalf,
    /// `(float)`: like `FToS`, but any value for a NaN or for a number that is too large.
    Chop,
    /// `(arguments: Ptr)`: the `I64` that one call gives.
    CallHost(&'static HostFn),
    /// `(pointer, mask?)`: one scalar, or consecutive lanes.
    Load(WideAccess),
    /// `(pointer, value, mask?)`.
    Store(WideAccess),
    /// `(pointer, vector)`: the vector with one piece from memory. The first piece leaves the others undefined.
    LoadPiece(Piece),
    /// `(pointer, vector)`.
    StorePiece(Piece),
    /// `(pointer)`: a hint that the memory at this offset will be read soon. Any address is harmless.
    Prefetch(i32),
    /// `(pointer, indices, mask)`: each lane from `pointer + index * scale`, with a signed index.
    Gather { place: WideAccess, scale: u8 },
    /// `(pointer, indices, value, mask)`. The highest lane wins.
    Scatter { place: WideAccess, scale: u8 },
}

/// Where widened code finds a lane in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct WideAccess {
    pub offset: i32,
    /// A lane's size in memory. If that is less than its type's, loads extend it with zeros and stores truncate.
    pub bytes: u8,
}

/// Sixteen bytes of a longer register, and their place in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Piece {
    pub offset: i32,
    pub index: u8,
}

impl Op {
    /// Whether it belongs to no block, and is valid throughout its function.
    pub fn is_floating(self) -> bool {
        use Op::*;
        matches!(self, Const(_) | Undef | SlotAddr(_) | GlobalAddr(_) | Input(_) | Wide(WideOp::Table(_)))
    }

    /// Whether its value follows from its operands alone, so that it may be merged, moved and dropped.
    pub fn is_pure(self) -> bool {
        use Op::*;
        match self {
            Param | Get(_) | Set(_) | Load(_) | Store(_) | Atomic(_) | Fence(_) | Barrier(_) | Claim(_) => false,
            SubGroup(_) | Across(_) | Call(_) | Result(_) | Output(_) | Host(_) | Wide(WideOp::CallHost(_)) => false,
            Wide(WideOp::Load(_) | WideOp::Store(_) | WideOp::Gather { .. } | WideOp::Scatter { .. }) => false,
            Wide(op) => !matches!(op, WideOp::LoadPiece(_) | WideOp::StorePiece(_) | WideOp::Prefetch(_)),
            _ => true,
        }
    }

    /// Whether it must run even if nothing uses its value. A call is taken to, whatever its callee does.
    pub fn has_effect(self) -> bool {
        match self {
            Op::Load(access) => access.volatile,
            Op::Host(host) => !host.pure,
            Op::Param | Op::Get(_) | Op::Result(_) | Op::Across(_) => false,
            Op::SubGroup(op) => matches!(op, SubGroupOp::Ballot | SubGroupOp::Barrier),
            Op::Wide(WideOp::Load(_) | WideOp::LoadPiece(_) | WideOp::Gather { .. }) => false,
            _ => !self.is_pure(),
        }
    }
}

impl AtomicOp {
    pub fn is_float(self) -> bool {
        matches!(self, AtomicOp::FAdd | AtomicOp::FMin | AtomicOp::FMax)
    }
}

impl Cond {
    /// For an order of integers: what holds of `b` and `a` exactly if this fails for `a` and `b`.
    pub fn opposite_when_swapped(self) -> Cond {
        match self {
            Cond::SLt => Cond::SLe,
            Cond::SLe => Cond::SLt,
            Cond::ULt => Cond::ULe,
            Cond::ULe => Cond::ULt,
            _ => panic!("{self:?} is no order of integers"),
        }
    }
}

impl Binary {
    pub fn commutes(self) -> bool {
        use Binary::*;
        matches!(self, Add | Mul | SMulHi | UMulHi | And | Or | Xor | SMin | SMax | UMin | UMax | FAdd | FMul)
    }

    /// The bits of the operand that leaves the other as it is, where values of many work-items are combined.
    pub fn neutral(self, ty: Type) -> Option<u64> {
        use Binary::*;
        let most = ty.all_ones();
        Some(match self {
            Add | Or | Xor | UMax => 0,
            Mul => 1,
            And | UMin => most,
            SMin => most >> 1,
            SMax | FAdd => most ^ (most >> 1),
            FMul => eval::from_f64(ty, 1.0),
            FMin | FMax => eval::from_f64(ty, f64::NAN),
            _ => return None,
        })
    }

    /// Whether [`Op::Packed`] takes it for fields of this size.
    pub fn is_packed(self, bits: u8) -> bool {
        use Binary::*;
        matches!((self, bits), (Add | Sub | SMin | SMax | UMin | UMax, 8 | 16) | (Mul | SMulHi | UMulHi, 16))
    }

    pub fn is_division(self) -> bool {
        matches!(self, Binary::SDiv | Binary::UDiv | Binary::SRem | Binary::URem)
    }
}
