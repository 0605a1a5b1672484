//! Runs a pass of the client's. What it leaves is checked as the input was, so our passes can trust it as far.

use std::borrow::Cow;
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::Editor;
use crate::edit::handles::localize_sampled_images;
use crate::ir::{Ir, Nops};
use crate::optimizer::load;
use crate::passes::Run;
use crate::passes::finish::{PhiOrder, finish};
use crate::passes::interface::lists;
use crate::{Error, ErrorKind, Result};

/// Why a pass of yours failed: an [`Error`] of the editor's, another error, or a message, as from `"no luck".into()`.
pub type PassError = Box<dyn std::error::Error + Send + Sync>;

type OnEditor = dyn Fn(&mut Editor<'_>) -> Result<(), PassError> + Send + Sync;
type OnWords = dyn Fn(&[u32]) -> Result<Vec<u32>, PassError> + Send + Sync;

enum Callback {
    OnEditor(Box<OnEditor>),
    OnWords(Box<OnWords>),
}

pub(crate) struct CustomPass {
    pub name: Cow<'static, str>,
    callback: Callback,
}

impl CustomPass {
    pub fn on_editor(name: Cow<'static, str>, callback: Box<OnEditor>) -> CustomPass {
        CustomPass { name, callback: Callback::OnEditor(callback) }
    }

    pub fn on_words(name: Cow<'static, str>, callback: Box<OnWords>) -> CustomPass {
        CustomPass { name, callback: Callback::OnWords(callback) }
    }

    /// Leaves the module settled.
    pub fn run(&self, ir: &mut Ir, run: &Run, phi_order: &mut PhiOrder) -> Result<()> {
        let reload = |ir: &mut Ir, words: &[u32]| {
            ir.take_over(load(words, run.env, run.options).map_err(|error| error.after(&self.name))?);
            Ok(())
        };
        match &self.callback {
            Callback::OnWords(callback) => {
                let input = ir.write(Nops::Skip);
                let output = self.call(|| callback(&input))?;
                if output == input { Ok(()) } else { reload(ir, &output) }
            }
            Callback::OnEditor(callback) => {
                let edits = ir.edits();
                self.call(|| callback(&mut Editor::new(ir)))?;
                if ir.edits() == edits {
                    return Ok(());
                }
                ir.settle()?;
                lists::complete(ir);
                localize_sampled_images(ir);
                ir.settle()?;
                let words = ir.write(Nops::Skip);
                reload(ir, &words)?;
                finish(ir, phi_order)
            }
        }
    }

    /// The module is dropped after any failure, so a panic leaves nothing half done.
    fn call<T>(&self, callback: impl FnOnce() -> Result<T, PassError>) -> Result<T> {
        let (kind, why) = match catch_unwind(AssertUnwindSafe(callback)) {
            Ok(Ok(value)) => return Ok(value),
            Ok(Err(error)) => {
                (error.downcast_ref::<Error>().map_or(ErrorKind::Internal, Error::kind), error.to_string())
            }
            Err(payload) => {
                let owned = payload.downcast_ref::<String>().map(String::as_str);
                let cause = owned.or_else(|| payload.downcast_ref::<&str>().copied()).unwrap_or("no message");
                (ErrorKind::Internal, format!("it panicked: {cause}"))
            }
        };
        Err(Error::new(kind, format!("{}: {why}", self.name)))
    }
}
