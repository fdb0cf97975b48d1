//! JUnit XML, which CI systems show as test results.

use std::fmt;

use super::{Text, count};
use crate::{Outcome, Status};

/// Displays as a JUnit XML file with one test case for each outcome.
#[derive(Clone, Copy, Debug)]
pub struct Junit<'a> {
    /// The name of the suite.
    pub name: &'a str,
    /// Its test cases.
    pub outcomes: &'a [Outcome],
}

impl fmt::Display for Junit<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, tests) = (Text(self.name), self.outcomes.len());
        let [failures, errors, skipped] =
            [Status::Fail, Status::Error, Status::Skip].map(|status| count(self.outcomes, status));
        let time: f64 = self
            .outcomes
            .iter()
            .map(|outcome| outcome.elapsed.as_secs_f64())
            .sum();
        writeln!(
            f,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>"
        )?;
        writeln!(
            f,
            r#"<testsuite name="{name}" tests="{tests}" failures="{failures}" errors="{errors}" skipped="{skipped}" time="{time:.3}">"#
        )?;
        for outcome in self.outcomes {
            let (file, time) = (Text(outcome.file.display()), outcome.elapsed.as_secs_f64());
            write!(
                f,
                r#"<testcase name="{file}" classname="{name}" time="{time:.3}">"#
            )?;
            let tag = match outcome.status {
                Status::Pass => None,
                Status::Skip => Some("skipped"),
                Status::Fail => Some("failure"),
                Status::Error => Some("error"),
            };
            if let Some(tag) = tag {
                let first_line = Text(outcome.message.lines().next().unwrap_or_default());
                write!(
                    f,
                    r#"<{tag} message="{first_line}">{}</{tag}>"#,
                    Text(&outcome.message)
                )?;
            }
            if !outcome.printed.is_empty() {
                write!(
                    f,
                    "<system-out>{}</system-out>",
                    Text(outcome.printed.join("\n"))
                )?;
            }
            writeln!(f, "</testcase>")?;
        }
        writeln!(f, "</testsuite>\n</testsuites>")
    }
}
