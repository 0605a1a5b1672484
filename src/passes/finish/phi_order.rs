//! Orders a loop's phis for a reader that updates them one after another.
//!
//! SPIRV-Cross writes each phi as an assignment, with the whole expression of the next value on its right. Its old
//! versions can miss that the expression reads a phi which is already assigned, and give `i++; sum += light[i];`.
//! So each phi stands before those that its next value reads. Where phis read each other in a cycle, the next value goes
//! through an `OpCopyObject`, which SPIRV-Cross computes into a temporary before it assigns any.

use crate::grammar::Op;
use crate::ir::{Block, Builder, Cfg, Id, Inst, Ir, Label, Type, Value};
use crate::support::graph::{Graph, Search};
use crate::support::spare::refill;
use crate::support::tables::SideMap;

#[derive(Default)]
pub struct PhiOrder {
    /// The header's phis in their order, and then the values of the loop that their next values are made of.
    nodes: Vec<Inst>,
    phi_count: usize,
    /// Where each is in `nodes`, by its result.
    places: SideMap<Id, usize>,
    /// From each node to those that it reads, and back.
    reads: Graph,
    read_by: Graph,
    /// By node. For a phi, whether it reads an earlier phi. For any other value, whether it reads a phi at all.
    is_stale: Vec<bool>,
    work: Vec<u32>,
    search: Search,
    /// Whether the trace goes on through copies and the phis of other blocks.
    sees_through: bool,
}

impl PhiOrder {
    /// Leaves a loop as it is if its order is safe.
    #[inline]
    pub fn run(&mut self, ir: &mut Ir) {
        if ir.may_have([Op::LoopMerge]) && ir.may_have([Op::Phi]) {
            self.order_loops(ir);
        }
    }

    #[inline(never)]
    fn order_loops(&mut self, ir: &mut Ir) {
        ir.each_body(|ir, func| {
            let cfg = ir.cfg(func);
            for header in cfg.blocks().filter(|&block| cfg.is_loop_header(block)) {
                if ir.phis(cfg.label(header)).nth(1).is_some() && self.find_stale(ir, &cfg, header) {
                    self.sort(ir, cfg.label(header));
                    if self.find_stale(ir, &cfg, header) {
                        self.copy_stale(ir, &cfg, header);
                    }
                }
            }
        });
    }

    /// Gives a loop an order that stays safe whichever of the phis inside it are replaced by one of their values.
    /// If there is none, it leaves the loop as it is, and says so.
    pub fn order_for_any_folding(&mut self, ir: &mut Ir, cfg: &Cfg, header: Block) -> bool {
        let (label, before) = (cfg.label(header), ir.phis(cfg.label(header)).collect::<Vec<Inst>>());
        self.sees_through = true;
        let is_safe = before.len() < 2 || !self.find_stale(ir, cfg, header) || {
            self.sort(ir, label);
            !self.find_stale(ir, cfg, header)
        };
        self.sees_through = false;
        if !is_safe {
            before.into_iter().rev().for_each(|phi| ir.move_after(phi, ir.def(label)));
        }
        is_safe
    }

    /// Says whether any phi's next value reads a phi that stands before it.
    fn find_stale(&mut self, ir: &Ir, cfg: &Cfg, header: Block) -> bool {
        self.trace(ir, cfg, header);
        refill(&mut self.is_stale, self.nodes.len(), false);
        // A value that an earlier phi has reached has nothing to add for a later one.
        for phi in 0..self.phi_count as u32 {
            self.work.push(phi);
            while let Some(node) = self.work.pop() {
                for &reader in self.read_by.edges(node).iter().filter(|&&reader| reader > phi) {
                    let is_new = !std::mem::replace(&mut self.is_stale[reader as usize], true);
                    self.work.extend((is_new && reader as usize >= self.phi_count).then_some(reader));
                }
            }
        }
        self.is_stale[..self.phi_count].contains(&true)
    }

    /// Builds the graphs. A phi of another block and a copy are variables to the reader, so the trace stops at them.
    fn trace(&mut self, ir: &Ir, cfg: &Cfg, header: Block) {
        let PhiOrder { nodes, places, reads, sees_through, .. } = self;
        nodes.clear();
        places.clear();
        reads.clear();
        nodes.extend(ir.phis(cfg.label(header)));
        nodes.iter().enumerate().for_each(|(place, &phi)| places.insert(ir[phi].id(), place));
        self.phi_count = nodes.len();
        let is_expression = |def: Inst| {
            ir[def].ty().is_some_and(|ty| {
                let is_variable = ir[def].op == Op::Phi || ir[def].op == Op::CopyObject && can_be_copied(ir, ty);
                (*sees_through || !is_variable) && cfg.construct_blocks(header).contains(cfg.block_of(ir, def))
            })
        };
        while let Some(&inst) = nodes.get(reads.len()) {
            for id in ir.ids(inst) {
                if places.get(id).is_none() && is_expression(ir.def(id)) {
                    places.insert(id, nodes.len());
                    nodes.push(ir.def(id));
                }
                if let Some(node) = places.get(id) {
                    reads.push_edge(node as u32);
                }
            }
            reads.end_node();
        }
        self.read_by.rebuild_reversed(&self.reads);
    }

    /// Two searches give the cycles, each before those that it reads (Kosaraju's algorithm).
    fn sort(&mut self, ir: &mut Ir, header: Label) {
        self.search.run(&self.reads, (0..self.phi_count as u32).rev());
        std::mem::swap(&mut self.work, &mut self.search.postorder);
        self.search.run(&self.read_by, self.work.drain(..).rev());
        for &phi in self.search.postorder.iter().rev().filter(|&&node| (node as usize) < self.phi_count) {
            ir.move_after(self.nodes[phi as usize], ir.def(header));
        }
    }

    #[cold]
    fn copy_stale(&self, ir: &mut Ir, cfg: &Cfg, header: Block) {
        for (&phi, _) in self.nodes[..self.phi_count].iter().zip(&self.is_stale).filter(|(_, is_stale)| **is_stale) {
            let (ty, incoming) = (ir[phi].value_type(), ir.incoming(phi).collect::<Vec<(Value, Label)>>());
            for (place, (value, from)) in incoming.into_iter().enumerate() {
                if cfg.block(from).is_some_and(|from| from >= header) && can_be_copied(ir, ty) {
                    let builder = Builder::before(ir.body_end(from)).carrying(ir[phi].value());
                    let copy = builder.value(ir, Op::CopyObject, ty, value);
                    ir.set_incoming(phi, place, copy);
                }
            }
        }
    }
}

/// SPIRV-Cross has no temporary for a handle or a pointer, and passes the expression on.
fn can_be_copied(ir: &Ir, ty: Type) -> bool {
    ir.storage_class(ty).is_none() && !ir.is_barred_from_phis(ty)
}
