//! Finds what each access could race with, so that only those comparisons and records are made.
//!
//! Accesses meet if they are to one alias class and, in local memory, lie in one barrier interval. Those that meet
//! cannot race if none of them writes, if all are atomic, or if each work-item keeps to bytes of its own. The last
//! depends on the launch, and so is a premise that each launch of the code must bear out.

use std::collections::BTreeMap;
use std::sync::Mutex;

use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::accesses::{Use, uses};
use super::affine::{Evaluator, LaunchInputs};
use super::alias_class::AliasClass;
use super::disjoint::{GuardedAccess, are_disjoint, guards};
use super::flat::FlatKernel;
use super::intervals::{IntervalSet, Intervals, members};
use super::points_to::PointsTo;
use super::tickets::{Ticket, tickets};
use crate::ir::{Block, Cfg, Function, Module, Scope, Value};
use crate::lock;

/// The most accesses in all premises of a kernel, which bounds the work at each launch.
const MOST_IN_PREMISES: usize = 512;

/// The accesses that one may meet, itself included.
#[derive(Clone, Copy)]
pub struct Rivals {
    pub has_reads: bool,
    pub has_atomic_writes: bool,
    /// Those that are not atomic.
    pub stores: usize,
    has_plain_reads: bool,
    /// The narrowest scope of the atomic accesses, and the widest there is if none is atomic.
    pub scope: Scope,
    /// The most that any of them tells.
    ticket: Ticket,
}

impl Rivals {
    const NONE: Rivals = Rivals {
        has_reads: false,
        has_atomic_writes: false,
        stores: 0,
        has_plain_reads: false,
        scope: Scope::AllDevices,
        ticket: Ticket::Unread,
    };

    fn of(access: &Use, tickets: &SecondaryMap<Value, Ticket>) -> Rivals {
        let is_atomic = access.atomic.is_some();
        Rivals {
            has_reads: access.reads,
            has_atomic_writes: access.writes && is_atomic,
            stores: usize::from(access.writes && !is_atomic),
            has_plain_reads: access.reads && !is_atomic,
            scope: access.scope,
            ticket: if is_atomic { tickets[access.instruction] } else { Ticket::Unread },
        }
    }

    fn and(self, other: Rivals) -> Rivals {
        Rivals {
            has_reads: self.has_reads || other.has_reads,
            has_atomic_writes: self.has_atomic_writes || other.has_atomic_writes,
            stores: self.stores + other.stores,
            has_plain_reads: self.has_plain_reads || other.has_plain_reads,
            scope: self.scope.min(other.scope),
            ticket: self.ticket.max(other.ticket),
        }
    }

    /// Whether a plain access races with the atomic writes of others even if its own work-item has made the last one.
    pub fn have_no_winner(self) -> bool {
        match self.ticket {
            Ticket::Unread => self.has_plain_reads || self.stores > 0,
            Ticket::Ranked => self.has_plain_reads && self.stores == 0,
            Ticket::Matched => false,
        }
    }

    fn may_race(self, class: AliasClass) -> bool {
        self.stores > 0 || (self.has_atomic_writes && (self.has_plain_reads || class.is_too_wide_for(self.scope)))
    }
}

/// Sets of accesses in which each work-item keeps to its own bytes, each with whether that spans the groups.
#[derive(Default)]
pub struct Premises {
    sets: Vec<(Vec<GuardedAccess>, bool)>,
    /// The latest launch that has borne them out.
    proven_for: Mutex<Option<LaunchInputs>>,
}

impl Premises {
    pub fn hold_for(&self, function: &Function, inputs: &LaunchInputs) -> bool {
        let mut proven_for = lock(&self.proven_for);
        if self.sets.is_empty() || proven_for.as_ref() == Some(inputs) {
            return true;
        }
        let mut evaluator = Evaluator::new(function, inputs);
        let hold =
            self.sets.iter().all(|(accesses, spans_groups)| are_disjoint(&mut evaluator, accesses, *spans_groups));
        *proven_for = hold.then(|| inputs.clone());
        hold
    }
}

struct Prover<'a> {
    evaluator: Evaluator<'a>,
    cfg: Cfg,
    homes: SecondaryMap<Value, Option<Block>>,
    premises: Premises,
    room: usize,
}

impl<'a> Prover<'a> {
    fn new(flat: &'a FlatKernel, inputs: &LaunchInputs) -> Prover<'a> {
        let (function, mut homes) = (&flat.function, SecondaryMap::new());
        for &block in &flat.blocks {
            function.blocks[block].insts.iter().for_each(|&value| homes[value] = Some(block));
        }
        let (evaluator, cfg) = (Evaluator::new(function, inputs), Cfg::new(function));
        Prover { evaluator, cfg, homes, premises: Premises::default(), room: MOST_IN_PREMISES }
    }

    fn prove(&mut self, accesses: &[&Use], spans_groups: bool) -> bool {
        let guarded = |access: &&Use| {
            let ((offset, bytes), home) = (access.extent?, self.homes[access.instruction]?);
            let guards = guards(self.evaluator.function, &self.cfg, home);
            Some(GuardedAccess {
                pointer: access.pointer,
                coordinates: access.coordinates.clone(),
                offset,
                bytes,
                guards,
            })
        };
        let accesses = (accesses.len() <= self.room).then(|| accesses.iter().map(guarded).collect::<Option<Vec<_>>>());
        let proven = accesses.flatten().filter(|accesses| are_disjoint(&mut self.evaluator, accesses, spans_groups));
        let Some(accesses) = proven else { return false };
        self.room -= accesses.len();
        self.premises.sets.push((accesses, spans_groups));
        true
    }
}

pub struct RaceAnalysis {
    /// By an access and the leader of an alias class. One that cannot race is left out.
    rivals: FxHashMap<(Value, usize), Rivals>,
    /// The accesses of which no two items of a launch, or in local memory of a group, meet in that one instruction.
    injective: FxHashSet<Value>,
    indirect: Rivals,
}

impl RaceAnalysis {
    /// Takes the cells from the alias classes that need none. Without `inputs` it has no premises. Barriers
    /// make intervals only if they `are_uniform`.
    pub fn new(
        module: &Module,
        flat: &FlatKernel,
        points_to: &mut PointsTo,
        inputs: Option<&LaunchInputs>,
        are_uniform: bool,
    ) -> (RaceAnalysis, Premises) {
        let (uses, intervals) =
            (uses(module, &flat.function), Intervals::new(flat, |ordering| are_uniform && ordering.local));
        let classes = |access: &Use| points_to.classes(access.pointer, access.space).into_iter();
        // A copy stays in flight across barriers.
        let copied: FxHashSet<_> =
            uses.iter().filter(|access| access.extent.is_none()).flat_map(classes).map(|class| class.leader).collect();
        let mut meetings = BTreeMap::<(usize, usize), Vec<&Use>>::new();
        let (mut indirect, tickets) = (Rivals::NONE, tickets(flat));
        for access in &uses {
            for class in classes(access).filter(|class| class.has_cells) {
                let is_cut = class.is_local() && !copied.contains(&class.leader);
                let set: IntervalSet = if is_cut { intervals.of(access.instruction) } else { 1 };
                for (leader, interval) in class.leader.into_iter().flat_map(|it| members(set).map(move |bit| (it, bit)))
                {
                    meetings.entry((leader, interval)).or_default().push(access);
                }
            }
            if points_to.may_be_indirect(access.pointer, access.space) {
                indirect = indirect.and(Rivals::of(access, &tickets));
            }
        }

        let mut analysis = RaceAnalysis { rivals: FxHashMap::default(), injective: FxHashSet::default(), indirect };
        let mut prover = inputs.filter(|_| !meetings.is_empty()).map(|inputs| Prover::new(flat, inputs));
        let mut are_apart = |accesses: &[&Use], class: AliasClass| {
            prover.as_mut().is_some_and(|prover| prover.prove(accesses, !class.is_local()))
        };
        let mut racing = FxHashSet::default();
        for ((leader, _), accesses) in meetings {
            let class = points_to.objects[leader].class;
            let rivals = accesses.iter().map(|access| Rivals::of(access, &tickets)).fold(Rivals::NONE, Rivals::and);
            if !rivals.may_race(class) || are_apart(&accesses, class) {
                continue;
            }
            racing.insert(leader);
            for access in accesses {
                let known = analysis.rivals.get(&(access.instruction, leader)).copied();
                analysis.rivals.insert((access.instruction, leader), known.map_or(rivals, |known| known.and(rivals)));
                if known.is_none() && are_apart(&[access], class) {
                    analysis.injective.insert(access.instruction);
                }
            }
        }
        for class in points_to.objects.iter_mut().map(|object| &mut object.class) {
            class.has_cells &= class.leader.is_some_and(|leader| racing.contains(&leader));
        }
        (analysis, prover.map(|prover| prover.premises).unwrap_or_default())
    }

    /// `None` if the access cannot race.
    pub fn rivals(&self, access: Value, class: AliasClass) -> Option<Rivals> {
        let rivals = class.leader.map_or(Some(self.indirect), |leader| self.rivals.get(&(access, leader)).copied());
        rivals.filter(|_| class.has_cells)
    }

    pub fn is_injective(&self, access: Value) -> bool {
        self.injective.contains(&access)
    }
}
