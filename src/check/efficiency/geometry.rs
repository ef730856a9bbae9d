//! What one request costs a GPU.

use crate::ir::SUB_GROUP_SIZES;

pub const MOST_LANES: usize = SUB_GROUP_SIZES[SUB_GROUP_SIZES.len() - 1] as usize;
/// The most bytes that a lane moves in one request.
pub const WIDEST_ACCESS: u32 = 16;

/// All are powers of two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemoryGeometry {
    pub sector_size: u32,
    pub banks: u32,
    pub bank_width: u32,
}

impl Default for MemoryGeometry {
    /// That of NVIDIA's cards.
    fn default() -> MemoryGeometry {
        MemoryGeometry { sector_size: 32, banks: 32, bank_width: 4 }
    }
}

/// One access by a sub-group.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// One for each lane. No access reaches the end of their range.
    pub addresses: &'a [u32],
    pub live: u64,
    pub bytes: u32,
}

impl Request<'_> {
    fn address(&self, lane: usize) -> Option<u32> {
        (self.live >> lane & 1 == 1).then(|| self.addresses[lane])
    }

    fn sorted<'r>(&self, room: &'r mut [u32; MOST_LANES]) -> &'r [u32] {
        let mut count = 0;
        for (lane, &address) in self.addresses.iter().enumerate() {
            room[count] = address;
            count += (self.live >> lane & 1) as usize;
        }
        room[..count].sort_unstable();
        &room[..count]
    }

    /// The lanes that have to wait for another with the same address.
    pub fn collisions(&self) -> u32 {
        self.sorted(&mut [0; MOST_LANES]).windows(2).filter(|pair| pair[0] == pair[1]).count() as u32
    }

    /// Whether no lane's address differs from that of the one at this distance.
    fn is_paired(&self, distance: usize) -> bool {
        let agrees = |lane| self.address(lane).zip(self.address(lane ^ distance)).is_none_or(|(a, b)| a == b);
        (0..self.addresses.len()).all(agrees)
    }
}

impl MemoryGeometry {
    pub const MOST_SECTOR_SIZE: u32 = 256;
    pub const MOST_BANKS: u32 = 128;
    pub const MOST_BANK_WIDTH: u32 = WIDEST_ACCESS;

    /// The sectors that a request to global memory touches, and the different bytes that it wants.
    pub(super) fn sectors(&self, request: Request) -> (u32, u32) {
        let (shift, mut sectors, mut wanted) = (self.sector_size.ilog2(), 0, 0);
        // The first byte and the first sector that no lane so far has touched.
        let (mut next_byte, mut next_sector) = (0, 0);
        for &start in request.sorted(&mut [0; MOST_LANES]) {
            let end = start + request.bytes;
            let end_sector = ((end - 1) >> shift) + 1;
            wanted += end - start.max(next_byte);
            sectors += end_sector - (start >> shift).max(next_sector);
            (next_byte, next_sector) = (end, end_sector);
        }
        (sectors, wanted)
    }

    /// The passes of a request to local memory, and how many of them it owes to conflicts.
    ///
    /// A sub-group is served in parts, each of as many lanes as the banks could serve at once. Only lanes of one part
    /// can conflict, and those that want the same word never do. A load whose lanes go in pairs needs half the parts.
    pub(super) fn passes(&self, request: Request, is_load: bool) -> (u32, u32) {
        let (width, lanes) = (self.bank_width, request.addresses.len());
        let part = (self.banks * width / request.bytes.next_power_of_two().max(width)).max(1) as usize;
        let has_pairs = is_load && request.bytes > width && (request.is_paired(1) || request.is_paired(2));
        let part = (part << u32::from(has_pairs)).min(lanes);
        let (mut passes, mut parts) = (0, 0);
        for first in (0..lanes).step_by(part) {
            let addresses = &request.addresses[first..][..part];
            let turns = self.busiest_bank(Request { addresses, live: request.live >> first, ..request });
            (passes, parts) = (passes + turns, parts + u32::from(turns > 0));
        }
        (passes, passes - parts)
    }

    /// The most different words that lanes want of one bank.
    fn busiest_bank(&self, request: Request) -> u32 {
        let (shift, mut words) = (self.bank_width.ilog2(), [0u16; Self::MOST_BANKS as usize]);
        let (mut next_word, mut most) = (0, 0);
        for &start in request.sorted(&mut [0; MOST_LANES]) {
            let end_word = ((start + request.bytes - 1) >> shift) + 1;
            for word in (start >> shift).max(next_word)..end_word {
                let count = &mut words[(word & (self.banks - 1)) as usize];
                *count += 1;
                most = most.max(*count);
            }
            next_word = end_word;
        }
        most.into()
    }
}
