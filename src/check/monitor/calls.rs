//! The calls from instrumented code to its monitor. Each starts with the monitor, the site and the work-item.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::{Caller, Monitor, contexts};
use crate::ir::HostFn;

/// What a call gives back.
trait IntoBits {
    fn bits(self) -> u64;
}

impl IntoBits for () {
    fn bits(self) -> u64 {
        0
    }
}

impl IntoBits for u64 {
    fn bits(self) -> u64 {
        self
    }
}

/// # Safety
/// `words` holds the address of a live monitor, a site, a global linear id, and `N` more.
unsafe fn enter<const N: usize, A: IntoBits>(
    words: *const u64,
    method: unsafe fn(&Monitor, Caller, [u64; N]) -> A,
) -> u64 {
    // SAFETY: as the caller promises. A method that is unsafe takes addresses in shadows, which the code has checked.
    let call = || unsafe {
        let [monitor, site, item] = words.cast::<[u64; 3]>().read();
        contexts::entered(item, |item| {
            method(
                &*(monitor as *const Monitor),
                Caller { site: site as usize, item },
                words.add(3).cast::<[u64; N]>().read(),
            )
        })
    };
    catch_unwind(AssertUnwindSafe(call)).map_or(0, IntoBits::bits)
}

pub fn is_monitor_call(host: &HostFn) -> bool {
    host.name.starts_with("check.")
}

macro_rules! calls {
    ($($name:ident => $method:ident,)*) => {$(
        pub static $name: HostFn = {
            unsafe extern "C" fn call(words: *const u64) -> u64 {
                // SAFETY: instrumented code passes the operands that the method takes.
                unsafe { enter(words, Monitor::$method) }
            }
            HostFn { name: concat!("check.", stringify!($method)), call, pure: false }
        };
    )*};
}

calls! {
    OUTSIDE => outside,
    INDIRECT => indirect,
    BEYOND_MEMBER => beyond_member,
    BEYOND_ROW => beyond_row,
    BEYOND_GROUP => beyond_group,
    OUTSIDE_IMAGE => outside_image,
    MISUSED_IMAGE => misused_image,
    MISALIGNED => misaligned,
    CHECK_PERMISSIONS => check_permissions,
    TAINTED_USE => tainted_use,
    HAZARD => hazard,
    CARRIED => carried,
    CLEAR => clear,
    CONFLICT => conflict,
    LOST => lost,
    RELEASE => release,
    ACQUIRE => acquire,
    DIVERGED => diverged,
    DISAGREED => disagreed,
    REFUSED => refused,
    BAD_CLUSTER => bad_cluster,
    PARTIAL_BLOCK => partial_block,
    MISALIGNED_BLOCK => misaligned_block,
    COPY => copy,
    WAIT => wait,
}
