//! The calls through which counted code reaches its thread's tally.
//!
//! ```text
//! p = offset.ptr[4] a, i              x = add.i32 (trunc a), (mul.i32 (trunc i), 4)
//! host[mark.probe] 7, true, p, 0  =>  host[probe.request] 7, true, x
//! ```
//!
//! Unlike other calls of the host, a probe is made once for a whole pass, if its condition holds in a live lane. It
//! gets the site, a word with a bit for each such lane, and from [`ADDRESSES`] on the 32-bit address of every lane.

use std::cell::Cell;
use std::ptr::null_mut;

use super::tally::Tally;
use crate::ir::{Builder, Emit, Function, HostFn, Op, SubGroupOp, Type, Value};

/// The offset of the addresses among a probe's arguments.
pub const ADDRESSES: u32 = 64;
/// How many steps of an address are followed. Those are then computed in 32 bits, which vectorises best.
const MOST_STEPS: u32 = 8;

static LANES: HostFn = HostFn { name: "probe.lanes", call: lanes, pure: false };
static REQUEST: HostFn = HostFn { name: "probe.request", call: request, pure: false };
static TURNS: HostFn = HostFn { name: "probe.turns", call: turns, pure: false };

thread_local! {
    static TALLY: Cell<*mut Tally> = const { Cell::new(null_mut()) };
}

pub fn is_probe(op: Op) -> bool {
    matches!(op, Op::Host(host) if [&LANES, &REQUEST, &TURNS].into_iter().any(|probe| std::ptr::eq(host, probe)))
}

pub fn has_probes(function: &Function) -> bool {
    function.placed().any(|value| is_probe(function.op(value)))
}

/// Makes each pass of the kernel one sub-group, as any operation of sub-groups does.
pub(in crate::check) fn gather_sub_groups(b: &mut Builder) {
    b.emit(Op::SubGroup(SubGroupOp::Barrier), Type::VOID, &[]);
}

/// Takes the operands of a mark: the site, a condition, and for an access its pointer and offset.
pub(in crate::check) fn lower(b: &mut Builder, flat: &Function, operands: &[Value]) {
    let &[site, condition, pointer, offset] = operands else {
        b.emit(Op::Host(&LANES), Type::VOID, operands);
        return;
    };
    let start = low_bits(b, flat, pointer, MOST_STEPS);
    let address = b.add(start, offset);
    b.emit(Op::Host(&REQUEST), Type::VOID, &[site, condition, address]);
}

fn low_bits(b: &mut Builder, flat: &Function, pointer: Value, steps: u32) -> Value {
    match (flat.op(pointer), flat.args(pointer)) {
        (Op::Member { .. }, &[inner]) if steps > 0 => low_bits(b, flat, inner, steps - 1),
        (Op::Offset { scale }, &[base, index]) if steps > 0 => {
            let (base, index) = (low_bits(b, flat, base, steps - 1), b.resize(index, Type::I32, true));
            let distance = b.mul(index, scale);
            b.add(base, distance)
        }
        _ => {
            let bits = b.bitcast(pointer, Type::I64);
            b.resize(bits, Type::I32, false)
        }
    }
}

/// Says that the lanes of a pass begin to take turns, or have ended them.
pub fn announce_turns(b: &mut Builder, begin: bool) {
    let operands = [b.constant(Type::I32, begin.into()), b.constant(Type::BOOL, 1)];
    b.emit(Op::Host(&TURNS), Type::VOID, &operands);
}

/// The probes that this thread passes during `work` go to the tally.
pub(super) fn with_tally<T>(tally: &mut Tally, work: impl FnOnce() -> T) -> T {
    struct Restore(*mut Tally);
    impl Drop for Restore {
        fn drop(&mut self) {
            TALLY.set(self.0);
        }
    }
    let _restore = Restore(TALLY.replace(tally));
    work()
}

/// # Safety
/// `arguments` are those of a probe.
unsafe fn answer(arguments: *const u64, count: impl FnOnce(&mut Tally, usize, u64)) -> u64 {
    // SAFETY: the pointer is null or borrowed by `with_tally`, and a probe has at least these two words.
    if let (Some(tally), [site, live]) = unsafe { (TALLY.get().as_mut(), arguments.cast::<[u64; 2]>().read()) } {
        count(tally, site as usize, live);
    }
    0
}

unsafe extern "C" fn lanes(arguments: *const u64) -> u64 {
    // SAFETY: only probes call it.
    unsafe { answer(arguments, |tally, site, live| _ = tally.count_lanes(site, live)) }
}

unsafe extern "C" fn request(arguments: *const u64) -> u64 {
    // SAFETY: only probes of accesses call it, and their pass has the lanes of one sub-group.
    unsafe {
        answer(arguments, |tally, site, live| {
            let addresses = arguments.byte_add(ADDRESSES as usize).cast();
            tally.count_request(site, live, std::slice::from_raw_parts(addresses, tally.sub_group_size));
        })
    }
}

unsafe extern "C" fn turns(arguments: *const u64) -> u64 {
    // SAFETY: only probes call it.
    unsafe { answer(arguments, |tally, begins, _| if begins == 1 { tally.begin_turns() } else { tally.end_turns() }) }
}
