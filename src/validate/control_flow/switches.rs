//! How one case of a switch may fall through to another.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Cfg, block_named, label, name, targets, terminator};
use crate::validate::prelude::*;

#[derive(Default)]
pub struct Switches {
    /// The case that each case falls through to.
    next: FxHashMap<u32, u32>,
    fallen_into: FxHashSet<u32>,
    /// The headers of switches with a fall-through.
    headers: Vec<u32>,
}

impl Switches {
    /// A block of `case` branches to `to`, which is in the same switch but not in that case.
    pub fn fall_through(&mut self, v: &Validator, cfg: &Cfg, header: u32, case: u32, to: u32) -> Result<()> {
        let (case_name, to_name) = (name(v, case), name(v, to));
        let is_case = cfg.predecessors.edges(to).binary_search(&header).is_ok();
        require!(
            v,
            label(v, case),
            is_case,
            InvalidCfg,
            "the case %{case_name} branches to %{to_name}, which is neither another case nor a way out of the switch"
        );
        match self.next.insert(case, to) {
            Some(other) if other != to => {
                fail!(
                    v,
                    label(v, case),
                    InvalidCfg,
                    "the case %{case_name} falls through to both %{} and %{to_name}",
                    name(v, other)
                )
            }
            Some(_) => {}
            None => {
                require!(
                    v,
                    label(v, to),
                    self.fallen_into.insert(to),
                    InvalidCfg,
                    "more than one case falls through to %{to_name}"
                );
                self.headers.push(header);
            }
        }
        Ok(())
    }

    /// A case falls through only to the next in the list, perhaps by way of a default that is not itself listed.
    pub fn check_order(mut self, v: &Validator) -> Result<()> {
        self.headers.sort_unstable();
        self.headers.dedup();
        for &header in &self.headers {
            let switch = terminator(v, header);
            let blocks: Vec<u32> = targets(v, switch).map(|target| block_named(v, target)).collect();
            let [default, cases @ ..] = &blocks[..] else { continue };
            let unlisted_default = Some(default).filter(|default| !cases.contains(default));
            for (at, case) in cases.iter().enumerate() {
                let (mut next, following) = (self.next.get(case), cases.get(at + 1));
                if next == unlisted_default {
                    next = next.and_then(|default| self.next.get(default));
                }
                if let Some(&next) = next.filter(|_| following != Some(case) && following != next) {
                    fail!(
                        v,
                        switch,
                        InvalidCfg,
                        "the case %{} falls through to %{}, so it must be listed just before it",
                        name(v, *case),
                        name(v, next)
                    );
                }
            }
        }
        Ok(())
    }
}
