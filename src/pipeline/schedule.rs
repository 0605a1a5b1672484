//! From flags to a list of passes.

use std::borrow::Cow;
use std::sync::Arc;

use super::driver::Goal;
use super::flags::{Body, EngineAction, PASSES, PassInfo, Settings};
use crate::editor::CustomPass;
use crate::error::{Error, ErrorKind, Result};

/// A pass in an optimizer's list. It is small, as clients make a list for each shader.
#[derive(Clone)]
pub struct Pass {
    /// Of the table. It means nothing for a custom pass.
    pub(super) row: u8,
    pub(super) job: Option<Arc<Job>>,
    pub preserve_interface: bool,
}

/// What a pass does, where its row does not say.
pub(super) enum Job {
    WithArgument(EngineAction),
    Custom(CustomPass),
}

impl Pass {
    fn custom(&self) -> Option<&CustomPass> {
        if let Some(Job::Custom(custom)) = self.job.as_deref() { Some(custom) } else { None }
    }

    pub fn name(&self) -> &str {
        self.custom().map_or_else(|| PASSES[usize::from(self.row)].flag, |custom| &custom.name)
    }

    /// The same, but for a pass from C, whose name lasts only as long as it does.
    pub fn static_name(&self) -> &'static str {
        match self.custom().map(|custom| &custom.name) {
            None => PASSES[usize::from(self.row)].flag,
            Some(&Cow::Borrowed(name)) => name,
            Some(Cow::Owned(_)) => "custom",
        }
    }

    /// `None` for a custom pass.
    pub(super) fn body(&self) -> Option<Body> {
        self.custom().is_none().then(|| PASSES[usize::from(self.row)].body)
    }
}

impl std::fmt::Debug for Pass {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name())
    }
}

/// Room for this many passes is small enough to come from an allocator's quickest lists.
const USUAL_LENGTH: usize = 62;
const NO_ROW: u8 = u8::MAX;

/// The rows of the table by the hash of their flag, with open addressing. Clients register anew for each shader.
static ROWS: [u8; 256] = {
    assert!(PASSES.len() < NO_ROW as usize);
    let (mut rows, mut row) = ([NO_ROW; 256], 0);
    while row < PASSES.len() {
        let mut at = hash(PASSES[row].flag);
        while rows[at as usize] != NO_ROW {
            at = at.wrapping_add(1);
        }
        rows[at as usize] = row as u8;
        row += 1;
    }
    rows
};

const fn hash(name: &str) -> u8 {
    let bytes @ [first, .., last] = name.as_bytes() else { return 0 };
    (bytes.len() * 37 + *first as usize * 11 + bytes[bytes.len() / 2] as usize * 5 + *last as usize) as u8
}

fn find_row(name: &str) -> Option<u8> {
    let places = std::iter::successors(Some(hash(name)), |at| Some(at.wrapping_add(1)));
    let mut rows = places.map(|at| ROWS[usize::from(at)]).take_while(|&row| row != NO_ROW);
    rows.find(|&row| PASSES[usize::from(row)].flag == name)
}

#[cold]
fn invalid(message: std::fmt::Arguments) -> Error {
    Error::new(ErrorKind::InvalidValue, message.to_string())
}

/// The passes that flags have named, in order, with their settings.
#[derive(Clone, Debug, Default)]
pub struct Schedule {
    pub passes: Vec<Pass>,
    pub settings: Settings,
    /// For the passes that are added from now on.
    pub preserve_interface: bool,
}

impl Schedule {
    /// Whether `--skip-step` or `--max-steps` has no recipe to act on.
    pub fn has_idle_limits(&self) -> bool {
        let is_limited =
            |pass: &Pass| matches!(pass.body(), Some(Body::Recipe(recipe)) if recipe.goal != Goal::Legality);
        self.settings.limits.are_set() && !self.passes.iter().any(is_limited)
    }

    pub fn add_custom(&mut self, pass: CustomPass) {
        let job = Some(Arc::new(Job::Custom(pass)));
        self.passes.push(Pass { row: 0, job, preserve_interface: self.preserve_interface });
    }

    pub fn add_flag(&mut self, flag: &str) -> Result<()> {
        if self.passes.capacity() == 0 {
            self.passes.reserve(USUAL_LENGTH);
        }
        let body = match flag {
            "-O" | "-Os" => &flag[1..],
            _ => flag.strip_prefix("--").filter(|body| !body.starts_with('O')).unwrap_or_default(),
        };
        let with_argument = || body.split_once('=').and_then(|(name, text)| Some((find_row(name)?, text)));
        let Some((row, text)) = find_row(body).map(|row| (row, "")).or_else(with_argument) else {
            return Err(invalid(format_args!("unknown flag '{flag}': a pass is -O, -Os or --name[=argument]")));
        };
        let pass @ PassInfo { flag: name, .. } = &PASSES[usize::from(row)];
        let bad_argument = |why| invalid(format_args!("bad argument '{text}' for --{name}{}: {why}", pass.argument()));
        let bound: Option<EngineAction> = match (pass.body, Some(text).filter(|text| !text.is_empty())) {
            (Body::Setting(set), argument) => return set(&mut self.settings, argument).map_err(bad_argument),
            (Body::WithOptionalArgument(_, parse), argument @ Some(_)) => Some(parse(argument).map_err(bad_argument)?),
            (Body::WithArgument(parse), argument) => {
                let action = parse(argument).map_err(bad_argument)?;
                Some(Arc::new(move |ir, run, _| action(ir, run)))
            }
            (_, None) => None,
            (_, Some(_)) => return Err(invalid(format_args!("--{name} takes no argument, not '{text}'"))),
        };
        let job = bound.map(|action| Arc::new(Job::WithArgument(action)));
        self.passes.push(Pass { row, job, preserve_interface: self.preserve_interface });
        Ok(())
    }
}
