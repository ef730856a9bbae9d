//! The file: `MAGIC`, the format's version, a BLAKE3 hash of the rest, the length of the description, the description
//! in JSON, and the bytes of each [`Blob`].
//!
//! Nothing is compressed and no bytes serve twice, so a capture never takes much more memory than its file is long.

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::ops::Deref;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{Capture, Code, Value};

const MAGIC: &[u8; 8] = b"CraneCap";
const FORMAT: u32 = 1;
/// Where the hashed part starts.
const HASHED: u64 = 8 + 4 + 32;
const DAMAGED: &str = "it is damaged or cut short";

/// Bytes that follow the description, which has only their number.
#[derive(Serialize, Deserialize)]
#[serde(transparent)]
pub struct Blob {
    length: u64,
    #[serde(skip)]
    bytes: Vec<u8>,
}

impl From<Vec<u8>> for Blob {
    fn from(bytes: Vec<u8>) -> Blob {
        Blob { length: bytes.len() as u64, bytes }
    }
}

impl Deref for Blob {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.bytes
    }
}

/// A word for the name of a file, made of a name that may hold anything.
pub fn file_name(name: &str) -> String {
    let safe = |character: char| if character.is_ascii_alphanumeric() { character } else { '_' };
    name.chars().take(100).map(safe).collect()
}

impl Capture {
    /// In the order of the file.
    fn blobs(&mut self) -> Vec<&mut Blob> {
        let mut blobs = Vec::new();
        for part in &mut self.parts {
            match &mut part.code {
                Code::Source(files) => blobs.extend(files.iter_mut().map(|file| &mut file.text)),
                Code::Spirv { module, .. } => blobs.push(module),
            }
        }
        for argument in &mut self.arguments {
            if let Value::Bytes(bytes) = &mut argument.value {
                blobs.push(bytes);
            }
        }
        for block in &mut self.blocks {
            blobs.extend([&mut block.before].into_iter().chain(&mut block.unset).chain(&mut block.after));
        }
        blobs
    }

    pub fn write(&mut self, file: impl Write) -> io::Result<()> {
        let description = serde_json::to_vec(self)?;
        let length = (description.len() as u64).to_le_bytes();
        let blobs = self.blobs();
        let hashed = || [&length[..], &description].into_iter().chain(blobs.iter().map(|blob| &blob[..]));
        let mut hasher = blake3::Hasher::new();
        hashed().for_each(|bytes| _ = hasher.update(bytes));
        let mut file = BufWriter::new(file);
        let (format, hash) = (FORMAT.to_le_bytes(), hasher.finalize());
        [&MAGIC[..], &format, hash.as_bytes()]
            .into_iter()
            .chain(hashed())
            .try_for_each(|bytes| file.write_all(bytes))?;
        file.flush()
    }

    /// The error is a sentence.
    pub fn load(path: &Path) -> Result<Capture, String> {
        let open = || match path.metadata()?.is_file() {
            true => Capture::read(File::open(path)?),
            false => Err(io::Error::other("it is not a regular file")),
        };
        open().map_err(|error| format!("cannot read the capture {}: {error}", path.display()))
    }

    pub fn read(mut file: impl Read + Seek) -> io::Result<Capture> {
        let mut left = check(&mut file)?;
        let mut take = |length: u64| {
            left = left.checked_sub(length).ok_or_else(|| malformed("it claims more bytes than it has"))?;
            let mut bytes = Vec::new();
            bytes.try_reserve_exact(length as usize)?;
            let is_whole = file.by_ref().take(length).read_to_end(&mut bytes)? as u64 == length;
            if is_whole { Ok(bytes) } else { Err(io::Error::other(DAMAGED)) }
        };
        let length = u64::from_le_bytes(take(8)?.as_chunks().0[0]);
        let mut capture: Capture = serde_json::from_slice(&take(length)?).map_err(malformed)?;
        for blob in capture.blobs() {
            blob.bytes = take(blob.length)?;
        }
        if left > 0 {
            return Err(malformed("it has bytes that its description does not name"));
        }
        capture.validate().map(|()| capture).map_err(malformed)
    }
}

/// Goes to the start of the hashed part, and gives its length.
fn check(file: &mut (impl Read + Seek)) -> io::Result<u64> {
    let mut start = Vec::new();
    file.by_ref().take(HASHED).read_to_end(&mut start)?;
    let refusal = match start.strip_prefix(MAGIC).map(<[u8]>::split_first_chunk) {
        None if start.is_empty() => "it is empty".into(),
        None if start.starts_with(b"CraneCL\0") => "it is a program binary, and no capture".into(),
        None if !MAGIC.starts_with(&start) => "it is no capture of CraneCL; `cranecl run --capture` makes one".into(),
        None | Some(None) => DAMAGED.into(),
        Some(Some((&format, _))) if u32::from_le_bytes(format) > FORMAT => format!(
            "it has format {}, but this release reads only format {FORMAT}; use a later CraneCL",
            u32::from_le_bytes(format)
        ),
        Some(Some((&format, hash))) => {
            let mut hasher = blake3::Hasher::new();
            if format == FORMAT.to_le_bytes() && hasher.update_reader(&mut *file)?.finalize() == *hash {
                return file.seek(SeekFrom::Start(HASHED)).map(|_| hasher.count());
            }
            DAMAGED.into()
        }
    };
    Err(io::Error::other::<String>(refusal))
}

fn malformed(fault: impl ToString) -> io::Error {
    io::Error::other(format!("it is malformed: {}", crate::diagnostic::printable(&fault.to_string())))
}
