//! Changes to OpenCL C that mostly keep its syntax, and so reach the stages that changes of bytes seldom do.

/// Words that can stand for one another.
const KINDS: [&str; 6] = [
    "bool char uchar short int uint long ulong half float double void size_t int2 uchar3 short8 ulong2 half4 float3 \
     float4 double2 int16 atomic_int event_t sampler_t image2d_t",
    "global local constant private const volatile static extern typedef inline",
    "+ - * / % & | ^ << >> < <= == != && || , = += <<= /= ?: ! ~ ++",
    "0 1 2 3 7 16 31 64 255 4096 65537 0x7fffffff 0x80000000 0x100000000 0x7fffffffffffffff -1 0.5f 1e300 1.0h 'a'",
    "if while switch",
    "break continue return",
];

fn class(byte: u8) -> u8 {
    match byte {
        b'_' | b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' => b'a',
        _ if b"+-*/%&|^<>=!".contains(&byte) => b'+',
        _ => byte,
    }
}

/// `None` leaves the input to the fuzzer's own changes.
pub fn mutated(source: &[u8], seed: u32) -> Option<Vec<u8>> {
    let mut random = fastrand::Rng::with_seed(seed.into());
    let how = random.u8(..8);
    let mut pieces: Vec<&[u8]> = match how {
        0 | 1 => return None,
        2 | 3 => source.split_inclusive(|&byte| byte == b';').collect(),
        _ => source.chunk_by(|&a, &b| class(a) == class(b) && matches!(class(a), b'a' | b'+')).collect(),
    };
    let is_changeable = |&index: &usize| how < 4 || matches!(class(pieces[index][0]), b'a' | b'+');
    let places: Vec<usize> = (0..pieces.len()).filter(is_changeable).collect();
    let target = *random.choice(&places)?;
    let old = pieces[target];
    let is_number = old[0].is_ascii_digit();
    let kind =
        KINDS.iter().find(|kind| kind.split(' ').any(|word| word.as_bytes() == if is_number { b"0" } else { old }));
    match (how, kind) {
        (2, _) => drop(pieces.remove(target)),
        (3, _) => pieces.insert(*random.choice(&places)?, old),
        (_, Some(kind)) => pieces[target] = random.choice(kind.split(' ').collect::<Vec<_>>())?.as_bytes(),
        (_, None) => {
            let names: Vec<_> = pieces.iter().copied().filter(|piece| class(piece[0]) == class(old[0])).collect();
            pieces[target] = random.choice(names)?;
        }
    }
    Some(pieces.concat())
}
