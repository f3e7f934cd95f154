//! Loads, stores and atomics.

use super::lowering::{Lowering, Symbol};
use super::operands::narrow;
use crate::sim::lanes::{Reg, Value};
use crate::sim::program::{Action, Combine, Common, FRAME, Kind, Merge, Operator, Site, Space};
use crate::sim::ptx::{Number, Operand, StateSpace, Type};

pub struct Address {
    pub space: Space,
    pub base: Value,
    pub displacement: u64,
}

#[derive(Clone, Copy, Default)]
pub struct Order {
    strong: bool,
    volatile: bool,
    releases: bool,
}

impl Order {
    pub const RELAXED: Self = Self { strong: true, volatile: false, releases: false };
}

pub fn operator(name: &str) -> Option<Operator> {
    Some(match name {
        "add" => Operator::Add,
        "min" => Operator::Min,
        "max" => Operator::Max,
        "and" => Operator::And,
        "or" => Operator::Or,
        "xor" => Operator::Xor,
        "inc" => Operator::Increment,
        "dec" => Operator::Decrement,
        "exch" => Operator::Exchange,
        "cas" => Operator::CompareAndSwap,
        _ => return None,
    })
}

fn rows(values: &[Value], ty: Type) -> Vec<Reg> {
    values.iter().flat_map(|value| &value[..if ty.is_wide() { 2 } else { 1 }]).copied().collect()
}

impl Lowering<'_, '_> {
    pub fn order(&mut self) -> Order {
        let order = self.modifiers.one_of(&["volatile", "cv", "relaxed", "acquire", "release", "acq_rel"]);
        self.modifiers.ignore_hints();
        let releases = matches!(order, Some("release" | "acq_rel"));
        Order { strong: order.is_some(), volatile: matches!(order, Some("volatile" | "cv")), releases }
    }

    pub fn address(&mut self, index: usize) -> Option<Address> {
        let Operand::Address(inner) = self.operands.get(index)? else { return None };
        let mut space = match self.modifiers.take_with(StateSpace::parse) {
            None => Space::Generic,
            Some(StateSpace::Global) => Space::Global,
            Some(StateSpace::Constant) => Space::Constant,
            Some(StateSpace::Shared) => Space::Shared,
            Some(StateSpace::Local) => Space::Local,
            Some(StateSpace::Param) if self.is_kernel => Space::Param,
            Some(StateSpace::Param) => Space::Frame,
            Some(StateSpace::Register) => return None,
        };
        let (base, displacement) = match **inner {
            Operand::Number(Number::Integer(address)) => (narrow(Reg::ZERO), address),
            Operand::Name(name, displacement) => match self.symbol(name).map(|(_, symbol)| symbol) {
                Some(Symbol::Register(_)) => (self.register(name)?, displacement),
                Some(Symbol::Param(offset)) => {
                    space = Space::Param;
                    (narrow(Reg::ZERO), displacement.wrapping_add(offset.into()))
                }
                Some(Symbol::Frame(place)) => {
                    space = if matches!(space, Space::Param | Space::Frame) { Space::Frame } else { Space::Local };
                    (narrow(FRAME), displacement.wrapping_add(place.start.into()))
                }
                None => {
                    space = if self.linker.shared_addresses.contains_key(name) { Space::Shared } else { space };
                    (self.address_of(name, 0)?, displacement)
                }
            },
            _ => return None,
        };
        Some(Address { space, base, displacement })
    }

    /// Emits an access to `count` values of type `ty` per lane.
    pub fn access(
        &mut self,
        action: Action,
        (address, order): (&Address, Order),
        (ty, count): (Type, usize),
        targets: &[Reg],
        values: &[Reg],
    ) -> Option<()> {
        let (bytes, piece) = (ty.bytes() * count as u32, ty.bytes().min(4));
        let index =
            u16::try_from(self.linker.program.sites.len()).ok().filter(|_| matches!(bytes / piece, 1 | 2 | 4))?;
        self.linker.program.sites.push(Site {
            action,
            space: address.space,
            displacement: address.displacement,
            bytes,
            piece,
            values: count as u32,
            line: self.line,
            pc: 0,
            frame: self.frame,
            strong: order.strong,
            volatile: order.volatile,
            ignored: 0,
            asynchronous: false,
            uncounted: false,
            is_texel: false,
            used: false,
            is_part: false,
            tests: false,
            steers: false,
            polls: false,
            guesses: false,
            ticks_off: false,
            overwrites: false,
            updates: false,
            by_thread: false,
            peeks: false,
            after_fence: false,
            merge: Merge::Alone,
            kin: index,
        });
        if order.releases {
            self.push(Kind::Fence { global: true }, &[], &[]);
        }
        self.push(Kind::Access(index), targets, &[&address.base, values].concat());
        Some(())
    }

    /// Emits a load into `rows`, or a store of them.
    pub fn load_or_store(
        &mut self,
        action: Action,
        at: (&Address, Order),
        shape: (Type, usize),
        rows: &[Reg],
    ) -> Option<()> {
        let (targets, values) = if action == Action::Load { (rows, &[][..]) } else { (&[][..], rows) };
        self.access(action, at, shape, targets, values)
    }

    pub fn load(&mut self) -> Option<()> {
        let (ty, order, address) = (self.modifiers.ty(0)?, self.order(), self.address(1)?);
        self.modifiers.one_of(&["v2", "v4"]);
        let targets: Vec<Value> =
            self.items(0)?.iter().map(|item| self.destination(item, ty)).collect::<Option<_>>()?;
        let is_argument = address.space == Space::Param && address.base[0] == Reg::ZERO;
        if !is_argument {
            self.access(Action::Load, (&address, order), (ty, targets.len()), &rows(&targets, ty), &[])?;
        }
        for (index, &target) in targets.iter().enumerate() {
            if is_argument {
                let offset = (address.displacement as u32).wrapping_add(index as u32 * ty.bytes());
                let value = [0, 4].map(|word| self.linker.common(Common::Param(offset.wrapping_add(word))));
                self.assign(target, if ty.is_wide() { value } else { narrow(value[0]) }, ty);
            } else {
                // The load has already filled the low row up with zeros.
                self.assign(target, target, if ty.is_signed() { ty } else { ty.with_bits(ty.bits.max(32)) });
            }
        }
        Some(())
    }

    pub fn store(&mut self) -> Option<()> {
        let (ty, order, address) = (self.modifiers.ty(0)?, self.order(), self.address(0)?);
        self.modifiers.one_of(&["v2", "v4"]);
        let values: Vec<Value> = self.items(1)?.iter().map(|item| self.value(item, ty)).collect::<Option<_>>()?;
        self.access(Action::Store, (&address, order), (ty, values.len()), &[], &rows(&values, ty))
    }

    pub fn atomic(&mut self) -> Option<()> {
        let (ty, operator) = (self.modifiers.ty(0)?, self.modifiers.take_with(operator)?);
        let (order, first) = (Order { strong: true, ..self.order() }, usize::from(self.modifiers.name == "atom"));
        self.modifiers.take("noftz");
        let (address, value) = (self.address(first)?, self.source(first + 1, ty)?);
        let swapped_in = if operator == Operator::CompareAndSwap { self.source(first + 2, ty)? } else { value };
        let target = if first == 1 { self.target(0, ty)? } else { self.temporary(ty) };
        let (action, values) = (Action::Atomic(Combine { operator, ty }), [value, swapped_in]);
        self.access(action, (&address, order), (ty, 1), &target, values.as_flattened())
    }
}
