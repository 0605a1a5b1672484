//! Passes of the client's: registering them, and the state of one run.
//!
//! C never gets a real pointer to that state. Its editor or output is a number that is compared with the run in
//! progress on the thread, so one that is kept too long, or taken to another thread, reaches nothing.

use std::borrow::Cow;
use std::cell::Cell;
use std::ffi::{CString, c_char, c_void};
use std::sync::atomic::{AtomicUsize, Ordering};

use rustc_hash::FxHashSet;

use crate::editor::{CustomPass, Editor};
use crate::ffi::boundary::{c_string, module, null, string, update};
use crate::ffi::host::{call_back, guard};
use crate::ffi::pass_list::{Step, spv_optimizer_t};
use crate::{Error, ErrorKind, Result};

/// The module, during one call of a pass and on its thread. At any other time, functions that take it do nothing.
///
/// A function that is misused returns 0, null or false, and the run fails with the reason once the pass has returned.
/// All later calls do nothing, so a pass need not check each.
pub struct spv_hone_editor_t;

/// Where a pass on words puts its result, during one call of the pass and on its thread.
pub struct spv_hone_output_t;

/// A pass that edits the module. The optimizer that is given one owns it from then on.
#[repr(C)]
pub struct spv_hone_pass_t {
    /// Passed to both functions.
    pub user_data: *mut c_void,
    /// Called once in each run, on the thread of that run. It must return, and not jump out or throw.
    pub run: Option<unsafe extern "C" fn(user_data: *mut c_void, editor: *mut spv_hone_editor_t)>,
    /// Called once, when the optimizer is done with the pass. May be null.
    pub release: Option<unsafe extern "C" fn(user_data: *mut c_void)>,
}

/// As `spv_hone_pass_t`, for a pass that takes words and gives words.
#[repr(C)]
pub struct spv_hone_words_pass_t {
    pub user_data: *mut c_void,
    /// `words` last until it returns. If it sets no output, the module stays as it is.
    pub run: Option<
        unsafe extern "C" fn(
            user_data: *mut c_void,
            words: *const u32,
            num_words: usize,
            output: *mut spv_hone_output_t,
        ),
    >,
    pub release: Option<unsafe extern "C" fn(user_data: *mut c_void)>,
}

struct UserData {
    pointer: *mut c_void,
    release: Option<unsafe extern "C" fn(*mut c_void)>,
}

// A client that runs an optimizer on several threads answers for its passes, as for its consumer.
unsafe impl Send for UserData {}
unsafe impl Sync for UserData {}

impl UserData {
    /// A closure that calls this takes the whole struct, and so its duty to release.
    fn pointer(&self) -> *mut c_void {
        self.pointer
    }
}

impl Drop for UserData {
    fn drop(&mut self) {
        if let Some(release) = self.release {
            call_back(|| unsafe { release(self.pointer) });
        }
    }
}

/// The strings that C has been given, which last until the pass returns.
#[derive(Default)]
pub(super) struct Texts(FxHashSet<CString>);

impl Texts {
    pub(super) fn lend(&mut self, text: &str) -> *const c_char {
        let text = c_string(text);
        if !self.0.contains(&text) {
            self.0.insert(text.clone());
        }
        self.0.get(&text).map_or(std::ptr::null(), |kept| kept.as_ptr())
    }
}

/// One call of one pass.
#[derive(Default)]
struct Call<'a, 'm> {
    token: usize,
    editor: Option<&'a mut Editor<'m>>,
    output: Option<Vec<u32>>,
    error: Option<Error>,
    texts: Texts,
}

thread_local! {
    /// The innermost [`Call`] in progress, as a pass may run another optimizer.
    static CURRENT: Cell<*mut c_void> = const { Cell::new(std::ptr::null_mut()) };
}

/// Gives the words that the pass has set, if any.
fn call_pass<T>(editor: Option<&mut Editor<'_>>, run: impl FnOnce(*mut T)) -> Result<Option<Vec<u32>>> {
    static CALLS: AtomicUsize = AtomicUsize::new(0);
    let token = CALLS.fetch_add(1, Ordering::Relaxed) % usize::MAX + 1;
    let mut call = Call { token, editor, ..Call::default() };
    let outer = CURRENT.replace((&raw mut call).cast());
    call_back(|| run(std::ptr::without_provenance_mut(token)));
    CURRENT.set(outer);
    call.error.map_or(Ok(call.output), Err)
}

/// Runs the body of the C function `name`, unless the pass has failed. No client code runs inside `body`.
fn in_call<T>(token: usize, name: &str, body: impl FnOnce(&mut Call<'_, '_>) -> Result<T>) -> Option<T> {
    let call = unsafe { CURRENT.get().cast::<Call<'_, '_>>().as_mut() }.filter(|call| call.error.is_none())?;
    let outcome = if call.token == token { guard(|| body(call)) } else { Err(not_ours()) };
    let in_context = |error: Error| Error::new(error.kind(), format!("spvHone{name}: {error}"));
    outcome.map_err(|error| call.error = Some(in_context(error))).ok()
}

fn not_ours() -> Error {
    Error::new(ErrorKind::InvalidPointer, "its first argument is not the one that this call of the pass was given")
}

/// The body of `spvHone<name>`. `None` after any failure.
pub(super) fn edit<T>(
    editor: *mut spv_hone_editor_t,
    name: &str,
    body: impl FnOnce(&mut Editor<'_>, &mut Texts) -> Result<T>,
) -> Option<T> {
    in_call(editor.addr(), name, |call| body(call.editor.as_deref_mut().ok_or_else(not_ours)?, &mut call.texts))
}

unsafe fn fail(token: usize, name: &str, reason: *const c_char) {
    let reason = in_call(token, name, |_| unsafe { string(reason, "the reason") });
    if let Some(reason) = reason {
        in_call(token, name, |call| {
            call.error = Some(Error::new(ErrorKind::Internal, reason));
            Ok(())
        });
    }
}

unsafe fn pass_name(name: *const c_char) -> Result<Cow<'static, str>> {
    Ok(unsafe { string(name, "the name of a pass") }?.to_owned().into())
}

/// Adds a pass that edits the module. `name` is copied, for reports and messages. Bad arguments make every run fail.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvHoneOptimizerAddEditorPass(
    optimizer: *mut spv_optimizer_t,
    name: *const c_char,
    pass: spv_hone_pass_t,
) {
    let data = UserData { pointer: pass.user_data, release: pass.release };
    let step = || {
        let run = pass.run.ok_or_else(|| null("the function of a pass"))?;
        let callback = move |editor: &mut Editor<'_>| {
            call_pass(Some(editor), |editor| unsafe { run(data.pointer(), editor) })?;
            Ok(())
        };
        Ok(Step::Custom(CustomPass::on_editor(unsafe { pass_name(name) }?, Box::new(callback))))
    };
    unsafe { update(optimizer, |optimizer| optimizer.add_or_defer(step)) }
}

/// As `spvHoneOptimizerAddEditorPass`, for a pass that takes words and gives words.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvHoneOptimizerAddWordsPass(
    optimizer: *mut spv_optimizer_t,
    name: *const c_char,
    pass: spv_hone_words_pass_t,
) {
    let data = UserData { pointer: pass.user_data, release: pass.release };
    let step = || {
        let run = pass.run.ok_or_else(|| null("the function of a pass"))?;
        let callback = move |words: &[u32]| {
            let output = call_pass(None, |output| unsafe { run(data.pointer(), words.as_ptr(), words.len(), output) })?;
            Ok(output.unwrap_or_else(|| words.to_vec()))
        };
        Ok(Step::Custom(CustomPass::on_words(unsafe { pass_name(name) }?, Box::new(callback))))
    };
    unsafe { update(optimizer, |optimizer| optimizer.add_or_defer(step)) }
}

/// Copies the module that the pass has made.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvHoneOutputSetWords(output: *mut spv_hone_output_t, words: *const u32, num_words: usize) {
    in_call(output.addr(), "OutputSetWords", |call| {
        if call.editor.is_some() {
            return Err(not_ours());
        }
        call.output = Some(unsafe { module(words, num_words) }?.into_owned());
        Ok(())
    });
}

/// Makes the run fail with this reason, once the pass has returned.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvHoneOutputFail(output: *mut spv_hone_output_t, reason: *const c_char) {
    unsafe { fail(output.addr(), "OutputFail", reason) }
}

/// Makes the run fail with this reason, once the pass has returned.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvHoneEditorFail(editor: *mut spv_hone_editor_t, reason: *const c_char) {
    unsafe { fail(editor.addr(), "EditorFail", reason) }
}

/// Whether the pass has failed, so that the editor does nothing more.
#[unsafe(no_mangle)]
pub extern "C" fn spvHoneEditorHasFailed(editor: *mut spv_hone_editor_t) -> bool {
    edit(editor, "EditorHasFailed", |_, _| Ok(())).is_none()
}
