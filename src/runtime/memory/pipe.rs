//! Pipes: rings of packets, which any number of kernels may write and read at once.
//!
//! Each side reserves runs of packets by moving its head, and commits a run by marking its first slot, in any order.
//! The other side finds the marks when it runs short, and moves its own limit past those that follow each other. So a
//! commit never waits, and touches nothing that all work-items share.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Arc, Mutex};

use opencl_sys as cl;

use super::object::Storage;
use super::{Context, MemFlags, Memory};
use crate::builtins::services::{Answer, PIPES, PipeRequest, Refusal, Side};
use crate::runtime::{Result, ensure, error, limits, lock};

pub struct Pipe {
    pub packet_bytes: u32,
    pub capacity: u32,
    /// The packets, in memory that the pipe's object owns.
    address: usize,
    ends: [End; 2],
    /// For the first slot of each run: its length, above its [`Mark`]. Zero elsewhere.
    marks: Box<[AtomicU64]>,
}

/// Positions count all packets that have ever passed.
#[derive(Default)]
#[repr(align(128))]
struct End {
    head: AtomicU64,
    /// How far the other side is known to have committed.
    limit: AtomicU64,
    advancing: Mutex<()>,
}

#[derive(Clone, Copy)]
enum Mark {
    Reserved = 1,
    Committed,
}

/// Some consecutive slots.
#[derive(Clone, Copy)]
struct Run {
    slot: u32,
    length: u32,
}

impl Run {
    /// As a `reserve_id_t`, which is neither 0 nor all ones.
    fn id(self) -> u64 {
        u64::from(self.length) << 32 | u64::from(self.slot + 1)
    }

    fn mark(self, side: Side, mark: Mark) -> u64 {
        u64::from(self.length) << 3 | (side as u64) << 2 | mark as u64
    }
}

impl Memory {
    pub fn pipe(context: Arc<Context>, flags: u64, packet_bytes: u32, capacity: u32) -> Result<Arc<Memory>> {
        const FLAGS: u64 = cl::CL_MEM_READ_WRITE | cl::CL_MEM_HOST_NO_ACCESS;
        ensure!(limits::has(PIPES), CL_INVALID_OPERATION, "the device has no pipes");
        ensure!(
            flags & !FLAGS == 0,
            CL_INVALID_VALUE,
            "flags may have only CL_MEM_READ_WRITE and CL_MEM_HOST_NO_ACCESS"
        );
        let most = limits::pipe_packet_bytes();
        ensure!(
            (1..=most).contains(&packet_bytes),
            CL_INVALID_PIPE_SIZE,
            "pipe_packet_size is {packet_bytes}, but must be from 1 to {most}"
        );
        ensure!(capacity > 0, CL_INVALID_PIPE_SIZE, "pipe_max_packets is 0");
        let (slots, flags) = (capacity as usize, MemFlags::new(if flags == 0 { FLAGS } else { flags })?);
        let (bytes, mut marks) = (slots * packet_bytes as usize, Vec::new());
        let too_large =
            || error!(CL_MEM_OBJECT_ALLOCATION_FAILURE, "there is no room for a pipe of {capacity} packets");
        if capacity == u32::MAX || !limits::may_allocate(bytes + slots * size_of::<AtomicU64>()) {
            return Err(too_large());
        }
        marks.try_reserve_exact(slots).map_err(|_| too_large())?;
        marks.resize_with(slots, AtomicU64::default);
        let storage = Storage::new(&context, flags, bytes, None)?;
        let mut memory = Memory::new(context, flags, storage, bytes)?;
        let (address, ends) = (memory.address(), Default::default());
        memory.pipe = Some(Box::new(Pipe { packet_bytes, capacity, address, ends, marks: marks.into() }));
        Ok(Arc::new(memory))
    }
}

impl Pipe {
    pub fn serve(&self, request: PipeRequest) -> Answer {
        match request {
            PipeRequest::Reserve(side, length) => self.reserve(side, length).map(Run::id),
            PipeRequest::Commit(side, id) => self.commit(side, self.reserved(side, id)?),
            PipeRequest::Transfer(.., packet) if packet.len() > self.packet_bytes as usize => Err(Refusal::LargePacket),
            PipeRequest::Transfer(side, None, packet) => {
                let run = self.reserve(side, 1)?;
                self.copy(side, run.slot, packet);
                self.commit(side, run)
            }
            PipeRequest::Transfer(side, Some((id, index)), packet) => {
                let run = self.reserved(side, id)?;
                if index >= run.length {
                    return Err(Refusal::BeyondReservation);
                }
                self.copy(side, self.slot_at(u64::from(run.slot) + u64::from(index)), packet);
                Ok(0)
            }
            PipeRequest::PacketCount => {
                let limit = self.advance(Side::Read);
                Ok(limit.saturating_sub(self.ends[Side::Read as usize].head.load(Relaxed)))
            }
            PipeRequest::Capacity => Ok(self.capacity.into()),
        }
    }

    fn slot_at(&self, position: u64) -> u32 {
        (position % u64::from(self.capacity)) as u32
    }

    /// Moves a side's limit past what the other has committed, and gives it.
    fn advance(&self, side: Side) -> u64 {
        let other = if side == Side::Read { Side::Write } else { Side::Read };
        let end = &self.ends[side as usize];
        let _alone = lock(&end.advancing);
        let mut limit = end.limit.load(Relaxed);
        loop {
            let slot = self.slot_at(limit);
            let mark = self.marks[slot as usize].load(Acquire);
            let run = Run { slot, length: (mark >> 3) as u32 };
            if mark != run.mark(other, Mark::Committed) {
                end.limit.store(limit, Release);
                return limit;
            }
            self.marks[slot as usize].store(0, Relaxed);
            limit += u64::from(run.length);
        }
    }

    fn reserve(&self, side: Side, length: u32) -> std::result::Result<Run, Refusal> {
        if length == 0 {
            return Ok(Run { slot: 0, length });
        }
        // Writers start with the whole ring before them.
        let (end, lead) = (&self.ends[side as usize], if side == Side::Write { self.capacity.into() } else { 0 });
        let next = |head: u64| {
            let fits = |limit: u64| head + u64::from(length) <= limit + lead;
            (fits(end.limit.load(Acquire)) || fits(self.advance(side))).then(|| head + u64::from(length))
        };
        let start = end.head.fetch_update(Relaxed, Relaxed, next).map_err(|_| Refusal::Exhausted)?;
        let run = Run { slot: self.slot_at(start), length };
        self.marks[run.slot as usize].store(run.mark(side, Mark::Reserved), Relaxed);
        Ok(run)
    }

    /// The run of a reservation that is still open.
    fn reserved(&self, side: Side, id: u64) -> std::result::Result<Run, Refusal> {
        let run = Run { slot: (id as u32).wrapping_sub(1), length: (id >> 32) as u32 };
        let is_open = |mark: &&AtomicU64| run.length == 0 || mark.load(Relaxed) == run.mark(side, Mark::Reserved);
        self.marks.get(run.slot as usize).filter(is_open).map(|_| run).ok_or(Refusal::NoReservation)
    }

    fn commit(&self, side: Side, run: Run) -> Answer {
        if run.length > 0 {
            self.marks[run.slot as usize].store(run.mark(side, Mark::Committed), Release);
        }
        Ok(0)
    }

    fn copy(&self, side: Side, slot: u32, packet: &mut [u8]) {
        let stored = (self.address + slot as usize * self.packet_bytes as usize) as *mut u8;
        let (from, to) = if side == Side::Read { (stored, packet.as_mut_ptr()) } else { (packet.as_mut_ptr(), stored) };
        // SAFETY: the slot is in the ring, is reserved for this side, and has room for the packet.
        unsafe { std::ptr::copy_nonoverlapping(from, to, packet.len()) };
    }
}
