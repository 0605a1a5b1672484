//! The rules that SPIRV-Tools does not have. Modules that break them are in use, so the optimizer does not apply them
//! to its input, and each rejects only what is certain to be a breach.
//!
//! They run last, on a module that has passed every other rule, and so may count on those.

mod call_tree;
mod descriptor_arrays;
mod handles;
mod interfaces;
mod mesh_order;
mod mesh_views;
mod row_major;
mod view_dependence;
mod viewports;
mod volatile;

use super::prelude::*;

const VULKAN: [fn(&Validator) -> Result<()>; 11] = [
    handles::check_structs,
    handles::check_undefined,
    handles::check_storage_offsets,
    descriptor_arrays::check,
    row_major::check,
    interfaces::check_arrays,
    interfaces::check_shared_locations,
    viewports::check,
    volatile::check,
    mesh_order::check,
    mesh_views::check,
];

pub fn check(v: &Validator) -> Result<()> {
    if v.options.before_hlsl_legalization || v.reports.count() > 0 {
        return Ok(());
    }
    check_all(v)
}

#[inline(never)]
fn check_all(v: &Validator) -> Result<()> {
    v.report(handles::check_ray_query_copies(v))?;
    if v.is_vulkan { VULKAN.iter().try_for_each(|rule| v.report(rule(v))) } else { Ok(()) }
}

/// The instructions of all functions.
fn code<'a>(v: &Validator<'a>) -> &'a [Inst] {
    &v.insts[v.global_insts().len()..]
}

/// An access chain's base pointer, the type that it starts from, and the indexes that go into that type.
struct Chain<'v> {
    base: Id,
    from: &'v Type,
    indexes: &'v [Id],
}

impl<'v> Chain<'v> {
    fn of(v: &'v Validator, inst: &Inst) -> Option<Chain<'v>> {
        use Op::*;
        let pointee = |base| v.type_of(base).element;
        let (base, from, indexes) = match (inst.op, v.args(inst)) {
            (AccessChain | InBoundsAccessChain, &[base, ref indexes @ ..])
            | (PtrAccessChain | InBoundsPtrAccessChain, &[base, _, ref indexes @ ..]) => (base, pointee(base), indexes),
            (UntypedAccessChainKHR | UntypedInBoundsAccessChainKHR, &[from, base, ref indexes @ ..])
            | (UntypedPtrAccessChainKHR | UntypedInBoundsPtrAccessChainKHR, &[from, base, _, ref indexes @ ..]) => {
                (base, from, indexes)
            }
            _ => return None,
        };
        Some(Chain { base, from: v.ty(from), indexes })
    }

    /// For each index, the type that it goes into, and the member that it picks if that is a struct.
    fn steps(&self, v: &'v Validator) -> impl Iterator<Item = (&'v Type, Option<u32>)> + use<'v> {
        self.indexes.iter().scan(self.from, move |ty, &index| {
            let member = v.const_u32(index).filter(|_| ty.is_struct());
            let part = member.and_then(|member| v.members(ty.id).get(member as usize).copied());
            Some((std::mem::replace(ty, v.ty(part.unwrap_or(ty.element))), member))
        })
    }
}

/// The built-in that `pointer` is the variable of, or that it picks from a block.
fn built_in_at(v: &Validator, pointer: Id) -> Option<u32> {
    let inst = v.def(pointer)?;
    if inst.op.is_variable() {
        return v.built_in(pointer);
    }
    let (block, member) = Chain::of(v, inst)?.steps(v).find_map(|(ty, member)| Some((ty.id, member?)))?;
    v.member_decoration(block, member, Decoration::BuiltIn).map(Decorated::value)
}
