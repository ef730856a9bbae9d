//! Runs one file test.

use std::path::Path;

use cranecl::jit::{Snapshot, replay};
use similar::TextDiff;

const DIVIDER: &str = "\n--- expected\n";
/// Stands for an expected output that is the input, so that blessing cannot hide that a pass has begun to act.
const UNCHANGED: &str = "unchanged\n";

pub fn run(path: &Path, blesses: bool) -> Result<(), String> {
    let text = std::fs::read_to_string(path).map_err(|error| error.to_string())?;
    let (input, expected) = text.split_once(DIVIDER).unwrap_or((&text, ""));
    let snapshot = input.parse::<Snapshot>().map_err(|error| error.to_string())?;
    let untouched = replay(Snapshot { passes: Vec::new(), ..snapshot.clone() })?;
    let actual = std::panic::catch_unwind(|| replay(snapshot)).map_err(|_| "a pass panicked")??;

    let (expected, may_bless) = if expected == UNCHANGED { (&*untouched, false) } else { (expected, true) };
    if actual == expected {
        Ok(())
    } else if blesses && may_bless {
        println!("blessed {}", path.display());
        let output = if actual == untouched { UNCHANGED } else { &actual };
        std::fs::write(path, format!("{}\n{DIVIDER}{output}", input.trim_end())).map_err(|error| error.to_string())
    } else {
        let advice = if may_bless { "if it is right, run again with CRANECL_BLESS=1" } else { "it must be unchanged" };
        let diff = TextDiff::from_lines(expected, &actual);
        Err(format!("the output differs; {advice}\n{}", diff.unified_diff().header("expected", "actual")))
    }
}
