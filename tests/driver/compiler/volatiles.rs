//! Volatile reads happen in the order in which they are written. No run is sure to show that, so this reads the code.

use cranecl::clc;
use cranecl::jit::{Backend, Listing, Program};

#[test]
fn a_read_is_not_folded_into_an_instruction_behind_the_next() {
    let source = "kernel void k(volatile global int *p, global int *out) {
        int early = p[0x1110 / 4], late = p[0x2220 / 4];
        *out = late - early;
    }";
    for backend in Backend::ALL.into_iter().filter(|backend| backend.is_supported()) {
        let module = clc::compile(source.as_bytes(), &clc::Options::default(), &[]).module.unwrap();
        let options = crate::jit_options(backend, 1);
        let code = Program::new(module, options).unwrap().listing(0, Listing::Assembly, None).unwrap();
        let place = |offset: u32| {
            let spellings = [format!("{offset:#x}("), format!("+{offset:x}h"), format!("#{offset}]")];
            spellings.iter().find_map(|spelling| code.find(spelling)).unwrap()
        };
        assert!(place(0x1110) < place(0x2220), "{code}");
    }
}
