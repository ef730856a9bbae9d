//! The numbers of the cost model, for each kind of CPU. Times are in cycles, and only their ratios matter.

use crate::jit::options::Backend;
use crate::jit::target::Target;

/// What an instruction takes to issue, and until its result is ready.
#[derive(Clone, Copy)]
pub struct Timing {
    pub issue: f32,
    pub latency: f32,
}

const fn timing(issue: f32, latency: f32) -> Timing {
    Timing { issue, latency }
}

pub struct Costs {
    // Arithmetic, for each register of the result.
    pub integer: Timing,
    pub scalar_integer: Timing,
    pub multiplication: Timing,
    pub division: Timing,
    pub float: Timing,
    /// Also a square root.
    pub float_division: Timing,
    /// The share of a register that a scalar counts for, and the least that a vector does.
    pub scalar_share: f32,
    pub least_vector_share: f32,
    /// What is folded into another instruction, such as an address.
    pub folded: Timing,

    // What runs lane by lane, for each lane.
    pub long_division: Timing,
    pub atomic: Timing,
    pub host_call: Timing,

    /// For each instruction of the callee.
    pub call: Timing,

    // Memory.
    pub access_latency: f32,
    /// The least that an access takes, which is what one of a scalar does.
    pub least_access: f32,
    pub bytes_per_cycle: f32,
    /// The factor for any access but a read of private memory, which is likely to be in the nearest cache.
    pub beyond_cache: f32,
    /// Of 64 bits, to an object that is interleaved in words.
    pub split_access: f32,
    /// With a test that the lanes lie near each other, and a shuffle.
    pub near_load: f32,
    /// For each lane.
    pub gather: f32,
    pub scatter: f32,
    /// The factor for both, if a lane has 64 bits.
    pub long_lanes: f32,
    /// A lookup in registers, and each vector of its table.
    pub lookup: f32,
    pub lookup_vector: f32,
    /// For each element of a small private array.
    pub row_select: f32,
    pub row_update: f32,
    /// The most that a member of a strided bundle takes for each vector in it.
    pub strided_shuffle: f32,
    /// For each lane's piece, and for the transposition of all.
    pub piece_load: f32,
    pub piece_store: f32,
    pub transposition: f32,
    /// Taking two words out of 64 bits, or putting them in.
    pub pairing: f32,

    // Control.
    pub jump: f32,
    /// One item at a time, a branch on data is often foreseen wrongly.
    pub scalar_branch: f32,
    /// A divergent branch, and its masks in each copy.
    pub divergent_branch: f32,
    pub branch_masks: f32,
    /// With more copies than this, their masks are spilled.
    pub copies_in_masks: f32,
    /// The loop over work-items.
    pub item_loop: f32,
    /// How many instructions the CPU looks ahead, to overlap a chain of dependences with the next trip.
    pub reorder_window: f32,
    /// The share of a trip's longest chain that the next trip has to wait for, if it depends on this one.
    pub carried_share: f32,

    // Registers.
    /// The vector registers that hold values, and not temporaries.
    pub free_registers: f32,
    /// A spilled value is reloaded once more in each stretch of this many cycles.
    pub reload_distance: f32,
}

impl Costs {
    const AVX512: Costs = Costs {
        integer: timing(0.5, 1.0),
        scalar_integer: timing(0.2, 1.0),
        multiplication: timing(1.0, 4.0),
        division: timing(7.0, 10.0),
        float: timing(0.8, 4.0),
        float_division: timing(8.0, 13.0),
        scalar_share: 0.4,
        least_vector_share: 0.5,
        folded: timing(0.1, 0.0),
        long_division: timing(10.0, 16.0),
        atomic: timing(3.0, 5.0),
        host_call: timing(40.0, 40.0),
        call: timing(1.0, 20.0),
        access_latency: 5.0,
        least_access: 0.5,
        bytes_per_cycle: 48.0,
        beyond_cache: 1.5,
        split_access: 5.0,
        near_load: 6.0,
        gather: 1.8,
        scatter: 2.5,
        long_lanes: 1.0,
        lookup: 1.0,
        lookup_vector: 0.9,
        row_select: 0.7,
        row_update: 1.2,
        strided_shuffle: 2.0,
        piece_load: 1.0,
        piece_store: 1.5,
        transposition: 6.0,
        pairing: 2.0,
        jump: 0.3,
        scalar_branch: 1.5,
        divergent_branch: 1.0,
        branch_masks: 1.5,
        copies_in_masks: 3.0,
        item_loop: 2.0,
        reorder_window: 160.0,
        carried_share: 0.6,
        free_registers: 29.0,
        reload_distance: 100.0,
    };

    /// Four pipes of full width, on which even the simplest operation takes two cycles.
    const ZEN5: Costs = Costs {
        integer: timing(0.3, 2.0),
        multiplication: timing(0.5, 3.0),
        float: timing(0.45, 4.0),
        float_division: timing(4.5, 12.0),
        scalar_share: 0.7,
        gather: 1.4,
        scatter: 1.5,
        long_lanes: 1.5,
        piece_load: 1.4,
        piece_store: 2.0,
        carried_share: 0.8,
        ..Costs::AVX512
    };

    /// It has no scatter, and no shuffle of two vectors.
    const AVX2: Costs = Costs { scatter: 3.5, lookup_vector: 2.0, free_registers: 13.0, ..Costs::AVX512 };

    /// Vectors of 128 bits, whose scatters are a few scalar stores.
    const PORTABLE: Costs =
        Costs { scatter: 2.5, free_registers: if cfg!(target_arch = "x86_64") { 13.0 } else { 29.0 }, ..Costs::AVX2 };

    pub fn of(target: &Target) -> &'static Costs {
        match target.backend {
            Backend::Avx512 if target.is_zen5 => &Costs::ZEN5,
            Backend::Avx512 => &Costs::AVX512,
            Backend::Avx2 => &Costs::AVX2,
            Backend::Cranelift => &Costs::PORTABLE,
        }
    }
}
