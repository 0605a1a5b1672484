//! One call's state, and the constants that it makes.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::{ALWAYS, BlockNumber, Node, Role, Template, Traits};
use crate::MapEntry;
use crate::ir::ScalarKind;
use crate::passes::values::fold::Numbers;
use crate::support::spare::{Spare, refill, shelve};

#[derive(Clone, Copy, Default)]
pub struct BlockState {
    /// Whether it can still run.
    pub is_live: bool,
    /// The only successor that is still taken; `None` if all are.
    pub taken: Option<BlockNumber>,
    /// The nearest other block that dominates it, over the edges that are taken.
    pub dominator: BlockNumber,
    /// Whether it dominates the block that the sweep is in.
    pub is_in_reach: bool,
    /// Whether it has lost its merge instruction.
    pub is_dissolved: bool,
    /// How many instructions and branches had folded before it.
    pub folds: u32,
    /// The label of the written block that has its code. [`ALWAYS`] if it is left out.
    pub label: Node,
    /// Whether a merge instruction that is written names it.
    pub is_named: bool,
    /// How many written blocks branch to it.
    pub arrivals: u32,
}

/// A constant that the module does not have.
pub struct Made {
    pub numbers: Numbers,
    pub ty: Node,
    /// Those of a vector.
    pub lanes: [Node; 4],
    /// The specialization constant whose id, name and decorations it takes, or [`ALWAYS`].
    pub heir_of: Node,
    /// Once it is written.
    pub id: u32,
}

/// What a thread keeps for its next call.
#[derive(Default)]
pub struct Tables {
    /// By open constant, the bits that the caller gives it.
    pub given: Vec<Option<u64>>,
    /// By node of the module: what replaces it, or [`ALWAYS`].
    pub replacements: Vec<Node>,
    /// By part, and by made constant.
    pub is_needed: Vec<bool>,
    pub blocks: Vec<BlockState>,
    /// By repeated value: the latest instruction that still computes it, and its block.
    pub computed: Vec<(Node, BlockNumber)>,
    pub made: Vec<Made>,
    pub shared: FxHashMap<(Node, [u64; 4]), Node>,
    /// The phis of loops that an earlier sweep found to keep their first value.
    pub idle: Vec<Node>,
    pub work: Vec<Node>,
}

shelve!(Option<Box<Tables>>);

pub struct Call<'a> {
    pub template: &'a Template,
    pub tables: &'a mut Tables,
    pub folds: u32,
}

impl Template {
    /// `None` if this is a job for the recipe, as reporting a bad value is. No two entries may have one id.
    pub fn specialize(&self, entries: &[MapEntry], data: &[u8]) -> Option<Vec<u32>> {
        let mut tables = <Option<Box<Tables>> as Spare>::take().unwrap_or_default();
        let words = Call { template: self, tables: &mut tables, folds: 0 }.run(entries, data);
        Some(tables).keep(self.facts.len());
        words
    }
}

impl Call<'_> {
    fn run(&mut self, entries: &[MapEntry], data: &[u8]) -> Option<Vec<u32>> {
        self.read_values(entries, data)?;
        self.fold()?;
        self.dissolve()?;
        self.mark();
        if self.has_openings() {
            return None;
        }
        self.lay_out()?;
        self.describe();
        Some(self.write())
    }

    fn read_values(&mut self, entries: &[MapEntry], data: &[u8]) -> Option<()> {
        let Template { open, spec_ids, .. } = self.template;
        refill(&mut self.tables.given, open.len(), None);
        for entry in entries {
            let from = &spec_ids[spec_ids.partition_point(|&(id, _)| id < entry.constant_id)..];
            for &(_, place) in from.iter().take_while(|&&(id, _)| id == entry.constant_id) {
                let super::Source::Default(Numbers { scalar, .. }) = open[place].source else { return None };
                let bits = match (scalar.width, data.get(entry.offset as usize..)?.get(..entry.size)?) {
                    (_, &[a, b, c, d]) if scalar.kind == ScalarKind::Bool => (a | b | c | d != 0).into(),
                    (8, &[byte]) => byte.into(),
                    (16, bytes) => u16::from_ne_bytes(bytes.try_into().ok()?).into(),
                    (32, bytes) => u32::from_ne_bytes(bytes.try_into().ok()?).into(),
                    (64, bytes) => u64::from_ne_bytes(bytes.try_into().ok()?),
                    _ => return None,
                };
                self.tables.given[place] = Some(bits);
            }
        }
        Some(())
    }

    #[inline]
    pub fn resolve(&self, node: Node) -> Node {
        self.tables.replacements.get(node as usize).copied().filter(|&other| other != ALWAYS).unwrap_or(node)
    }

    #[inline]
    pub fn made(&self, node: Node) -> Option<&Made> {
        self.tables.made.get((node as usize).wrapping_sub(self.template.facts.len()))
    }

    /// The value of a node, or of what replaces it.
    #[inline]
    pub fn constant(&self, node: Node) -> Option<&Numbers> {
        let node = self.resolve(node);
        match self.template.facts.get(node as usize).map(|facts| facts.role) {
            Some(Role::Constant(at)) => Some(&self.template.constants[at as usize]),
            Some(_) => None,
            None => self.made(node).map(|made| &made.numbers),
        }
    }

    #[inline]
    pub fn has(&self, node: Node, traits: Traits) -> bool {
        self.template.facts.get(node as usize).map_or(Traits::GLOBAL, |facts| facts.traits).intersects(traits)
    }

    #[inline]
    pub fn part(&self, node: Node) -> Node {
        self.template.facts.get(node as usize).map_or(node, |facts| facts.part)
    }

    #[inline]
    pub fn is_needed(&self, node: Node) -> bool {
        self.tables.is_needed[self.part(node) as usize]
    }

    #[inline]
    pub fn state(&self, block: BlockNumber) -> &BlockState {
        &self.tables.blocks[block as usize]
    }

    #[inline]
    pub fn state_mut(&mut self, block: BlockNumber) -> &mut BlockState {
        &mut self.tables.blocks[block as usize]
    }

    #[inline]
    pub fn is_taken(&self, from: BlockNumber, to: BlockNumber) -> bool {
        self.state(from).is_live && self.state(from).taken.is_none_or(|taken| taken == to)
    }

    /// The undecorated constant with this value, made if it is missing.
    pub fn intern(&mut self, numbers: Numbers, [ty, component]: [Node; 2], heir_of: Node) -> Node {
        let key = (ty, numbers.lanes);
        if let Some(&node) = self.template.shared.get(&key) {
            return node;
        }
        let lanes = self.intern_lanes(numbers, component);
        match self.tables.shared.entry(key) {
            Entry::Occupied(entry) => *entry.get(),
            Entry::Vacant(entry) => {
                self.tables.made.push(Made { numbers, ty, lanes, heir_of, id: 0 });
                *entry.insert((self.template.facts.len() + self.tables.made.len() - 1) as Node)
            }
        }
    }

    /// A constant that no other value shares.
    pub fn make(&mut self, numbers: Numbers, [ty, component]: [Node; 2], heir_of: Node) -> Node {
        let lanes = self.intern_lanes(numbers, component);
        self.tables.made.push(Made { numbers, ty, lanes, heir_of, id: 0 });
        (self.template.facts.len() + self.tables.made.len() - 1) as Node
    }

    fn intern_lanes(&mut self, numbers: Numbers, component: Node) -> [Node; 4] {
        let mut lanes = [ALWAYS; 4];
        for (at, lane) in lanes.iter_mut().enumerate().take(if numbers.len > 1 { numbers.len } else { 0 }) {
            *lane = self.intern(numbers.lane(at), [component; 2], ALWAYS);
        }
        lanes
    }
}
