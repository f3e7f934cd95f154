//! Instructions that pass values on: `mov`, `selp`, and conversions of addresses.

use super::lowering::Lowering;
use super::operands::narrow;
use crate::sim::lanes::{Reg, Value, binary, ternary, unary};
use crate::sim::program::{Form, LOCAL_WINDOW, PARAM_WINDOW, SHARED_WINDOW};
use crate::sim::ptx::{Class, Operand, StateSpace, Type};

fn window(space: StateSpace) -> Option<u32> {
    match space {
        StateSpace::Shared => Some(SHARED_WINDOW),
        StateSpace::Local => Some(LOCAL_WINDOW),
        StateSpace::Param => Some(PARAM_WINDOW),
        _ => None,
    }
}

impl Lowering<'_, '_> {
    pub fn mov(&mut self) -> Option<()> {
        let ty = self.modifiers.ty(0)?;
        let part = |count: usize| {
            (matches!(count, 1 | 2 | 4) && ty.bits >= 8 * count as u32)
                .then(|| Type::new(Class::Bits, ty.bits / count as u32))
        };
        match self.operands {
            [Operand::List(items), _] => self.unpack(ty, part(items.len())?),
            [_, Operand::List(items)] => self.pack(ty, part(items.len())?),
            _ => {
                let (target, value) = (self.target(0, ty)?, self.sources(&[ty])?[0]);
                self.assign(target, value, ty.with_bits(ty.bits.max(32)));
                Some(())
            }
        }
    }

    fn unpack(&mut self, whole: Type, part: Type) -> Option<()> {
        let value = self.source(1, whole)?;
        for (index, item) in self.items(0)?.iter().enumerate() {
            let (target, start) = (self.destination(item, part)?, index as u32 * part.bits);
            let (row, shift) = (value[start as usize / 32], start % 32);
            match part.bits {
                64 => self.assign(target, value, part),
                _ if shift == 0 => self.copy(target[0], row),
                _ => self.emit(Form::Convert, unary(move |a: u32| a >> shift), narrow(target[0]), &[narrow(row)]),
            }
        }
        Some(())
    }

    fn pack(&mut self, whole: Type, part: Type) -> Option<()> {
        let mut parts: Vec<Value> = self.items(1)?.iter().map(|item| self.value(item, part)).collect::<Option<_>>()?;
        let mut bits = part.bits;
        while parts.len() > 1 {
            let join = move |a: u32, b: u32| a & ((1 << bits) - 1) | b << bits;
            let mut joined = |pair: &[Value]| match bits {
                32 => [pair[0][0], pair[1][0]],
                _ => self.derive(Form::Pack, binary(join), Type::U32, pair),
            };
            parts = parts.chunks(2).map(&mut joined).collect();
            bits *= 2;
        }
        let target = self.target(0, whole)?;
        self.assign(target, parts[0], whole);
        Some(())
    }

    pub fn selp(&mut self) -> Option<()> {
        let ty = self.modifiers.ty(0)?;
        let (target, sources) = (self.target(0, ty)?, self.sources(&[ty, ty, Type::PREDICATE])?);
        self.select(target, [sources[0], sources[1]], sources[2]);
        Some(())
    }

    pub fn select(&mut self, target: Value, [yes, no]: [Value; 2], predicate: Value) {
        for row in (0..2).filter(|&row| target[row] != Reg::ZERO) {
            let sources = [narrow(yes[row]), narrow(no[row]), predicate];
            self.emit(Form::Select, ternary(|a: u32, b: u32, p: u32| a & p | b & !p), narrow(target[row]), &sources);
        }
    }

    pub fn cvta(&mut self) -> Option<()> {
        let ty = self.modifiers.ty(0).filter(|ty| ty.is_wide())?;
        let (target, mut address) = (self.target(0, ty)?, self.source(1, ty)?);
        let from_generic = self.modifiers.take("to");
        if let Some(window) = window(self.modifiers.take_with(StateSpace::parse)?) {
            address[1] = if from_generic { Reg::ZERO } else { self.constant(window.into())[0] };
        }
        self.assign(target, address, ty);
        Some(())
    }

    pub fn isspacep(&mut self) -> Option<()> {
        let space = self.modifiers.take_with(StateSpace::parse).filter(|&space| space != StateSpace::Constant)?;
        let range = window(space).map_or(0..SHARED_WINDOW, |window| window..window + 1);
        let test = unary(move |address: u64| range.contains(&((address >> 32) as u32)));
        self.compute(Form::Other, test, Type::PREDICATE, &[Type::U64])
    }
}
