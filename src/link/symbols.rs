//! Binds each import to the definition of its name.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::LinkOptions;
use super::decorations::Decorations;
use super::program::{Line, Part, Program, invalid};
use super::types::Classes;
use crate::Result;
use crate::binary::{Id, string_bytes};
use crate::grammar::{Capability, Decoration, LinkageType, Op};

/// The ids that carry one name.
#[derive(Default)]
pub struct Symbol {
    pub imports: Vec<Id>,
    /// Each with its linkage type, in the order of the inputs.
    pub definitions: Vec<(Id, u32)>,
}

/// The target, name and linkage type of a `LinkageAttributes` decoration.
fn linkage(line: &Line) -> Option<(Id, &[u32], u32)> {
    match (line.op, &line.args[..]) {
        (Op::Decorate, &[id, Decoration::LinkageAttributes, ref name @ .., kind]) => Some((id, name, kind)),
        _ => None,
    }
}

/// By name. Built-in variables are left out, as the environment defines them.
pub fn collect(program: &Program) -> Result<BTreeMap<Vec<u8>, Symbol>> {
    let (definitions, decorations) = (program.definitions(), Decorations::new(program));
    let (mut symbols, mut seen) = (BTreeMap::<_, Symbol>::new(), FxHashSet::default());
    for (id, name, kind) in program[Part::Annotations].iter().filter_map(linkage) {
        let name: Vec<u8> = string_bytes(name).collect();
        if !definitions[id as usize].is_some_and(|line| line.is_variable() || line.op == Op::Function) {
            return invalid(format!("the symbol '{}' is neither a variable nor a function", name.escape_ascii()));
        }
        if !seen.insert(id) {
            return invalid(format!("what is linked as '{}' has a second LinkageAttributes", name.escape_ascii()));
        }
        if kind != LinkageType::Import {
            symbols.entry(name).or_default().definitions.push((id, kind));
        } else if !decorations.has(id, Decoration::BuiltIn) {
            symbols.entry(name).or_default().imports.push(id);
        }
    }
    Ok(symbols)
}

/// Compares what is declared under one name.
pub struct Matcher<'a> {
    definitions: Vec<Option<&'a Line>>,
    decorations: Decorations<'a>,
    classes: &'a Classes,
}

impl<'a> Matcher<'a> {
    pub fn new(program: &'a Program, classes: &'a Classes) -> Matcher<'a> {
        Matcher { definitions: program.definitions(), decorations: Decorations::new(program), classes }
    }

    fn def(&self, id: Id) -> Option<&'a Line> {
        self.definitions[id as usize]
    }

    /// A function's return type and then its parameters' types.
    fn signature(&self, function: &Line) -> &'a [Id] {
        self.def(function.args[1]).filter(|ty| ty.op == Op::TypeFunction).map_or(&[], |ty| &ty.args)
    }

    fn storage_class(&self, ty: Id) -> Option<u32> {
        self.def(ty).filter(|ty| ty.is_pointer_type()).map(|ty| ty.args[0])
    }

    /// What keeps `chosen` from standing for `other`, if anything does. Types are merged by now.
    pub fn mismatch(&self, other: Id, chosen: Id, may_cast: bool) -> Option<&'static str> {
        let (a, b) = (self.def(other)?, self.def(chosen)?);
        let fits = |(&a, &b): (&Id, &Id)| {
            a == b || (may_cast && self.storage_class(a).is_some() && self.storage_class(a) == self.storage_class(b))
        };
        let has_same_type = (a.op, a.ty) == (b.op, b.ty)
            && match a.op {
                Op::Function => {
                    let (a, b) = (self.signature(a), self.signature(b));
                    a.len() == b.len() && a.iter().zip(b).all(fits)
                }
                Op::UntypedVariableKHR => a.args.get(1).zip(b.args.get(1)).is_none_or(|(a, b)| a == b),
                _ => true,
            };
        // Parameter attributes are taken from the definition.
        let ignored = [Decoration::LinkageAttributes, Decoration::FuncParamAttr, Decoration::ConditionalINTEL];
        let decorated = |id| self.decorations.key(id, &ignored, |id| self.classes.of(id));
        if !has_same_type { Some("types") } else { (decorated(other) != decorated(chosen)).then_some("decorations") }
    }
}

/// The definition that a name stands for.
fn choose(name: &str, symbol: &Symbol) -> Result<Option<Id>> {
    let of = |wanted| symbol.definitions.iter().filter(move |(_, kind)| *kind == wanted).map(|&(id, _)| id);
    match (of(LinkageType::Export).count(), of(LinkageType::LinkOnceODR).count()) {
        (count @ 2.., _) => invalid(format!("'{name}' is exported {count} times")),
        (1, 1..) => invalid(format!("'{name}' is defined both as Export and as LinkOnceODR")),
        _ => Ok(of(LinkageType::Export).chain(symbol.definitions.iter().map(|&(id, _)| id)).next()),
    }
}

pub fn resolve(
    program: &mut Program,
    symbols: &BTreeMap<Vec<u8>, Symbol>,
    classes: &Classes,
    options: &LinkOptions,
) -> Result<()> {
    let matcher = Matcher::new(program, classes);
    let (mut replaced, mut unlinked, mut casts) = (Vec::new(), FxHashSet::default(), FxHashMap::default());
    for (name, symbol) in symbols {
        let name = String::from_utf8_lossy(name);
        let Some(chosen) = choose(&name, symbol)? else {
            if options.allow_partial_linkage {
                continue;
            }
            return invalid(format!("'{name}' is imported, but no input exports it"));
        };
        let imports = symbol.imports.iter().map(|&id| (id, LinkageType::Import));
        for (other, kind) in imports.chain(symbol.definitions.iter().copied()).filter(|&(id, _)| id != chosen) {
            let [Some(line), Some(definition)] = [other, chosen].map(|id| matcher.def(id)) else { continue };
            match matcher.mismatch(other, chosen, options.allow_pointer_mismatch) {
                None => {
                    replaced.push((other, chosen));
                    if line.op == Op::Function && matcher.signature(line) != matcher.signature(definition) {
                        casts.insert(other, [line, definition].map(|function| matcher.signature(function).to_vec()));
                    }
                }
                // Copies of one inline function can differ in form, and each is right for its own module.
                Some(_) if kind == LinkageType::LinkOnceODR => drop(unlinked.insert(other)),
                Some(what) => {
                    let (first, second) = (line.input + 1, definition.input + 1);
                    return invalid(format!("'{name}' has different {what} in inputs {first} and {second}"));
                }
            }
        }
    }
    cast_arguments(program, &casts);
    replaced.into_iter().for_each(|(old, new)| program.replace(old, new));
    program[Part::Annotations].retain(|line| linkage(line).is_none_or(|(id, ..)| !unlinked.contains(&id)));
    program.settle();
    Ok(())
}

/// `casts` gives a function's signature as its callers know it, and as it is defined.
fn cast_arguments(program: &mut Program, casts: &FxHashMap<Id, [Vec<Id>; 2]>) {
    if casts.is_empty() {
        return;
    }
    for mut line in std::mem::take(&mut program[Part::Definitions]) {
        if line.op == Op::FunctionCall
            && let Some([declared, defined]) = casts.get(&line.args[0])
        {
            for ((argument, _), &ty) in
                line.args.iter_mut().zip(declared).zip(defined).skip(1).filter(|((_, a), b)| a != b)
            {
                let cast = Line::new(Op::Bitcast, ty, program.fresh_id()).with_ids(&[*argument]);
                *argument = cast.result;
                program[Part::Definitions].push(cast);
            }
        }
        program[Part::Definitions].push(line);
    }
}

/// Removes the linkage that the result no longer has.
pub fn strip(program: &mut Program, options: &LinkOptions) {
    let is_complete = !options.create_library && !options.allow_partial_linkage;
    let is_kept = |kind| if kind == LinkageType::Import { !is_complete } else { options.create_library };
    program[Part::Annotations].retain(|line| linkage(line).is_none_or(|(_, _, kind)| is_kept(kind)));
    if is_complete {
        program[Part::Capabilities].retain(|line| line.args.last() != Some(&Capability::Linkage));
    }
}
