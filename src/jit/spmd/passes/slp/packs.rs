//! Grows packs of isomorphic values from seeds, along their operands and their users, and guesses what they save.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::ir::{Block, Builder, Cfg, Function, Loops, Op, Type, Value, Values};

/// The guess for the trips of a loop, and how many loops around it count.
const TRIPS: i64 = 16;
const MOST_LEVELS: usize = 6;
/// The instructions that take a member out of its pack.
const EXTRACTION: i64 = 2;
/// How many levels of operands are compared to line up those of a commutative operation.
const LOOKAHEAD: u32 = 3;
/// The users of a value that are searched for more packs.
const MOST_USERS: usize = 16;

/// Where the members of a pack lie in it.
pub trait Layout {
    /// The instructions of one operation on all these instructions of one kind, and the members of its operands.
    fn plan(&self, function: &Function, members: &[Value]) -> Option<(i64, Vec<Values>)>;
    fn operation(&self, b: &mut Builder, members: &[Value], operands: &[Value]) -> Value;
    fn holds(&self, ty: Type, count: usize) -> bool;
    fn pack_type(&self, member: Type) -> Type;
    fn gather_cost(&self, function: &Function, members: &[Value]) -> i64;
    fn gather(&self, b: &mut Builder, members: &[Value]) -> Value;
    fn extract(&self, b: &mut Builder, pack: Value, index: usize, members: &[Value]) -> Value;
}

pub struct Pack {
    pub members: Values,
    pub kind: Kind,
    cost: i64,
}

pub enum Kind {
    /// It is put together from its members.
    Gathered,
    Operation {
        leader: Value,
        operands: SmallVec<[usize; 3]>,
    },
    /// With the pack that each edge of each predecessor passes.
    Params {
        block: Block,
        arguments: Vec<(Block, usize, usize)>,
    },
}

#[derive(Default)]
pub struct Packs {
    pub all: Vec<Pack>,
    /// The pack that computes a value, if one does.
    pub owners: FxHashMap<Value, usize>,
    numbers: FxHashMap<Values, usize>,
}

pub struct Grower<'a, L> {
    function: &'a Function,
    layout: &'a L,
    cfg: Cfg,
    loops: Loops,
    /// The block of each value, and its place among the parameters or the instructions.
    places: SecondaryMap<Value, Option<(Block, usize)>>,
    /// An argument of an edge is used by its parameter.
    users: SecondaryMap<Value, SmallVec<[Value; 2]>>,
    pub packs: Packs,
}

impl<'a, L: Layout> Grower<'a, L> {
    pub fn new(function: &'a Function, layout: &'a L) -> Self {
        let (cfg, loops) = Loops::of(function);
        let (mut places, mut users) = (SecondaryMap::new(), SecondaryMap::<_, SmallVec<_>>::new());
        for &block in &cfg.order {
            let data = &function.blocks[block];
            for (at, &value) in data.params.iter().enumerate().chain(data.insts.iter().enumerate()) {
                places[value] = Some((block, at));
                function.args(value).iter().for_each(|&arg| users[arg].push(value));
            }
            for edge in data.exit.edges() {
                edge.args
                    .iter()
                    .zip(&function.blocks[edge.to].params)
                    .for_each(|(&arg, &param)| users[arg].push(param));
            }
        }
        Grower { function, layout, cfg, loops, places, users, packs: Packs::default() }
    }

    /// Adds a seed and all that it leads to. Gives its number, unless it would only be gathered.
    pub fn grow(&mut self, seed: &[Value]) -> Option<usize> {
        if let Some(&known) = self.packs.numbers.get(seed) {
            return (!matches!(self.packs.all[known].kind, Kind::Gathered)).then_some(known);
        }
        let first = self.is_packable(seed).then(|| self.number(seed))?;
        let (mut settled, mut followed) = (first, first);
        while followed < self.packs.all.len() {
            // Operands go first, since they are no guess.
            while settled < self.packs.all.len() {
                self.settle(settled);
                settled += 1;
            }
            self.follow_users(followed);
            followed += 1;
        }
        Some(first)
    }

    fn number(&mut self, members: &[Value]) -> usize {
        let Packs { all, numbers, .. } = &mut self.packs;
        *numbers.entry(members.into()).or_insert_with(|| {
            all.push(Pack { members: members.into(), kind: Kind::Gathered, cost: 0 });
            all.len() - 1
        })
    }

    fn is_alike(&self, a: Value, b: Value) -> bool {
        let kind = |value| match self.function.op(value) {
            Op::Load(access) => Op::Load(crate::ir::Access { align: 1, ..access.at(0) }),
            Op::Store(access) => Op::Store(crate::ir::Access { align: 1, ..access.at(0) }),
            op => op,
        };
        let traits = |value| (kind(value), self.function.ty(value), self.places[value].map(|(block, _)| block));
        traits(a) == traits(b)
    }

    fn is_packable(&self, members: &[Value]) -> bool {
        let is_free =
            |at: usize| !members[..at].contains(&members[at]) && !self.packs.owners.contains_key(&members[at]);
        let Some((block, _)) = self.places[members[0]] else { return false };
        (0..members.len()).all(|at| is_free(at) && self.is_alike(members[0], members[at]))
            && match self.function.op(members[0]) {
                Op::Param => block != Function::ENTRY && self.layout.holds(self.function.ty(members[0]), members.len()),
                _ => self.layout.plan(self.function, members).is_some(),
            }
    }

    fn settle(&mut self, index: usize) {
        let (function, members) = (self.function, self.packs.all[index].members.clone());
        if !self.is_packable(&members) {
            self.packs.all[index].cost = self.layout.gather_cost(function, &members);
            return;
        }
        self.packs.owners.extend(members.iter().map(|&member| (member, index)));
        let places: Vec<_> = members.iter().filter_map(|&member| self.places[member]).collect();
        let (block, op) = (places[0].0, function.op(members[0]));
        let (cost, kind) = if op == Op::Param {
            let (mut arguments, mut preds) = (Vec::new(), self.cfg.preds(block).to_vec());
            preds.dedup();
            for from in preds {
                for (at, edge) in
                    function.blocks[from].exit.edges().iter().enumerate().filter(|(_, edge)| edge.to == block)
                {
                    let passed: Values = places.iter().map(|&(_, param)| edge.args[param]).collect();
                    arguments.push((from, at, self.number(&passed)));
                }
            }
            (members.len() as i64, Kind::Params { block, arguments })
        } else {
            let (cost, operands) = self.layout.plan(function, &members).expect("it is packable");
            let order = places.iter().map(|&(_, at)| at);
            let at = if matches!(op, Op::Load(_)) { order.min() } else { order.max() };
            let leader = function.blocks[block].insts[at.expect("there are members")];
            (cost, Kind::Operation { leader, operands: operands.iter().map(|operand| self.number(operand)).collect() })
        };
        self.packs.all[index] = Pack { members, kind, cost };
    }

    fn follow_users(&mut self, index: usize) {
        let members = self.packs.all[index].members.clone();
        if matches!(self.packs.all[index].kind, Kind::Gathered) {
            return;
        }
        for first in self.users[members[0]].clone().into_iter().take(MOST_USERS) {
            let twin = |&member: &Value| {
                let users = self.users[member].iter().copied().take(MOST_USERS);
                let free = users.filter(|&user| self.is_alike(first, user) && !self.packs.owners.contains_key(&user));
                free.min_by_key(|&user| -likeness(self.function, first, user, LOOKAHEAD))
            };
            let users: Option<Values> = members.iter().map(twin).collect();
            if let Some(users) = users.filter(|users| self.is_packable(users)) {
                self.number(&users);
            }
        }
    }

    /// About how often a value is computed.
    pub fn frequency(&self, value: Value) -> i64 {
        self.places[value]
            .map_or(1, |(block, _)| TRIPS.pow(self.loops.enclosing(block).take(MOST_LEVELS).count() as u32))
    }

    /// About how many instructions the packs save. The users that pass `goes` need no member.
    pub fn gain(&self, goes: impl Fn(Value) -> bool) -> i64 {
        let gain = |pack: &Pack| {
            let frequency = pack.members.iter().map(|&member| self.frequency(member)).max().unwrap_or(1);
            let is_owned = |value: &&Value| self.packs.owners.contains_key(value);
            let is_wanted = |&&member: &&Value| self.users[member].iter().any(|user| !is_owned(&user) && !goes(*user));
            let (saved, extracted) = match pack.kind {
                Kind::Gathered => (0, pack.members.iter().filter(is_owned).count()),
                _ => (pack.members.len(), pack.members.iter().filter(is_wanted).count()),
            };
            frequency * (saved as i64 - pack.cost - EXTRACTION * extracted as i64)
        };
        self.packs.all.iter().map(gain).sum()
    }
}

/// The members of each operand. The factors or terms of each instruction are turned to resemble those of the first.
pub fn operands(function: &Function, members: &[Value]) -> Vec<Values> {
    let model = function.args(members[0]);
    let commutes = match function.op(members[0]) {
        Op::Binary(op) => op.commutes(),
        op => matches!(op, Op::Fma | Op::MulAdd),
    };
    let mut operands = vec![Values::new(); model.len()];
    for &member in members {
        let mut args = Values::from_slice(function.args(member));
        let fit = |a, b| likeness(function, model[0], a, LOOKAHEAD) + likeness(function, model[1], b, LOOKAHEAD);
        if commutes && fit(args[1], args[0]) > fit(args[0], args[1]) {
            args.swap(0, 1);
        }
        operands.iter_mut().zip(args).for_each(|(operand, arg)| operand.push(arg));
    }
    operands
}

/// How likely two values are to be components of one vector, from 0 to 64.
fn likeness(function: &Function, a: Value, b: Value, levels: u32) -> i64 {
    let (ours, theirs) = (function.args(a), function.args(b));
    match (function.op(a), function.op(b)) {
        _ if a == b => 64,
        _ if ours.first() == Some(&b) || theirs.first() == Some(&a) => 48,
        (Op::Load(_), Op::Load(_)) if ours == theirs => 56,
        (Op::Load(_), Op::Load(_)) | (Op::Const(_), Op::Const(_)) => 8,
        (one, other) if one != other => 0,
        _ if levels == 0 || ours.is_empty() => 8,
        _ => {
            let best = |&arg: &Value| theirs.iter().map(|&other| likeness(function, arg, other, levels - 1)).max();
            8 + ours.iter().filter_map(best).sum::<i64>() * 3 / (4 * ours.len() as i64)
        }
    }
}
