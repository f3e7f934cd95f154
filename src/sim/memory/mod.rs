//! Global memory: allocations far apart in an address range that the host does not map.

mod heap;
pub mod junk;
mod storage;
mod written;

use crate::model::evidence::Location;
use crate::model::evidence::step::digest;
use std::{collections::BTreeMap, ops::Range};
use storage::Storage;
use written::Written;
pub(super) use written::{Bits, bit_words};

/// Linux puts programs and their mappings above this range, so the host faults when it follows a device pointer.
const DEVICE: Range<u64> = 0x1000_0000_0000..0x5000_0000_0000;
/// Each granule belongs to one allocation, which makes finding it a table look-up.
const GRANULE: u64 = 1 << 23;
/// How far past a piece of host memory an address is still blamed on it.
const HOST_MARGIN: u64 = 4096;

/// An allocation's stripes are dealt out to shards, which different cores can work on.
pub(super) const STRIPE: usize = 1 << 17;
pub(super) const SHARDS: usize = 64;

/// Each round of stripes starts at another shard, so that no stride favours one.
#[inline(always)]
pub(super) fn shard_of(offset: usize) -> usize {
    (offset / STRIPE + offset / STRIPE / SHARDS * 29) % SHARDS
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct AllocationInfo {
    pub base: u64,
    pub bytes: u64,
    pub label: String,
    pub at: Option<Location>,
    pub host_mapped: bool,
    pub freed: bool,
    pub freed_at: Option<Location>,
    /// It has an address, and has never been live.
    pub is_reserved: bool,
    /// Device code allocated it, and so may free it.
    pub is_on_heap: bool,
}

/// A range that does not lie inside one live allocation.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("the {bytes} bytes at {address:#x} do not lie inside one allocation")]
pub struct BadRange {
    pub address: u64,
    pub bytes: u64,
}

/// The contents of a range, and which of its bytes were not defined.
pub struct Saved {
    bytes: Vec<u8>,
    gaps: Vec<Range<usize>>,
}

impl Saved {
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }
}

pub(super) struct Allocation {
    pub info: AllocationInfo,
    /// Empty once freed.
    pub storage: Storage,
    pub written: Written,
    /// Host memory whose words count as unwritten while they hold junk.
    pub has_junk: bool,
}

impl Allocation {
    fn junk(&self, range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        self.has_junk.then(|| junk::stretches(self.storage.bytes(), range)).into_iter().flatten()
    }

    /// The unwritten stretches of `range`.
    fn gaps(&self, range: Range<usize>) -> Vec<Range<usize>> {
        self.written.gaps(range.clone()).into_iter().chain(self.junk(range)).collect()
    }

    /// Marks a range as written, before it is.
    fn prepare(&mut self, range: Range<usize>) {
        if self.has_junk && !range.is_empty() {
            for edge in [range.start, range.end].into_iter().filter(|edge| !edge.is_multiple_of(4)) {
                junk::clear(self.storage.bytes_mut(), edge..edge + 1);
            }
        }
        self.written.set(range, true);
    }
}

#[derive(Default)]
pub struct Memory {
    /// Addresses are never reused, so freed allocations stay to explain a use after free.
    pub(super) allocations: Vec<Allocation>,
    granules: Vec<u32>,
    host: BTreeMap<u64, usize>,
    pub heap: heap::Heap,
    pub textures: super::texture::Textures,
}

impl Memory {
    /// The live allocations that the host can reach too.
    pub fn host_mapped(&self) -> impl Iterator<Item = Range<u64>> {
        let live =
            self.allocations.iter().map(|allocation| &allocation.info).filter(|info| info.host_mapped && !info.freed);
        live.map(|info| info.base..info.base + info.bytes)
    }

    pub fn new() -> Self {
        Self::default()
    }

    /// New memory holds zeros, as it mostly does on a GPU, and counts as unwritten.
    pub fn allocate(&mut self, bytes: u64, label: String, at: Option<Location>) -> Option<u64> {
        let base = self.reserve(bytes, label)?;
        self.commit(base, at).then_some(base)
    }

    /// The caller has taken the bytes from the heap's allowance.
    pub(super) fn allocate_on_heap(&mut self, bytes: u64, at: Option<Location>) -> Option<u64> {
        let base = self.allocate(bytes, "memory from malloc on the device".into(), at)?;
        self.allocations.last_mut()?.info.is_on_heap = true;
        Some(base)
    }

    /// An address for memory that comes and goes, as that of a graph does.
    pub fn reserve(&mut self, bytes: u64, label: String) -> Option<u64> {
        let margin = bytes.checked_mul(4)?.max(1).checked_next_multiple_of(GRANULE)?;
        let start = DEVICE.start + self.granules.len() as u64 * GRANULE;
        let end = margin.checked_mul(2)?.checked_add(bytes)?.checked_add(start).filter(|&end| end < DEVICE.end)?;
        self.granules.resize(((end - DEVICE.start) / GRANULE) as usize, self.allocations.len() as u32);
        self.push(start + margin, Storage::EMPTY, label, None);
        let info = &mut self.allocations.last_mut()?.info;
        (info.bytes, info.freed, info.is_reserved) = (bytes, true, true);
        Some(info.base)
    }

    /// Puts new memory at a reserved address. False if the machine has none.
    pub fn commit(&mut self, address: u64, at: Option<Location>) -> bool {
        let Some(allocation) = self.nearest(address).map(|index| &mut self.allocations[index]) else { return false };
        let info = &mut allocation.info;
        let Some(storage) = Storage::zeroed(info.bytes as usize) else { return false };
        (info.at, info.freed, info.freed_at, info.is_reserved) = (at, false, None, false);
        (allocation.storage, allocation.written) = (storage, Written::new(info.bytes as usize, false));
        true
    }

    /// A module's variable starts as written zeros. A managed one lies where the host can reach it.
    pub(super) fn allocate_variable(&mut self, bytes: u64, label: String, managed: bool) -> Option<u64> {
        if managed {
            let storage = Storage::on_own_pages(usize::try_from(bytes).ok()?)?;
            let address = storage.address();
            self.adopt(storage, label, None);
            return Some(address);
        }
        let address = self.allocate(bytes, label, None)?;
        self.overwrite(address, bytes).ok().map(|_| address)
    }

    fn adopt(&mut self, storage: Storage, label: String, at: Option<Location>) {
        let base = storage.address();
        let covered = self.host.range(base..base + storage.bytes().len() as u64);
        for start in covered.map(|(&start, _)| start).collect::<Vec<_>>() {
            self.host.remove(&start);
        }
        self.host.insert(base, self.allocations.len());
        self.push(base, storage, label, at);
    }

    fn push(&mut self, base: u64, storage: Storage, label: String, at: Option<Location>) {
        let (len, host_mapped) = (storage.bytes().len(), !DEVICE.contains(&base));
        let info = AllocationInfo {
            base,
            bytes: len as u64,
            label,
            at,
            host_mapped,
            freed: false,
            freed_at: None,
            is_reserved: false,
            is_on_heap: false,
        };
        self.allocations.push(Allocation { info, storage, written: Written::new(len, host_mapped), has_junk: false });
    }

    /// Makes the fresh host memory at `address` count as unwritten.
    pub fn fill_with_junk(&mut self, address: u64) {
        if let Some(allocation) = self.nearest(address).map(|index| &mut self.allocations[index]) {
            junk::fill(allocation.storage.bytes_mut());
            allocation.has_junk = true;
        }
    }

    /// False unless `address` is the start of a live allocation.
    pub fn release(&mut self, address: u64, at: Option<Location>) -> bool {
        let Some(allocation) = self.nearest(address).map(|index| &mut self.allocations[index]) else { return false };
        if allocation.info.base != address || allocation.info.freed {
            return false;
        }
        (allocation.info.freed, allocation.info.freed_at) = (true, at);
        (allocation.storage, allocation.written) = (Storage::EMPTY, Written::new(0, true));
        true
    }

    /// The allocation, live or freed, that holds `address`. Host memory may have been reused since it was freed.
    pub fn find(&self, address: u64) -> Option<AllocationInfo> {
        self.find_near(address).filter(|info| address.wrapping_sub(info.base) < info.bytes.max(1))
    }

    /// Like `find`, but also for an address in the gap around an allocation.
    pub fn find_near(&self, address: u64) -> Option<AllocationInfo> {
        self.nearest(address).map(|index| self.allocations[index].info.clone())
    }

    #[inline(always)]
    pub(super) fn nearest(&self, address: u64) -> Option<usize> {
        if DEVICE.contains(&address) {
            return self.granules.get(((address - DEVICE.start) / GRANULE) as usize).map(|&index| index as usize);
        }
        self.nearest_on_host(address)
    }

    #[inline(never)]
    fn nearest_on_host(&self, address: u64) -> Option<usize> {
        let (base, &index) = self.host.range(..=address).next_back()?;
        (address - base < self.allocations[index].info.bytes + HOST_MARGIN).then_some(index)
    }

    /// Whether `address` lies in the range that device allocations come from.
    pub fn is_device_address(address: u64) -> bool {
        DEVICE.contains(&address)
    }

    fn locate(&self, address: u64, bytes: u64) -> Result<(usize, Range<usize>), BadRange> {
        let inside = |index: usize| {
            let info = &self.allocations[index].info;
            let start = address.checked_sub(info.base)?;
            let end = start.checked_add(bytes)?;
            (!info.freed && end <= info.bytes).then_some((index, start as usize..end as usize))
        };
        self.nearest(address).and_then(inside).ok_or(BadRange { address, bytes })
    }

    /// Marks a range as written and lends it out to be filled.
    fn overwrite(&mut self, address: u64, bytes: u64) -> Result<&mut [u8], BadRange> {
        let (index, range) = self.locate(address, bytes)?;
        let allocation = &mut self.allocations[index];
        allocation.prepare(range.clone());
        Ok(&mut allocation.storage.bytes_mut()[range])
    }

    pub fn read(&self, address: u64, into: &mut [u8]) -> Result<(), BadRange> {
        let (index, range) = self.locate(address, into.len() as u64)?;
        let allocation = &self.allocations[index];
        into.copy_from_slice(&allocation.storage.bytes()[range.clone()]);
        allocation.junk(range.clone()).for_each(|junk| into[junk.start - range.start..][..junk.len()].fill(0));
        Ok(())
    }

    pub fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), BadRange> {
        self.overwrite(address, bytes.len() as u64).map(|target| target.copy_from_slice(bytes))
    }

    pub fn fill(&mut self, address: u64, byte: u8, bytes: u64) -> Result<(), BadRange> {
        self.overwrite(address, bytes).map(|target| target.fill(byte))
    }

    /// What was unwritten at `from` is unwritten at `to`.
    pub fn copy(&mut self, to: u64, from: u64, bytes: u64) -> Result<(), BadRange> {
        let (source, source_range) = self.locate(from, bytes)?;
        let (target, target_range) = self.locate(to, bytes)?;
        let gaps = self.allocations[source].gaps(source_range.clone());
        self.allocations[target].prepare(target_range.clone());
        match self.allocations.get_disjoint_mut([source, target]) {
            Ok([source, target]) => target.storage.bytes_mut()[target_range.clone()]
                .copy_from_slice(&source.storage.bytes()[source_range.clone()]),
            Err(_) => {
                self.allocations[source].storage.bytes_mut().copy_within(source_range.clone(), target_range.start)
            }
        }
        for gap in gaps {
            let offset = gap.start - source_range.start;
            if self.allocations[source].has_junk {
                self.allocations[target].storage.bytes_mut()[target_range.start + offset..][..gap.len()].fill(0);
            }
            self.mark_unwritten(to + offset as u64, gap.len() as u64);
        }
        Ok(())
    }

    /// Tells apart the contents of a range, and which of its bytes are defined.
    pub fn digest(&self, range: Range<u64>) -> Option<u64> {
        let (index, range) = self.locate(range.start, range.end - range.start).ok()?;
        let Allocation { storage, written, .. } = &self.allocations[index];
        let ends = written.gaps(range.clone()).into_iter().flat_map(|gap| [gap.start, gap.end]);
        let gaps: Vec<u8> = ends.flat_map(|end| (end - range.start).to_ne_bytes()).collect();
        Some(digest(&storage.bytes()[range]) ^ digest(&gaps).rotate_left(1))
    }

    /// `None` unless the range lies inside one live allocation.
    pub fn unwritten_bytes(&self, range: Range<u64>) -> Option<u64> {
        let (index, range) = self.locate(range.start, range.end - range.start).ok()?;
        Some(self.allocations[index].gaps(range).iter().map(|gap| gap.len() as u64).sum())
    }

    pub fn save(&self, range: Range<u64>) -> Option<Saved> {
        let (index, range) = self.locate(range.start, range.end - range.start).ok()?;
        let Allocation { storage, written, .. } = &self.allocations[index];
        let gaps = written.gaps(range.clone()).into_iter().map(|gap| gap.start - range.start..gap.end - range.start);
        Some(Saved { gaps: gaps.collect(), bytes: storage.bytes()[range].to_vec() })
    }

    pub fn restore(&mut self, address: u64, saved: &Saved) -> Result<(), BadRange> {
        self.write(address, &saved.bytes)?;
        saved.gaps.iter().for_each(|gap| self.mark_unwritten(address + gap.start as u64, gap.len() as u64));
        Ok(())
    }

    /// Has no effect on host memory, where the host's own writes cannot be seen.
    pub fn mark_unwritten(&mut self, address: u64, bytes: u64) {
        if let Ok((index, range)) = self.locate(address, bytes)
            && DEVICE.contains(&address)
        {
            self.allocations[index].written.set(range, false);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_carries_values_and_gaps() {
        let mut memory = Memory::new();
        let [a, b] = [(); 2].map(|()| memory.allocate(16, String::new(), None).unwrap());
        memory.write(a, &[1, 2, 3, 4]).unwrap();
        memory.fill(b, 9, 16).unwrap();
        memory.copy(b + 2, a, 8).unwrap();
        let mut bytes = [0; 6];
        memory.read(b, &mut bytes).unwrap();
        assert_eq!(bytes, [9, 9, 1, 2, 3, 4]);
        assert_eq!(memory.save(b..b + 16).unwrap().gaps, vec![6..10; 1]);
    }

    #[test]
    fn ranges_outside_a_live_allocation_are_refused() {
        let mut memory = Memory::new();
        let base = memory.allocate(16, String::new(), None).unwrap();
        assert!(memory.fill(base + 1, 0, 16).is_err() && memory.fill(base - 1, 0, 1).is_err());
        assert_eq!(memory.find(base + 16), None);
        assert!(!memory.release(base + 4, None) && memory.release(base, None) && !memory.release(base, None));
        assert!(memory.find(base).unwrap().freed && memory.fill(base, 0, 1).is_err());
        assert_eq!(memory.allocate(u64::MAX / 8, String::new(), None), None);
    }
}
