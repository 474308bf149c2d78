//! Memory as named regions with nothing between them, so that a stray access is caught.
//!
//! A store must lie within one region. A load may also take in the rest of any granule that holds
//! a byte of the region, since the core cannot tell.

use std::ops::Range;

use crate::FaultKind;

/// Allocations lie in this range, which a 32-bit core can address.
const HEAP: Range<u64> = 0x2000_0000..0x7000_0000;
/// The alignment of an allocation, and the least distance between two.
const GAP: u64 = 1 << 16;
/// What a load finds in the part of a granule that lies outside its region.
const JUNK: u8 = 0xa5;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Region {
    /// What messages call it.
    pub name: String,
    pub start: u64,
    pub bytes: Vec<u8>,
    pub writable: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Memory {
    /// A value of 1 makes the bounds of loads as exact as those of stores.
    pub granule: u64,
    /// Disjoint, in the order of their addresses.
    regions: Vec<Region>,
}

impl Region {
    pub fn end(&self) -> u64 {
        self.start + self.bytes.len() as u64
    }

    fn offsets(&self, address: u64, length: usize) -> Option<Range<usize>> {
        let from = usize::try_from(address.checked_sub(self.start)?).ok()?;
        Some(from..from.checked_add(length).filter(|&end| end <= self.bytes.len())?)
    }
}

impl Memory {
    pub fn new(granule: u32) -> Self {
        Self { granule: granule.into(), regions: Vec::new() }
    }

    pub fn regions(&self) -> &[Region] {
        &self.regions
    }

    /// Adds a region and gives its start, unless it would overlap another.
    pub fn map(&mut self, region: Region) -> Option<u64> {
        let (start, end) = (region.start, region.start.checked_add(region.bytes.len() as u64)?);
        let at = self.regions.partition_point(|other| other.start < start);
        let clears_previous = self.regions[..at].last().is_none_or(|previous| previous.end() <= start);
        let clears_next = self.regions.get(at).is_none_or(|next| end <= next.start && start < next.start);
        (clears_previous && clears_next).then(|| self.regions.insert(at, region))?;
        Some(start)
    }

    /// Adds a writable region at a well-aligned address far from any other, if there is room.
    pub fn allocate(&mut self, name: &str, bytes: Vec<u8>) -> Option<u64> {
        let last = self.regions.iter().rfind(|region| HEAP.contains(&region.start));
        let start = last.map_or(HEAP.start, |last| last.end().next_multiple_of(GAP) + GAP);
        if start + bytes.len() as u64 >= HEAP.end {
            return None;
        }
        self.map(Region { name: name.to_owned(), start, bytes, writable: true })
    }

    /// The bytes, if they all lie in one region.
    pub fn bytes(&self, address: u64, length: usize) -> Option<&[u8]> {
        let region = &self.regions[self.last_from(address)?];
        Some(&region.bytes[region.offsets(address, length)?])
    }

    /// The bytes, if a store may change them all.
    pub fn bytes_mut(&mut self, address: u64, length: usize) -> Result<&mut [u8], FaultKind> {
        let locate = |at: usize| Some((at, self.regions[at].offsets(address, length)?));
        let Some((at, offsets)) = self.last_from(address).and_then(locate) else {
            return Err(self.out_of_bounds(true, address, length as u64));
        };
        let region = &mut self.regions[at];
        if region.writable {
            Ok(&mut region.bytes[offsets])
        } else {
            Err(FaultKind::ReadOnly(region.name.clone()))
        }
    }

    /// Fills `into` as a load would, or gives none if the load would fault.
    pub(crate) fn load(&self, address: u64, into: &mut [u8]) -> Option<()> {
        if let Some(bytes) = self.bytes(address, into.len()) {
            into.copy_from_slice(bytes);
            return Some(());
        }
        let granule = self.granule.max(1);
        for (offset, byte) in (0..).zip(into) {
            let address = address.checked_add(offset)?;
            let shares_granule = |region: &Region| {
                !region.bytes.is_empty()
                    && (region.start / granule..=(region.end() - 1) / granule).contains(&(address / granule))
            };
            *byte = match self.bytes(address, 1) {
                Some(found) => found[0],
                None => self.regions.iter().any(shares_granule).then_some(JUNK)?,
            };
        }
        Some(())
    }

    pub(crate) fn out_of_bounds(&self, store: bool, address: u64, bytes: u64) -> FaultKind {
        let distance =
            |region: &&Region| region.start.saturating_sub(address).max(address.saturating_sub(region.end()));
        let place = match self.regions.iter().min_by_key(distance).filter(|region| distance(region) < GAP) {
            Some(Region { name, start, bytes, .. }) => {
                let offset = i128::from(address) - i128::from(*start);
                format!("it is at offset {offset} of {name}, which has {} bytes", bytes.len())
            }
            None => "nothing lies near it".to_owned(),
        };
        FaultKind::OutOfBounds { store, address, bytes, place }
    }

    /// The last region that starts at or before the address.
    fn last_from(&self, address: u64) -> Option<usize> {
        self.regions.partition_point(|region| region.start <= address).checked_sub(1)
    }
}
