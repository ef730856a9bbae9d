//! What a back end can do on this CPU, for the passes that come before it.

use super::options::Backend;
use crate::ir::{Convert, Op, Type};

#[derive(Clone, Copy, Debug)]
pub struct Target {
    pub backend: Backend,
    /// The most 32-bit lanes in a register.
    pub lanes: u8,
    pub has_fma: bool,
    pub has_vector_popcount: bool,
    /// It steers the cost model, and nothing else.
    pub is_zen5: bool,
}

/// Whether the CPU has all these x86 features, and the operating system keeps their registers.
macro_rules! has_x86 {
    ($($feature:tt),*) => {{
        #[cfg(target_arch = "x86_64")]
        let has = true $(&& std::arch::is_x86_feature_detected!($feature))*;
        #[cfg(not(target_arch = "x86_64"))]
        let has = false;
        has
    }};
}

impl Backend {
    /// Whether the CPU and the operating system can run its code.
    pub fn is_supported(self) -> bool {
        match self {
            Backend::Cranelift => true,
            Backend::Avx2 => has_x86!("avx2", "fma", "f16c", "bmi1", "bmi2", "lzcnt", "popcnt"),
            Backend::Avx512 => {
                Backend::Avx2.is_supported() && has_x86!("avx512f", "avx512cd", "avx512bw", "avx512dq", "avx512vl")
            }
        }
    }
}

impl Target {
    pub fn new(backend: Backend) -> Target {
        let is_x86 = cfg!(target_arch = "x86_64");
        Target {
            backend,
            lanes: [4, 8, 16][backend as usize],
            has_fma: !is_x86 || has_x86!("fma"),
            has_vector_popcount: backend == Backend::Avx512 && has_x86!("avx512vpopcntdq"),
            // Of Intel's CPUs only Tiger Lake has the first, and none has the second.
            is_zen5: has_x86!("avx512vp2intersect", "sse4a"),
        }
    }

    pub fn is_avx512(&self) -> bool {
        self.backend == Backend::Avx512
    }

    /// Whether consecutive lanes of this size can be loaded under a mask.
    pub fn has_masked_load(&self, bytes: u32) -> bool {
        self.is_avx512() || (self.backend == Backend::Avx2 && bytes >= 4)
    }

    /// Whether a masked store of consecutive lanes is about as cheap as a plain one.
    pub fn has_cheap_masked_store(&self) -> bool {
        self.is_avx512()
    }

    /// Whether a `Lookup` may take two vectors.
    pub fn has_paired_lookup(&self) -> bool {
        self.is_avx512()
    }

    /// Whether vectors have [`Op::Packed`].
    pub fn has_packed(&self) -> bool {
        self.backend != Backend::Cranelift
    }

    pub fn has_prefetch(&self) -> bool {
        self.backend != Backend::Cranelift
    }

    pub fn has_gather(&self, bytes: u32) -> bool {
        self.backend == Backend::Cranelift || bytes >= 4
    }

    pub fn has_scatter(&self, bytes: u32) -> bool {
        self.backend == Backend::Cranelift || (self.is_avx512() && bytes >= 4)
    }

    /// Whether a conversion has no vector form, nor a short sequence that stands for one.
    pub fn converts_lane_by_lane(&self, op: Op, from: Type, to: Type) -> bool {
        let integer = match op {
            Op::Convert(Convert::SToF | Convert::UToF) => from,
            Op::Convert(Convert::FToS | Convert::FToU) => to,
            _ => return false,
        };
        integer.bits() == 64 && !self.is_avx512()
    }
}
