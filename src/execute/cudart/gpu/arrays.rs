//! Keeps the books of a GPU's arrays and objects. Its arrays have no addresses, so they get made-up ones.

use super::Gpu;
use crate::execute::cudart::abi::{
    ANY_DIRECTION, Answer, ArrayRequest, Caller, Code, Extent, Object, PitchedPointer, TextureCall, VolumeCopy,
    VolumeSide,
};
use crate::execute::cudart::tracer::{Array, Made, tracer};
use crate::model::evidence::Action;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

/// Neither Linux nor the driver puts anything here.
static NEXT_ADDRESS: AtomicU64 = AtomicU64::new(0x1000_0000_0000);
const GAP: u64 = 1 << 16;

/// The levels that a request is for, at an address. `None` for a format whose size is not known here.
pub fn levels(request: &ArrayRequest, address: u64) -> Option<Vec<Array>> {
    let (described, extent, flags) = (request.format.get()?, request.extent.0, request.flags);
    Some(Array { address, described, format: described.plain()?, extent, flags }.levels(request.levels.unwrap_or(1)))
}

pub fn bytes(request: &ArrayRequest) -> u64 {
    levels(request, 0).into_iter().flatten().fold(0, |sum, level| sum.saturating_add(level.bytes()))
}

/// Refuses what involves an array that the books do not have.
pub fn accept(caller: &Caller, call: TextureCall) -> Answer {
    match call {
        TextureCall::Allocate(request) => {
            let address = NEXT_ADDRESS.fetch_add(bytes(&request).next_multiple_of(GAP) + GAP, Ordering::Relaxed);
            if let Some((handle, levels)) = request.out.get().filter(|&it| it != 0).zip(levels(&request, address)) {
                tracer().allocated_array(handle, levels, request.levels.is_some(), &caller.at);
            }
        }
        TextureCall::Free { handle: handle @ 1.., is_mipmapped } => {
            let mut tracer = tracer();
            let address = tracer.array_to_free(handle, is_mipmapped)?;
            tracer.submit(&caller.at, Action::WaitDevice);
            tracer.freed(&caller.at, address);
            // The real runtime may give the handle to an array that the books do not get.
            tracer.textures.forget(handle);
        }
        TextureCall::Level { out, mipmap, level } => {
            let (handle, textures) = (out.get(), &mut tracer().textures);
            let array = textures.mipmap(mipmap)?.get(level as usize).copied();
            handle.zip(array).inspect(|&(handle, array)| textures.add_level(handle, array));
        }
        TextureCall::Create { out, resource, sampling, .. } => {
            let (handle, resource) = out.get().zip(resource.get()).ok_or(Code::INVALID_VALUE)?;
            let object = if sampling.is_some() { Object::Texture(handle) } else { Object::Surface(handle) };
            let textures = &mut tracer().textures;
            let address = textures.address_of(&resource).ok_or(Code::INVALID_HANDLE)?;
            textures.add(object, Made { address, resource, sampling: None, at: caller.at.clone() });
        }
        TextureCall::Destroy(object) => _ = tracer().textures.remove(object),
        _ => {}
    }
    Ok(())
}

/// The reason for a failure, where the books have one.
pub fn explain(caller: &Caller, call: TextureCall) -> Answer {
    let tracer = tracer();
    match call {
        TextureCall::BadCopy(copy) => tracer.textures.transfer(&copy, caller.name, &tracer.allocations).map(drop),
        _ => Ok(()),
    }
}

impl Gpu {
    /// Lends out a copy of some bytes of an array, and puts it back if it `writes`. `None` if no array is there.
    pub fn in_array(&self, range: Range<u64>, writes: bool, visit: impl FnOnce(&mut [u8])) -> Option<bool> {
        let (handle, array) = {
            let tracer = tracer();
            tracer.allocations.find(range.start).filter(|it| it.is_array)?;
            let found = tracer.textures.array_at(range.start);
            let Some(found) = found.filter(|(_, it)| range.end <= it.address + it.bytes()) else { return Some(false) };
            found
        };
        let ([pitch, height, _], start) = (array.sides(), range.start - array.address);
        let rows = start / pitch..(range.end - array.address).div_ceil(pitch);
        let mut bytes = vec![0; ((rows.end - rows.start) * pitch) as usize];
        let copy = |bytes: &mut [u8], writes: bool| {
            (rows.start / height..rows.end.div_ceil(height)).all(|slice| {
                let (first, end) = (rows.start.max(slice * height), rows.end.min((slice + 1) * height));
                let address = bytes[((first - rows.start) * pitch) as usize..].as_mut_ptr() as u64;
                let pointer = PitchedPointer { address, pitch, width: pitch, height: end - first };
                let none = PitchedPointer { address: 0, pitch: 0, width: 0, height: 0 };
                let host = VolumeSide { array: 0, position: Extent([0; 3]), pointer };
                let device = VolumeSide { array: handle, position: Extent([0, first % height, slice]), pointer: none };
                let (from, to) = if writes { (host, device) } else { (device, host) };
                let extent = Extent([array.extent[0], end - first, 1]);
                self.copy_volume(&VolumeCopy { from, to, extent, direction: ANY_DIRECTION }) == Code::SUCCESS
            })
        };
        if !copy(&mut bytes, false) {
            return Some(false);
        }
        visit(&mut bytes[(start % pitch) as usize..][..(range.end - range.start) as usize]);
        Some(!writes || copy(&mut bytes, true) && self.wait_unseen() == Code::SUCCESS)
    }
}
