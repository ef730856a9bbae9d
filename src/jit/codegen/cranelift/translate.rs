//! Writes a function as Cranelift IR: control flow, and the operations that scalars and vectors share.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::immediates::{Ieee32, Ieee64};
use cranelift_codegen::ir::{self as clif, BlockArg, Endianness, InstBuilder, MemFlagsData, types};
use cranelift_entity::{PrimaryMap, SecondaryMap};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_jit::JITModule;
use cranelift_module::{DataId, Module};

use super::{IS_AARCH64, invariants};
use crate::ir::{
    Binary, Block, Cond, Convert, Edge, Exit, FuncId, Function, Input, Loop, Loops, Op, Span, Type, Unary, Value,
    WideOp,
};
use crate::jit::codegen::image::Symbol;

pub struct Translator<'a> {
    pub source: &'a Function,
    pub b: FunctionBuilder<'a>,
    module: &'a mut JITModule,
    callees: &'a PrimaryMap<FuncId, cranelift_module::FuncId>,
    values: SecondaryMap<Value, Option<clif::Value>>,
    blocks: SecondaryMap<Block, Option<clif::Block>>,
    /// For the header of each loop, the block that edges from outside lead to.
    preheaders: SecondaryMap<Block, Option<clif::Block>>,
    loops: &'a Loops,
    /// Where idle lanes of a gather or a scatter go.
    pub sink: clif::StackSlot,
}

/// Returns the span of each source location, by its number.
pub fn translate(
    source: &Function,
    target: &mut clif::Function,
    module: &mut JITModule,
    callees: &PrimaryMap<FuncId, cranelift_module::FuncId>,
) -> Vec<Span> {
    let (mut context, config) = (FunctionBuilderContext::new(), module.target_config());
    let mut b = FunctionBuilder::new(target, &mut context);
    // At this size it leaves the allocator's slots aligned, which AArch64's longer offsets need.
    let sink = b.create_sized_stack_slot(clif::StackSlotData::new(clif::StackSlotKind::ExplicitSlot, 16, 4));
    let ((_, loops), [blocks, preheaders]) = (&Loops::of(source), Default::default());
    let mut t = Translator { source, b, module, callees, values: SecondaryMap::new(), blocks, preheaders, loops, sink };
    for &block in &loops.order {
        t.preheaders[block] = loops.is_header(block).then(|| t.new_block(block));
        let new = t.new_block(block);
        let params = source.blocks[block].params.iter().zip(t.b.block_params(new));
        params.for_each(|(&param, &own)| t.values[param] = Some(own));
        t.blocks[block] = Some(new);
    }
    let mut spans = Vec::new();
    for &block in &loops.order {
        if let Some(preheader) = t.preheaders[block] {
            t.b.switch_to_block(preheader);
            let (header, args) =
                (t.block(block), Vec::from_iter(t.b.block_params(preheader).iter().map(|&arg| arg.into())));
            t.b.ins().jump(header, &args);
        }
        t.b.switch_to_block(t.block(block));
        for &value in &source.blocks[block].insts {
            if spans.last() != Some(&source.insts[value].span) {
                t.b.set_srcloc(clif::SourceLoc::new(spans.len() as u32));
                spans.push(source.insts[value].span);
            }
            t.values[value] = t.instruction(value);
        }
        t.exit(block);
    }
    t.b.seal_all_blocks();
    let loops = t.warm_loops();
    t.b.finalize(config);
    invariants::place(target, &loops);
    spans
}

/// A mask has lanes of all ones or all zeros. Two 32-bit lanes lie in the lower half of a register.
pub fn clif_type(ty: Type) -> clif::Type {
    match (ty.lanes, ty.bits(), ty.is_float()) {
        (1, 1, _) => types::I8,
        (1, 32, false) => types::I32,
        (1, 32, true) => types::F32,
        (1, _, false) => types::I64,
        (1, _, true) => types::F64,
        (2, 1 | 64, false) => types::I64X2,
        (2, 64, true) => types::F64X2,
        (_, _, false) => types::I32X4,
        (_, _, true) => types::F32X4,
    }
}

impl Translator<'_> {
    /// Constants are made at each use, which keeps them out of registers.
    pub fn get(&mut self, value: Value) -> clif::Value {
        let ty = clif_type(self.source.ty(value));
        match self.source.op(value) {
            Op::Const(1) if ty.is_vector() && self.source.ty(value).is_bool() => self.constant(ty, u64::MAX),
            Op::Const(bits) => self.constant(ty, bits),
            Op::Undef => self.constant(ty, 0),
            Op::Input(Input::Globals) => self.symbol(Symbol::Globals),
            Op::Wide(WideOp::Table(table)) => {
                let lanes = &self.source.tables[table];
                self.vector_constant(ty, |lane| lanes[lane % lanes.len()])
            }
            op => self.values[value].unwrap_or_else(|| panic!("{op:?} has no value")),
        }
    }

    fn symbol(&mut self, symbol: Symbol) -> clif::Value {
        let declared = self.module.declare_data_in_func(DataId::from_u32(symbol as u32), self.b.func);
        self.b.ins().symbol_value(types::I64, declared)
    }

    pub fn constant(&mut self, ty: clif::Type, bits: u64) -> clif::Value {
        match ty {
            types::F32 => self.b.ins().f32const(Ieee32::with_bits(bits as u32)),
            types::F64 => self.b.ins().f64const(Ieee64::with_bits(bits)),
            _ if ty.is_vector() => self.vector_constant(ty, |_| bits),
            _ => self.b.ins().iconst(ty, bits as i64),
        }
    }

    pub fn vector_constant(&mut self, ty: clif::Type, lane: impl Fn(usize) -> u64) -> clif::Value {
        let size = ty.lane_bits() as usize / 8;
        let bytes: Vec<_> = (0..16).map(|at| lane(at / size).to_le_bytes()[at % size]).collect();
        let constant = self.b.func.dfg.constants.insert(bytes.into());
        self.b.ins().vconst(ty, constant)
    }

    pub fn cast(&mut self, value: clif::Value, ty: clif::Type) -> clif::Value {
        if self.b.func.dfg.value_type(value) == ty {
            return value;
        }
        self.b.ins().bitcast(ty, MemFlagsData::new().with_endianness(Endianness::Little), value)
    }

    /// One with the parameters of `like`.
    fn new_block(&mut self, like: Block) -> clif::Block {
        let (new, data) = (self.b.create_block(), &self.source.blocks[like]);
        data.params.iter().for_each(|&param| _ = self.b.append_block_param(new, clif_type(self.source.ty(param))));
        if data.cold && like != Function::ENTRY {
            self.b.set_cold_block(new);
        }
        new
    }

    fn block(&self, block: Block) -> clif::Block {
        self.blocks[block].expect("every reached block was made")
    }

    fn warm_loops(&self) -> Vec<invariants::Loop> {
        let describe = |(index, each): (usize, &Loop)| invariants::Loop {
            preheader: self.preheaders[each.header].expect("every loop has one"),
            blocks: Vec::new(),
            span: self.block(each.header)..=self.block(self.loops.blocks(index)[each.span.len() - 1]),
            is_innermost: true,
        };
        let mut warm: Vec<_> = self.loops.all.iter().enumerate().map(describe).collect();
        for &block in self.loops.order.iter().filter(|&&block| !self.source.blocks[block].cold) {
            self.loops.innermost(block).into_iter().for_each(|index| warm[index].blocks.push(self.block(block)));
        }
        for (index, each) in self.loops.all.iter().enumerate() {
            let is_warm = !warm[index].blocks.is_empty() || !warm[index].is_innermost;
            each.parent.into_iter().for_each(|parent| warm[parent].is_innermost &= !is_warm);
        }
        warm
    }

    fn target(&mut self, from: Block, edge: &Edge) -> (clif::Block, Vec<BlockArg>) {
        let enters = self.loops.position(from) < self.loops.position(edge.to);
        let to = self.preheaders[edge.to].filter(|_| enters).unwrap_or(self.block(edge.to));
        (to, edge.args.iter().map(|&arg| self.get(arg).into()).collect())
    }

    fn exit(&mut self, block: Block) {
        match &self.source.blocks[block].exit {
            Exit::Jump(edge) => {
                let (to, args) = self.target(block, edge);
                self.b.ins().jump(to, &args)
            }
            Exit::Branch(condition, [yes, no]) => {
                let (condition, (yes, yes_args), (no, no_args)) =
                    (self.get(*condition), self.target(block, yes), self.target(block, no));
                self.b.ins().brif(condition, yes, &yes_args, no, &no_args)
            }
            Exit::Return(_) | Exit::Unreachable => self.b.ins().return_(&[]),
        };
    }

    fn instruction(&mut self, value: Value) -> Option<clif::Value> {
        let (op, ty, operands) = (self.source.op(value), self.source.ty(value), self.source.args(value));
        if let Op::Wide(op @ (WideOp::Load(_) | WideOp::Store(_) | WideOp::Gather { .. } | WideOp::Scatter { .. })) = op
        {
            return self.access(op, ty, operands);
        }
        if let Op::Binary(op @ (Binary::Shl | Binary::LShr | Binary::AShr | Binary::Rotl)) = op
            && ty.is_vector()
        {
            return Some(self.shift_lanes(op, operands[0], operands[1]));
        }
        if let Some(fused) = self.fused(value) {
            return Some(fused);
        }
        let args: Vec<_> = operands.iter().map(|&arg| self.get(arg)).collect();
        Some(match op {
            Op::Unary(op) => self.unary(op, args[0]),
            Op::Binary(op) => self.binary(op, ty, args[0], args[1]),
            Op::Fma => self.b.ins().fma(args[0], args[1], args[2]),
            Op::Compare(cond) => self.compare(cond, args[0], args[1]),
            Op::Select => self.select(args[0], args[1], args[2]),
            Op::Convert(how) if ty.is_vector() => self.convert_lanes(how, self.source.ty(operands[0]), ty, args[0]),
            Op::Convert(how) => self.convert(how, self.source.ty(operands[0]), clif_type(ty), args[0]),
            Op::Offset { scale } => self.offset(args[0], args[1], scale),
            Op::Atomic(atomic) => self.atomic(atomic.op, clif_type(ty), &args),
            Op::Fence(ordering) => {
                if ordering.concerns_other_threads() || (IS_AARCH64 && ordering.may_be_meant_for_other_groups()) {
                    self.b.ins().fence();
                }
                return None;
            }
            Op::Call(callee) => {
                let callee = self.module.declare_func_in_func(self.callees[callee], self.b.func);
                self.b.ins().call(callee, &args);
                return None;
            }
            Op::Wide(WideOp::CallHost(host)) => {
                let signature = self.b.import_signature(super::signature(self.module, 1, 1));
                let (driver, distance) =
                    (self.symbol(Symbol::Driver), self.constant(types::I64, Symbol::distance_to(host)));
                let address = self.b.ins().iadd(driver, distance);
                let call = self.b.ins().call_indirect(signature, address, &args);
                self.b.inst_results(call)[0]
            }
            Op::Wide(op) => self.wide(op, ty, self.source.ty(operands[0]), &args),
            op => unreachable!("{op:?} is not legal"),
        })
    }

    pub fn offset(&mut self, pointer: clif::Value, index: clif::Value, scale: u32) -> clif::Value {
        let distance = if scale == 1 { index } else { self.b.ins().ishl_imm_u(index, i64::from(scale.ilog2())) };
        self.b.ins().iadd(pointer, distance)
    }

    fn unary(&mut self, op: Unary, a: clif::Value) -> clif::Value {
        let ins = self.b.ins();
        match op {
            Unary::Clz => ins.clz(a),
            Unary::Ctz => ins.ctz(a),
            Unary::Popcount => ins.popcnt(a),
            Unary::FNeg => ins.fneg(a),
            Unary::FAbs => ins.fabs(a),
            Unary::Sqrt => ins.sqrt(a),
            Unary::Floor => ins.floor(a),
            Unary::Ceil => ins.ceil(a),
            Unary::RoundToZero => ins.trunc(a),
            Unary::RoundToEven => ins.nearest(a),
            Unary::RoughRsqrt => unreachable!("{op:?} is not legal"),
        }
    }

    pub fn binary(&mut self, op: Binary, ty: Type, a: clif::Value, b: clif::Value) -> clif::Value {
        let ins = self.b.ins();
        match op {
            Binary::Add => ins.iadd(a, b),
            Binary::Sub => ins.isub(a, b),
            Binary::Mul => ins.imul(a, b),
            Binary::SMulHi | Binary::UMulHi if ty.is_vector() => self.multiply_high(op == Binary::SMulHi, a, b),
            Binary::SMulHi => ins.smulhi(a, b),
            Binary::UMulHi => ins.umulhi(a, b),
            Binary::SDiv => ins.sdiv(a, b),
            Binary::UDiv => ins.udiv(a, b),
            Binary::SRem | Binary::URem => unreachable!("{op:?} is not legal"),
            Binary::And => ins.band(a, b),
            Binary::Or => ins.bor(a, b),
            Binary::Xor => ins.bxor(a, b),
            Binary::Shl => ins.ishl(a, b),
            Binary::LShr => ins.ushr(a, b),
            Binary::AShr => ins.sshr(a, b),
            Binary::Rotl => ins.rotl(a, b),
            Binary::SMin => ins.smin(a, b),
            Binary::SMax => ins.smax(a, b),
            Binary::UMin => ins.umin(a, b),
            Binary::UMax => ins.umax(a, b),
            Binary::FAdd => ins.fadd(a, b),
            Binary::FSub => ins.fsub(a, b),
            Binary::FMul => ins.fmul(a, b),
            Binary::FDiv => ins.fdiv(a, b),
            Binary::FMin | Binary::FMax => {
                let wins = if op == Binary::FMin {
                    ins.fcmp(FloatCC::LessThan, a, b)
                } else {
                    ins.fcmp(FloatCC::LessThan, b, a)
                };
                self.select(wins, a, b)
            }
        }
    }

    fn select(&mut self, condition: clif::Value, a: clif::Value, b: clif::Value) -> clif::Value {
        let ty = self.b.func.dfg.value_type(a);
        if !ty.is_vector() {
            return self.b.ins().select(condition, a, b);
        }
        let mask = self.cast(condition, ty);
        self.b.ins().bitselect(mask, a, b)
    }

    pub fn compare(&mut self, cond: Cond, a: clif::Value, b: clif::Value) -> clif::Value {
        let ins = self.b.ins();
        match cond {
            Cond::Eq => ins.icmp(IntCC::Equal, a, b),
            Cond::Ne => ins.icmp(IntCC::NotEqual, a, b),
            Cond::SLt => ins.icmp(IntCC::SignedLessThan, a, b),
            Cond::SLe => ins.icmp(IntCC::SignedLessThanOrEqual, a, b),
            Cond::ULt => ins.icmp(IntCC::UnsignedLessThan, a, b),
            Cond::ULe => ins.icmp(IntCC::UnsignedLessThanOrEqual, a, b),
            Cond::FEq => ins.fcmp(FloatCC::Equal, a, b),
            Cond::FNe => ins.fcmp(FloatCC::NotEqual, a, b),
            Cond::FLt => ins.fcmp(FloatCC::LessThan, a, b),
            Cond::FLe => ins.fcmp(FloatCC::LessThanOrEqual, a, b),
            Cond::FUnordered => ins.fcmp(FloatCC::Unordered, a, b),
        }
    }

    fn convert(&mut self, how: Convert, from: Type, to: clif::Type, a: clif::Value) -> clif::Value {
        let ins = self.b.ins();
        match how {
            Convert::ZExt => ins.uextend(to, a),
            Convert::SExt if from.is_bool() => ins.bmask(to, a),
            Convert::SExt => ins.sextend(to, a),
            Convert::Trunc => ins.ireduce(to, a),
            Convert::Float if to == types::F64 => ins.fpromote(to, a),
            Convert::Float => ins.fdemote(to, a),
            Convert::SToF => ins.fcvt_from_sint(to, a),
            Convert::Bitcast => self.cast(a, to),
            Convert::UToF | Convert::FToS | Convert::FToU => unreachable!("{how:?} is not legal"),
        }
    }
}
