//! SPIR-V from the text that a script has for it.

use std::{
    io::{self, Write},
    process::{Command, Output, Stdio},
};

use isogfx_shader::ShaderSource;

use super::ScriptError;

/// What assembly without a `TARGET_ENV` is for. It has every instruction that isogfx reads.
const DEFAULT_ENVIRONMENT: &str = "spv1.6";

/// Has `spirv-as` assemble the shader whose `SHADER` is on `line`.
pub(super) fn assemble(
    source: &ShaderSource,
    environment: Option<&str>,
    line: u32,
) -> Result<Vec<u8>, ScriptError> {
    let output = match run_assembler(&source.text, environment.unwrap_or(DEFAULT_ENVIRONMENT)) {
        Ok(output) => output,
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            return Err(ScriptError {
                is_unsupported: true,
                ..ScriptError::invalid(line, "SPIRV-ASM needs `spirv-as` on the PATH")
            });
        }
        Err(error) => return Err(ScriptError::invalid(line, format!("spirv-as: {error}"))),
    };
    if output.status.success() {
        return Ok(output.stdout);
    }
    // It says `error: LINE: COLUMN: MESSAGE`.
    let report = String::from_utf8_lossy(&output.stderr);
    let report = report.trim().trim_start_matches("error: ");
    let message = match report.splitn(3, ": ").collect::<Vec<_>>()[..] {
        [own_line, _, message] if let Ok(own_line @ 1..) = own_line.parse::<u32>() => {
            format!(
                "{}:{}: {message}",
                source.name,
                source.first_line + own_line - 1
            )
        }
        _ => report.to_owned(),
    };
    Err(ScriptError::invalid(line, format!("spirv-as: {message}")))
}

fn run_assembler(text: &str, environment: &str) -> io::Result<Output> {
    // With the numbers kept, messages name the ids that the script has.
    let mut assembler = Command::new("spirv-as")
        .args([
            "--preserve-numeric-ids",
            "--target-env",
            environment,
            "-o",
            "-",
            "-",
        ])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()?;
    // It reads all its input before it writes. If it ends early, its report says why.
    if let Some(mut input) = assembler.stdin.take() {
        _ = input.write_all(text.as_bytes());
    }
    assembler.wait_with_output()
}

/// The bytes of `SPIRV-HEX`: hexadecimal numbers between blanks or commas. Each is one byte, as in
/// Amber, or each is a word if the first is SPIR-V's magic number.
pub(super) fn decode_hexadecimal(source: &ShaderSource) -> Result<Vec<u8>, ScriptError> {
    let (mut bytes, mut size) = (Vec::new(), 1);
    for (line, text) in (source.first_line..).zip(source.text.lines()) {
        let code = text.split('#').next().unwrap_or_default();
        let words = code.split(|c: char| c.is_whitespace() || c == ',');
        for word in words.filter(|word| !word.is_empty()) {
            let digits = word
                .strip_prefix("0x")
                .or(word.strip_prefix("0X"))
                .unwrap_or(word);
            let number = u32::from_str_radix(digits, 16).ok();
            if bytes.is_empty() && number == Some(0x0723_0203) {
                size = 4;
            }
            let Some(number) = number.filter(|&number| size == 4 || number <= 0xff) else {
                let unit = if size == 4 { "word" } else { "byte" };
                return Err(ScriptError::invalid(
                    line,
                    format!("`{word}` is no hexadecimal {unit}"),
                ));
            };
            bytes.extend(&number.to_le_bytes()[..size]);
        }
    }
    Ok(bytes)
}
