//! The program binary: `MAGIC`, the format's version, a BLAKE3 hash of the rest, and the [`Contents`] in postcard.
//!
//! It holds what the program was made from and nothing that depends on the release or the CPU. Machine code is made
//! for each launch anyway, and a front end takes about as long as reading its output back would.

use serde::{Deserialize, Serialize};

use super::input::{LegacyInput, ProgramInput};
use crate::runtime::{Result, ensure, error};

const MAGIC: &[u8; 8] = b"CraneCL\0";
const FORMAT: u32 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum BinaryType {
    Object,
    Library,
    Executable,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Contents {
    pub kind: BinaryType,
    pub parts: Vec<ProgramInput>,
}

impl Contents {
    pub fn encode(&self) -> Vec<u8> {
        let body = postcard::to_stdvec(self).expect("a vector has room for anything");
        [&MAGIC[..], &FORMAT.to_le_bytes(), blake3::hash(&body).as_bytes(), &body].concat()
    }

    pub fn decode(bytes: &[u8]) -> Result<Contents> {
        let damaged = || error!(CL_INVALID_BINARY, "the binary is damaged or cut short");
        let rest =
            bytes.strip_prefix(MAGIC).ok_or_else(|| error!(CL_INVALID_BINARY, "the binary is not from CraneCL"))?;
        let (format, rest) = rest.split_first_chunk().ok_or_else(damaged)?;
        let format = u32::from_le_bytes(*format);
        ensure!(
            (1..=FORMAT).contains(&format),
            CL_INVALID_BINARY,
            "the binary has format {format}, but this release reads 1 to {FORMAT}"
        );
        let (_, body) =
            rest.split_first_chunk().filter(|(hash, body)| blake3::hash(body) == **hash).ok_or_else(damaged)?;
        let migrate = |(kind, parts): (_, Vec<LegacyInput>)| Contents {
            kind,
            parts: parts.into_iter().map(ProgramInput::from).collect(),
        };
        let contents = if format == 1 { postcard::from_bytes(body).map(migrate) } else { postcard::from_bytes(body) };
        contents.map_err(|_| damaged())
    }
}
