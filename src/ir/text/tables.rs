//! The spelling of each operation and of each kind of data in the IR.

use std::fmt::{self, Display, Formatter};

use super::{Notation, Parsed, Reader, record, variants};
use crate::ir::*;

/// Makes both directions from rows of a name, the details that go in brackets, and the operation. The details after a
/// `;` are written with their names. A family is an enum whose variants are operations without details.
macro_rules! operations {
    (
        families: $($family:path),*;
        elsewhere: $elsewhere:pat,
        $($name:literal [$($detail:ident),* $(; $named:ident)?] $op:tt,)*
    ) => {
        /// An operation's name and its details.
        #[allow(unused_parens)]
        pub fn write_op(op: Op) -> (String, Vec<String>) {
            let mut details = Vec::new();
            let name = match op {
                $($family(member) => member.text(),)*
                $($op => {
                    $($detail.write(&mut details);)*
                    $($named.write_named(stringify!($named), &mut details);)?
                    $name.into()
                })*
                $elsewhere => format!("{op:?}"),
            };
            (name, details)
        }

        /// Reads the details of the operation of this name. Where two share a name, the details tell them apart.
        #[allow(unused_parens)]
        pub fn read_op(name: &str, reader: &mut Reader) -> Parsed<Op> {
            $(if let Ok(member) = Reader::whole(name, Notation::read) {
                return Ok($family(member));
            })*
            let mut error = None;
            $(if name == $name {
                let read = |_reader: &mut Reader| {
                    $(let $detail = Notation::read(_reader)?;)*
                    $(_reader.expect(stringify!($named))?; let $named = Notation::read_named(_reader)?;)?
                    Ok($op)
                };
                match attempt(reader, read) {
                    Ok(op) => return Ok(op),
                    Err(failure) => _ = error.get_or_insert(failure),
                }
            })*
            Err(error.unwrap_or_else(|| reader.error(format!("'{name}' is no operation"))))
        }
    };
}

/// Reads details in their brackets, which may be left out if they are empty. A failure leaves the reader where it was.
fn attempt(reader: &mut Reader, read: fn(&mut Reader) -> Parsed<Op>) -> Parsed<Op> {
    let mut ahead = *reader;
    if is_at_table(ahead) || !ahead.eat("[") {
        return Reader::whole("", read).map_err(|_| reader.expected("'['"));
    }
    let op = read(&mut ahead)?;
    ahead.expect("]")?;
    *reader = ahead;
    Ok(op)
}

/// An operand that is a table has brackets too, but a type follows them.
fn is_at_table(mut ahead: Reader) -> bool {
    if !ahead.eat("[") {
        return false;
    }
    while !ahead.is_at_line_end() && ahead.advance() != "]" {}
    ahead.peek() == ":"
}

operations! {
    families: Op::Unary, Op::Binary, Op::Compare, Op::Convert;
    // Operands and parameters are no instructions, and a permutation's table is in its function.
    elsewhere: Op::Const(_) | Op::Undef | Op::Param | Op::SlotAddr(_) | Op::GlobalAddr(_) | Op::Input(_)
        | Op::Wide(WideOp::Table(_) | WideOp::Permute(_)),

    "get" [var] (Op::Get(var)),
    "set" [var] (Op::Set(var)),
    "packed" [op, bits] (Op::Packed(op, bits)),
    "fma" [] (Op::Fma),
    "muladd" [] (Op::MulAdd),
    "select" [] (Op::Select),
    "offset" [scale] (Op::Offset { scale }),
    "member" [size] (Op::Member { size }),
    "inspace" [space] (Op::InSpace(space)),
    "load" [access] (Op::Load(access)),
    "store" [access] (Op::Store(access)),
    "atomic" [atomic] (Op::Atomic(atomic)),
    "fence" [ordering] (Op::Fence(ordering)),
    "barrier" [ordering] (Op::Barrier(ordering)),
    "claim" [claim] (Op::Claim(claim)),
    "call" [callee] (Op::Call(callee)),
    "result" [index] (Op::Result(index)),
    "host" [host] (Op::Host(host)),
    "atmost" [most] (Op::AtMost(most)),
    "inbounds" [] (Op::InBounds),
    "output" [index] (Op::Output(index)),
    "lane" [lane] (Op::Across(Across::Lane(lane))),
    "reduce" [op] (Op::Across(Across::Reduce(op))),

    "globalid" [axis] (Op::Query(Query::GlobalId(axis))),
    "localid" [axis] (Op::Query(Query::LocalId(axis))),
    "groupid" [axis] (Op::Query(Query::GroupId(axis))),
    "globalsize" [axis] (Op::Query(Query::GlobalSize(axis))),
    "localsize" [axis] (Op::Query(Query::LocalSize(axis))),
    "enqueuedlocalsize" [axis] (Op::Query(Query::EnqueuedLocalSize(axis))),
    "groupcount" [axis] (Op::Query(Query::GroupCount(axis))),
    "globaloffset" [axis] (Op::Query(Query::GlobalOffset(axis))),
    "workdim" [] (Op::Query(Query::WorkDim)),
    "maxsubgroupsize" [] (Op::Query(Query::MaxSubGroupSize)),
    "subgrouplocalid" [] (Op::Query(Query::SubGroupLocalId)),

    "shuffle" [] (Op::SubGroup(SubGroupOp::Shuffle)),
    "ballot" [] (Op::SubGroup(SubGroupOp::Ballot)),
    "subgroupreduce" [op] (Op::SubGroup(SubGroupOp::Reduce(op))),
    "inclusivescan" [op] (Op::SubGroup(SubGroupOp::InclusiveScan(op))),
    "exclusivescan" [op] (Op::SubGroup(SubGroupOp::ExclusiveScan(op))),
    "subgroupbarrier" [] (Op::SubGroup(SubGroupOp::Barrier)),

    "splat" [] (Op::Wide(WideOp::Splat)),
    "first" [] (Op::Wide(WideOp::First)),
    "lookup" [] (Op::Wide(WideOp::Lookup)),
    "maskbits" [] (Op::Wide(WideOp::MaskBits)),
    "half" [which] (Op::Wide(WideOp::Half(which))),
    "concat" [] (Op::Wide(WideOp::Concat)),
    "mullowhalves" [] (Op::Wide(WideOp::MulLowHalves)),
    "fromhalf" [] (Op::Wide(WideOp::FromHalf)),
    "tohalf" [] (Op::Wide(WideOp::ToHalf)),
    "chop" [] (Op::Wide(WideOp::Chop)),
    "callhost" [host] (Op::Wide(WideOp::CallHost(host))),
    "load" [place] (Op::Wide(WideOp::Load(place))),
    "store" [place] (Op::Wide(WideOp::Store(place))),
    "loadpiece" [piece] (Op::Wide(WideOp::LoadPiece(piece))),
    "storepiece" [piece] (Op::Wide(WideOp::StorePiece(piece))),
    "prefetch" [offset] (Op::Wide(WideOp::Prefetch(offset))),
    "gather" [place; scale] (Op::Wide(WideOp::Gather { place, scale })),
    "scatter" [place; scale] (Op::Wide(WideOp::Scatter { place, scale })),
}

variants! { Unary { Clz, Ctz, Popcount, FNeg, FAbs, Sqrt, Floor, Ceil, RoundToZero, RoundToEven, RoughRsqrt } }
variants! { Binary {
    Add, Sub, Mul, SMulHi, UMulHi, SDiv, UDiv, SRem, URem, And, Or, Xor, Shl, LShr, AShr, Rotl, SMin, SMax, UMin, UMax,
    FAdd, FSub, FMul, FDiv, FMin, FMax,
} }
variants! { Cond { Eq, Ne, SLt, SLe, ULt, ULe, FEq, FNe, FLt, FLe, FUnordered } }
variants! { Convert { ZExt, SExt, Trunc, Float, SToF, UToF, FToS, FToU, Bitcast } }
variants! { AtomicOp { Load, Exchange, CompareExchange, Add, And, Or, Xor, SMin, SMax, UMin, UMax, FAdd, FMin, FMax } }
variants! { MemoryOrder { Relaxed, Acquire, Release, AcqRel, SeqCst } }
variants! { Scope { WorkItem, SubGroup, WorkGroup, Device, AllDevices } }
variants! { Input {
    Parameter(offset), Argument(index), Item(axis), Lane, Scratch, Globals, Task(axis), Carried(index),
} }
variants! { Scalar { Void, Bool, I8, I16, I32, I64, F16, F32, F64, Ptr } }
variants! { Space { Private, Global, Constant, Local, Generic } }
variants! { Linkage { Internal, Export, Weak, Import } }
variants! { Inlining { Auto, Always, Never } }
variants! { Sharing { Offered, Fallback } }
variants! { Role {
    ReadImage(texel), WriteImage(texel), AsyncCopy { element_bytes, is_to_local },
    WaitForCopies { events },
} }
variants! { ArgKind { Numbers { ty, count }, Aggregate { size, align }, Pointer(space), Image { shape, access }, Sampler } }
variants! { ImageShape { D1, D1Buffer, D1Array, D2, D2Array, D2Depth, D2ArrayDepth, D3 } }
variants! { ImageAccess { ReadOnly, WriteOnly, ReadWrite } }

record! { Atomic { op, space, order, scope } }
record! { Ordering { order, scope; local = false, global = false, image = false } }
record! { TexelAccess { dimensions; has_layer = false, is_signed = false, raw_bytes = 0 } }
record! { WideAccess { bytes, offset } }
record! { Piece { index, offset } }
record! { SlotData { size; align = 8, name = String::new(), span = Span::default() } }
record! { Relocation { offset, target, addend } }
record! { Global {
    name, space, size;
    align = 1, linkage = Linkage::Internal, span = Span::default(), relocations = Vec::new(), bytes = Vec::new(),
} }
record! { KernelArg { name, kind; type_name = String::new(), is_const = false, is_restrict = false, is_volatile = false, handle = None } }
variants! { Handle { ReadPipe, WritePipe, Queue } }
record! { Kernel {
    name, function, args;
    required_group_size = None, required_sub_group_size = None, required_sub_group_count = None, uniform_groups = false,
    attributes = String::new(), block = None,
} }

/// Trails and locators serve only findings, which no later stage makes.
struct WrittenFile {
    name: String,
    ignored: Vec<(u32, String)>,
    text: std::sync::Arc<str>,
}

record! { WrittenFile { name; ignored = Vec::new(), text = "".into() } }

impl Notation for SourceFile {
    fn write(&self, items: &mut Vec<String>) {
        WrittenFile { name: self.name.clone(), ignored: self.ignored.clone(), text: self.text.clone() }.write(items);
    }

    fn read(reader: &mut Reader) -> Parsed<SourceFile> {
        let WrittenFile { name, ignored, text } = Notation::read(reader)?;
        Ok(SourceFile { ignored, ..SourceFile::new(name, text) })
    }
}

/// What a function's heading says in brackets.
pub struct Attributes {
    pub linkage: Linkage,
    pub inlining: Inlining,
    pub pure: bool,
    pub role: Option<Role>,
}

variants! {
    Claim {
        Subscript(length), Component(width), LocalId, Declared, Alive, Dead, Collective(scope),
        Uniform(scope, operand), Shuffled, Shifted, Cluster, Full, Aligned(bytes), Copied, Granted
    }
}
variants! { UniformOperand { Flags, Source, Distance, Round, Ballot, Block, Reservation } }

record! { Attributes { ; linkage = Linkage::Internal, inlining = Inlining::Auto, pure = false, role = None } }

/// What follows the space and the offset of an access.
struct AccessFlags {
    align: u8,
    volatile: bool,
    is_raw: bool,
    is_member: bool,
    rereads: bool,
}

record! { AccessFlags { ; align = 1, volatile = false, is_raw = false, is_member = false, rereads = false } }

/// The generic space and an offset of zero are left out.
impl Notation for Access {
    fn write(&self, items: &mut Vec<String>) {
        let Access { offset, space, align, volatile, is_raw, is_member, rereads } = *self;
        items.extend((space != Space::Generic).then(|| space.text()));
        items.extend((offset != 0).then(|| offset.text()));
        AccessFlags { align, volatile, is_raw, is_member, rereads }.write(items);
    }

    fn read(reader: &mut Reader) -> Parsed<Self> {
        let (space, offset) = (Space::read(reader).unwrap_or(Space::Generic), i32::read(reader).unwrap_or(0));
        let AccessFlags { align, volatile, is_raw, is_member, rereads } = AccessFlags::read(reader)?;
        Ok(Access { offset, space, align, volatile, is_raw, is_member, rereads })
    }
}

/// Text has no addresses, so what is read stands in for the function of that name: it compiles alike, and gives zero.
impl Notation for &'static HostFn {
    fn write(&self, items: &mut Vec<String>) {
        let HostFn { name, call: _, pure } = **self;
        name.to_owned().write(items);
        items.extend(pure.then(|| "pure".into()));
    }

    fn read(reader: &mut Reader) -> Parsed<Self> {
        extern "C" fn stand_in(_: *const u64) -> u64 {
            0
        }
        let name = String::read(reader)?.leak();
        Ok(Box::leak(Box::new(HostFn { name, call: stand_in, pure: reader.eat("pure") })))
    }
}

impl Display for Type {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(&self.scalar.text())?;
        if self.is_vector() { write!(f, "x{}", self.lanes) } else { Ok(()) }
    }
}

pub fn type_named(word: &str) -> Option<Type> {
    let (scalar, lanes) = word.split_once('x').unwrap_or((word, "1"));
    Some(Type {
        scalar: Reader::whole(scalar, Scalar::read).ok()?,
        lanes: lanes.parse().ok().filter(|&lanes| lanes > 0)?,
    })
}

impl Notation for Type {
    fn write(&self, items: &mut Vec<String>) {
        items.push(self.to_string());
    }

    fn read(reader: &mut Reader) -> Parsed<Self> {
        reader.item("a type", type_named)
    }
}

/// `line:column`, and then `:file` unless that is the first one.
impl Notation for Span {
    fn write(&self, items: &mut Vec<String>) {
        let Span { file, column, line } = *self;
        items.push(if file == 0 { format!("{line}:{column}") } else { format!("{line}:{column}:{file}") });
    }

    fn read(reader: &mut Reader) -> Parsed<Self> {
        let line = u32::read(reader)?;
        reader.expect(":")?;
        let column = u16::read(reader)?;
        Ok(Span { line, column, file: if reader.eat(":") { u16::read(reader)? } else { 0 } })
    }
}

macro_rules! entities {
    ($($type:ident $prefix:literal),*) => {$(
        impl Notation for $type {
            fn write(&self, items: &mut Vec<String>) {
                items.push(self.to_string());
            }

            fn read(reader: &mut Reader) -> Parsed<Self> {
                let number = |word: &str| word.strip_prefix($prefix)?.parse().ok().filter(|&number| number != u32::MAX);
                reader.item(concat!("a name like ", $prefix, "0"), number).map($type::from_u32)
            }
        }
    )*};
}

entities!(Slot "s", Var "var", FuncId "f", GlobalId "g");
