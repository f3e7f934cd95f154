//! CUDA arrays. On both devices an array has an address at which its texels are taken to lie row after row, so a
//! copy to or from one is an ordinary transfer.

use super::Allocation;
use super::allocations::Allocations;
use super::textures::Textures;
use crate::execute::cudart::abi::{
    ANY_DIRECTION, Answer, ArrayCopy, ChannelFormat, Code, CopySide, DEVICE_TO_DEVICE, DEVICE_TO_HOST, Extent,
    HOST_TO_DEVICE, Measure, Side, Source, TransferCall,
};
use crate::model::evidence::{Finding, Location, MemoryKind, Reason, advice};
use crate::sim::texture::{Format, Geometry, Image, Number};
use crate::util::text::grouped;

const LABEL: &str = "a CUDA array";

impl ChannelFormat {
    /// `None` unless it is one, two or four equal channels of plain numbers.
    pub fn plain(self) -> Option<Format> {
        let number = *[Number::Signed, Number::Unsigned, Number::Float].get(usize::try_from(self.kind).ok()?)?;
        let (bits, channels) = (self.bits[0], self.bits.iter().take_while(|&&bits| bits == self.bits[0]).count());
        let is_known = matches!((bits, number), (16 | 32, _) | (8, Number::Signed | Number::Unsigned));
        let is_even = channels != 3 && self.bits[channels..].iter().all(|&bits| bits == 0);
        (is_known && is_even).then_some(Format { number, bits: bits as u32, channels: channels as u32 })
    }
}

impl Allocation {
    pub fn array(base: u64, bytes: u64, at: &Option<Location>) -> Self {
        let mut allocation = Self::by_student(base, bytes, MemoryKind::Device, at);
        LABEL.clone_into(&mut allocation.label);
        allocation.is_array = true;
        allocation
    }
}

#[derive(Clone, Copy)]
pub struct Array {
    pub address: u64,
    pub described: ChannelFormat,
    pub format: Format,
    /// As it was given, with zeros for the dimensions that it lacks.
    pub extent: [u64; 3],
    pub flags: u32,
}

impl Array {
    pub const LAYERED: u32 = 1;
    pub const CUBEMAP: u32 = 4;

    pub fn geometry(&self) -> Geometry {
        match (self.flags & Self::CUBEMAP != 0, self.flags & Self::LAYERED != 0, self.extent) {
            (true, true, _) => Geometry::Cubes,
            (true, false, _) => Geometry::Cube,
            (_, true, [_, 0, _]) => Geometry::Lines,
            (_, true, _) => Geometry::Planes,
            (_, _, [_, 0, 0]) => Geometry::Line,
            (_, _, [_, _, 0]) => Geometry::Plane,
            _ => Geometry::Volume,
        }
    }

    /// Bytes in a row, rows and slices.
    pub fn sides(&self) -> [u64; 3] {
        let [width, rows, slices] = self.extent;
        [width.saturating_mul(self.format.bytes().into()), rows.max(1), slices.max(1)]
    }

    pub fn bytes(&self) -> u64 {
        self.sides().into_iter().fold(1, u64::saturating_mul)
    }

    pub fn image(&self) -> Image {
        Image { address: self.address, size: self.extent.map(|side| side.max(1) as u32), pitch: self.sides()[0] }
    }

    /// This array and the ever smaller ones that follow it in memory, as many of `count` as there can be.
    pub fn levels(self, count: u32) -> Vec<Self> {
        let shrinking = if self.geometry() == Geometry::Volume { 3 } else { 2 };
        let next = |level: &Self| {
            let mut extent = level.extent;
            extent[..shrinking].iter_mut().filter(|side| **side > 1).for_each(|side| *side /= 2);
            (extent != level.extent).then(|| Self {
                address: level.address.saturating_add(level.bytes()),
                extent,
                ..*level
            })
        };
        std::iter::successors(Some(self), next).take(count.max(1) as usize).collect()
    }
}

fn dimensions(sides: [u64; 3]) -> String {
    let [bytes, rows, slices] = sides.map(grouped);
    match sides {
        [_, 1, 1] => format!("{bytes} bytes"),
        [_, _, 1] => format!("{rows} rows of {bytes} bytes"),
        _ => format!("{slices} slices of {rows} rows of {bytes} bytes"),
    }
}

impl Textures {
    /// What a copy comes to, or why `call` refuses it.
    pub fn transfer(&self, copy: &ArrayCopy, call: &str, allocations: &Allocations) -> Answer<TransferCall> {
        let array = |side| if let CopySide::Array { handle, .. } = side { Some(self.array(handle)) } else { None };
        let (to, from) = (array(copy.to).transpose()?, array(copy.from).transpose()?);
        // `cudaMemcpy3D` overlooks a direction that was left at zero.
        let direction =
            if (copy.direction, copy.measure) == (0, Measure::Elements) { ANY_DIRECTION } else { copy.direction };
        let suits = |one_way, array: Option<Array>| array.is_none() || direction == one_way;
        let is_either = matches!(direction, ANY_DIRECTION | DEVICE_TO_DEVICE);
        let wrong_way = if copy.measure == Measure::Elements { Code::INVALID_VALUE } else { Code::INVALID_DIRECTION };
        let is_right_way = is_either || suits(HOST_TO_DEVICE, to) && suits(DEVICE_TO_HOST, from);
        wrong_way.require(is_right_way, "its direction does not suit an array", advice::COPY_DIRECTION)?;
        let mut extent = copy.extent.0;
        if copy.measure == Measure::Elements {
            let [first, last] = [to.or(from), from.or(to)].map(|array| array.map_or(1, |it| it.format.bytes()));
            Code::INVALID_VALUE.unless(first == last)?;
            extent[0] = extent[0].saturating_mul(first.into());
        }
        let place = |side, array: Option<Array>, role| match (side, array) {
            (CopySide::Array { position, .. }, Some(array)) => locate(&array, position, extent, copy.measure)
                .ok_or_else(|| {
                    let owner = allocations.near(array.address).map_or(LABEL.to_owned(), Allocation::to_string);
                    let start =
                        if position == [0; 3] { String::new() } else { format!(" at the offsets {position:?}") };
                    let (wanted, has) = (dimensions(extent), dimensions(array.sides()));
                    let message = format!("{call} fails: its {role} is {wanted}{start} in {owner}, which has {has}");
                    Code::INVALID_VALUE.because(Finding::error(Reason::MemoryError, message).hint(advice::ARRAY_UNITS))
                }),
            (CopySide::Memory(side), _) => Ok(side),
            _ => Err(Code::INVALID_HANDLE.into()),
        };
        let (to, side) = (place(copy.to, to, "destination")?, place(copy.from, from, "source")?);
        let [width, rows, slices] = extent;
        let holds_rows = |side: &Side| slices < 2 || side.pitches[1] >= side.pitches[0].saturating_mul(rows);
        let why = "a slice has more rows than the pointer's ysize";
        Code::INVALID_PITCH.require(holds_rows(&to) && holds_rows(&side), why, advice::PITCH)?;
        let is_dense =
            |side: &Side| side.pitches[0] == width && (slices == 1 || side.pitches[1] == width.saturating_mul(rows));
        if is_dense(&to) && is_dense(&side) {
            extent = [width * rows * slices, 1, 1];
        }
        Ok(TransferCall { to, from: Source::Memory { side, direction }, extent: Extent(extent), stream: copy.stream })
    }
}

/// `None` if the copy leaves the array.
fn locate(array: &Array, mut position: [u64; 3], extent: [u64; 3], measure: Measure) -> Option<Side> {
    let sides = array.sides();
    if measure == Measure::Elements {
        position[0] = position[0].checked_mul(array.format.bytes().into())?;
    }
    let pitches = [sides[0], sides[0] * sides[1]];
    let is_near = position.iter().zip(sides).all(|(&start, side)| start <= side);
    let offset = is_near.then(|| position[0] + position[1] * pitches[0] + position[2] * pitches[1])?;
    let fits = match measure {
        Measure::Stretch => offset.saturating_add(extent[0]) <= pitches[1],
        _ => (0..3).all(|axis| extent[axis] <= sides[axis] - position[axis]),
    };
    fits.then_some(Side { address: array.address + offset, symbol: None, pitches })
}
