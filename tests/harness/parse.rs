//! Splits a fixture into its assembly text and its cases.

#[derive(Clone, Copy)]
pub struct Directive<'a> {
    pub name: &'a str,
    pub value: &'a str,
    /// From 1.
    pub line: usize,
    /// Whether it stands before the first `case`.
    pub shared: bool,
}

pub struct Case<'a> {
    pub name: &'a str,
    /// The shared ones first.
    pub directives: Vec<Directive<'a>>,
}

impl<'a> Case<'a> {
    pub fn all(&self, name: &str) -> impl Iterator<Item = &'a str> {
        self.directives.iter().filter(move |directive| directive.name == name).map(|directive| directive.value)
    }

    /// The directive among `names` that holds: the case's own, or else the shared one.
    pub fn one(&self, names: &[&str]) -> Result<Option<Directive<'a>>, String> {
        let found: Vec<_> = self.directives.iter().filter(|directive| names.contains(&directive.name)).collect();
        match found.windows(2).find(|pair| pair[0].shared == pair[1].shared) {
            Some(pair) => Err(format!("line {}: a second '{}' needs a case of its own", pair[1].line, pair[1].name)),
            None => Ok(found.last().copied().copied()),
        }
    }
}

pub fn cases(file: &str) -> Vec<Case<'_>> {
    let mut shared = Vec::new();
    let mut cases: Vec<Case> = Vec::new();
    for (index, line) in file.lines().enumerate() {
        let Some(comment) = line.trim_end().strip_prefix("; ") else { continue };
        let Some((name, value)) = comment.split_once(':').or((comment == "valid").then_some((comment, ""))) else {
            continue;
        };
        if name.is_empty() || !name.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-') {
            continue;
        }
        let directive = Directive { name, value: value.trim(), line: index + 1, shared: cases.is_empty() };
        if name == "case" {
            cases.push(Case { name: directive.value, directives: shared.clone() });
        } else {
            cases.last_mut().map_or(&mut shared, |case| &mut case.directives).push(directive);
        }
    }
    if cases.is_empty() { vec![Case { name: "", directives: shared }] } else { cases }
}

/// The file without its comments and carriage returns. Lines keep their numbers.
pub fn assembly(file: &str) -> String {
    let (mut quoted, mut escaped, mut comment) = (false, false, false);
    let keep = |&c: &char| {
        comment = c != '\n' && (comment || (c == ';' && !quoted));
        quoted ^= c == '"' && !comment && !escaped;
        escaped = c == '\\' && !comment && !escaped;
        !comment && c != '\r'
    };
    file.chars().filter(keep).collect()
}

/// A word that does not start with a dash continues the flag before it. Double quotes are dropped.
pub fn flags(run: &str) -> Vec<String> {
    let mut flags: Vec<String> = Vec::new();
    for word in run.replace('"', "").split_whitespace() {
        match flags.last_mut() {
            Some(last) if !word.starts_with('-') => *last += &format!(" {word}"),
            _ => flags.push(word.into()),
        }
    }
    flags
}
