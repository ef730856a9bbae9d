//! The words of a module, and the instructions that they make up.

use ::spirv::{Decoration, MAGIC_NUMBER, Op};
use rustc_hash::FxHashMap;

use super::capabilities::{is_known_capability, is_known_extension};
use super::{Result, limits};

pub type Id = u32;

const HEADER_WORDS: usize = 5;

/// A module whose header and instruction boundaries are sound.
#[derive(Clone, Debug)]
pub struct Binary {
    words: Vec<u32>,
    /// By position, all operands of the instructions that others continue.
    long_operands: FxHashMap<usize, Vec<u32>>,
    specialisation_sizes: FxHashMap<u32, usize>,
}

/// An instruction, whose operands are taken from the front one by one.
#[derive(Clone, Copy)]
pub struct Instruction<'m> {
    /// `OpNop` if the opcode is unknown.
    pub op: Op,
    unknown_opcode: Option<u16>,
    /// The index of its first word.
    position: usize,
    pub operands: &'m [u32],
}

impl Binary {
    pub fn parse(bytes: &[u8]) -> Result<Binary> {
        if bytes.len() > limits::MODULE_BYTES {
            return Err(format!("the SPIR-V module is beyond the limit of {} MiB", limits::MODULE_BYTES >> 20));
        }
        let (words, rest) = bytes.as_chunks::<4>();
        let decode = match words.first() {
            Some(&magic) if u32::from_le_bytes(magic) == MAGIC_NUMBER => u32::from_le_bytes,
            Some(&magic) if u32::from_be_bytes(magic) == MAGIC_NUMBER => u32::from_be_bytes,
            _ => return Err("this is not SPIR-V: it does not start with the magic number".into()),
        };
        if !rest.is_empty() || words.len() <= HEADER_WORDS {
            return Err("the SPIR-V module is cut short".into());
        }
        let words: Vec<u32> = words.iter().copied().map(decode).collect();
        let [_, major, minor, _] = words[1].to_be_bytes();
        if major != 1 || minor > 6 {
            return Err(format!("SPIR-V {major}.{minor} is not supported"));
        }
        let (mut position, mut continued) = (HEADER_WORDS, HEADER_WORDS);
        let mut long_operands = FxHashMap::<usize, Vec<u32>>::default();
        while let Some(&first) = words.get(position) {
            let length = first as usize >> 16;
            if length == 0 || position + length > words.len() {
                return Err(format!("the SPIR-V instruction at word {position} has the impossible length {length}"));
            }
            if is_continuation(first) && position > HEADER_WORDS {
                let operands = long_operands.entry(continued).or_insert_with(|| words[continued + 1..position].into());
                operands.extend(&words[position + 1..position + length]);
            } else {
                continued = position;
            }
            position += length;
        }
        let binary = Binary { words, long_operands, specialisation_sizes: FxHashMap::default() };
        binary.check_opcodes()?;
        Ok(Binary { specialisation_sizes: binary.find_specialisations(), ..binary })
    }

    /// An opcode may be unknown only after a declaration that is unknown too.
    fn check_opcodes(&self) -> Result<()> {
        for mut instruction in self.instructions() {
            let op = instruction.op;
            match op {
                Op::Capability if !instruction.optional().is_none_or(is_known_capability) => break,
                Op::Extension if instruction.string().is_ok_and(|name| !is_known_extension(&name)) => break,
                _ => instruction.read(|_| Ok(()))?,
            }
        }
        Ok(())
    }

    pub fn minor_version(&self) -> u8 {
        self.words[1].to_be_bytes()[2]
    }

    /// Whether its header names LLVM's own back end as the tool that has made it.
    pub(super) fn is_from_llvm_back_end(&self) -> bool {
        self.words[2] >> 16 == 43
    }

    /// The bytes that `clSetProgramSpecializationConstant` must give for the constant with this `SpecId`.
    pub fn specialisation_size(&self, id: u32) -> Option<usize> {
        self.specialisation_sizes.get(&id).copied()
    }

    fn find_specialisations(&self) -> FxHashMap<u32, usize> {
        let (mut spec_ids, mut type_sizes, mut sizes) =
            (FxHashMap::default(), FxHashMap::default(), FxHashMap::default());
        for instruction in self.instructions().take_while(|instruction| instruction.op != Op::Function) {
            match (instruction.op, instruction.operands) {
                (Op::Decorate, &[target, decoration, id]) if decoration == Decoration::SpecId as u32 => {
                    spec_ids.extend([(target, id)])
                }
                (Op::TypeBool, &[ty]) => type_sizes.extend([(ty, 1)]),
                (Op::TypeInt | Op::TypeFloat, &[ty, bits @ (8 | 16 | 32 | 64), ..]) => {
                    type_sizes.extend([(ty, bits as usize / 8)])
                }
                (Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse, [ty, constant, ..]) => {
                    sizes.extend(spec_ids.get(constant).copied().zip(type_sizes.get(ty).copied()));
                }
                _ => {}
            }
        }
        sizes
    }

    pub(super) fn instructions(&self) -> impl Iterator<Item = Instruction<'_>> {
        let mut next = HEADER_WORDS;
        std::iter::from_fn(move || {
            let (position, first) = (next, *self.words.get(next)?);
            next += first as usize >> 16;
            let mut operands = &self.words[position + 1..next];
            while let Some(&more) = self.words.get(next).filter(|&&word| is_continuation(word)) {
                (next, operands) = (next + (more as usize >> 16), &self.long_operands[&position]);
            }
            let op = Op::from_u32(first & 0xffff);
            let unknown_opcode = op.is_none().then_some(first as u16);
            Some(Instruction { op: op.unwrap_or(Op::Nop), unknown_opcode, position, operands })
        })
    }
}

/// Whether an instruction that starts with this word holds more operands of the one before it.
fn is_continuation(first: u32) -> bool {
    use Op::*;
    [
        TypeStructContinuedINTEL,
        ConstantCompositeContinuedINTEL,
        SpecConstantCompositeContinuedINTEL,
        CompositeConstructContinuedINTEL,
    ]
    .into_iter()
    .any(|op| op as u32 == first & 0xffff)
}

impl Instruction<'_> {
    /// Runs `handle` on the instruction, and says where it is if that fails.
    pub fn read<T>(mut self, handle: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let Instruction { op, position, .. } = self;
        if let Some(opcode) = self.unknown_opcode {
            return Err(format!("the SPIR-V instruction at word {position} has the unknown opcode {opcode}"));
        }
        handle(&mut self).map_err(|fault| format!("Op{op:?} at word {position} of the SPIR-V module: {fault}"))
    }

    /// Another instruction in its place.
    pub fn replaced<'o>(&self, op: Op, operands: &'o [u32]) -> Instruction<'o> {
        Instruction { op, unknown_opcode: None, position: self.position, operands }
    }

    pub fn is_annotation(&self) -> bool {
        use Op::*;
        matches!(self.op, Name | Decorate | DecorateId | DecorateString | MemberDecorate | GroupDecorate)
    }

    pub fn optional(&mut self) -> Option<u32> {
        self.operands.split_off_first().copied()
    }

    pub fn word(&mut self) -> Result<u32> {
        self.optional().ok_or_else(|| "it has too few operands".into())
    }

    pub fn words<const N: usize>(&mut self) -> Result<[u32; N]> {
        let mut words = [0; N];
        words.iter_mut().try_for_each(|word| self.word().map(|read| *word = read))?;
        Ok(words)
    }

    /// An operand that is one of an enumeration's values.
    pub fn choice<T>(&mut self, from_u32: fn(u32) -> Option<T>) -> Result<T> {
        let word = self.word()?;
        from_u32(word).ok_or_else(|| format!("the operand {word} has no meaning there"))
    }

    /// A literal number of this many bits.
    pub fn literal(&mut self, bits: u32) -> Result<u64> {
        let low = u64::from(self.word()?);
        Ok(if bits > 32 { low | u64::from(self.word()?) << 32 } else { low & (u64::MAX >> (64 - bits)) })
    }

    pub fn string(&mut self) -> Result<String> {
        let bytes: Vec<u8> =
            self.operands.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0).collect();
        self.operands = self.operands.get(bytes.len() / 4 + 1..).ok_or("a string does not end")?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }
}
