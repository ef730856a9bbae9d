//! The IR as text: what generated kernels do not have, mistakes, and the dumps of real launches.

use std::collections::HashMap;

use cranecl::ir::{Cfg, Exit, Function, Module, Op, Value, WideOp};
use cranecl::jit::{Snapshot, replay};

use crate::client::{Context, Range, output, stdout_of};

const EVERYTHING: &str = include_str!("everything.ir");

/// Compares all but the numbers of values, blocks and tables, and makes no use of the printer.
pub fn assert_same_module(a: &Module, b: &Module) {
    let declarations = |module: &Module| format!("{:?}", (&module.globals, &module.kernels, &module.files));
    assert_eq!((declarations(a), &a.library, &a.sharing), (declarations(b), &b.library, &b.sharing));
    let [a, b] = [a, b].map(|module| {
        let present = module.functions.iter().filter(|(_, function)| !function.is_placeholder());
        present.map(|(id, function)| (id, structure(function))).collect::<Vec<_>>()
    });
    assert_eq!(a.len(), b.len());
    for ((id, a), (other, b)) in a.iter().zip(&b) {
        assert_eq!((id, a.len()), (other, b.len()));
        a.iter().zip(b).for_each(|(a, b)| assert_eq!(a, b, "in {id}"));
    }
}

/// The `Debug` form of each part that the entry reaches, with values and blocks numbered as they are met.
fn structure(function: &Function) -> Vec<String> {
    let Function { name, linkage, inlining, pure, role, span, results, slots, vars, .. } = function;
    let mut parts = vec![format!("{:?}", (name, linkage, inlining, pure, role, span, results, slots, vars))];
    let order = Cfg::new(function).order;
    let blocks: HashMap<_, _> = order.iter().zip(0..).collect();
    let defined =
        order.iter().flat_map(|&block| function.blocks[block].params.iter().chain(&function.blocks[block].insts));
    let numbers: HashMap<_, _> = defined.zip(0..).collect();
    let operation = |value: Value| match function.op(value) {
        Op::Wide(WideOp::Table(table)) => format!("table {:?} {:?}", function.tables[table], function.ty(value)),
        Op::Wide(WideOp::Permute(table)) => format!("permute {:?} {:?}", function.tables[table], function.ty(value)),
        Op::Host(host) => format!("host {} {} {:?}", host.name, host.pure, function.ty(value)),
        Op::Wide(WideOp::CallHost(host)) => format!("call {} {} {:?}", host.name, host.pure, function.ty(value)),
        op => format!("{op:?} {:?}", function.ty(value)),
    };
    let operands = |values: &[Value]| -> Vec<_> {
        values.iter().map(|value| numbers.get(value).map_or_else(|| operation(*value), u32::to_string)).collect()
    };
    for block in order.iter().map(|&block| &function.blocks[block]) {
        for &value in block.params.iter().chain(&block.insts) {
            parts.push(format!("{:?}", (operation(value), operands(function.args(value)), function.insts[value].span)));
        }
        let edges: Vec<(u32, _)> =
            block.exit.edges().iter().map(|edge| (blocks[&edge.to], operands(&edge.args))).collect();
        let exit = (block.exit == Exit::Unreachable, operands(block.exit.operands()), edges, block.exit_span);
        parts.push(format!("{:?}", (exit, block.cold, block.is_implicit)));
    }
    parts
}

#[test]
fn every_form_prints_as_it_was_written() {
    let module: Module = EVERYTHING.parse().unwrap();
    assert_eq!(format!("{module:#}"), EVERYTHING);
}

#[test]
fn constants_keep_their_bits() {
    let halves = (0..=u16::MAX.into()).map(|bits| ("f16", bits));
    let mut random = fastrand::Rng::with_seed(0);
    let others =
        (0..20_000).flat_map(|_| [("f32", random.u32(..).into()), ("f64", random.u64(..)), ("i64", random.u64(..))]);
    for (ty, bits) in halves.chain(others) {
        let printed = format!("fn f() {{ ret {bits:#x}:{ty} }}").parse::<Function>().unwrap().to_string();
        let function: Function = printed.parse().unwrap();
        assert_eq!(
            function.uses().map(|value| function.as_const(value)).collect::<Vec<_>>(),
            [Some(bits)],
            "{printed}"
        );
    }
}

#[test]
fn a_mistake_is_named_with_its_line() {
    for (line, message) in [
        ("y = frob.i32 x", "'frob' is no operation"),
        ("y = add.i33 x, x", "'i33' is no type"),
        ("y = add.i32 x, z", "'z' is neither a value from above nor has a type"),
        ("y = add.i8 256:i8, 0:i8", "'256' is no i8"),
        ("x = clz.i32 x", "'x' is defined twice"),
        ("y = load.i32 s1", "'s1' is not declared"),
        ("y = load.i32[global, fast] x", "expected ']', but found 'fast'"),
        ("y = offset.ptr x, x", "expected '[', but found 'x'"),
        ("jump nowhere; next:", "'nowhere' is not defined"),
        ("s4000000000 = slot 4", "s4000000000 skips too many numbers"),
    ] {
        let text = format!("// A comment.\nfn f(x: i32) {{\n\n{line}\nret\n}}");
        assert_eq!(text.parse::<Function>().unwrap_err().to_string(), format!("line 4: {message}"));
    }
}

#[test]
fn damaged_text_is_read_or_refused() {
    let (letters, mut random): (Vec<_>, _) = (EVERYTHING.chars().collect(), fastrand::Rng::with_seed(0));
    for _ in 0..crate::rounds(1000) {
        let [at, from] = [(); 2].map(|()| random.usize(..letters.len() - 8));
        let mut damaged = letters.clone();
        let end = if random.u8(..8) == 0 { letters.len() } else { at + random.usize(..8) };
        damaged.splice(at..end, letters[from..][..random.usize(..8)].iter().copied());
        let text = String::from_iter(damaged);
        match text.parse::<Module>() {
            Ok(module) => assert_same_module(&module, &format!("{module:#}").parse().unwrap()),
            Err(error) => assert!((1..=text.lines().count() + 1).contains(&(error.line as usize)), "{error}"),
        }
    }
}

#[test]
fn each_dump_of_a_launch_can_be_replayed() {
    let source = "
        constant float weights[] = {1, 2, 3, 4};
        __attribute__((noinline)) float weighted(float x, int i) { return sin(x) * weights[i & 3]; }
        kernel void turn(global float *data) {
            local float tile[64];
            int i = get_local_id(0);
            tile[i] = weighted(data[i], i);
            barrier(CLK_LOCAL_MEM_FENCE);
            data[i] = tile[63 - i];
        }";
    for checks in ["", "all"] {
        // The child runs this test again, and must arrive at the same variables.
        let folder = format!("{}/dumps-{checks}", env!("CARGO_TARGET_TMPDIR"));
        stdout_of(&[("CRANECL_DUMP", &folder), ("CRANECL_CHECK", checks)], || {
            let kernel = Context::new().build(source, "").kernel("turn");
            kernel.run(Range::new([64]).local([64]), [output(&mut [1f32; 64])]);
            let paths = std::fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path());
            let is_ours = |name: &str| name.starts_with(&format!("{}-", std::process::id()));
            let mut paths: Vec<_> = paths.filter(|path| is_ours(path.file_name().unwrap().to_str().unwrap())).collect();
            paths.sort();
            let listing = paths.pop().unwrap();
            assert!(listing.to_str().unwrap().ends_with("-turn-code.s"), "{listing:?}");
            assert!(std::fs::read_to_string(&listing).unwrap().contains("ret"));
            std::fs::remove_file(listing).unwrap();
            let mut stages = Vec::new();
            for path in paths {
                let snapshot: Snapshot = std::fs::read_to_string(&path).unwrap().parse().unwrap();
                stages.push(snapshot.passes[0].replace("cranelift", "x64"));
                assert!(replay(snapshot).unwrap().contains("turn"));
                std::fs::remove_file(path).unwrap();
            }
            assert_eq!(stages, ["call-graph", "specialise", "widen", "legalise", "x64"]);
        });
    }
}
