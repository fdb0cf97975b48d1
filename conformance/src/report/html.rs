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

/// Displays as an HTML page with the failures first.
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
        outcomes.sort_by_key(|outcome| Reverse(outcome.status));
        for Outcome {
            file,
            status,
            message,
            comparisons,
            ..
        } in outcomes
        {
            let open = if status.is_failure() { " open" } else { "" };
            write!(
                f,
                "<details{open}><summary><span class=\"status {status}\">{status}</span> "
            )?;
            writeln!(f, "{}</summary>", Text(file.display()))?;
            if !message.is_empty() {
                writeln!(f, "<pre>{}</pre>", Text(message))?;
            }
            let (agreeing, differing): (Vec<_>, Vec<_>) = comparisons
                .iter()
                .partition(|compared| compared.comparison.agrees());
            differing
                .iter()
                .chain(&agreeing)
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
    write!(
        f,
        "<h2>{} <small>{} of {} differ",
        Text(name),
        comparison.different,
        comparison.elements
    )?;
    if comparison.different > 0 && comparison.allowed > 0 {
        write!(f, ", and {} may", comparison.allowed)?;
    }
    writeln!(f, "</small></h2>")?;
    if !pictures.is_empty() {
        writeln!(f, "<div class=\"pictures\">")?;
        for (png, caption) in pictures.iter().zip(["soft", "wgpu", "difference"]) {
            let png = Base64Display::new(png, &STANDARD);
            write!(
                f,
                "<figure><img alt=\"{caption}\" src=\"data:image/png;base64,{png}\">"
            )?;
            writeln!(f, "<figcaption>{caption}</figcaption></figure>")?;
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
