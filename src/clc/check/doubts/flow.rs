//! Which statements of a function can run, and whether it can end without a value.

use rustc_hash::FxHashMap;

use crate::clc::check::TypeChecker;
use crate::clc::dialect::Form;
use crate::clc::token::Loc;
use crate::clc::tree::{Kind, Label, Node, Stmt};
use crate::clc::types::Type;

/// Whether it is `__builtin_unreachable` or `__builtin_trap`, or could not be read.
fn ends_flow(node: Node) -> bool {
    match node.kind {
        Kind::Comma(_, last) => matches!(last.kind, Kind::Unreachable),
        kind => matches!(kind, Kind::Unreachable) || node.ty.is_error(),
    }
}

/// The value of a condition that its constants decide, as they do in `x && 0`.
fn verdict(condition: Node) -> Option<bool> {
    let (mut condition, mut only) = (condition, None);
    loop {
        let (is_or, left, right) = match condition.kind {
            Kind::Constant(bits) => return Some(bits != [0]).filter(|&holds| only.is_none_or(|only| only == holds)),
            Kind::Logical(is_or, left, right) if only.is_none_or(|only| only == is_or) => (is_or, left, right),
            _ => return None,
        };
        if right.integer().is_some_and(|value| (value != 0) == is_or) {
            return Some(is_or);
        }
        (condition, only) = (left, Some(is_or));
    }
}

impl<'a> TypeChecker<'a, '_> {
    /// The body of a function is complete.
    pub(in crate::clc::check) fn review_flow(&mut self, name: &str, at: Loc, result: Type<'a>) {
        let statements = &self.context.statements;
        let may_lack_value =
            !matches!(result, Type::Void | Type::Error) && !matches!(statements.last(), Some(Stmt::Return(..)));
        if !may_lack_value && self.context.doubts.pending.is_empty() {
            return;
        }
        let live = self.live_statements();
        if may_lack_value && live[statements.len()] {
            let has_return = statements.iter().any(|statement| matches!(statement, Stmt::Return(..)));
            let fault = if has_return { "can reach its end without a 'return'" } else { "has no 'return'" };
            let message = format!("'{name}' should return '{result}', but {fault}");
            self.log.meet_saying(at, Form::MissingReturn, message);
        }
        self.voice_doubts(|statement| live.get(statement) == Some(&true));
    }

    /// For each statement, and for the end, whether control can get there.
    fn live_statements(&self) -> Vec<bool> {
        let statements = &self.context.statements;
        let position = |(index, statement): (usize, &Stmt)| match *statement {
            Stmt::Label(label) => Some((label, index)),
            _ => None,
        };
        let positions: FxHashMap<Label, usize> = statements.iter().enumerate().filter_map(position).collect();
        let (mut live, mut pending) = (vec![false; statements.len() + 1], vec![0]);
        while let Some(index) = pending.pop() {
            let (false, Some(statement)) = (std::mem::replace(&mut live[index], true), statements.get(index)) else {
                continue;
            };
            let mut jump = |label: Label| pending.extend(positions.get(&label));
            match *statement {
                Stmt::Goto(label, _) => jump(label),
                Stmt::Branch(condition, labels) => match verdict(condition) {
                    Some(holds) => jump(labels[usize::from(!holds)]),
                    None => labels.into_iter().for_each(jump),
                },
                Stmt::Switch(value, cases, default) if let Some(known) = value.exact_integer() => {
                    let case = cases.iter().find(|case| (case.first..=case.last).contains(&known));
                    jump(case.map_or(default, |case| case.label));
                }
                Stmt::Switch(_, cases, default) => {
                    let default = Some(default).filter(|end| !self.context.doubts.unlikely_defaults.contains(end));
                    cases.iter().map(|case| case.label).chain(default).for_each(jump);
                }
                Stmt::Return(..) => {}
                Stmt::Evaluate(node) if ends_flow(node) => {}
                _ => pending.push(index + 1),
            }
        }
        live
    }
}
