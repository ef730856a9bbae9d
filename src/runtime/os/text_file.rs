//! Reads the files that people write for the driver, as their editors and shells have saved them.

use std::io;

use encoding::DecoderTrap;
use encoding::all::UTF_8;

/// UTF-8, or what a byte order mark says. Every line ends in `\n`, and bytes that are no text become U+FFFD.
pub fn read_text(path: &str) -> io::Result<String> {
    let (text, _) = encoding::decode(&std::fs::read(path)?, DecoderTrap::Replace, UTF_8);
    Ok(text.map_err(io::Error::other)?.replace("\r\n", "\n").replace('\r', "\n"))
}
