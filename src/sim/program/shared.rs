//! Where a kernel's arrays lie in shared memory.

/// Each array has addresses of its own, far from the others, so an index that leaves it is always noticed.
/// The low bits of an address still give the offset that it has on a GPU.
#[derive(Debug, Default)]
pub struct SharedLayout {
    pub arrays: Vec<SharedArray>,
    pub static_bytes: u32,
    /// The first bytes, if any, belong to the toolkit and count as written.
    pub scratch_bytes: u32,
}

#[derive(Debug)]
pub struct SharedArray {
    pub name: String,
    pub offset: u32,
    /// `None` for the one whose size the launch gives.
    pub bytes: Option<u32>,
}

impl SharedLayout {
    pub const MAX_ARRAYS: usize = 510;
    const SPAN: u32 = 1 << 22;

    /// The address that offset zero has as seen from this array.
    pub fn origin(array: usize) -> u32 {
        (array as u32 + 1) * Self::SPAN
    }

    /// The offset on a GPU of an address that lies inside its array.
    #[inline(always)]
    pub fn offset(address: u32) -> u32 {
        address % Self::SPAN
    }

    #[inline]
    pub fn array_at(address: u32) -> usize {
        ((address.wrapping_add(Self::SPAN / 2) / Self::SPAN) as usize).wrapping_sub(1)
    }
}
