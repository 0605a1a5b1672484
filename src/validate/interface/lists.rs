//! Rules on which variables an `OpEntryPoint` lists.

use std::cell::OnceCell;

use StorageClass::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{built_ins_of, variables};
use crate::validate::prelude::*;

/// A list of up to this many variables is searched, and a longer one goes through a table.
const FEW: usize = 32;

/// For a few ids, this takes less code than the vectorized `contains`.
#[allow(clippy::manual_contains)]
fn is_among(id: Id, few: &[Id]) -> bool {
    few.iter().any(|&other| other == id)
}

/// What one entry point has listed so far.
pub struct Listed<'v> {
    v: &'v Validator<'v>,
    ids: FxHashSet<Id>,
    /// With their storage classes.
    built_ins: FxHashSet<(u32, u32)>,
}

impl<'v> Listed<'v> {
    pub fn new(v: &'v Validator<'v>) -> Self {
        Listed { v, ids: FxHashSet::default(), built_ins: FxHashSet::default() }
    }

    pub fn check(&mut self, entry: &EntryPoint) -> Result<()> {
        let (v, lists_all_globals) = (self.v, self.v.version >= version(1, 4));
        self.ids.clear();
        self.built_ins.clear();
        let (mut payloads, mut built_in_blocks, mut has_workgroup_memory) = (0, [0, 0], false);
        for (at, &id) in entry.interface.iter().enumerate() {
            let Some(var) = &v.variable(id) else {
                fail!(v, v.def(id), InvalidId, "an interface lists variables, and %{id} comes from {}", v.op_of(id));
            };
            let (is_few, inst) = (entry.interface.len() <= FEW, var.inst);
            let is_new = if is_few { !is_among(id, &entry.interface[..at]) } else { self.ids.insert(id) };
            if lists_all_globals {
                has_workgroup_memory |= var.storage == Workgroup;
                payloads += u32::from(var.storage == TaskPayloadWorkgroupEXT);
                require!(
                    v,
                    inst,
                    payloads <= 1,
                    InvalidId,
                    "'{}' has one task payload, and %{id} is a second",
                    entry.name()
                );
                require!(
                    v,
                    inst,
                    var.storage != Function,
                    InvalidId,
                    "an interface lists global variables, and %{id} is local"
                );
                require!(
                    v,
                    inst,
                    is_new,
                    InvalidId,
                    "'{}' lists %{id} twice, which SPIR-V 1.4 ruled out",
                    entry.name()
                );
            } else {
                require!(
                    v,
                    inst,
                    matches!(var.storage, Input | Output),
                    InvalidId,
                    "before SPIR-V 1.4 an interface lists Input and Output variables only, and %{id} is {}",
                    Kind::StorageClass.name_of(var.storage)
                );
            }
            if is_new && matches!(var.storage, Input | Output) {
                let is_block = var.data.is_struct() && v.has_decoration_anywhere(var.data.id, Decoration::BuiltIn);
                built_in_blocks[usize::from(var.storage == Output)] += u32::from(is_block);
                require!(
                    v,
                    v.def(entry.function),
                    built_in_blocks.iter().all(|&count| count <= 1),
                    InvalidBinary,
                    "'{}' has one block of built-ins in each direction, and %{id} is a second",
                    entry.name()
                );
                if v.is_vulkan {
                    self.built_in(entry, var)?;
                    interpolation(v, entry, var)?;
                }
            }
        }
        require!(
            v,
            v.def(entry.function),
            !v.has_decoration(entry.function, Decoration::LinkageAttributes),
            InvalidBinary,
            "%{} is the entry point '{}', so it cannot have LinkageAttributes",
            entry.function,
            entry.name()
        );
        if has_workgroup_memory { workgroup_blocks(v, entry) } else { Ok(()) }
    }

    #[inline(never)]
    fn built_in(&mut self, entry: &EntryPoint, var: &Variable) -> Result<()> {
        let v = self.v;
        for built_in in built_ins_of(v, var) {
            let name = || Kind::BuiltIn.name_of(built_in.value());
            let is_placed =
                v.has_decoration(var.id, Decoration::Location) || v.has_decoration(var.id, Decoration::Component);
            require!(
                v,
                var.inst,
                !is_placed,
                InvalidId["Location-04915"],
                "%{} is the built-in {}, so it cannot have a Location or a Component",
                var.id,
                name()
            );
            let vuid = if var.storage == Input { "OpEntryPoint-09658" } else { "OpEntryPoint-09659" };
            let is_seen = built_in.member.is_none() || var.data.is_struct();
            require!(
                v,
                var.inst,
                !is_seen || self.built_ins.insert((var.storage, built_in.value())),
                InvalidId[vuid],
                "'{}' has the {} built-in {} twice",
                entry.name(),
                Kind::StorageClass.name_of(var.storage),
                name()
            );
        }
        Ok(())
    }
}

#[inline(never)]
fn interpolation(v: &Validator, entry: &EntryPoint, var: &Variable) -> Result<()> {
    use Decoration::{Centroid, Flat, NoPerspective, Sample};
    let (vuid, what) = match (entry.model, var.storage) {
        (ExecutionModel::Fragment, Output) => ("Flat-06201", "a fragment shader's output"),
        (ExecutionModel::Vertex, Input) => ("Flat-06202", "a vertex shader's input"),
        (ExecutionModel::Fragment, _) => {
            let data = var.data;
            let is_exact = data.is_scalar_or_vector_of(Scalar::Int) || data.is_float_of(64);
            require!(
                v,
                var.inst,
                !is_exact || v.has_decoration(var.id, Flat),
                InvalidId["Flat-04744"],
                "integers and doubles cannot be interpolated, so the fragment input %{} needs Flat",
                var.id
            );
            return Ok(());
        }
        _ => return Ok(()),
    };
    if let Some(d) = v.decorations(var.id).iter().find(|d| matches!(d.kind, Flat | NoPerspective | Sample | Centroid)) {
        fail!(
            v,
            var.inst,
            InvalidId[vuid],
            "%{} is {what}, which is never interpolated, so it cannot have {}",
            var.id,
            Kind::Decoration.name_of(d.kind)
        );
    }
    Ok(())
}

#[inline(never)]
fn workgroup_blocks(v: &Validator, entry: &EntryPoint) -> Result<()> {
    let (mut all, mut blocks, mut aliased) = (0, 0, 0);
    for var in variables(v, entry).filter(|var| var.storage == Workgroup) {
        let is_block = var.data.is_struct() && v.has_decoration(var.data.id, Decoration::Block);
        require!(
            v,
            var.inst,
            is_block || var.inst.op == Op::Variable || !v.has(Capability::Shader),
            InvalidId,
            "in a shader an untyped Workgroup variable must hold a struct with Block, and %{} does not",
            var.id
        );
        all += 1;
        blocks += u32::from(is_block);
        aliased += u32::from(is_block && v.has_decoration(var.id, Decoration::Aliased));
    }
    if blocks == 0 {
        return Ok(());
    }
    let function = v.def(entry.function);
    require!(
        v,
        function,
        v.has(Capability::WorkgroupMemoryExplicitLayoutKHR),
        InvalidBinary,
        "'{}' has a block in Workgroup memory, which needs the WorkgroupMemoryExplicitLayoutKHR capability",
        entry.name()
    );
    if !v.has(Capability::UntypedPointersKHR) {
        require!(
            v,
            function,
            blocks == all,
            InvalidBinary,
            "all of an entry point's Workgroup variables are blocks or none is, but of the {all} in '{}', {blocks} are",
            entry.name()
        );
        require!(
            v,
            function,
            blocks == 1 || aliased == blocks,
            InvalidBinary,
            "the Workgroup blocks of '{}' share their memory, so each needs Aliased",
            entry.name()
        );
    }
    Ok(())
}

#[inline(never)]
pub fn push_constants(v: &Validator) -> Result<()> {
    if v.has(Capability::PushConstantBanksNV) {
        return Ok(());
    }
    let blocks = || v.global_variables().filter(|var| var.storage == PushConstant);
    if blocks().nth(1).is_none() {
        return Ok(());
    }
    let (blocks, mut used_by) = (blocks().map(|var| var.id).collect::<Vec<Id>>(), FxHashMap::default());
    let clashes = v.find_users(&blocks, |entry, id| *used_by.entry(entry.function).or_insert(id) != id);
    if let Some((&id, entry)) = blocks.iter().find_map(|id| clashes.get_key_value(id)) {
        fail!(
            v,
            v.def(id),
            InvalidId["OpEntryPoint-06674"],
            "an entry point has one block of push constants, but '{}' uses %{} and %{id}",
            entry.name(),
            used_by[&entry.function]
        );
    }
    Ok(())
}

/// Each listed variable with the place of its `OpEntryPoint`, sorted.
fn listed_pairs(v: &Validator) -> Vec<(Id, u32)> {
    let pairs = v.entry_points.iter().flat_map(|entry| entry.interface.iter().map(|&id| (id, entry.inst.index)));
    let mut pairs: Vec<_> = pairs.collect();
    pairs.sort_unstable();
    pairs
}

fn is_passed(var: &Variable) -> bool {
    matches!(var.storage, Input | Output)
}

fn needs_listing(v: &Validator, var: &Variable) -> bool {
    is_passed(var) || v.version >= version(1, 4)
}

/// Each entry point lists every variable that it uses, of the storage classes that its version lists.
pub fn completeness(v: &Validator) -> Result<()> {
    // Front ends mostly list all, and then the uses need not be found.
    let listed_by_all = match &v.entry_points[..] {
        [only] if only.interface.len() <= FEW => only.interface,
        _ => &[],
    };
    let is_plain =
        |var: Variable| !needs_listing(v, &var) || (is_among(var.id, listed_by_all) && !var.data.holds(Holds::POINTER));
    if v.global_variables().all(is_plain) { Ok(()) } else { check_uses(v) }
}

#[inline(never)]
fn check_uses(v: &Validator) -> Result<()> {
    let pairs = OnceCell::new();
    let lists = |entry: &EntryPoint, id: Id| match entry.interface {
        few if few.len() <= FEW => few.contains(&id),
        _ => pairs.get_or_init(|| listed_pairs(v)).binary_search(&(id, entry.inst.index)).is_ok(),
    };
    let is_listed_by_all = |id: Id| matches!(&v.entry_points[..], [only] if lists(only, id));
    let in_doubt = v.global_variables().filter(|var| needs_listing(v, var));
    let in_doubt: Vec<Id> = in_doubt.map(|var| var.id).filter(|&id| !is_listed_by_all(id)).collect();
    let omitted_by = v.find_users(&in_doubt, |entry, id| !lists(entry, id));
    let check = |var: &Variable| {
        if is_passed(var) && v.is_vulkan && var.data.holds(Holds::POINTER) {
            require!(
                v,
                var.inst,
                !v.contains_type(var.data.id, |ty| ty.storage == PhysicalStorageBuffer),
                InvalidId["Input-09557"],
                "%{} holds a PhysicalStorageBuffer pointer, which passes between stages only as an integer",
                var.id
            );
        }
        if let Some(entry) = omitted_by.get(&var.id) {
            fail!(v, var.inst, InvalidId, "'{}' uses %{}, so its OpEntryPoint must list it", entry.name(), var.id);
        }
        Ok(())
    };
    v.global_variables().try_for_each(|var| v.report(check(&var)))
}
