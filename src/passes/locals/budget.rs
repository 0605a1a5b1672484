//! Keeps a job on variables in proportion to the module.
//!
//! Each piece of work has an allowance that grows with its size. What it needs beyond that comes from a pool that the
//! whole module shares. Variables that hold handles have a pool of their own, as the module is invalid while they stay.

use crate::analysis::legality::OpaqueTypes;
use crate::ir::{Ir, Type};

/// The pool of the variables that hold handles.
const RESERVE: u64 = 2_000_000;

#[derive(Default)]
pub struct Budget {
    allowance: u64,
    pool: u64,
    reserve: u64,
    /// Found when an allowance first runs out.
    opaque: Option<OpaqueTypes>,
    /// Whether it has refused anything.
    pub is_passed: bool,
}

impl Budget {
    pub fn new(pool: u64) -> Budget {
        Budget { pool, reserve: RESERVE, ..Budget::default() }
    }

    /// Starts a piece of work. What the last one left is lost.
    pub fn allow(&mut self, allowance: u64) {
        self.allowance = allowance;
    }

    /// Says whether work on a variable of the type may go ahead.
    #[inline]
    pub fn spend(&mut self, ir: &Ir, ty: Type, cost: u64) -> bool {
        take(&mut self.allowance, cost) || self.draw(ir, Some(ty), cost)
    }

    /// As [`Budget::spend`], for work that all variables depend on.
    #[inline]
    pub fn spend_for_all(&mut self, ir: &Ir, cost: u64) -> bool {
        take(&mut self.allowance, cost) || self.draw(ir, None, cost)
    }

    pub fn is_opaque(&mut self, ir: &Ir, ty: Type) -> bool {
        self.opaque.get_or_insert_with(|| OpaqueTypes::new(ir)).has(ir, ty)
    }

    #[cold]
    fn draw(&mut self, ir: &Ir, ty: Option<Type>, cost: u64) -> bool {
        let pool = if ty.is_none_or(|ty| self.is_opaque(ir, ty)) { &mut self.reserve } else { &mut self.pool };
        let is_granted = take(pool, cost - self.allowance);
        if is_granted {
            self.allowance = 0
        } else {
            self.is_passed = true
        }
        is_granted
    }
}

#[inline]
fn take(funds: &mut u64, cost: u64) -> bool {
    funds.checked_sub(cost).map(|left| *funds = left).is_some()
}
