//! Describes the proxy, and the way to it from a kernel's code, in DWARF 4.

mod ids;
mod subprogram;
mod types;
mod unwind;

use std::ops::Range;

use gimli::write::{
    Address, AttributeValue, Dwarf, EndianVec, Expression, FrameTable, LineProgram, LineString, Result, Unit,
    UnitEntryId, Writer,
};
use gimli::{DwAt, DwTag, LittleEndian, constants as dw};

use self::types::TypeEntries;
use super::elf::Sections;
use super::proxy::Proxy;
use super::sources::SourcePaths;
use crate::ir::debug::{DebugUnit, Language};
use crate::ir::{GlobalId, Module, Space};

const ENCODING: gimli::Encoding = gimli::Encoding { address_size: 8, format: gimli::Format::Dwarf32, version: 4 };

/// The entries of a unit.
struct Tree(Unit);

impl Tree {
    fn new(name: &str, code: Range<usize>, lines: LineProgram) -> Tree {
        let mut tree = Tree(Unit::new(ENCODING, lines));
        let producer = text(concat!("CraneCL ", env!("CARGO_PKG_VERSION")));
        tree.set(tree.0.root(), [(dw::DW_AT_name, text(name)), (dw::DW_AT_producer, producer)]);
        tree.cover(tree.0.root(), code);
        tree
    }

    fn add<const N: usize>(
        &mut self,
        parent: UnitEntryId,
        tag: DwTag,
        all: [(DwAt, AttributeValue); N],
    ) -> UnitEntryId {
        let entry = self.0.add(parent, tag);
        self.set(entry, all);
        entry
    }

    fn set(&mut self, entry: UnitEntryId, attributes: impl IntoIterator<Item = (DwAt, AttributeValue)>) {
        attributes.into_iter().for_each(|(name, value)| self.0.get_mut(entry).set(name, value));
    }

    fn cover(&mut self, entry: UnitEntryId, code: Range<usize>) {
        let start = AttributeValue::Address(address(code.start));
        self.set(entry, [(dw::DW_AT_low_pc, start), (dw::DW_AT_high_pc, AttributeValue::Udata(code.len() as u64))]);
    }

    fn add_function(&mut self, name: &str, code: Range<usize>) -> UnitEntryId {
        let function = self.add(self.0.root(), dw::DW_TAG_subprogram, [(dw::DW_AT_name, text(name))]);
        self.cover(function, code);
        function
    }
}

fn text(text: &str) -> AttributeValue {
    AttributeValue::String(without_nul(text))
}

fn without_nul(text: &str) -> Vec<u8> {
    text.replace('\0', "").into_bytes()
}

fn address(address: usize) -> Address {
    Address::Constant(address as u64)
}

fn expression(write: impl FnOnce(&mut Expression)) -> Expression {
    let mut expression = Expression::new();
    write(&mut expression);
    expression
}

fn location(write: impl FnOnce(&mut Expression)) -> (DwAt, AttributeValue) {
    (dw::DW_AT_location, AttributeValue::Exprloc(expression(write)))
}

pub fn of_proxy(
    module: &Module,
    proxy: &Proxy,
    sources: &SourcePaths,
    address_of: &dyn Fn(GlobalId) -> usize,
) -> Result<Sections> {
    let (mut dwarf, mut macros, mut rest) = (Dwarf::new(), EndianVec::new(LittleEndian), &proxy.functions[..]);
    let mut root = Tree::new("<work-item>", proxy.root(), LineProgram::none());
    ids::describe_root(&mut root, proxy.root());
    dwarf.units.add(root.0);
    for unit in &module.debug_units {
        let functions = rest.split_off(..unit.subprograms.len()).unwrap_or_default();
        let (Some(first), Some(last)) = (functions.first(), functions.last()) else { continue };
        let name = sources.place(&module.files, unit.subprograms[0].start).map_or("<source>", |(path, _)| path);
        let [folder, file] = ["/", name].map(|path| LineString::String(without_nul(path)));
        let lines = LineProgram::new(ENCODING, gimli::LineEncoding::default(), folder, None, file, None);
        let mut tree = Tree::new(name, first.start..last.addresses().end, lines);
        let language = if unit.language == Language::Cpp { dw::DW_LANG_C_plus_plus } else { dw::DW_LANG_OpenCL };
        let own_macros = AttributeValue::DebugMacinfoRef(gimli::DebugMacinfoOffset(macros.len()));
        let top = tree.0.root();
        tree.set(top, [(dw::DW_AT_language, AttributeValue::Language(language)), (dw::DW_AT_macro_info, own_macros)]);
        ids::describe_variable(&mut tree);
        let types = TypeEntries::new(&mut tree, unit);
        for &(id, ty) in unit.variables.iter().filter(|&&(id, _)| module.globals[id].space != Space::Local) {
            let place = location(|expression| expression.op_addr(address(address_of(id))));
            tree.add(top, dw::DW_TAG_variable, [(dw::DW_AT_name, text(&module.globals[id].name)), types.of(ty), place]);
        }
        for (name, ty, bits) in &unit.constants {
            let bytes = bits.to_le_bytes().into_iter().take(unit.size_of(*ty) as usize);
            let value = (dw::DW_AT_const_value, AttributeValue::Block(bytes.collect()));
            tree.add(top, dw::DW_TAG_variable, [(dw::DW_AT_name, text(name)), types.of(*ty), value]);
        }
        for (subprogram, function) in unit.subprograms.iter().zip(functions) {
            subprogram::describe(&mut tree, &types, subprogram, function, |span| sources.place(&module.files, span));
        }
        write_macros(&mut macros, unit, tree.0.line_program.files().count() as u64)?;
        dwarf.units.add(tree.0);
    }
    let mut sections = write(dwarf, &unwind::of_proxy(proxy))?;
    sections.push((".debug_macinfo", macros.into_vec()));
    Ok(sections)
}

/// `current` is the address of the pointer to the context of the proxy that it is to seem called from.
pub fn of_kernel_code(code: Range<usize>, current: usize) -> Result<Sections> {
    let (mut dwarf, mut tree) = (Dwarf::new(), Tree::new("<kernel code>", code.clone(), LineProgram::none()));
    tree.add_function("kernel_code", code.clone());
    dwarf.units.add(tree.0);
    write(dwarf, &unwind::of_kernel_code(code, current))
}

/// As if the command line had defined them and the first file included all others, so that they hold in each.
fn write_macros(section: &mut impl Writer, unit: &DebugUnit, files: u64) -> Result<()> {
    for definition in ids::macros().chain(unit.macros.iter().cloned()) {
        // A name is followed by a space even if nothing else follows.
        let definition = without_nul(&(definition + " "));
        section.write(&[&[dw::DW_MACINFO_define.0, 0], &definition[..], &[0]].concat())?;
    }
    section.write(&[dw::DW_MACINFO_start_file.0, 0, 1])?;
    for file in 2..=files {
        section.write_u8(dw::DW_MACINFO_start_file.0)?;
        // The line that includes it, and its number.
        [file, file].into_iter().try_for_each(|number| section.write_uleb128(number))?;
        section.write_u8(dw::DW_MACINFO_end_file.0)?;
    }
    section.write(&[dw::DW_MACINFO_end_file.0, 0])
}

fn write(mut dwarf: Dwarf, frames: &FrameTable) -> Result<Sections> {
    let (mut written, mut sections) = (gimli::write::Sections::new(EndianVec::new(LittleEndian)), Sections::new());
    dwarf.write(&mut written)?;
    frames.write_debug_frame(&mut written.debug_frame)?;
    written.for_each_mut(|id, contents| {
        sections.extend(Some((id.name(), contents.take())).filter(|(_, bytes)| !bytes.is_empty()));
        Result::Ok(())
    })?;
    Ok(sections)
}
