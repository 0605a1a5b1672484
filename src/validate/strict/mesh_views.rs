//! A mesh shader makes the same primitives for every view, so only their attributes may depend on `ViewIndex`.

use super::call_tree::CallTree;
use super::view_dependence::ViewDependence;
use super::{Chain, built_in_at};
use crate::validate::interface::MESH_EXT;
use crate::validate::prelude::*;

pub fn check(v: &Validator) -> Result<()> {
    if !v.has(Capability::MeshShadingEXT) || !v.has(Capability::MultiView) {
        return Ok(());
    }
    let Some(tree) = CallTree::of(v, MESH_EXT) else { return Ok(()) };
    let pointers = v.global_insts().iter().chain(tree.insts()).map(|inst| inst.result);
    let views = ViewDependence::new(v, &tree, pointers.filter(|&id| built_in_at(v, id) == Some(BuiltIn::ViewIndex)));
    let is_in_indexes = |pointer| {
        use BuiltIn::*;
        let built_in = v.root_of(pointer).and_then(|root| v.built_in(root.result));
        matches!(built_in, Some(PrimitivePointIndicesEXT | PrimitiveLineIndicesEXT | PrimitiveTriangleIndicesEXT))
    };
    for inst in tree.insts() {
        let args = v.args(inst);
        let (ids, vuid, what) = match (inst.op, Chain::of(v, inst)) {
            (Op::SetMeshOutputsEXT, _) => (args, "MeshEXT-07108", "a count of vertices or primitives"),
            (Op::Store, _) if is_in_indexes(args[0]) => {
                (&args[1..2], "MeshEXT-07110", "what a primitive's indexes hold")
            }
            (_, Some(chain)) if is_in_indexes(chain.base) => {
                (chain.indexes, "MeshEXT-07109", "an index into the primitives' indexes")
            }
            (_, Some(chain)) if matches!(v.ty(inst.ty).storage, StorageClass::Workgroup | StorageClass::Private) => {
                (chain.indexes, "MeshEXT-07111", "an index into Workgroup or Private memory")
            }
            _ => continue,
        };
        if let Some(id) = ids.iter().find(|&&id| views.depends(id)) {
            fail!(v, inst, InvalidData[vuid], "in a mesh shader, {what} cannot depend on ViewIndex, as %{id} does");
        }
    }
    Ok(())
}
