//! Reads the files that people write for the driver, as their editors and shells have saved them.

use std::io;

/// UTF-8, or what a byte order mark says. Every line ends in `\n`, and bytes that are no text become U+FFFD.
pub fn read_text(path: &str) -> io::Result<String> {
    let bytes = std::fs::read(path)?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.replace("\r\n", "\n").replace('\r', "\n"))
}
