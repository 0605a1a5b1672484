//! The functions that entry points reach, for rules that sum up each function once however many entry points share it.

use crate::support::graph::Search;
use crate::validate::interface::Models;
use crate::validate::prelude::*;

pub struct CallTree<'v> {
    v: &'v Validator<'v>,
    /// Places in `Validator::functions`.
    callees_first: Vec<u32>,
    /// By function, the models of the entry points that reach it.
    models: Vec<Models>,
}

impl<'v> CallTree<'v> {
    /// From the entry points of the `wanted` models, if the module has any.
    pub fn of(v: &'v Validator<'v>, wanted: Models) -> Option<CallTree<'v>> {
        let entries = v.entry_points.iter().filter(|entry| wanted.has(entry.model));
        let roots = entries.filter_map(|entry| Some((v.function(entry.function)?.index, entry.model)));
        roots.clone().next()?;
        let (mut search, mut models) = (Search::default(), vec![Models::NONE; v.functions.len()]);
        search.run(&v.kept.calls, roots.clone().map(|(root, _)| root));
        for (root, model) in roots {
            models[root as usize] = models[root as usize].with(Models::of(&[model]));
        }
        for &caller in search.postorder.iter().rev() {
            for &callee in v.kept.calls.edges(caller) {
                models[callee as usize] = models[callee as usize].with(models[caller as usize]);
            }
        }
        Some(CallTree { v, callees_first: search.postorder, models })
    }

    /// Each comes after those that it calls.
    pub fn functions(&self) -> impl Iterator<Item = &'v Function> {
        self.callees_first.iter().map(|&function| &self.v.functions[function as usize])
    }

    /// The instructions of [`Self::functions`].
    pub fn insts(&self) -> impl Iterator<Item = &'v Inst> {
        self.functions().flat_map(|function| &self.v.insts[function.insts.clone()])
    }

    pub fn models_reaching(&self, inst: &Inst) -> Models {
        self.v.function_of(inst).map_or(Models::NONE, |function| self.models[function.index as usize])
    }
}
