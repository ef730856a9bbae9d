//! Buffers and their commands, against the same done with slices.

use std::collections::HashSet;
use std::ptr::{null, null_mut};

use cl_sys::*;
use fastrand::Rng;

use super::*;
use crate::client::*;

fn noise(rng: &mut Rng, count: usize) -> Vec<u8> {
    let mut bytes = vec![0; count];
    rng.fill(&mut bytes);
    bytes
}

fn map(context: &Context, buffer: &Memory, flags: cl_map_flags, offset: usize) -> Result<*mut c_void, cl_int> {
    create(|code| {
        cl!(clEnqueueMapBuffer(context.queue.raw, buffer.raw, CL_TRUE, flags, offset, 1, 0, null(), null_mut(), code))
    })
}

#[test]
fn copies_and_fills_of_all_sizes_match_slices() {
    let (context, mut rng) = (Context::new(), Rng::with_seed(1));
    let (queue, size) = (context.queue.raw, 3 << 20);
    let (source, mut expected) = (noise(&mut rng, size), vec![0u8; size]);
    let (from, to) = (context.buffer(&source), context.buffer(&expected));
    for round in 0..90 {
        let (unit, scale) = (1 << rng.u32(..8), rng.u32(7..22));
        let length = rng.usize(..1 << scale) / unit * unit;
        let [start, target] = [(); 2].map(|()| rng.usize(..=size - length) / unit * unit);
        let (written, pattern) = (&mut expected[target..][..length], &source[start.min(size - unit)..][..unit]);
        if round % 3 == 0 {
            written.copy_from_slice(&pattern.repeat(length / unit));
            enqueue!(clEnqueueFillBuffer(queue, to.raw, address(pattern), unit, target, length)).unwrap();
            continue;
        }
        written.copy_from_slice(&source[start..][..length]);
        match round % 3 {
            1 => enqueue!(clEnqueueCopyBuffer(queue, from.raw, to.raw, start, target, length)),
            _ => enqueue!(clEnqueueWriteBuffer(queue, to.raw, CL_FALSE, target, length, address(&source[start..]))),
        }
        .unwrap();
        assert!(to.read::<u8>() == expected, "round {round}");
    }
}

/// The offsets of the bytes of a box, row by row.
fn offsets(origin: [usize; 3], [bytes, rows, slices]: [usize; 3], row: usize, slice: usize) -> Vec<usize> {
    let start = |index: usize| origin[0] + (origin[1] + index % rows) * row + (origin[2] + index / rows) * slice;
    (0..rows * slices).flat_map(|index| start(index)..start(index) + bytes).collect()
}

#[test]
fn a_rectangle_is_copied_within_a_buffer_unless_bytes_overlap() {
    let (context, mut rng) = (Context::new(), Rng::with_seed(2));
    let mut expected = noise(&mut rng, 200);
    let (queue, buffer, mut outcomes) = (context.queue.raw, context.buffer(&expected), HashSet::new());
    for _ in 0..2000 {
        let region = [rng.usize(1..6), rng.usize(1..4), rng.usize(1..3)];
        let row = region[0] + rng.usize(..6);
        let slice = row * (region[1] + rng.usize(..3));
        let [from, to] = [(); 2].map(|()| [rng.usize(..12), rng.usize(..4), rng.usize(..7)]);
        let [read, written] = [from, to].map(|origin| offsets(origin, region, row, slice));
        let error = if read.iter().chain(&written).any(|&offset| offset >= expected.len()) {
            Some(CL_INVALID_VALUE)
        } else {
            read.iter().any(|offset| written.contains(offset)).then_some(CL_MEM_COPY_OVERLAP)
        };
        if error.is_none() {
            read.iter().zip(&written).for_each(|(&from, &to)| expected[to] = expected[from]);
        }
        let (raw, [from, to, region]) = (buffer.raw, [&from, &to, &region].map(|triple| triple.as_ptr()));
        assert_eq!(
            enqueue!(clEnqueueCopyBufferRect(queue, raw, raw, from, to, region, row, slice, row, slice)).err(),
            error
        );
        assert_eq!(buffer.read::<u8>(), expected);
        outcomes.insert(error);
    }
    assert_eq!(outcomes.len(), 3);
}

#[test]
fn a_large_rectangle_is_read_between_different_pitches() {
    let (context, contents) = (Context::new(), noise(&mut Rng::with_seed(3), 1 << 20));
    let (buffer, mut host) = (context.buffer(&contents), vec![0u8; 1 << 20]);
    let (from, to, region) = ([3, 2, 1], [5, 0, 0], [777, 90, 7]);
    let mut expected = host.clone();
    for (from, to) in offsets(from, region, 1000, 100_000).into_iter().zip(offsets(to, region, 800, 72_000)) {
        expected[to] = contents[from];
    }
    let (queue, [from, to, region]) = (context.queue.raw, [&from, &to, &region].map(|triple| triple.as_ptr()));
    let target = room(&mut host[..]);
    enqueue!(clEnqueueReadBufferRect(queue, buffer.raw, CL_TRUE, from, to, region, 1000, 100_000, 800, 0, target))
        .unwrap();
    assert!(host == expected);
}

#[test]
fn ranges_that_wrap_around_are_refused() {
    let context = Context::new();
    let (queue, buffer, mut host) = (context.queue.raw, context.buffer(&[0u8; 256]), [0u8; 256]);
    let target = room(&mut host);
    for (offset, size) in [(usize::MAX - 127, 256), (128, usize::MAX - 63), (128, 129)] {
        assert_eq!(
            enqueue!(clEnqueueReadBuffer(queue, buffer.raw, CL_TRUE, offset, size, target)).err(),
            Some(CL_INVALID_VALUE)
        );
        assert!(context.messages().contains("do not fit in a buffer of 256 bytes"));
        let region = [offset, size];
        let part =
            create(|code| cl!(clCreateSubBuffer(buffer.raw, 0, CL_BUFFER_CREATE_TYPE_REGION, address(&region), code)));
        assert_eq!(part, Err(CL_INVALID_VALUE));
    }
}

#[test]
fn flags_are_checked_and_inherited() {
    let (context, mut host) = (Context::new(), [0u8; 256]);
    let host = room(&mut host);
    let buffer = |flags, size, host| create(|code| cl!(clCreateBuffer(context.raw, flags, size, host, code)));
    assert_eq!(buffer(CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY, 4, null_mut()), Err(CL_INVALID_VALUE));
    assert_eq!(buffer(CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR, 4, host), Err(CL_INVALID_VALUE));
    assert_eq!(buffer(CL_MEM_COPY_HOST_PTR, 4, null_mut()), Err(CL_INVALID_HOST_PTR));
    assert_eq!(buffer(0, 4, host), Err(CL_INVALID_HOST_PTR));
    assert_eq!(buffer(0, 0, null_mut()), Err(CL_INVALID_BUFFER_SIZE));
    assert_eq!(buffer(0, usize::MAX, null_mut()), Err(CL_INVALID_BUFFER_SIZE));

    let flags = CL_MEM_READ_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_USE_HOST_PTR;
    let parent = context.adopt_memory(buffer(flags, 256, host).unwrap());
    let part = |flags, origin: usize| {
        create(|code| {
            cl!(clCreateSubBuffer(parent.raw, flags, CL_BUFFER_CREATE_TYPE_REGION, address(&[origin, 8]), code))
        })
    };
    assert_eq!(part(CL_MEM_READ_WRITE, 0), Err(CL_INVALID_VALUE));
    assert_eq!(part(0, 64), Err(CL_MISALIGNED_SUB_BUFFER_OFFSET));
    let child = context.adopt_memory(part(0, 128).unwrap());
    assert_eq!(child.info::<u64>(CL_MEM_FLAGS), flags);
    assert_eq!(map(&context, &child, CL_MAP_WRITE, 0), Err(CL_INVALID_OPERATION));
    assert_eq!(map(&context, &child, CL_MAP_READ, 3), Ok(host.wrapping_byte_add(131)));
}

#[test]
fn buffers_are_aligned_and_large_ones_are_staggered() {
    let context = Context::new();
    let mut page_offsets = HashSet::new();
    for size in [1, 100, 5000, 40_000].into_iter().chain([1 << 20; 8]) {
        let buffer = context.buffer(&vec![0u8; size]);
        let mapped = map(&context, &buffer, CL_MAP_READ, 0).unwrap();
        assert_eq!(mapped as usize % 128, 0);
        page_offsets.extend((size == 1 << 20).then_some(mapped as usize % 4096));
        assert_eq!(buffer.info::<u32>(CL_MEM_MAP_COUNT), 1);
        let unmap = || enqueue!(clEnqueueUnmapMemObject(context.queue.raw, buffer.raw, mapped)).err();
        assert_eq!([unmap(), unmap()], [None, Some(CL_INVALID_VALUE)]);
    }
    assert!(page_offsets.len() > 1);
}
