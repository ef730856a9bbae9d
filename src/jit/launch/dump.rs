//! Writes each snapshot and each listing to a file of its own.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use super::snapshot::{Progress, Watcher};

/// How much of a kernel's name goes into that of a file.
const LONGEST_NAME: usize = 100;

/// The files are called `PROCESS-NUMBER-KERNEL-STAGE.ir` or `..-code.s`, and so sort in the order in which they were made.
pub fn dump_to(folder: PathBuf) -> Watcher {
    static COUNT: AtomicU32 = AtomicU32::new(0);
    Arc::new(move |kernel, progress| {
        // A name from SPIR-V may be any text, such as a path.
        let plain = |letter: char| if letter.is_ascii_alphanumeric() { letter } else { '_' };
        let kernel: String = kernel.chars().take(LONGEST_NAME).map(plain).collect();
        let (process, number) = (std::process::id(), COUNT.fetch_add(1, Ordering::Relaxed));
        let (ending, text) = match progress {
            Progress::Stage(snapshot) => (format!("{}.ir", snapshot.passes.join("-")), snapshot.to_string()),
            Progress::Done(listing) => ("code.s".into(), listing.into()),
        };
        // A dump is not worth failing a launch for.
        std::fs::write(folder.join(format!("{process}-{number:04}-{kernel}-{ending}")), text).ok();
    })
}
