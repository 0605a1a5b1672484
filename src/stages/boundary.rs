//! What passes from one stage to the next: which outputs meet which inputs, and what becomes of each lane.

use std::cmp::Reverse;
use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::Stage;
use super::reads::Reads;
use super::sources::Runs;
use super::varyings::{self, Freedom, Leaf, Qualifiers, Varying};
use crate::analysis::floats::needs_invariance;
use crate::ir::StorageClass;
use crate::passes::dead::lanes::bit;
use crate::{Error, ErrorKind, Result};

/// One scalar of a [`Pair`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Lane {
    pub pair: usize,
    pub leaf: usize,
    pub lane: u32,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Fate {
    Unread,
    Constant(u64),
    /// The reader can take it from another, which is `Passed`.
    SameAs(Lane),
    Passed,
}

/// An output and an input that have the same leaves, and [`Freedom::Lanes`].
pub struct Pair {
    pub output: Varying,
    pub input: Varying,
    /// By leaf, and then by lane of the output, which may have more than the input.
    pub fates: Vec<Vec<Fate>>,
}

/// Lanes can share a variable only if these are equal.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Class(u8, Qualifiers, Qualifiers);

/// The variables of one side that are in no pair.
#[derive(Default)]
pub struct Unpaired {
    pub dropped: Vec<Varying>,
    pub kept: Vec<Varying>,
}

#[derive(Default)]
pub struct Boundary {
    pub pairs: Vec<Pair>,
    pub outputs: Unpaired,
    pub inputs: Unpaired,
}

/// A new scalar or vector variable on each side.
pub struct Carrier {
    pub location: u32,
    pub component: u32,
    /// At least one, and all of one [`Class`].
    pub lanes: Vec<Lane>,
}

pub struct Plan {
    /// The pairs whose variables go. Each lane that they pass is in one of `carriers`.
    pub replaced: Vec<usize>,
    pub carriers: Vec<Carrier>,
}

impl Boundary {
    /// `None` if the place of some variable is not known. Fails if the stages do not fit.
    pub fn survey(writer: &mut Stage, reader: &mut Stage) -> Result<Option<Boundary>> {
        let Some(outputs) = varyings::survey(writer, StorageClass::Output) else { return Ok(None) };
        let Some(inputs) = varyings::survey(reader, StorageClass::Input) else { return Ok(None) };
        let mut cells: FxHashMap<u64, (usize, &Leaf)> = FxHashMap::default();
        for (at, output) in outputs.iter().enumerate() {
            cells.extend(output.leaves.iter().flat_map(|leaf| leaf.cells().map(move |cell| (cell, (at, leaf)))));
        }

        // For each output, the inputs that it feeds.
        let mut fed: Vec<Vec<usize>> = vec![Vec::new(); outputs.len()];
        let is_needed = |input: &Varying| input.accesses.is_read || input.freedom == Freedom::Stays;
        for (at, input) in inputs.iter().enumerate().filter(|(_, input)| is_needed(input)) {
            for leaf in &input.leaves {
                match leaf.cells().find_map(|cell| cells.get(&cell)) {
                    Some(&(output, written)) if fits(written, leaf) => fed[output].push(at),
                    found => {
                        let found = found.map(|&(output, written)| (&outputs[output], written));
                        return Err(misfit(writer, found, reader, input, leaf));
                    }
                }
            }
        }

        // An invariant result must not depend on what else the pipeline passes.
        let may_rewrite = !needs_invariance(&reader.ir);
        let mut boundary = Boundary::default();
        let mut inputs: Vec<Option<Varying>> = inputs.into_iter().map(Some).collect();
        for (output, fed) in outputs.into_iter().zip(fed) {
            let is_partner = |input: &mut Varying| {
                let paths = |varying: &Varying| -> Vec<_> {
                    varying.leaves.iter().map(|leaf| (leaf.cells().start, leaf.path.clone())).collect()
                };
                may_rewrite && output.freedom.min(input.freedom) == Freedom::Lanes && paths(&output) == paths(input)
            };
            let only = fed.first().filter(|&first| fed.iter().all(|other| other == first));
            match only.and_then(|&at| inputs[at].take_if(is_partner)) {
                Some(input) => boundary.pairs.push(Pair { output, input, fates: Vec::new() }),
                None if fed.is_empty() && output.freedom > Freedom::Stays => boundary.outputs.dropped.push(output),
                None => boundary.outputs.kept.push(output),
            }
        }
        (boundary.inputs.kept, boundary.inputs.dropped) = inputs.into_iter().flatten().partition(is_needed);
        if !boundary.pairs.is_empty() {
            boundary.decide_fates(writer, reader);
        }
        Ok(Some(boundary))
    }

    fn decide_fates(&mut self, writer: &Stage, reader: &Stage) {
        let (reads, runs) = (Reads::new(&reader.ir), Runs::new(&writer.ir));
        let mut read = Vec::new();
        for (at, pair) in self.pairs.iter_mut().enumerate() {
            pair.fates = pair.output.leaves.iter().map(|leaf| vec![Fate::Unread; leaf.lanes as usize]).collect();
            let leaves = reads.of(&reader.ir, &pair.input).into_iter().zip(runs.histories(&writer.ir, &pair.output));
            for (leaf, (mask, histories)) in leaves.enumerate() {
                let lanes = histories.into_iter().zip(0..).filter(|&(_, lane)| mask & bit(lane) != 0);
                read.extend(lanes.map(|(history, lane)| (mask.count_ones(), Lane { pair: at, leaf, lane }, history)));
            }
        }
        // Of equal lanes, that in the widest vector stays, so that the narrower ones may go whole.
        read.sort_by_key(|&(width, ..)| Reverse(width));
        let mut passed = FxHashMap::default();
        for (_, lane, history) in read {
            self.pairs[lane.pair].fates[lane.leaf][lane.lane as usize] = match history.constant() {
                Some(bits) => Fate::Constant(bits),
                None => match passed.entry((self.class(lane), history)) {
                    Entry::Occupied(first) => Fate::SameAs(*first.get()),
                    Entry::Vacant(place) => {
                        place.insert(lane);
                        Fate::Passed
                    }
                },
            };
        }
    }

    pub fn class(&self, Lane { pair, leaf, .. }: Lane) -> Class {
        let (output, input) = (&self.pairs[pair].output.leaves[leaf], &self.pairs[pair].input.leaves[leaf]);
        Class(output.scalar.kind as u8, output.qualifiers, input.qualifiers)
    }

    /// For each leaf of these pairs that still passes a lane, a carrier in the leaf's own place.
    pub fn in_place(&self, replaced: Vec<usize>) -> Plan {
        let mut carriers = Vec::new();
        for &pair in &replaced {
            for (leaf, fates) in self.pairs[pair].fates.iter().enumerate() {
                let passed = fates.iter().zip(0..).filter(|(fate, _)| **fate == Fate::Passed);
                let lanes: Vec<Lane> = passed.map(|(_, lane)| Lane { pair, leaf, lane }).collect();
                let Leaf { location, component, .. } = self.pairs[pair].output.leaves[leaf];
                carriers.extend((!lanes.is_empty()).then_some(Carrier { location, component, lanes }));
            }
        }
        Plan { replaced, carriers }
    }

    /// Replaces just the pairs that lose a lane.
    pub fn narrowed(&self) -> Plan {
        let loses_lane = |&pair: &usize| self.pairs[pair].fates.iter().flatten().any(|fate| *fate != Fate::Passed);
        self.in_place((0..self.pairs.len()).filter(loses_lane).collect())
    }
}

/// An output may be the longer vector, as `maintenance4` allows.
fn fits(output: &Leaf, input: &Leaf) -> bool {
    output.cells().start == input.cells().start
        && output.scalar == input.scalar
        && output.lanes >= input.lanes
        && output.rate() == input.rate()
}

#[cold]
fn misfit(writer: &Stage, output: Option<(&Varying, &Leaf)>, reader: &Stage, input: &Varying, leaf: &Leaf) -> Error {
    let side = |stage: &Stage, what: &str, varying: &Varying, leaf: &Leaf| {
        format!("the {} {what} {} is {}", stage.entry.model, stage.ir.describe(varying.variable), leaf.describe())
    };
    let written = match output {
        Some((output, leaf)) => side(writer, "output", output, leaf),
        None => format!("the {} stage has no output there", writer.entry.model),
    };
    let (location, read) = (leaf.location, side(reader, "input", input, leaf));
    Error::new(ErrorKind::InvalidData, format!("the stages do not fit at location {location}: {read}, but {written}"))
}
