//! Widens control flow by predication. Uniform branches stay branches. The lanes of a divergent one wait at its targets, as a mask
//! and the values of the target's parameters, and each block passes on the state of all that are waiting.
//!
//! A lane is in one mask at a time, so a select under that mask changes no other lane's values. A block that may have
//! no live lane is skipped, unless it only computes or accesses memory under its mask.

use cranelift_entity::SecondaryMap;

use super::forms::Form;
use super::{PerCopy, Widener, Yielding};
use crate::ir::{Binary, Block, Edge, Emit, Exit, Op, Type, Value};
use crate::jit::spmd::analysis::equivalence::control_equivalents;
use crate::jit::spmd::unit::Note;

/// A block that is wanted by no lane is still run, rather than tested for, if it has at most this many instructions.
const UNGUARDED_LIMIT: usize = 6;

/// The lanes that wait at one block.
#[derive(Clone)]
struct Parked {
    position: u32,
    masks: PerCopy<Value>,
    /// The forms of each parameter in turn.
    values: Vec<Value>,
    /// Whether a lane is sure to be among them.
    is_occupied: bool,
}

/// The widened counterpart of each block, by position.
struct Landing {
    block: Block,
    may_be_idle: bool,
}

impl Widener<'_, '_> {
    /// Writes the whole function, for at least one live lane, and gives the values that it returns.
    pub(super) fn body(&mut self, entry_masks: PerCopy<Value>) -> Vec<Value> {
        let order = self.uniformity.loops.order.clone();
        let mut landings: Vec<_> =
            order.iter().map(|_| Landing { block: self.b.new_block(), may_be_idle: false }).collect();
        let (done, mut results) = (self.b.new_block(), Vec::new());
        let (equivalents, mut states) =
            (control_equivalents(self.source, &self.uniformity.loops), SecondaryMap::<_, Option<_>>::new());
        self.b.jump(landings[0].block);
        for (position, &block) in order.iter().enumerate() {
            let data = &self.source.blocks[block];
            self.b.switch_to(landings[position].block);
            self.b.span = data.exit_span;
            let waiting = if position == 0 { Vec::new() } else { self.land(block) };
            self.may_be_idle = landings[position].may_be_idle && !waiting.is_empty();
            if waiting.is_empty() {
                self.masks = entry_masks.clone();
            } else if let Some((masks, may_be_idle)) = equivalents[block].and_then(|earlier| states[earlier].clone()) {
                (self.masks, self.may_be_idle) = (masks, may_be_idle);
            }
            if self.may_be_idle && self.needs_guard(block) {
                let (wanted, inside) = (self.merged_mask(), self.b.new_block());
                let (is_wanted, skip) = (self.b.any(wanted), self.go_on(&waiting, &mut landings));
                self.b.branch(is_wanted, inside, skip);
                self.b.switch_to(inside);
                self.may_be_idle = false;
            }
            states[block] = Some((self.masks.clone(), self.may_be_idle));
            if data.cold && !self.may_be_idle {
                self.b.mark_cold();
            }
            self.spilled.clear();
            self.plan_bundles(block);
            data.insts.iter().for_each(|&value| self.instruction(value));
            self.b.span = data.exit_span;
            match &data.exit {
                Exit::Return(values) => {
                    results = values.to_vec();
                    self.b.jump(done);
                }
                Exit::Jump(back) if self.uniformity.loops.position(back.to) <= position => {
                    let onward = self.follow(back, &waiting, &mut landings);
                    self.repeat(back.to, onward);
                }
                exit => self.leave(exit, &waiting, &mut landings),
            }
        }
        self.b.switch_to(done);
        results
    }

    fn needs_guard(&self, block: Block) -> bool {
        let data = &self.source.blocks[block];
        let is_cheap = |&value: &Value| match self.source.op(value) {
            Op::Load(_) | Op::Store(_) => {
                let step = self.lane_step(self.source.args(value)[0]);
                self.unit.target.is_avx512()
                    && !self.follows_ids[block]
                    && step == Some(self.source.accessed_type(value).bytes().into())
            }
            Op::Binary(op) => !op.is_division(),
            op => op.is_pure(),
        };
        let only_moves_on = matches!(&data.exit, Exit::Jump(edge) if !self.uniformity.loops.is_header(edge.to));
        !only_moves_on || data.cold || data.insts.len() > UNGUARDED_LIMIT || !data.insts.iter().all(is_cheap)
    }

    /// Whether it cuts the work-items into long runs. A test for an idle pass is then foreseen well, and such a pass may
    /// lie far outside its object, where even a masked access is slow.
    fn compares_ids(&self, condition: Value) -> bool {
        let args = self.source.args(condition);
        match self.source.op(condition) {
            Op::Compare(_) => args.iter().all(|&arg| self.lane_step(arg).is_some()),
            Op::Binary(Binary::And | Binary::Or) => {
                let is_compare = |arg: &&Value| matches!(self.source.op(**arg), Op::Compare(_));
                args.iter().filter(is_compare).any(|&arg| !self.uniformity.is_uniform(arg) && self.compares_ids(arg))
            }
            _ => false,
        }
    }

    /// The type of each value that stands for a block's parameters.
    fn state_types(&self, block: Block) -> Vec<Type> {
        let forms = |&param: &Value| {
            let ty = self.source.ty(param);
            std::iter::repeat_n(
                if self.lane_step(param).is_some() { ty } else { self.vector_type(ty) },
                self.form_count(param),
            )
        };
        self.source.blocks[block].params.iter().flat_map(forms).collect()
    }

    fn state(&mut self, position: u32, mut make: impl FnMut(&mut Self, Type) -> Value) -> Parked {
        let mask = Type::BOOL.with_lanes(self.lanes());
        let masks = (0..self.copies()).map(|_| make(self, mask)).collect();
        let values = self
            .state_types(self.uniformity.loops.order[position as usize])
            .into_iter()
            .map(|ty| make(self, ty))
            .collect();
        Parked { position, masks, values, is_occupied: false }
    }

    /// Takes in the state of the block's own lanes, and gives that of the lanes that wait beyond it.
    fn land(&mut self, block: Block) -> Vec<Parked> {
        let landing = self.b.block();
        let param = |this: &mut Self, ty| this.b.function.add_param(landing, ty);
        let own = self.state(self.uniformity.loops.position(block) as u32, param);
        let mut values = own.values.into_iter();
        for &param in &self.source.blocks[block].params {
            let form = if self.lane_step(param).is_some() { Form::Scalar } else { Form::Vector };
            self.forms[param] = values.by_ref().take(self.form_count(param)).map(form).collect();
        }
        self.masks = own.masks;
        self.uniformity.waiting(block).to_vec().into_iter().map(|position| self.state(position, param)).collect()
    }

    /// Sends all lanes of the block in hand along an edge, and gives the edge that control takes.
    fn follow(&mut self, edge: &Edge, waiting: &[Parked], landings: &mut [Landing]) -> Edge {
        let mut pending = waiting.to_vec();
        self.park(edge, self.masks.clone(), !self.may_be_idle, &mut pending);
        self.go_on(&pending, landings)
    }

    /// Goes round the loop with this header again. In one that polls, the pass may give way first.
    fn repeat(&mut self, header: Block, back: Edge) {
        match &mut self.yielding {
            Some(Yielding { coroutine, polls }) if let Some(&advances) = polls.get(&header) => {
                coroutine.repeat(self.b, back, advances)
            }
            _ => self.b.jump(back),
        }
    }

    fn leave(&mut self, exit: &Exit, waiting: &[Parked], landings: &mut [Landing]) {
        let follow = |this: &mut Self, edge: &Edge, landings: &mut [Landing]| {
            let onward = this.follow(edge, waiting, landings);
            this.b.jump(onward);
        };
        match exit {
            Exit::Jump(edge) => follow(self, edge, landings),
            Exit::Branch(condition, edges) if self.uniformity.is_uniform(*condition) => {
                let (condition, ways) = (self.scalar(*condition, 0), [self.b.new_block(), self.b.new_block()]);
                self.b.branch(condition, ways[0], ways[1]);
                for (way, edge) in ways.into_iter().zip(edges) {
                    self.b.switch_to(way);
                    follow(self, edge, landings);
                }
            }
            Exit::Branch(condition, edges) => {
                let follows_ids = self.compares_ids(*condition);
                edges.iter().for_each(|edge| self.follows_ids[edge.to] |= follows_ids);
                if !edges.iter().any(|edge| self.source.blocks[edge.to].cold) {
                    self.note(Note::Diverges);
                }
                let (mut taken, mut passed) = (PerCopy::new(), PerCopy::new());
                for copy in 0..self.copies() {
                    let holds = self.vector(*condition, copy);
                    let fails = self.b.not(holds);
                    taken.push(self.b.and(self.masks[copy], holds));
                    passed.push(self.b.and(self.masks[copy], fails));
                }
                let mut pending = waiting.to_vec();
                self.park(&edges[0], taken, false, &mut pending);
                self.park(&edges[1], passed, false, &mut pending);
                let onward = self.go_on(&pending, landings);
                self.b.jump(onward);
            }
            Exit::Return(_) | Exit::Unreachable => unreachable!("a normalised function has one return"),
        }
    }

    /// Adds the lanes that take an edge to those that wait at its target.
    fn park(&mut self, edge: &Edge, masks: PerCopy<Value>, is_occupied: bool, pending: &mut Vec<Parked>) {
        let position = self.uniformity.loops.position(edge.to) as u32;
        let found = pending.binary_search_by_key(&position, |parked| parked.position);
        let mut values = Vec::new();
        for (&param, &arg) in self.source.blocks[edge.to].params.iter().zip(&edge.args) {
            for copy in 0..self.form_count(param) {
                let arriving =
                    if self.lane_step(param).is_some() { self.scalar(arg, copy) } else { self.vector(arg, copy) };
                values.push(match found {
                    Ok(at) if self.source.op(arg) == Op::Undef => pending[at].values[values.len()],
                    Ok(at) => self.b.select(masks[copy], arriving, pending[at].values[values.len()]),
                    Err(_) => arriving,
                });
            }
        }
        match found {
            Ok(at) => {
                let masks = masks.iter().zip(&pending[at].masks).map(|(&new, &old)| self.b.or(new, old)).collect();
                pending[at] = Parked { position, masks, values, is_occupied };
            }
            Err(at) => pending.insert(at, Parked { position, masks, values, is_occupied }),
        }
    }

    /// The edge to the first block at which lanes may wait.
    fn go_on(&mut self, pending: &[Parked], landings: &mut [Landing]) -> Edge {
        let next = &pending[0];
        let landing = &mut landings[next.position as usize];
        landing.may_be_idle |= !next.is_occupied;
        let mut edge = Edge::from(landing.block);
        let others = self.uniformity.waiting(self.uniformity.loops.order[next.position as usize]).to_vec();
        for position in std::iter::once(next.position).chain(others) {
            let parked = match pending.binary_search_by_key(&position, |parked| parked.position) {
                Ok(at) => pending[at].clone(),
                Err(_) => self.state(position, |this, ty| this.b.constant(ty, 0)),
            };
            edge.args.extend(parked.masks.into_iter().chain(parked.values));
        }
        edge
    }
}
