//! A kernel `k(out, in, n, far)`, its memory and its launches.

use cl_sys::*;
use fastrand::Rng;

use crate::client::{Context, Kernel, Program, Range, bytes_of, check, create, object, scalar};

pub const SIGNATURE: &str = "kernel void k(global uint *out, global const uint *in, int n, long far)";

pub struct Case {
    pub seed: u64,
    pub source: String,
    /// What the two buffers hold before the first launch.
    pub out: Vec<u32>,
    pub inputs: Vec<u32>,
    pub placement: Placement,
    pub launches: Vec<Launch>,
}

#[derive(Clone, Debug)]
pub struct Launch {
    pub global: Vec<usize>,
    pub local: Vec<usize>,
    pub offset: Vec<usize>,
    pub n: i32,
    pub far: i64,
    /// Whether `out` is passed for `in` too.
    pub is_aliased: bool,
}

/// Where the buffers lie, which changes no result.
#[derive(Clone, Copy, Debug)]
pub struct Placement {
    /// The bytes by which `out` and `in` miss an aligned address.
    pub skews: [usize; 2],
    /// They are passed as plain pointers, behind which the driver must expect objects of any size.
    pub is_unbounded: bool,
}

impl Launch {
    pub fn new(global: &[usize], local: &[usize], n: i32) -> Launch {
        Launch {
            global: global.into(),
            local: local.into(),
            offset: vec![0; global.len()],
            n,
            far: 0,
            is_aliased: false,
        }
    }

    /// Up to three dimensions and 150 items, in groups of up to 64 that need not divide them.
    pub fn with_any_range(random: &mut Rng) -> Launch {
        let groups: [&[usize]; 10] =
            [&[1], &[7], &[16], &[32], &[48], &[64], &[8, 3], &[32, 2], &[4, 4, 2], &[3, 2, 5]];
        let (local, is_uniform) = (groups[random.usize(..groups.len())], random.bool());
        let mut room = 150 / local.iter().product::<usize>();
        let size = |&side: &usize| {
            let count = random.usize(1..=room.min(40));
            room /= count;
            count * side - if is_uniform { 0 } else { random.usize(..side) }
        };
        Launch::new(&local.iter().map(size).collect::<Vec<_>>(), local, random.i32(1..9))
    }

    /// One to three launches. A value that changes twice is first assumed, then assumed anew, and then given up.
    pub fn repeated(self, random: &mut Rng, mut change: impl FnMut(&mut Rng, &mut Launch)) -> Vec<Launch> {
        let mut launches = vec![self.clone(); [1, 1, 2, 3][random.usize(..4)]];
        launches[1..].iter_mut().for_each(|launch| change(random, launch));
        launches
    }
}

impl Placement {
    /// `out` stays aligned, as atomic operations need.
    pub fn random(random: &mut Rng) -> Placement {
        Placement { skews: [0, [0, 0, 0, 1, 2, 3, 4, 8][random.usize(..8)]], is_unbounded: random.u8(..4) == 0 }
    }
}

impl Case {
    /// The bytes of `out` after all launches.
    pub fn run(&self, program: &Program) -> Vec<u8> {
        let (context, kernel) = (&program.context, program.kernel("k"));
        let mut rooms = [&self.out, &self.inputs].map(|words| vec![0; 4 * words.len() + 256]);
        let mut place = (rooms.iter_mut().zip([&self.out, &self.inputs]).zip(self.placement.skews)).map(
            |((room, words), skew): ((&mut Vec<u8>, _), _)| {
                let start = room.as_ptr().align_offset(128) + skew;
                let bytes = &mut room[start..][..4 * words.len()];
                bytes.copy_from_slice(bytes_of(words));
                bytes
            },
        );
        let mut memories = [(); 2].map(|()| place.next().unwrap());
        let buffers = memories.each_mut().map(|bytes| in_place(context, bytes));
        for launch in &self.launches {
            for (index, which) in [(0, 0), (1, usize::from(!launch.is_aliased))] {
                match self.placement.is_unbounded {
                    true => set_pointer(&kernel, index, memories[which]),
                    false => check(kernel.set(index, &object(&buffers[which]))),
                }
            }
            check(kernel.set(2, &scalar(launch.n)));
            check(kernel.set(3, &scalar(launch.far)));
            let range = Range::new(launch.global.clone()).local(launch.local.clone()).offset(launch.offset.clone());
            let status = kernel.enqueue(&context.queue, range, &[]).map(|event| event.wait());
            assert_eq!(status, Ok(CL_COMPLETE), "{}\n{}: {}", self.source, self.summary(), context.messages());
        }
        buffers[0].read()
    }

    pub fn summary(&self) -> String {
        format!("seed {} ({:?}, {:?})", self.seed, self.placement, self.launches)
    }
}

fn in_place(context: &Context, bytes: &mut [u8]) -> crate::client::Memory {
    // SAFETY: the caller drops the buffer before the bytes.
    let raw = create(|code| unsafe {
        clCreateBuffer(context.raw, CL_MEM_USE_HOST_PTR, bytes.len(), bytes.as_mut_ptr().cast(), code)
    });
    context.adopt_memory(raw.unwrap())
}

fn set_pointer(kernel: &Kernel, index: u32, bytes: &mut [u8]) {
    // SAFETY: the device has fine-grained system SVM, and the bytes outlive the launch.
    check(unsafe { clSetKernelArgSVMPointer(kernel.raw, index, bytes.as_mut_ptr().cast()) });
}
