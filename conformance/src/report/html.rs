//! One self-contained page that shows where two devices differ.

use std::{cmp::Reverse, fmt};

use base64::{display::Base64Display, engine::general_purpose::STANDARD};

use super::{Text, summary};
use crate::{Compared, Outcome};

const HEAD: &str = concat!(
    "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n",
    "<meta name=\"viewport\" content=\"width=device-width\">\n",
    "<title>isogfx compare</title>\n<style>\n",
    include_str!("page.css"),
    "</style>"
);

/// The title of each picture of an image, and what follows it.
const CAPTIONS: [(&str, &str); 3] = [
    ("soft", ""),
    ("wgpu", ""),
    (
        "difference",
        ": <span class=\"mark wrong\"></span> wrong <span class=\"mark unstable\"></span> unstable",
    ),
];

/// Displays as an HTML page with the failures first, and the passes with unstable values before the others.
#[derive(Clone, Copy, Debug)]
pub struct Html<'a> {
    /// The scripts that were compared.
    pub outcomes: &'a [Outcome],
    /// The names of the `soft` device and of the `wgpu` one.
    pub devices: &'a [String; 2],
}

impl fmt::Display for Html<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [soft, wgpu] = self.devices.each_ref().map(Text);
        writeln!(
            f,
            "{HEAD}\n<h1>isogfx compare: {}</h1>",
            summary(self.outcomes)
        )?;
        writeln!(f, "<p>soft is {soft}<br>wgpu is {wgpu}</p>")?;
        let mut outcomes: Vec<_> = self.outcomes.iter().collect();
        outcomes.sort_by_key(|outcome| Reverse((outcome.status, outcome.is_excused())));
        for outcome in outcomes {
            let Outcome {
                file,
                status,
                message,
                comparisons,
                ..
            } = outcome;
            let open = if status.is_failure() { " open" } else { "" };
            write!(
                f,
                "<details{open}><summary><span class=\"status {status}\">{status}</span> "
            )?;
            let note = if outcome.is_excused() {
                " <small>has unstable values</small>"
            } else {
                ""
            };
            writeln!(f, "{}{note}</summary>", Text(file.display()))?;
            if !message.is_empty() {
                writeln!(f, "<pre>{}</pre>", Text(message))?;
            }
            let mut comparisons: Vec<_> = comparisons.iter().collect();
            comparisons
                .sort_by_key(|it| (it.comparison.agrees(), it.comparison.unstable.is_empty()));
            comparisons
                .iter()
                .try_for_each(|compared| resource(f, compared))?;
            writeln!(f, "</details>")?;
        }
        writeln!(f, "</html>")
    }
}

fn resource(f: &mut fmt::Formatter<'_>, compared: &Compared) -> fmt::Result {
    let Compared {
        name,
        comparison,
        pictures,
    } = compared;
    writeln!(
        f,
        "<h2>{} <small>{}</small></h2>",
        Text(name),
        comparison.counts()
    )?;
    if !pictures.is_empty() {
        writeln!(f, "<div class=\"pictures\">")?;
        for (png, (title, legend)) in pictures.iter().zip(CAPTIONS) {
            let png = Base64Display::new(png, &STANDARD);
            write!(
                f,
                "<figure><img alt=\"{title}\" src=\"data:image/png;base64,{png}\">"
            )?;
            writeln!(f, "<figcaption>{title}{legend}</figcaption></figure>")?;
        }
        writeln!(f, "</div>")?;
    }
    if comparison.agrees() {
        return Ok(());
    }
    writeln!(f, "<table><tr><th>where<th>soft<th>wgpu")?;
    for mismatch in &comparison.first {
        let [soft, wgpu] = mismatch.values.each_ref().map(Text);
        writeln!(f, "<tr><td>{}<td>{soft}<td>{wgpu}", mismatch.place)?;
    }
    writeln!(f, "</table>")
}
