//! `wmma` on 16 by 16 tiles of 16-bit floats, with the elements spread over the lanes as on an H100.

use super::access::{Address, Order};
use super::lowering::Lowering;
use super::operands::narrow;
use crate::sim::lanes::{LANES, Lanewise, Reg, Row, Value, binary, scalar};
use crate::sim::program::{Action, Collective, Common, Form, Kind};
use crate::sim::ptx::{Class, Type};
use crate::sim::rounding::{Real, Rounding, float};

const SIDE: usize = 16;
/// Per lane and tile.
const ELEMENTS: usize = 8;
const SINGLE: Type = Type::new(Class::Float, 32);

/// Where an element of a lane lies: its row and column, or for the right factor its column and row.
fn position(is_right: bool, lane: usize, element: usize) -> (usize, usize) {
    let (second, third) = (element / 2 % 2, element / 4);
    let (down, across) = if is_right { (third, second) } else { (second, third) };
    (lane / 4 + 8 * down, lane % 4 * 2 + element % 2 + 8 * across)
}

/// Four of each lane's elements of the product, from `first` on. The sources are four rows of each factor.
fn product(ty: Type, first: usize) -> Lanewise {
    Box::new(move |rows, active, operands| {
        let mut factors = [[[0.0; SIDE]; SIDE]; 2];
        for (index, reg) in operands.sources.into_iter().enumerate() {
            for (lane, half) in (0..2 * LANES).map(|i| (i / 2, i % 2)) {
                let (line, along) = position(index >= 4, lane, index % 4 * 2 + half);
                factors[index / 4][line][along] = float(ty, (active.read(rows, reg)[lane] >> (16 * half)).into());
            }
        }
        for (element, target) in (first..).zip(operands.targets) {
            let sums = Row::from_fn(|lane| {
                let (row, column) = position(false, lane, element);
                let terms = factors[0][row].iter().zip(&factors[1][column]);
                (terms.map(|(a, b)| a * b).sum::<f64>() as f32).to_bits()
            });
            active.write(rows, target, &sums);
        }
    })
}

impl Lowering<'_, '_> {
    pub fn matrix(&mut self) -> Option<()> {
        ["sync", "aligned", "m16n16k16"].into_iter().all(|modifier| self.modifiers.take(modifier)).then_some(())?;
        let (everyone, by_rows) = (self.constant(u32::MAX.into()), self.modifiers.one_of(&["row", "col"])? == "row");
        self.push(Kind::Collective(Collective::Sync), &[], &everyone);
        match self.modifiers.one_of(&["load", "store", "mma"])? {
            "mma" => self.multiply_tiles()?,
            action => self.move_tile(action == "load", by_rows)?,
        }
        self.push(Kind::Collective(Collective::Sync), &[], &everyone);
        Some(())
    }

    fn fragment(&mut self, operand: usize) -> Option<Vec<Value>> {
        let values: Option<Vec<_>> = self.items(operand)?.iter().map(|item| self.value(item, Type::U32)).collect();
        values.filter(|values| matches!(values.len(), 4 | 8))
    }

    /// A fragment's elements, each in a row of its own.
    fn elements(&mut self, operand: usize, ty: Type) -> Option<Vec<Value>> {
        let rows = self.fragment(operand).filter(|rows| rows.len() as u32 * 32 == ELEMENTS as u32 * ty.bits)?;
        let mut half = |element: usize| {
            let shift = scalar(move |[pair, ..]| pair >> (element % 2 * 16));
            self.derive(Form::Convert, shift, Type::U32, &[rows[element / 2]])
        };
        Some(if ty.bits == 32 { rows } else { (0..ELEMENTS).map(&mut half).collect() })
    }

    /// The first operand gets these elements. A fragment of a factor holds each of them twice.
    fn set_elements(&mut self, elements: &[Value], ty: Type) -> Option<()> {
        for (index, item) in self.items(0)?.iter().enumerate() {
            let target = narrow(self.destination(item, Type::U32)?[0]);
            if ty.bits == 32 {
                self.copy(target[0], elements.get(index)?[0]);
            } else {
                let join = binary(|low: u32, high: u32| low & 0xffff | high << 16);
                self.emit(Form::Pack, join, target, &elements[index % 4 * 2..][..2]);
            }
        }
        Some(())
    }

    fn move_tile(&mut self, load: bool, by_rows: bool) -> Option<()> {
        let ty = self.modifiers.ty(0).filter(|ty| ty.is_float() && !ty.is_wide())?;
        let is_right = self.modifiers.one_of(&["a", "b", "c", "d"])? == "b";
        let (tile, lane) = (self.address(load.into())?, narrow(self.linker.common(Common::Lane)));
        let stride = if self.operands.len() > 2 { self.source(2, Type::U32)? } else { self.constant(SIDE as u64) };
        let elements = if load { (0..ELEMENTS).map(|_| self.temporary(ty)).collect() } else { self.elements(1, ty)? };
        for (element, value) in elements.iter().enumerate() {
            let locate = scalar(move |[base, stride, lane, _]| {
                let (line, along) = position(is_right, lane as usize, element);
                let (major, minor) = if by_rows != is_right { (line, along) } else { (along, line) };
                base.wrapping_add((major as u64 * (stride as u32 as u64) + minor as u64) * u64::from(ty.bytes()))
            });
            let address =
                Address { base: self.derive(Form::Other, locate, Type::U64, &[tile.base, stride, lane]), ..tile };
            let (action, targets, values) =
                if load { (Action::Load, &value[..1], &[][..]) } else { (Action::Store, &[][..], &value[..1]) };
            self.access(action, (&address, Order::default()), (ty, 1), targets, values)?;
        }
        if load { self.set_elements(&elements, ty) } else { Some(()) }
    }

    fn multiply_tiles(&mut self) -> Option<()> {
        self.modifiers.one_of(&["row", "col"]);
        let (result, second) = (self.modifiers.ty(0).filter(|ty| ty.is_float())?, self.modifiers.ty(1)?);
        let (factor, addend) =
            self.modifiers.ty(3).map_or((Type::new(Class::Float, 16), second), |addend| (second, addend));
        let factors: Vec<Reg> =
            [self.fragment(1)?, self.fragment(2)?].iter().flat_map(|rows| &rows[..4]).map(|row| row[0]).collect();
        let products: Vec<Reg> = (0..ELEMENTS).map(|_| self.temporary(SINGLE)[0]).collect();
        for first in [0, 4] {
            self.push(Kind::Compute(product(factor, first), Form::Pack), &products[first..first + 4], &factors);
        }
        let add = move |[a, b, ..]: [u64; 4]| {
            Real::exact(float(SINGLE, a) + float(addend, b)).bits(result, Rounding::Nearest)
        };
        let mut sums = self.elements(3, addend)?;
        for (sum, product) in sums.iter_mut().zip(products) {
            *sum = self.derive(Form::Other, scalar(add), SINGLE, &[narrow(product), *sum]);
        }
        self.set_elements(&sums, result)
    }
}
