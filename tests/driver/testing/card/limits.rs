//! The edges of constant, local and private memory, and of a kernel's arguments.

use super::*;

const NO_ROOM: Verdict = RefusedWith(CL_OUT_OF_RESOURCES);

#[test]
fn all_constants_of_a_program_share_64_kib() {
    let host = host(|| {
        let (read, fold) = ("o[0] = t[o[1]];", "o[0] = t[0];");
        let numbers: String = (0..20000).map(|number| format!("{number},")).collect();
        let two = "constant int t[10000] = {1}, u[10000] = {2}; kernel void j(global int *o) { o[0] = u[o[1]]; }";
        for (top, text, expected) in [
            ("constant char t[65535] = {1};", read, Runs),
            ("constant char t[65536] = {1};", read, RefusedByBuild),
            ("constant int t[16383] = {1};", read, Runs),
            ("constant int t[20000] = {1};", "", RefusedByBuild),
            ("constant int t[20000] = {1};", fold, RefusedByBuild),
            ("static constant int t[20000] = {1};", "", Runs),
            ("static constant int t[20000] = {1};", fold, Runs),
            (two, read, RefusedByBuild),
            ("", &format!("constant int t[20000] = {{1}}; {read}"), RefusedByBuild),
            ("", "constant int t[20000] = {1};", Runs),
            ("", &format!("const int t[20000] = {{1, 2, 3}}; {read}"), Runs),
            ("", &format!("int t[20000] = {{{numbers}}}; t[o[2]]++; {read}"), RefusedByBuild),
            ("constant char t[65500] = {1};", &format!("{read} if (o[2]) printf(\"{:200}\");", ""), Runs),
        ] {
            Probe { top, ..body(text) }.gives(expected, []);
        }
    });
    host.agrees("nvidia", &[]);
}

#[test]
fn local_memory_has_one_byte_less_than_it_reports_unless_the_variables_need_more() {
    let host = host(|| {
        for (variable, argument, expected) in [
            (0, 49148, Runs),
            (0, 49151, NO_ROOM),
            (0, 0, Runs),
            (40960, 8188, Runs),
            (40960, 8192, NO_ROOM),
            (49151, 128, NO_ROOM),
            (49152, 128, Runs),
            (65536, 100000, Runs),
            (200000, 40000, NO_ROOM),
            (232448, 0, RefusedByBuild),
        ] {
            let text = format!("local char l[{variable}]; l[o[1]] = 1; barrier(CLK_LOCAL_MEM_FENCE); o[0] = l[o[2]];");
            Probe { more: ", local int *a", ..body(if variable > 0 { &text } else { "" }) }
                .gives(expected, [local(argument)]);
        }
    });
    host.agrees("nvidia", &[]);
}

#[test]
fn private_memory_counts_what_is_left_after_optimisation() {
    let host = host(|| {
        let array = |ints: u32| format!("int a[{ints}]; a[o[1]] = 1; o[9] = a[o[8]];");
        body(&array(523712 / 4)).gives(Runs, []);
        body(&array(523720 / 4)).gives(NO_ROOM, []);
        body("int a[262144]; a[3] = o[1]; o[0] = a[3];").gives(Runs, []);
        let two = format!("void f(global int *o) {{ {} }} void g(global int *o) {{ {} }}", array(75000), array(75001));
        Probe { top: &two, ..body("f(o); g(o);") }.gives(Runs, []);
    });
    host.agrees("nvidia", &[]);
}

#[test]
fn arguments_are_padded_as_the_members_of_a_struct_are() {
    let host = host(|| {
        for (before, room) in [("", 32756), (", char c, long v", 32740), (", char c, long16 v", 32508)] {
            for (bytes, expected) in [(room, Runs), (room + 1, RefusedByBuild)] {
                let top =
                    format!("struct S {{ char a[{bytes}]; }}; kernel void j(global int *o{before}, struct S s) {{}}");
                Probe { top: &top, ..Probe::default() }.gives(expected, []);
            }
        }
    });
    host.agrees("nvidia", &[]);
}

/// The card runs them all, though it reports the limits that `gpu` has.
#[test]
fn the_numbers_of_constants_and_images_hold_unless_a_profile_says_otherwise() {
    let host = host(|| {
        let context = Context::new();
        let is_lenient = info!(query_text, clGetDeviceInfo(device(), CL_DEVICE_NAME)).contains("nvidia");
        let (small, large) = (context.buffer(&[0u8; 64]), context.buffer(&[0u8; 65540]));
        let image = context.image(CL_MEM_OBJECT_IMAGE2D, [CL_RGBA, CL_FLOAT], [1, 1, 1], &[0f32; 4]);
        for (ty, count, value, if_strict) in [
            ("constant int *", 9, &small, Runs),
            ("constant int *", 10, &small, RefusedByBuild),
            ("constant int *", 1, &large, NO_ROOM),
            ("write_only image2d_t ", 32, &image, Runs),
            ("write_only image2d_t ", 33, &image, NO_ROOM),
            ("read_only image2d_t ", 129, &image, NO_ROOM),
        ] {
            let parameters: Vec<_> = (0..count).map(|index| format!("{ty}p{index}")).collect();
            let program = context.source(format!("kernel void k(global int *o, {}) {{}}", parameters.join(", ")));
            let verdict = match program.build("") {
                CL_SUCCESS => launch(&context, &program.kernel("k"), &small, (0..count).map(|_| object(value))),
                _ => RefusedByBuild,
            };
            assert_eq!(verdict, if is_lenient { Runs } else { if_strict }, "{count} of {ty}");
        }
    });
    host.agrees("nvidia", &[]);
    host.agrees("gpu", &[]);
}

#[test]
fn a_required_group_size_must_be_given_and_no_kernel_reports_more_than_256() {
    let host = host(|| {
        let context = Context::new();
        let kernel =
            context.build("kernel __attribute__((reqd_work_group_size(1024, 1, 1))) void k() {}", "").kernel("k");
        let reported: usize = info!(query, clGetKernelWorkGroupInfo(kernel.raw, device(), CL_KERNEL_WORK_GROUP_SIZE));
        assert_eq!((reported, kernel.try_run(Range::new([1024]).local([1024]), [])), (256, Ok(())));
        assert_eq!(kernel.try_run(1024, []), Err(CL_INVALID_WORK_GROUP_SIZE));
    });
    host.agrees("nvidia", &[]);
}
