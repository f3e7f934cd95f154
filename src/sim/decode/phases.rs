//! `mbarrier`: barriers that are objects in shared memory, and pass from one phase to the next.
//!
//! The token that an arrival gives holds the arrivals that were pending in its low row, and the phase's parity in its high one.

use super::access::{Address, Order};
use super::lowering::Lowering;
use super::operands::narrow;
use crate::sim::lanes::{Reg, Value, binary};
use crate::sim::program::{Action, Form, Kind, OBJECT_MARK, PhaseStep, SHARED_WINDOW, Space};
use crate::sim::ptx::Type;

impl Lowering<'_, '_> {
    pub fn mbarrier(&mut self) -> Option<()> {
        self.modifiers.one_of(&["relaxed", "acquire", "release"]);
        self.modifiers.ignore_hints();
        if self.modifiers.take("pending_count") {
            let (target, token) = (self.target(0, Type::U32)?, self.source(1, Type::U64)?);
            self.copy(target[0], token[0]);
            return Some(());
        } else if let Some(name) = self.modifiers.one_of(&["arrive", "arrive_drop"]) {
            return self.arrive(name == "arrive_drop");
        } else if self.modifiers.one_of(&["test_wait", "try_wait"]).is_some() {
            let parity = match self.modifiers.take("parity") {
                true => self.source(2, Type::U32)?[0],
                false => self.source(2, Type::U64)?[1],
            };
            let (target, object) = (self.target(0, Type::PREDICATE)?, self.barrier_object(1, Action::Load)?);
            self.phase_step(PhaseStep::Wait, object, parity, &target);
            return Some(());
        }
        let step = match self.modifiers.one_of(&["init", "inval", "expect_tx", "complete_tx"])? {
            "init" => PhaseStep::Init,
            "inval" => PhaseStep::Invalidate,
            "expect_tx" => PhaseStep::ExpectBytes,
            _ => PhaseStep::BringBytes,
        };
        let amount = if step == PhaseStep::Invalidate { Reg::ZERO } else { self.source(1, Type::U32)?[0] };
        let object = self.barrier_object(0, if step == PhaseStep::Init { Action::Store } else { Action::Load })?;
        self.phase_step(step, object, amount, &[]);
        Some(())
    }

    fn arrive(&mut self, drops: bool) -> Option<()> {
        let (token, object, one) =
            (self.target(0, Type::U64)?, self.barrier_object(1, Action::Load)?, self.constant(1));
        let mut count = if self.operands.len() > 2 { self.source(2, Type::U32)? } else { one };
        if self.modifiers.take("expect_tx") {
            self.phase_step(PhaseStep::ExpectBytes, object, std::mem::replace(&mut count, one)[0], &[]);
        }
        let may_complete = !self.modifiers.take("noComplete");
        self.phase_step(PhaseStep::Arrive { drops, may_complete }, object, count[0], &token);
        Some(())
    }

    /// The generic address of the barrier that an operand names. It is accessed like any other variable first, which
    /// checks its bounds and that its initialisation comes before its use.
    pub fn barrier_object(&mut self, index: usize, action: Action) -> Option<Value> {
        let address = self.address(index)?;
        let mark = self.constant(OBJECT_MARK);
        let rows = if action == Action::Load { self.temporary(Type::U64) } else { mark };
        // Several threads may initialise it alike.
        let order = if action == Action::Load { Order::default() } else { Order::RELAXED };
        self.load_or_store(action, (&address, order), (Type::U64, 1), &rows)?;
        self.linker.program.sites.last_mut()?.uncounted = true;
        let Address { space, mut base, displacement } = address;
        if space == Space::Shared {
            base[1] = self.constant(SHARED_WINDOW.into())[0];
        }
        let displacement = self.constant(displacement);
        Some(self.derive(Form::Other, binary(u64::wrapping_add), Type::U64, &[base, displacement]))
    }

    pub fn phase_step(&mut self, step: PhaseStep, object: Value, amount: Reg, targets: &[Reg]) {
        self.push(Kind::Phase(step), targets, [object, narrow(amount)].as_flattened());
    }
}
