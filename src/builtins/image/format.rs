//! The supported image formats, and how each one lays out a texel.

use half::f16;
use opencl_sys as cl;

/// A `cl_image_format`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(C)]
pub struct Format {
    pub order: u32,
    pub data_type: u32,
}

/// In [`ChannelOrder::sources`], a component that no channel holds and that reads as 0.
pub(super) const ZERO: u8 = 4;
/// In [`ChannelOrder::sources`], a component that no channel holds and that reads as 1.
pub(super) const ONE: u8 = 5;

pub(super) struct ChannelOrder {
    pub code: u32,
    /// The channel that red, green, blue and alpha are read from.
    pub sources: [u8; 4],
    pub is_srgb: bool,
    /// The data types that it goes with.
    data_types: &'static [u32],
}

impl ChannelOrder {
    pub fn channels(&self) -> usize {
        self.sources.iter().filter(|&&source| source < ZERO).max().map_or(0, |&last| usize::from(last) + 1)
    }

    /// The component of a colour that is written to a channel.
    pub fn component(&self, channel: usize) -> usize {
        self.sources.iter().position(|&source| usize::from(source) == channel).unwrap_or(0)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Encoding {
    Unorm,
    Snorm,
    Unsigned,
    Signed,
    Float,
}

pub(super) struct DataType {
    pub code: u32,
    pub bytes: usize,
    pub encoding: Encoding,
}

const BYTES: &[u32] = &[cl::CL_UNORM_INT8, cl::CL_SNORM_INT8, cl::CL_SIGNED_INT8, cl::CL_UNSIGNED_INT8];
const REALS: &[u32] =
    &[cl::CL_UNORM_INT8, cl::CL_UNORM_INT16, cl::CL_SNORM_INT8, cl::CL_SNORM_INT16, cl::CL_HALF_FLOAT, cl::CL_FLOAT];
const ANY: &[u32] = &{
    let (mut codes, mut index) = ([0; DATA_TYPES.len()], 0);
    while index < codes.len() {
        codes[index] = DATA_TYPES[index].code;
        index += 1;
    }
    codes
};

const fn order(code: u32, sources: [u8; 4], data_types: &'static [u32]) -> ChannelOrder {
    ChannelOrder { code, sources, is_srgb: matches!(code, cl::CL_sRGBA | cl::CL_sBGRA), data_types }
}

pub(super) const ORDERS: &[ChannelOrder] = &[
    order(cl::CL_R, [0, ZERO, ZERO, ONE], ANY),
    order(cl::CL_A, [ZERO, ZERO, ZERO, 0], ANY),
    order(cl::CL_RG, [0, 1, ZERO, ONE], ANY),
    order(cl::CL_RGBA, [0, 1, 2, 3], ANY),
    order(cl::CL_BGRA, [2, 1, 0, 3], BYTES),
    order(cl::CL_ARGB, [1, 2, 3, 0], BYTES),
    order(cl::CL_ABGR, [3, 2, 1, 0], BYTES),
    order(cl::CL_INTENSITY, [0, 0, 0, 0], REALS),
    order(cl::CL_LUMINANCE, [0, 0, 0, ONE], REALS),
    order(cl::CL_DEPTH, [0, ZERO, ZERO, ONE], &[cl::CL_UNORM_INT16, cl::CL_FLOAT]),
    order(cl::CL_sRGBA, [0, 1, 2, 3], &[cl::CL_UNORM_INT8]),
    order(cl::CL_sBGRA, [2, 1, 0, 3], &[cl::CL_UNORM_INT8]),
];

const fn data_type(code: u32, bytes: usize, encoding: Encoding) -> DataType {
    DataType { code, bytes, encoding }
}

pub(super) const DATA_TYPES: &[DataType] = &[
    data_type(cl::CL_UNORM_INT8, 1, Encoding::Unorm),
    data_type(cl::CL_UNORM_INT16, 2, Encoding::Unorm),
    data_type(cl::CL_SNORM_INT8, 1, Encoding::Snorm),
    data_type(cl::CL_SNORM_INT16, 2, Encoding::Snorm),
    data_type(cl::CL_UNSIGNED_INT8, 1, Encoding::Unsigned),
    data_type(cl::CL_UNSIGNED_INT16, 2, Encoding::Unsigned),
    data_type(cl::CL_UNSIGNED_INT32, 4, Encoding::Unsigned),
    data_type(cl::CL_SIGNED_INT8, 1, Encoding::Signed),
    data_type(cl::CL_SIGNED_INT16, 2, Encoding::Signed),
    data_type(cl::CL_SIGNED_INT32, 4, Encoding::Signed),
    data_type(cl::CL_HALF_FLOAT, 2, Encoding::Float),
    data_type(cl::CL_FLOAT, 4, Encoding::Float),
];

impl Format {
    /// The formats that kernels can read and write. `CL_DEPTH` is for 2D images and arrays of them only.
    pub fn supported() -> impl Iterator<Item = Format> {
        ORDERS
            .iter()
            .flat_map(|order| order.data_types.iter().map(|&data_type| Format { order: order.code, data_type }))
    }

    fn parts(self) -> Option<(&'static ChannelOrder, &'static DataType)> {
        let order =
            ORDERS.iter().find(|order| order.code == self.order && order.data_types.contains(&self.data_type))?;
        Some((order, DATA_TYPES.iter().find(|data_type| data_type.code == self.data_type)?))
    }

    /// The size of a texel, if the format is supported.
    pub fn texel_bytes(self) -> Option<usize> {
        self.parts().map(|(order, data_type)| order.channels() * data_type.bytes)
    }

    pub fn channel_bytes(self) -> u32 {
        self.parts().map_or(1, |(_, data_type)| data_type.bytes as u32)
    }

    /// For each channel, the component of a colour that goes there.
    pub fn written_components(self) -> impl Iterator<Item = usize> {
        self.parts().into_iter().flat_map(|(order, _)| (0..order.channels()).map(|channel| order.component(channel)))
    }

    /// For each component of a colour, the channel that it comes from.
    pub fn channels_read(self) -> [Option<usize>; 4] {
        let sources = self.parts().map_or([ZERO; 4], |(order, _)| order.sources);
        sources.map(|source| (source < ZERO).then_some(source.into()))
    }

    /// What follows `read_image` and `write_image` in the names of its builtins.
    pub fn builtin_suffix(self) -> &'static str {
        match self.parts().map(|(_, data_type)| data_type.encoding) {
            Some(Encoding::Signed) => "i",
            Some(Encoding::Unsigned) => "ui",
            _ => "f",
        }
    }

    /// Whether components of this kind have a meaning in it. Integers that fill a channel have the same bits either way.
    pub fn suits(self, is_float: bool, is_signed: bool) -> bool {
        match self.builtin_suffix() {
            "f" => is_float,
            suffix => !is_float && (is_signed == (suffix == "i") || self.channel_bytes() == 4),
        }
    }

    /// The texel that holds a colour, given as the bits of four floats or integers. Empty for an unsupported format.
    pub fn pack(self, colour: [u32; 4]) -> Vec<u8> {
        let Some((order, data_type)) = self.parts() else { return Vec::new() };
        let channels = (0..order.channels()).map(|channel| match order.component(channel) {
            component @ 0..3 if order.is_srgb => data_type.encode(to_srgb(f32::from_bits(colour[component])).to_bits()),
            component => data_type.encode(colour[component]),
        });
        channels.flat_map(|channel| channel.to_le_bytes().into_iter().take(data_type.bytes)).collect()
    }
}

impl DataType {
    fn encode(&self, bits: u32) -> u32 {
        let (real, unsigned_max) = (f32::from_bits(bits), u32::MAX >> (32 - 8 * self.bytes));
        let signed_max = (unsigned_max >> 1) as i32;
        match self.encoding {
            Encoding::Unorm => (real.clamp(0.0, 1.0) * unsigned_max as f32).round_ties_even() as u32,
            Encoding::Snorm => (real.clamp(-1.0, 1.0) * signed_max as f32).round_ties_even() as i32 as u32,
            Encoding::Unsigned => bits.min(unsigned_max),
            Encoding::Signed => (bits as i32).clamp(!signed_max, signed_max) as u32,
            Encoding::Float if self.bytes == 2 => f16::from_f32(real).to_bits().into(),
            Encoding::Float => bits,
        }
    }
}

fn to_srgb(linear: f32) -> f32 {
    if linear < 0.003_130_8 { 12.92 * linear } else { 1.055 * linear.powf(1.0 / 2.4) - 0.055 }
}
