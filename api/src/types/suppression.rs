//! Findings that a user knows of, and wants to hear no more about.

use std::{fmt, str::FromStr};

use super::report::{Finding, FindingKind, SourceLine};

/// Hides the findings of one kind, everywhere or in one place. As text it is `KIND`, `KIND:FILE` or
/// `KIND:FILE:LINE`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Suppression {
    /// The kind.
    pub kind: FindingKind,
    /// The name of a source as findings give it, or the last parts of that path.
    pub file: Option<String>,
    /// A line there. Either line of a race will do.
    pub line: Option<u32>,
}

impl Suppression {
    /// Reads any number of them, between semicolons or line ends.
    pub fn parse_list(text: &str) -> Result<Vec<Self>, String> {
        let items = text.split([';', '\n']).map(str::trim);
        items
            .filter(|item| !item.is_empty())
            .map(str::parse)
            .collect()
    }

    /// Whether it hides a finding.
    pub fn covers(&self, finding: &Finding) -> bool {
        let is_here = |at: &SourceLine| {
            let is_folder = |rest: &str| rest.is_empty() || rest.ends_with(['/', '\\']);
            let is_named = |file: &String| at.file.strip_suffix(file).is_some_and(is_folder);
            self.file.as_ref().is_none_or(is_named) && self.line.is_none_or(|line| line == at.line)
        };
        finding.kind == self.kind && finding.lines.iter().any(is_here)
    }
}

impl FromStr for Suppression {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (kind, place) = text
            .split_once(':')
            .map_or((text, None), |(kind, place)| (kind, Some(place)));
        let numbered = place.and_then(|place| {
            let (file, line) = place.rsplit_once(':')?;
            Some((file, line.parse().ok()?))
        });
        Ok(Self {
            kind: kind.parse()?,
            file: numbered.map(|(file, _)| file).or(place).map(str::to_owned),
            line: numbered.map(|(_, line)| line),
        })
    }
}

impl fmt::Display for Suppression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.kind)?;
        self.file.iter().try_for_each(|file| write!(f, ":{file}"))?;
        self.line.iter().try_for_each(|line| write!(f, ":{line}"))
    }
}
