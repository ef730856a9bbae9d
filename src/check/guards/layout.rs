//! Where a GPU puts the local arguments of a launch.

use smallvec::SmallVec;

use crate::ir::{ArgKind, Kernel, KernelArg, Space};

const SCALAR_BYTES: [(&str, u64); 8] =
    [("void", 1), ("char", 1), ("short", 2), ("half", 2), ("int", 4), ("float", 4), ("long", 8), ("double", 8)];

/// A group's local memory as a driver lays it out that keeps some bytes for itself: before the variables, and between
/// the arguments. Each argument is then aligned for its own type, and for no larger one.
pub struct LocalLayout {
    /// For each argument of the kernel, its address modulo the alignment of the widest access, as far as that is sure.
    pub skews: SmallVec<[u8; 8]>,
    pub bytes: u64,
}

/// The widest access of a GPU.
pub const WIDEST: u64 = 16;

/// That of what an argument points to, unless only the program knows the type's name.
pub fn pointee_alignment(arg: &KernelArg) -> Option<u64> {
    let name = arg.type_name.strip_suffix('*')?.trim_end();
    let (scalar, count) = name.split_at(name.find(|c: char| c.is_ascii_digit()).unwrap_or(name.len()));
    let (_, bytes) =
        SCALAR_BYTES.into_iter().find(|&(known, _)| known == scalar.strip_prefix('u').unwrap_or(scalar))?;
    match count {
        "" => Some(bytes),
        "2" | "3" | "4" | "8" | "16" => Some(bytes * count.parse::<u64>().ok()?.next_power_of_two()),
        _ => None,
    }
}

impl LocalLayout {
    /// `size_of` gives the bytes of a local argument by its index.
    pub fn new(kernel: &Kernel, variables: u64, reserved: u64, size_of: impl Fn(usize) -> u64) -> LocalLayout {
        let mut skews = SmallVec::from_elem(0, kernel.args.len());
        let (mut end, mut gap) = (variables.saturating_add(reserved), 0);
        // The card's compiler may drop variables, or align them more than they ask.
        let mut is_sure = variables == 0 && reserved > 0;
        for (index, arg) in kernel.args.iter().enumerate().filter(|(_, arg)| arg.kind == ArgKind::Pointer(Space::Local))
        {
            let alignment = if reserved > 0 { pointee_alignment(arg) } else { None };
            let start = end.saturating_add(gap).checked_next_multiple_of(alignment.unwrap_or(1)).unwrap_or(u64::MAX);
            is_sure &= alignment.is_some();
            skews[index] = if is_sure { (start % WIDEST) as u8 } else { 0 };
            (end, gap) = (start.saturating_add(size_of(index)), reserved);
        }
        LocalLayout { skews, bytes: end }
    }

    /// The group's share, which the card gives out in pieces. Every card is taken to keep at least one byte.
    pub fn reach(&self) -> u32 {
        const PIECE: u64 = 128;
        (self.bytes.min(1 << 29) + 1).next_multiple_of(PIECE) as u32
    }
}
