//! The interpreter's memory: separate objects, with unmapped bytes between them.

use super::Problem;

/// Objects lie in 32 bits of address space, so that every target's pointers can reach them.
const HEAP: std::ops::Range<u64> = 0x1000_0000..0xc000_0000;
const STACK: std::ops::Range<u64> = 0xc000_0000..0xd000_0000;
const GAP: u64 = 64;

struct Object {
    start: u64,
    bytes: Vec<u8>,
    writable: bool,
}

/// Both lists are in order of address.
#[derive(Default)]
pub(super) struct Memory {
    heap: Vec<Object>,
    stack: Vec<Object>,
}

impl Memory {
    /// A new object, filled with zeros.
    pub fn allocate(&mut self, size: u64, align: u64) -> Result<u64, Problem> {
        append(&mut self.heap, HEAP, size, align)
    }

    pub fn push(&mut self, size: u64, align: u64) -> Result<u64, Problem> {
        append(&mut self.stack, STACK, size, align)
    }

    pub fn stack_height(&self) -> usize {
        self.stack.len()
    }

    pub fn pop_to(&mut self, height: usize) {
        self.stack.truncate(height);
    }

    pub fn free(&mut self, address: u64) -> Result<(), Problem> {
        let index = self.heap.binary_search_by_key(&address, |object| object.start);
        self.heap[index.map_err(|_| Problem::OutOfBounds { address, size: 0 })?].bytes = Vec::new();
        Ok(())
    }

    pub fn protect(&mut self, address: u64) {
        if let Ok(index) = self.heap.binary_search_by_key(&address, |object| object.start) {
            self.heap[index].writable = false;
        }
    }

    pub fn read(&self, address: u64, size: u64) -> Result<&[u8], Problem> {
        if size == 0 {
            return Ok(&[]);
        }
        let objects = if address < STACK.start { &self.heap } else { &self.stack };
        let (index, range) = locate(objects, address, size)?;
        Ok(&objects[index].bytes[range])
    }

    pub fn bytes_mut(&mut self, address: u64, size: u64) -> Result<&mut [u8], Problem> {
        if size == 0 {
            return Ok(&mut []);
        }
        let objects = if address < STACK.start { &mut self.heap } else { &mut self.stack };
        let (index, range) = locate(objects, address, size)?;
        if !objects[index].writable {
            return Err(Problem::WriteToConstant { address });
        }
        Ok(&mut objects[index].bytes[range])
    }

    pub fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), Problem> {
        self.bytes_mut(address, bytes.len() as u64)?.copy_from_slice(bytes);
        Ok(())
    }

    pub fn copy(&mut self, destination: u64, source: u64, size: u64) -> Result<(), Problem> {
        let bytes = self.read(source, size)?.to_vec();
        self.write(destination, &bytes)
    }
}

fn append(
    objects: &mut Vec<Object>,
    space: std::ops::Range<u64>,
    size: u64,
    align: u64,
) -> Result<u64, Problem> {
    let free = objects.last().map_or(space.start, |last| last.start + last.bytes.len() as u64 + GAP);
    let start = free.checked_next_multiple_of(align.max(1)).ok_or(Problem::OutOfMemory)?;
    if start.saturating_add(size) > space.end {
        return Err(Problem::OutOfMemory);
    }
    objects.push(Object { start, bytes: vec![0; size as usize], writable: true });
    Ok(start)
}

fn locate(objects: &[Object], address: u64, size: u64) -> Result<(usize, std::ops::Range<usize>), Problem> {
    let outside = Problem::OutOfBounds { address, size };
    let Some(index) = objects.partition_point(|object| object.start <= address).checked_sub(1) else {
        return Err(outside);
    };
    let offset = address - objects[index].start;
    if offset.saturating_add(size) > objects[index].bytes.len() as u64 {
        return Err(outside);
    }
    Ok((index, offset as usize..(offset + size) as usize))
}
