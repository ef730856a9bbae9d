use cl_sys::*;

use crate::client::*;

#[test]
fn the_loader_finds_the_platform() {
    // SAFETY: `query_text` gives room of the size that it says.
    let name =
        query_text(|size, room, ret| unsafe { clGetPlatformInfo(platform(), CL_PLATFORM_NAME, size, room, ret) });
    assert_eq!(name, "CraneCL");
    assert_eq!(Context::new().buffer(&[1, 2, 3]).read::<i32>(), [1, 2, 3]);
}
