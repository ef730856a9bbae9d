//! A function with its lines, scopes and variables.

use std::ops::Range;

use gimli::constants as dw;
use gimli::write::{AttributeValue, FileId, LineProgram, LineString, UnitEntryId};

use super::types::TypeEntries;
use super::{Tree, address, expression, location, text, without_nul};
use crate::debug::proxy::ProxyFunction;
use crate::ir::Span;
use crate::ir::debug::{Storage, Subprogram};

/// The saved frame pointer and the return address lie between a frame's variables and its canonical address.
const FRAME_RECORD_BYTES: i64 = 16;

pub fn describe<'a>(
    tree: &mut Tree,
    types: &TypeEntries,
    subprogram: &Subprogram,
    function: &ProxyFunction,
    place_of: impl Fn(Span) -> Option<(&'a str, u32)>,
) {
    let entry = tree.add_function(&subprogram.name, function.addresses());
    let base = expression(|expression| expression.op(dw::DW_OP_call_frame_cfa));
    let flags = [dw::DW_AT_external, dw::DW_AT_prototyped].map(|flag| (flag, AttributeValue::FlagPresent));
    tree.set(entry, flags.into_iter().chain([(dw::DW_AT_frame_base, AttributeValue::Exprloc(base))]));
    tree.set(entry, subprogram.result.map(|ty| types.of(ty)));
    if let Some((path, line)) = place_of(subprogram.start) {
        let file = AttributeValue::FileIndex(Some(file_of(&mut tree.0.line_program, path)));
        tree.set(entry, [(dw::DW_AT_decl_file, file), (dw::DW_AT_decl_line, AttributeValue::Udata(line.into()))]);
    }
    add_lines(&mut tree.0.line_program, subprogram, function, place_of);

    let scopes = add_scopes(tree, entry, subprogram, function);
    for (variable, &offset) in subprogram.variables.iter().zip(&function.layout.offsets) {
        let tag = if variable.is_parameter { dw::DW_TAG_formal_parameter } else { dw::DW_TAG_variable };
        let own =
            tree.add(scopes[variable.scope], tag, [(dw::DW_AT_name, text(&variable.name)), types.of(variable.ty)]);
        let place = location(|expression| {
            expression.op_fbreg(offset as i64 - function.layout.bytes as i64 - FRAME_RECORD_BYTES);
            if let Storage::Memory(_) = variable.storage {
                expression.op_deref();
            }
        });
        tree.set(own, Some(place).filter(|_| !matches!(variable.storage, Storage::Nowhere)));
    }
}

fn file_of(lines: &mut LineProgram, path: &str) -> FileId {
    lines.add_file(LineString::String(without_nul(path)), lines.default_directory(), None)
}

fn add_lines<'a>(
    lines: &mut LineProgram,
    subprogram: &Subprogram,
    function: &ProxyFunction,
    place_of: impl Fn(Span) -> Option<(&'a str, u32)>,
) {
    let spans = subprogram.statements.iter().map(|statement| statement.span).chain([subprogram.end]);
    let stubs = spans.enumerate().map(|(index, span)| (function.statement(index).0, span));
    lines.begin_sequence(Some(address(function.start)));
    for (at, span) in [(function.start, subprogram.start)].into_iter().chain(stubs) {
        let Some((path, line)) = place_of(span) else { continue };
        let (file, row) = (file_of(lines, path), lines.row());
        (row.file, row.line, row.address_offset) = (file, line.into(), (at - function.start) as u64);
        row.prologue_end = at == function.statement(0).0;
        lines.generate_row();
    }
    lines.end_sequence(function.addresses().len() as u64);
}

/// The entry that has the variables of each scope.
fn add_scopes(
    tree: &mut Tree,
    body: UnitEntryId,
    subprogram: &Subprogram,
    function: &ProxyFunction,
) -> Vec<UnitEntryId> {
    let mut extents: Vec<Option<Range<usize>>> = vec![None; subprogram.scopes.len()];
    let widen = |extent: &mut Option<Range<usize>>, by: Range<usize>| {
        let old = extent.take().unwrap_or(by.clone());
        *extent = Some(old.start.min(by.start)..old.end.max(by.end));
    };
    for (index, statement) in subprogram.statements.iter().enumerate() {
        widen(&mut extents[statement.scope], function.statement(index).0..function.statement(index + 1).0);
    }
    for (scope, &parent) in subprogram.scopes.iter().enumerate().rev() {
        if let (Some(parent), Some(inner)) = (parent, extents[scope].clone()) {
            widen(&mut extents[parent], inner);
        }
    }
    let mut has_variables = vec![false; extents.len()];
    subprogram.variables.iter().for_each(|variable| has_variables[variable.scope] = true);

    let mut entries = Vec::new();
    for ((parent, extent), has_variables) in subprogram.scopes.iter().zip(extents).zip(has_variables) {
        let mut entry = parent.map_or(body, |parent| entries[parent]);
        // A line gets a breakpoint in each block that has some of it, so there are no more blocks than it takes.
        if let Some(extent) = extent.filter(|_| parent.is_some() && has_variables) {
            entry = tree.add(entry, dw::DW_TAG_lexical_block, []);
            tree.cover(entry, extent);
        }
        entries.push(entry);
    }
    entries
}
