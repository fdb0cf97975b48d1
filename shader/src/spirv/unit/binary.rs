//! Words, instructions and their operands.

use spirv::Op;

use crate::spirv::{Result, ensure, limits::MAX_MODULE_BYTES};

const HEADER_WORDS: usize = 5;

/// An opcode, and where its operands lie among the module's words.
#[derive(Clone, Copy)]
pub struct Instruction {
    pub op: Op,
    start: u32,
    end: u32,
}

impl Instruction {
    pub fn operands(self, words: &[u32]) -> Operands<'_> {
        Operands(&words[self.start as usize..self.end as usize])
    }
}

/// The words of a module in either byte order, if its header is right.
pub fn words(bytes: &[u8]) -> Result<Vec<u32>> {
    ensure!(
        bytes.len() <= MAX_MODULE_BYTES,
        "the module has more than {MAX_MODULE_BYTES} bytes"
    );
    let (chunks, rest) = bytes.as_chunks();
    let words = chunks.iter().map(|&word| u32::from_le_bytes(word));
    let words: Vec<_> = match words.clone().next() {
        Some(spirv::MAGIC_NUMBER) => words.collect(),
        Some(first) if first.swap_bytes() == spirv::MAGIC_NUMBER => {
            words.map(u32::swap_bytes).collect()
        }
        _ => return Err("this is not SPIR-V: it does not start with 0x07230203".into()),
    };
    ensure!(
        rest.is_empty() && words.len() >= HEADER_WORDS,
        "the module is cut short, at {} bytes",
        bytes.len()
    );
    let [_, major, minor, _] = words[1].to_be_bytes();
    ensure!(
        major == 1 && minor <= 6,
        "SPIR-V {major}.{minor} is not supported, only 1.0 to 1.6"
    );
    Ok(words)
}

/// Splits the words after the header.
pub fn instructions(words: &[u32]) -> Result<Vec<Instruction>> {
    let mut instructions = Vec::with_capacity(words.len() / 4);
    let mut start = HEADER_WORDS;
    while let Some(&first) = words.get(start) {
        let (opcode, length, number) = (first & 0xffff, first >> 16, instructions.len() + 1);
        let end = start + length as usize;
        ensure!(length > 0, "instruction {number} has a length of 0");
        ensure!(
            end <= words.len(),
            "the module is cut short, in instruction {number}"
        );
        let op = Op::from_u32(opcode)
            .ok_or_else(|| format!("instruction {number} has the unknown opcode {opcode}"))?;
        instructions.push(Instruction {
            op,
            start: start as u32 + 1,
            end: end as u32,
        });
        start = end;
    }
    Ok(instructions)
}

/// The operands of an instruction that are yet to be read.
#[derive(Clone, Copy)]
pub struct Operands<'a>(&'a [u32]);

impl Iterator for Operands<'_> {
    type Item = u32;

    fn next(&mut self) -> Option<u32> {
        self.0.split_off_first().copied()
    }
}

impl Operands<'_> {
    pub fn word(&mut self) -> Result<u32> {
        self.next().ok_or_else(|| "an operand is missing".into())
    }

    pub fn words<const N: usize>(&mut self) -> Result<[u32; N]> {
        let mut words = [0; N];
        for word in &mut words {
            *word = self.word()?;
        }
        Ok(words)
    }

    /// The bits of a literal number of this many bytes.
    pub fn number(&mut self, size: u32) -> Result<u64> {
        let low = u64::from(self.word()?);
        Ok(match size {
            8 => low | u64::from(self.word()?) << 32,
            _ => low & ((1 << (8 * size)) - 1),
        })
    }

    /// A value of one of SPIR-V's enumerations.
    pub fn choice<T>(&mut self, what: &str, from_word: fn(u32) -> Option<T>) -> Result<T> {
        let word = self.word()?;
        from_word(word).ok_or_else(|| format!("{word} is no {what}"))
    }

    /// The bytes of a literal string. A long text may be split inside a character.
    pub fn bytes(&mut self) -> Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(4 * self.0.len());
        for word in self {
            for byte in word.to_le_bytes() {
                if byte == 0 {
                    return Ok(bytes);
                }
                bytes.push(byte);
            }
        }
        Err("a string has no end".into())
    }

    pub fn string(&mut self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes()?).into())
    }

    pub fn is_empty(self) -> bool {
        self.0.is_empty()
    }
}
