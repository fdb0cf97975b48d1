//! Outcomes as files for people and for CI systems.

mod html;
mod junit;

use std::fmt::{self, Write};

pub use html::Html;
pub use junit::Junit;

use crate::{Outcome, Status};

/// How many outcomes have each status: `3 pass, 1 fail`.
pub fn summary(outcomes: &[Outcome]) -> String {
    let counts = Status::ALL.map(|status| (count(outcomes, status), status));
    let counts = counts
        .iter()
        .filter(|&&(count, status)| count > 0 || status == Status::Pass);
    counts
        .map(|(count, status)| format!("{count} {status}"))
        .collect::<Vec<_>>()
        .join(", ")
}

fn count(outcomes: &[Outcome], status: Status) -> usize {
    outcomes
        .iter()
        .filter(|outcome| outcome.status == status)
        .count()
}

/// Shows its content as text in HTML or XML, in an attribute too.
struct Text<T>(T);

impl<T: fmt::Display> fmt::Display for Text<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.to_string().chars().try_for_each(|c| match c {
            '<' | '>' | '&' | '"' | '\'' => write!(f, "&#{};", u32::from(c)),
            '\n' | '\t' => f.write_char(c),
            // XML has no way to write these.
            '\0'..' ' | '\u{fffe}' | '\u{ffff}' => f.write_char(char::REPLACEMENT_CHARACTER),
            _ => f.write_char(c),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outcomes() -> [Outcome; 2] {
        [
            Outcome::new("good.amber".as_ref(), Status::Pass, ""),
            Outcome::new(
                "<b>\"bad\".amber".as_ref(),
                Status::Fail,
                "<script>\x07 & more",
            ),
        ]
    }

    #[test]
    fn names_from_users_stay_text() {
        let devices = ["<i>".to_owned(), "gpu".to_owned()];
        let html = Html {
            outcomes: &outcomes(),
            devices: &devices,
        }
        .to_string();
        let junit = Junit {
            name: "<i>",
            outcomes: &outcomes(),
        }
        .to_string();
        for report in [html, junit] {
            assert!(
                ["<b>", "<i>", "<script>", "\x07"]
                    .iter()
                    .all(|raw| !report.contains(raw))
            );
            assert!(
                report.contains("&#60;b&#62;&#34;bad&#34;.amber"),
                "{report}"
            );
        }
    }

    #[test]
    fn the_page_puts_failures_first() {
        let html = Html {
            outcomes: &outcomes(),
            devices: &Default::default(),
        }
        .to_string();
        assert!(html.find("bad").unwrap() < html.find("good.amber").unwrap());
    }

    #[test]
    fn junit_counts_each_status() {
        let junit = Junit {
            name: "run",
            outcomes: &outcomes(),
        }
        .to_string();
        assert!(
            junit.contains(r#"tests="2" failures="1" errors="0" skipped="0""#),
            "{junit}"
        );
    }
}
