//! The calls from instrumented code to its observer. Each starts with the observer, the site and the work-item.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::{At, Observer};
use crate::ir::HostFn;

/// What a call gives back.
trait Answer {
    fn bits(self) -> u64;
}

impl Answer for () {
    fn bits(self) -> u64 {
        0
    }
}

impl Answer for u64 {
    fn bits(self) -> u64 {
        self
    }
}

/// # Safety
/// `words` holds the address of a live observer, a site, a global linear id, and `N` more.
unsafe fn enter<const N: usize, A: Answer>(words: *const u64, method: unsafe fn(&Observer, At, [u64; N]) -> A) -> u64 {
    // SAFETY: as the caller promises. A method that is unsafe takes addresses in shadows, which the code has checked.
    let call = || unsafe {
        let [observer, site, item] = words.cast::<[u64; 3]>().read();
        method(
            &*(observer as *const Observer),
            At { site: site as usize, item },
            words.add(3).cast::<[u64; N]>().read(),
        )
    };
    catch_unwind(AssertUnwindSafe(call)).map_or(0, Answer::bits)
}

macro_rules! calls {
    ($($name:ident => $method:ident,)*) => {$(
        pub static $name: HostFn = {
            unsafe extern "C" fn call(words: *const u64) -> u64 {
                // SAFETY: instrumented code passes the operands that the method takes.
                unsafe { enter(words, Observer::$method) }
            }
            HostFn { name: concat!("check.", stringify!($method)), call, pure: false }
        };
    )*};
}

calls! {
    OUTSIDE => outside,
    INDIRECT => indirect,
    BEYOND_MEMBER => beyond_member,
    OUTSIDE_IMAGE => outside_image,
    MISALIGNED => misaligned,
    LIMITED => limited,
    MEANINGLESS => meaningless,
    CLEAR => clear,
    CONFLICT => conflict,
    RELEASE => release,
    ACQUIRE => acquire,
    DIVERGED => diverged,
    COPY => copy,
    WAIT => wait,
}
