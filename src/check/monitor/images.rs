//! Images that a kernel uses in a way whose result OpenCL leaves undefined.

use super::names::tuple;
use super::{Caller, Monitor};
use crate::check::analysis::points_to::Root;
use crate::check::findings::Kind;
use crate::check::plan::{ImageFault, SiteKind};
use crate::ir::{ArgKind, ImageShape};

impl Monitor {
    pub(super) fn outside_image(&self, at: Caller, [arg, numbers @ ..]: [u64; 7]) {
        let SiteKind::Image { dimensions, .. } = self.site(at.site).kind else { return };
        self.report(Kind::OutOfBounds, at, || {
            let numbers = numbers.map(|number| number as i32);
            let [position, sizes] = [0, 3].map(|first| tuple(&numbers[first..][..dimensions.into()]));
            format!(
                "{} at {position} is outside the image{}, whose size is {sizes}",
                self.name_operation(at.site),
                self.name_argument(arg)
            )
        });
    }

    pub(super) fn misused_image(&self, at: Caller, [arg, fault]: [u64; 2]) {
        let Some(fault) = ImageFault::ALL.into_iter().find(|&known| known as u64 == fault) else { return };
        self.report(Kind::Access, at, || {
            let operation = self.name_operation(at.site);
            let reason = match fault {
                ImageFault::Type => {
                    let suffix = self.plan.assumed[arg as usize].format.map_or("", |format| format.builtin_suffix());
                    format!("with the wrong type: its format needs {operation}_image{suffix}")
                }
                ImageFault::IntegerCoordinates => {
                    "at integer coordinates, which need CLK_NORMALIZED_COORDS_FALSE and CLK_FILTER_NEAREST".into()
                }
                ImageFault::FilteredIntegers => "with CLK_FILTER_LINEAR, which cannot blend integers".into(),
                ImageFault::Wrapping => "with a repeating sampler, which needs CLK_NORMALIZED_COORDS_TRUE".into(),
                ImageFault::WideTexels => "as a block, which needs texels of at most 4 bytes".into(),
            };
            format!("{operation} in the image{} {reason}", self.name_argument(arg))
        });
    }

    /// An access to the texel at an offset of an image, if the site is that of one.
    pub(super) fn name_texel(&self, site: usize, object: u64, offset: u64) -> Option<String> {
        let SiteKind::Image { dimensions, bytes, .. } = self.site(site).kind else { return None };
        let (object, [row, slice]) = (object as usize, self.objects[object as usize].pitches?);
        let (z, within) = (offset.checked_div(slice).unwrap_or(0), offset.checked_rem(slice).unwrap_or(offset));
        let (x, y) = (within % row / u64::from(bytes), within / row);
        let has_rows = !matches!(self.plan.objects[object].root, Root::Argument(arg)
            if matches!(self.plan.kernel.args[arg].kind, ArgKind::Image { shape: ImageShape::D1Array, .. }));
        let position = [x, if has_rows { y } else { z }, z];
        let (operation, image) = (self.name_operation(site), self.name_object(object as u64));
        Some(format!("{operation} at {} of {image}", tuple(&position[..dimensions.into()])))
    }
}
