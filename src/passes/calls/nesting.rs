//! How deep blocks lie in constructs, which the specification limits.

use crate::ir::{Block, Cfg};
use crate::support::tables::Table;

#[derive(Default)]
pub struct Depths(Table<Block, u32>);

impl Depths {
    /// By block, the constructs around it.
    pub fn of(&mut self, cfg: &Cfg) -> &[u32] {
        self.0.reset(cfg.len(), 0);
        for block in cfg.blocks() {
            self.0[block] = cfg.place(block).construct.map_or(0, |header| self.0[header] + 1);
        }
        self.0.values()
    }

    pub fn deepest(&mut self, cfg: &Cfg) -> u32 {
        self.of(cfg).iter().copied().max().unwrap_or(0)
    }
}
