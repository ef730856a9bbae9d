//! What the calling conventions ask about a result, so that `finish` shows it.

use crate::ir::debug::{DebugUnit, Encoding, SourceType, Subprogram, TypeId};

/// No convention returns more in registers.
const MOST_BYTES: u64 = 32;
const MOST_PARTS: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Scalar {
    pub offset: u64,
    pub bytes: u64,
    pub is_float: bool,
}

#[derive(Default)]
pub struct ResultShape {
    pub bytes: u64,
    /// The frame has a pointer to it.
    pub is_indirect: bool,
    #[cfg_attr(not(target_arch = "aarch64"), expect(dead_code))]
    pub is_vector: bool,
    /// None, if it is too large for registers.
    pub scalars: Vec<Scalar>,
}

impl ResultShape {
    pub fn of(unit: &DebugUnit, subprogram: &Subprogram) -> ResultShape {
        let Some(ty) = subprogram.result else { return ResultShape::default() };
        let (bytes, is_indirect) = (unit.size_of(ty), subprogram.result_place.is_some());
        let scalars = if bytes <= MOST_BYTES { scalars(unit, ty) } else { Vec::new() };
        ResultShape { bytes, is_indirect, is_vector: !is_indirect && scalars.len() > 1, scalars }
    }
}

fn scalars(unit: &DebugUnit, whole: TypeId) -> Vec<Scalar> {
    let (mut scalars, mut pending) = (Vec::new(), vec![(whole, 0)]);
    // A struct in a damaged module may hold itself.
    for _ in 0..MOST_PARTS {
        let Some((ty, offset)) = pending.pop() else { break };
        let bytes = unit.size_of(ty);
        match unit.types[ty] {
            _ if bytes == 0 || bytes.saturating_add(offset) > MOST_BYTES => {}
            SourceType::Number { encoding, .. } => {
                scalars.push(Scalar { offset, bytes, is_float: encoding == Encoding::Float });
            }
            SourceType::Pointer(_) => scalars.push(Scalar { offset, bytes, is_float: false }),
            SourceType::Vector { element, .. } | SourceType::Array { element, .. } => {
                let distances = (0..bytes).step_by(unit.size_of(element) as usize);
                pending.extend(distances.map(|distance| (element, offset + distance)));
            }
            SourceType::Record { ref members, .. } => {
                pending.extend(members.iter().map(|member| (member.ty, member.offset.saturating_add(offset))));
            }
            SourceType::Alias { of, .. } => pending.push((of, offset)),
        }
    }
    scalars
}
