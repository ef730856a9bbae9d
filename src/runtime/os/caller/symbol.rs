//! The name of a function, as its symbol spells it.

/// The qualified name of a C++ function without its template arguments and parameters, or a Rust path without its hash.
pub fn readable(symbol: &str) -> String {
    let is_hash = |(_, hash): &(&str, &str)| hash.len() == 16 && u64::from_str_radix(hash, 16).is_ok();
    let plain = || symbol.rsplit_once("::h").filter(is_hash).map_or(symbol, |(name, _)| name).to_owned();
    symbol.strip_prefix("_Z").and_then(qualified_name).unwrap_or_else(plain)
}

/// As the Itanium ABI mangles it.
fn qualified_name(mangled: &str) -> Option<String> {
    let (mut rest, mut names, mut depth) = (mangled.trim_start_matches(['L', 'Z']), Vec::new(), 0);
    while names.is_empty() || depth > 0 {
        let digits = rest.find(|letter: char| !letter.is_ascii_digit())?;
        let skipped = match rest.as_bytes() {
            [b'0'..=b'9', ..] => {
                let end = rest[..digits].parse::<usize>().ok()?.checked_add(digits)?;
                let name = rest.get(digits..end)?;
                names.extend(Some(name).filter(|name| depth <= 1 && !name.starts_with("_GLOBAL__N")));
                end
            }
            [b'C' | b'D', b'0'..=b'3', ..] | [b'S', b'a'..=b'z', ..] => 2,
            [b'S' | b'T', ..] => rest.find('_')? + 1,
            [b'L', ..] if depth > 1 => rest.find('E')? + 1,
            [letter, ..] => {
                depth += i32::from(b"NIJXF".contains(letter)) - i32::from(*letter == b'E');
                1
            }
            [] => return None,
        };
        rest = rest.get(skipped..)?;
    }
    Some(names.join("::"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_are_those_that_cxxfilt_prints_before_the_parameters() {
        for (symbol, name) in [
            ("main", "main"),
            ("_Z5solvev", "solve"),
            ("_ZL4stepP9_cl_event", "step"),
            ("_ZN12_GLOBAL__N_13runEi", "run"),
            ("_ZNK2cl12CommandQueue20enqueueNDRangeKernelERKNS_6KernelE", "cl::CommandQueue::enqueueNDRangeKernel"),
            ("_ZN7clblast5XgemmISt7complexIfEE6DoGemmENS_6LayoutE", "clblast::Xgemm::DoGemm"),
            ("_ZN4GridILi16ELb0EE4stepEv", "Grid::step"),
            ("app::run::h0123456789abcdef", "app::run"),
            ("_ZN99short", "_ZN99short"),
        ] {
            assert_eq!(super::readable(symbol), name);
        }
    }
}
