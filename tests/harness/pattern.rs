//! The TEXT of a directive, matched against lines.

/// Captured words by name. A later capture hides an earlier one.
pub type Captures<'a> = Vec<(&'a str, &'a str)>;

/// Whether `pattern` matches somewhere in `line`. If so, its captures are added.
pub fn matches<'a>(pattern: &'a str, line: &'a str, captures: &mut Captures<'a>) -> bool {
    (0..=line.len()).filter_map(|at| line.get(at..)).any(|rest| matches_here(pattern, rest, captures))
}

/// The first `[[name]]` that nothing has captured by then.
pub fn unknown_name<'a>(pattern: &'a str, captures: &Captures) -> Option<&'a str> {
    let names = pattern.match_indices("[[").filter_map(|(at, _)| Some((at, pattern[at + 2..].split_once("]]")?.0)));
    let known = |at: usize, name: &str| {
        captures.iter().any(|&(known, _)| known == name) || pattern[..at].contains(&format!("[[{name}:]]"))
    };
    names.filter(|&(at, name)| !name.ends_with(':') && !known(at, name)).map(|(_, name)| name).next()
}

fn matches_here<'a>(mut pattern: &'a str, mut line: &'a str, captures: &mut Captures<'a>) -> bool {
    loop {
        if pattern.is_empty() || pattern == "$" {
            return pattern.is_empty() || line.is_empty();
        }
        if let Some(rest) = pattern.strip_prefix("{{.*}}") {
            return matches(rest, line, captures);
        }
        if let Some((name, rest)) = pattern.strip_prefix("[[").and_then(|rest| rest.split_once("]]")) {
            let (word, after) = line.split_at(line.find(' ').unwrap_or(line.len()));
            let Some(name) = name.strip_suffix(':') else {
                let captured = captures.iter().rfind(|&&(known, _)| known == name);
                return captured.is_some_and(|&(_, captured)| captured == word) && matches_here(rest, after, captures);
            };
            captures.push((name, word));
            let found = !word.is_empty() && matches_here(rest, after, captures);
            captures.truncate(captures.len() - usize::from(!found));
            return found;
        }
        let (mut wanted, mut found) = (pattern.chars(), line.chars());
        if wanted.next() != found.next() {
            return false;
        }
        (pattern, line) = (wanted.as_str(), found.as_str());
    }
}
