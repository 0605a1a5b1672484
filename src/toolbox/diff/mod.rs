//! Compares two modules by meaning, and lists the changes in the old one's ids.

mod matching;
mod side;

use rustc_hash::FxHashMap;

use crate::Result;
use crate::binary::{Header, Id, Inst, Module, string_len};
use crate::grammar::Op;
use crate::text::Names;
use crate::text::disassembler::{OPCODE_COLUMN, write_header};
use crate::text::printer::Printer;
use matching::Matching;
use side::Side;

/// The flags of `spirv-diff` with the same names.
#[derive(Clone, Default)]
#[allow(missing_docs)]
pub struct DiffOptions {
    pub ignore_set_binding: bool,
    pub ignore_location: bool,
    pub no_header: bool,
    pub no_indent: bool,
    pub with_id_map: bool,
}

/// What became of an instruction, or of a line of the header.
#[derive(Clone, Copy, PartialEq)]
#[allow(missing_docs)]
pub enum Change {
    Same,
    Removed,
    Added,
}

/// Every instruction of both modules as text, those that they share once.
pub fn diff(old: &[u32], new: &[u32], options: &DiffOptions) -> Result<Vec<(Change, String)>> {
    let (old, new) = (Side::new(Module::read(old)?, options), Side::new(Module::read(new)?, options));
    let mut matching = Matching::new([&old, &new]);
    let id_map: Vec<Id> = old.module.insts.iter().map(|inst| inst.result).filter(|&id| id != 0).collect();

    // A new id gets a number that the old module does not mention.
    let mut is_taken = old.module.id_map::<bool>();
    old.module
        .insts
        .iter()
        .flat_map(|inst| old.module.arg_ids(inst).chain([inst.result]))
        .for_each(|id| is_taken.set(id, true));
    let mut fresh = (old.module.header.bound.max(1)..Id::MAX).chain(1..).filter(|&id| !is_taken.get(id));
    let mut bound = old.module.header.bound;
    let words = new.module.renumbered(|id| {
        let partner = matching.partners[1].get_mut(id);
        if *partner == 0 {
            *partner = fresh.next().unwrap_or(id);
            bound = bound.max(partner.saturating_add(1));
        }
        *partner
    });
    let renumbered = Module::read(&words)?;

    let mut lines = Vec::new();
    if options.with_id_map {
        lines.push((Change::Same, "; old -> new".into()));
        lines.extend(id_map.into_iter().map(|id| match matching.partners[0].get(id) {
            0 => (Change::Same, format!("; %{id} is gone")),
            partner => (Change::Same, format!("; %{id} -> %{partner}")),
        }));
    }
    if !options.no_header {
        compare_headers(old.module.header, Header { bound, ..new.module.header }, &mut lines);
    }
    let partners = pair_instructions(&old, &new, &renumbered, &matching.aligned);
    list([&old.module, &renumbered], [&old.order, &new.order], &partners, options, &mut lines);
    Ok(lines)
}

fn compare_headers(old: Header, new: Header, lines: &mut Vec<(Change, String)>) {
    let [old, new] = [old, new].map(|header| {
        let mut text = Vec::new();
        write_header(&mut text, header);
        String::from_utf8_lossy(&text).into_owned()
    });
    for (old, new) in old.lines().zip(new.lines()) {
        match old == new {
            true => lines.push((Change::Same, old.into())),
            false => lines.extend([(Change::Removed, old.into()), (Change::Added, new.into())]),
        }
    }
}

/// What two instructions with the same ids share if they mean the same.
fn meaning(module: &Module, inst: &Inst) -> (Op, Id, Id, Vec<u32>) {
    let mut args = module.args(inst).to_vec();
    match inst.op {
        Op::Phi => args.as_chunks_mut::<2>().0.sort_unstable(),
        Op::EntryPoint => {
            let interface = 2 + string_len(&args[2..]).unwrap_or(0);
            args[interface..].sort_unstable();
        }
        _ => {}
    }
    (inst.op, inst.ty, inst.result, args)
}

/// For each instruction of the new module, the one of the old that it stands for.
fn pair_instructions(old: &Side, new: &Side, renumbered: &Module, aligned: &[[usize; 2]]) -> Vec<Option<usize>> {
    let mut partners: Vec<Option<usize>> = vec![None; renumbered.insts.len()];
    let mut is_paired = vec![false; old.module.insts.len()];
    for &[old, new] in aligned {
        (partners[new], is_paired[old]) = (Some(old), true);
    }
    let outside_functions = |side: &Side| {
        let mut is_outside = vec![true; side.order.len()];
        side.functions.values().for_each(|places| is_outside[places.clone()].fill(false));
        is_outside
    };
    let mut waiting = FxHashMap::<(Op, Id, Id, Vec<u32>), Vec<usize>>::default();
    for (inst, is_outside) in old.module.insts.iter().zip(outside_functions(old)).rev() {
        if is_outside && inst.result == 0 {
            waiting.entry(meaning(&old.module, inst)).or_default().push(inst.index as usize);
        }
    }
    for ((inst, partner), is_outside) in renumbered.insts.iter().zip(&mut partners).zip(outside_functions(new)) {
        if inst.result != 0 && partner.is_none() && (is_outside || inst.op.is_variable() || inst.op == Op::Phi) {
            *partner = old.module.def(inst.result).map(|def| def.index as usize).filter(|&at| !is_paired[at]);
        } else if is_outside && inst.result == 0 {
            *partner = waiting.get_mut(&meaning(renumbered, inst)).and_then(Vec::pop);
        }
    }
    partners
}

/// In the old module's order. A new instruction follows the one that it follows in the new module.
fn list(
    modules: [&Module; 2],
    orders: [&[usize]; 2],
    partners: &[Option<usize>],
    options: &DiffOptions,
    lines: &mut Vec<(Change, String)>,
) {
    let (names, indent) = (Names::numeric(), if options.no_indent { 0 } else { OPCODE_COLUMN });
    let text = |side: usize, at: usize| {
        let (module, mut text) = (modules[side], Vec::new());
        Printer { module, names: &names, color: false }.instruction(&mut text, &module.insts[at], indent, 0);
        String::from_utf8_lossy(&text).into_owned()
    };
    // By old instruction, the place of its partner in the new order.
    let mut places: Vec<Option<usize>> = vec![None; modules[0].insts.len()];
    for (place, &at) in orders[1].iter().enumerate() {
        partners[at].into_iter().for_each(|old| places[old] = Some(place));
    }
    let new_from = |place: usize| orders[1][place..].iter().copied().take_while(|&at| partners[at].is_none());
    // Additions wait, so that the removals before them stand together.
    let mut added: Vec<usize> = new_from(0).collect();
    for &old in orders[0] {
        let is_same = |place: usize| {
            meaning(modules[0], &modules[0].insts[old]) == meaning(modules[1], &modules[1].insts[orders[1][place]])
        };
        if places[old].is_some_and(is_same) {
            lines.extend(added.drain(..).map(|at| (Change::Added, text(1, at))));
            lines.push((Change::Same, text(0, old)));
        } else {
            lines.push((Change::Removed, text(0, old)));
            added.extend(places[old].map(|place| orders[1][place]));
        }
        added.extend(places[old].into_iter().flat_map(|place| new_from(place + 1)));
    }
    lines.extend(added.into_iter().map(|at| (Change::Added, text(1, at))));
}
