//! Instruction selection: legal IR to machine instructions on virtual registers.
//!
//! An instruction that its user could absorb, as an address, a memory operand or a condition, is deferred.
//! If the user does not take it in, it is written just before that user.

mod branches;
mod float;
mod integer;
mod mask;
mod memory;
mod operands;
mod scalar;
mod shuffle;

use cranelift_entity::SecondaryMap;
use iced_x86::Code;
use regalloc2::{Operand, PRegSet};
use rustc_hash::{FxHashMap, FxHashSet};

use self::branches::{split_branch_edges, split_conditions};
use super::machine::*;
use super::opcodes::Opcode;
use crate::ir::{Binary, Block, Convert, Exit, Function, Loops, Op, Span, Type, Unary, Value, WideOp};
use crate::jit::codegen::image::Symbol;
use crate::opt::passes::dead::count_uses;

/// The longest chain of deferred instructions.
const MOST_DEFERRED: u8 = 4;

struct Selector<'a> {
    f: &'a Function,
    m: Machine,
    /// Whether the code is for AVX-512, and so has mask registers and broadcast operands.
    evex: bool,
    span: Span,
    regs: SecondaryMap<Value, Option<Reg>>,
    /// The length of the chain of deferred instructions that ends in each one. Zero if it is not deferred.
    deferred: SecondaryMap<Value, u8>,
    /// The instruction after which a value is no longer needed, where that is plain to see.
    last_user: SecondaryMap<Value, Option<Value>>,
    /// The operand that a value replaces in the next trip of a loop.
    replaced: SecondaryMap<Value, Option<Value>>,
    constants: FxHashMap<Vec<u8>, i32>,
    /// Where the address at each distance from a symbol lies among the constants.
    relocated: FxHashMap<(Symbol, u64), i32>,
    /// For a vector of `half`s in 32-bit lanes, the register that it was unpacked from.
    packed: FxHashMap<regalloc2::VReg, Reg>,
}

pub fn select(function: &mut Function, evex: bool, vector_bytes: u8, allocatable: PRegSet) -> Machine {
    split_conditions(function);
    split_branch_edges(function);
    let (cfg, loops) = Loops::of(function);
    let mut s = Selector {
        f: function,
        m: Machine::new(vector_bytes, allocatable),
        evex,
        span: Span::default(),
        regs: SecondaryMap::with_capacity(function.insts.len()),
        deferred: SecondaryMap::new(),
        last_user: last_users(function, &loops),
        replaced: replaced_operands(function),
        constants: FxHashMap::default(),
        relocated: FxHashMap::default(),
        packed: FxHashMap::default(),
    };
    let uses = count_uses(function);
    let number = |block| regalloc2::Block::new(loops.position(block));
    for &block in &loops.order {
        let (data, start) = (&function.blocks[block], s.m.insts.len());
        let mut params: Vec<_> = data.params.iter().map(|&param| s.define(param).vreg).collect();
        if block == Function::ENTRY {
            for (param, register) in params.drain(..).zip([RDI, RSI, RDX, RCX]) {
                s.m.constrain(Operand::reg_fixed_def(param, register));
            }
            s.m.close(s.span);
        }
        s.plan_deferrals(block, &uses);
        for &value in &data.insts {
            if s.deferred[value] == 0 {
                s.instruction(value);
            }
        }
        let args = s.exit(block);
        let is_inner = |index| loops.blocks(index).iter().all(|&inside| loops.innermost(inside) == Some(index));
        s.m.blocks.push(MachineBlock {
            insts: start..s.m.insts.len(),
            params,
            succs: data.exit.edges().iter().map(|edge| number(edge.to)).collect(),
            preds: cfg.preds(block).iter().map(|&pred| number(pred)).collect(),
            args,
            is_cold: data.cold && block != Function::ENTRY,
            starts_inner_loop: loops.is_header(block) && loops.innermost(block).is_some_and(is_inner),
        });
    }
    s.m
}

fn last_users(function: &Function, loops: &Loops) -> SecondaryMap<Value, Option<Value>> {
    let (homes, mut last) = (crate::opt::edit::ssa::homes(function), SecondaryMap::new());
    for &block in &loops.order {
        for &user in &function.blocks[block].insts {
            let is_in_same_loop =
                |value| homes[value].is_some_and(|home| loops.innermost(home) == loops.innermost(block));
            function.args(user).iter().for_each(|&arg| last[arg] = is_in_same_loop(arg).then_some(user));
        }
        function.blocks[block].exit.uses().for_each(|value| last[value] = None);
    }
    last
}

fn replaced_operands(function: &Function) -> SecondaryMap<Value, Option<Value>> {
    let mut params = SecondaryMap::new();
    for edge in function.blocks.values().flat_map(|block| block.exit.edges()) {
        for (&arg, &param) in edge.args.iter().zip(&function.blocks[edge.to].params) {
            if function.args(arg).contains(&param) {
                params[arg] = Some(param);
            }
        }
    }
    params
}

impl Selector<'_> {
    fn plan_deferrals(&mut self, block: Block, uses: &SecondaryMap<Value, u32>) {
        let (f, data) = (self.f, &self.f.blocks[block]);
        // How each value is used in this block: how often, how often as an address, and after how many effects at last.
        let mut local = FxHashMap::<Value, (u32, u32, u32)>::default();
        let (mut effects, mut effects_before) = (0, Vec::with_capacity(data.insts.len()));
        for &user in &data.insts {
            let is_access = matches!(
                f.op(user),
                Op::Wide(
                    WideOp::Load(_)
                        | WideOp::Store(_)
                        | WideOp::LoadPiece(_)
                        | WideOp::StorePiece(_)
                        | WideOp::Prefetch(_)
                )
            );
            for (index, &arg) in f.args(user).iter().enumerate() {
                let entry = local.entry(arg).or_default();
                *entry = (entry.0 + 1, entry.1 + u32::from(is_access && index == 0), effects);
            }
            effects_before.push(effects);
            effects += u32::from(f.op(user).has_effect() && !matches!(f.op(user), Op::Wide(WideOp::Prefetch(_))));
        }
        for &condition in data.exit.operands() {
            let entry = local.entry(condition).or_default();
            *entry = (entry.0 + 1, entry.1, effects);
        }

        let selects = || data.insts.iter().copied().filter(|&value| f.op(value) == Op::Select);
        let selected: FxHashSet<_> = selects().map(|select| f.args(select)[1]).collect();
        let moves = selects().filter(|&select| !f.ty(select).is_vector() && !f.ty(select).is_float());
        let mut as_flags = FxHashMap::<Value, u32>::default();
        for condition in moves.map(|select| f.args(select)[0]).chain(data.exit.operands().iter().copied()) {
            *as_flags.entry(condition).or_default() += 1;
        }
        for (&value, effects) in data.insts.iter().zip(effects_before) {
            let (count, as_address, effects_at_use) = local.get(&value).copied().unwrap_or_default();
            // Nothing moves past an effect, since a load may be deferred along with it.
            let is_single = count == 1 && uses[value] == 1 && effects == effects_at_use;
            let may_repeat = f.args(value).iter().all(|&arg| self.deferred[arg] == 0);
            let defers = match f.op(value) {
                Op::Offset { .. } => may_repeat && as_address == uses[value],
                // Comparing again is cheaper than keeping the answer in a register.
                Op::Compare(_) if may_repeat && as_flags.get(&value) == Some(&uses[value]) => true,
                Op::Wide(WideOp::Load(_)) => is_single && f.args(value).len() == 1,
                Op::Compare(_) | Op::Wide(WideOp::Splat | WideOp::MaskBits) | Op::Unary(Unary::FNeg) => is_single,
                Op::Binary(Binary::And | Binary::Or | Binary::Xor) => is_single && f.ty(value).is_vector(),
                Op::Convert(Convert::Trunc) => is_single && f.ty(value).is_vector(),
                _ => is_single && selected.contains(&value) && self.maskable_opcode(value).is_some(),
            };
            let depth = 1 + f.args(value).iter().map(|&arg| self.deferred[arg]).max().unwrap_or(0);
            let is_flags = data.exit.operands() == [value];
            self.deferred[value] = if defers && (depth <= MOST_DEFERRED || is_flags) { depth } else { 0 };
        }
    }

    /// The operation of a value, if it is still open to be absorbed.
    fn absorbable(&self, value: Value) -> Option<Op> {
        (self.deferred[value] > 0 && self.regs[value].is_none()).then(|| self.f.op(value))
    }

    fn instruction(&mut self, value: Value) {
        let outer = std::mem::replace(&mut self.span, self.f.insts[value].span);
        let (op, ty, args) = (self.f.op(value), self.f.ty(value), self.f.args(value));
        let from = args.first().map_or(ty, |&arg| self.f.ty(arg));
        self.regs[value] = match op {
            Op::Wide(WideOp::Store(place)) => self.store(place, args),
            Op::Wide(WideOp::StorePiece(piece)) => self.store_piece(piece, args),
            Op::Wide(WideOp::Prefetch(offset)) => self.prefetch(args[0], offset),
            Op::Wide(WideOp::Scatter { place, scale }) => self.scatter(place, scale, args),
            Op::Fence(ordering) if !ordering.concerns_other_threads() => None,
            Op::Fence(_) | Op::Call(_) => self.effect(op, args),
            _ => Some(self.computation(value, op, ty, from, args)),
        };
        self.span = outer;
    }

    fn computation(&mut self, value: Value, op: Op, ty: Type, from: Type, args: &[Value]) -> Reg {
        match op {
            Op::Wide(WideOp::Load(place)) => self.load(place, ty, args),
            Op::Wide(WideOp::LoadPiece(piece)) => self.load_piece(piece, ty, args),
            Op::Wide(WideOp::Gather { place, scale }) => self.gather(place, scale, ty, args),
            Op::Wide(WideOp::CallHost(host)) => self.call_host(host, args[0]),
            Op::Wide(op @ (WideOp::Chop | WideOp::FromHalf | WideOp::ToHalf)) => {
                self.special_conversion(op, ty, from, args[0])
            }
            Op::Wide(WideOp::MaskBits) => self.mask_bits(args[0]),
            Op::Wide(WideOp::MulLowHalves) => self.multiply_low_halves(args),
            Op::Wide(op) => self.shuffle(op, ty, args),
            Op::Atomic(atomic) => self.atomic(atomic.op, ty, args),
            Op::Offset { .. } => self.address_of(value),
            Op::Convert(how) => self.convert(how, ty, from, args[0]),
            Op::Compare(cond) if ty.is_vector() => self.compare_lanes(cond, args, None),
            Op::Compare(cond) => self.compare_to_bool(cond, args),
            Op::Select if ty.is_vector() => self.select_lanes(ty, args),
            Op::Select => self.select_scalar(ty, args),
            Op::Packed(op, bits) => self.packed(op, bits, args),
            Op::Fma => self.fma(value, ty, args),
            Op::Unary(op) if ty.is_float() => self.float_unary(op, ty, args[0]),
            Op::Binary(op) if ty.is_float() => self.float_binary(op, ty, args),
            Op::Binary(op) if ty.is_vector() && ty.is_bool() => self.mask_logic(op, args),
            Op::Unary(op) if ty.is_vector() => self.integer_unary(op, ty, args[0]),
            Op::Binary(op) if ty.is_vector() => self.integer_binary(value, op, ty, args),
            Op::Unary(op) => self.scalar_unary(op, ty, args[0]),
            Op::Binary(op) => self.scalar_binary(value, op, ty, args),
            _ => unreachable!("{op:?} is not legal"),
        }
    }

    fn effect(&mut self, op: Op, args: &[Value]) -> Option<Reg> {
        if let Op::Call(callee) = op {
            let scratch = self.reg(args[0]);
            self.m.constrain(Operand::reg_fixed_use(scratch.vreg, RDI));
            self.m.steps.push(Step::Call(callee));
            self.m.close(self.span);
        } else {
            self.emit(Code::Mfence, &[]);
        }
        None
    }

    fn call_host(&mut self, host: &crate::ir::HostFn, arguments: Value) -> Reg {
        let (arguments, result) = (self.reg(arguments), self.fresh(Type::I64));
        let target = self.relocated(Symbol::Driver, Symbol::distance_to(host));
        for operand in [
            Operand::reg_fixed_use(arguments.vreg, RDI),
            Operand::reg_fixed_use(target.vreg, RAX),
            Operand::reg_fixed_def(result.vreg, RAX),
        ] {
            self.m.constrain(operand);
        }
        self.m.steps.push(Step::CallHost);
        self.m.close(self.span);
        result
    }

    /// Gives the registers that a jump passes on.
    fn exit(&mut self, block: Block) -> Vec<regalloc2::VReg> {
        self.span = self.f.blocks[block].exit_span;
        let (step, args) = match &self.f.blocks[block].exit {
            Exit::Jump(edge) => (Step::Jump, edge.args.iter().map(|&arg| self.reg(arg).vreg).collect()),
            Exit::Branch(condition, _) => (Step::Branch(self.set_flags(*condition)), Vec::new()),
            Exit::Return(_) | Exit::Unreachable => (Step::Return, Vec::new()),
        };
        self.m.steps.push(step);
        self.m.close(self.span);
        args
    }

    fn emit(&mut self, code: Code, args: &[Arg]) {
        self.emit_masked(code, args, None);
    }

    fn emit_masked(&mut self, code: Code, args: &[Arg], mask: Option<(Reg, bool)>) {
        self.m.masked_step(code, args, mask);
        self.m.close(self.span);
    }

    /// Writes an instruction whose first operand is `result`, and gives that.
    fn produce(&mut self, code: Code, result: Reg, inputs: &[Arg]) -> Reg {
        self.produce_masked(code, result, inputs, None)
    }

    fn produce_masked(&mut self, code: Code, result: Reg, inputs: &[Arg], mask: Option<(Reg, bool)>) -> Reg {
        let args: smallvec::SmallVec<[_; 4]> =
            std::iter::once(Arg::Def(result)).chain(inputs.iter().copied()).collect();
        self.emit_masked(code, &args, mask);
        result
    }

    /// The encoding of an operation on whole vector registers.
    fn full(&self, opcode: Opcode) -> Code {
        opcode.code(self.evex, self.m.vector_bytes)
    }

    /// The encoding of an operation on a scalar or on the lowest 16 bytes.
    fn low(&self, opcode: Opcode) -> Code {
        opcode.code(self.evex, 16)
    }

    /// Writes an operation whose result fills a vector register.
    fn vector(&mut self, opcode: Opcode, inputs: &[Arg]) -> Reg {
        let result = self.m.register(VECTOR, self.m.vector_bytes);
        self.produce(self.full(opcode), result, inputs)
    }

    /// Writes an operation whose result takes 16 bytes of a vector register at most.
    fn small(&mut self, opcode: Opcode, inputs: &[Arg]) -> Reg {
        let result = self.m.register(VECTOR, 16);
        self.produce(self.low(opcode), result, inputs)
    }
}

/// The first for 32 bits or fewer, and the second for 64.
fn by_size<T>(ty: Type, [short, long]: [T; 2]) -> T {
    if ty.bits() == 64 { long } else { short }
}
