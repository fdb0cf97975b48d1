//! Generates scripts on which the back ends must agree, and shrinks those on which they do not.
//!
//! A case is an AmberScript text, so a difference is saved as a file that `isogfx compare` replays.
//! Each kind of case has a module here, which turns a random tree (see `gene`) into that text.

mod draw;
mod gene;
mod image;
mod kernel;
mod layout;
mod program;
mod sampling;
mod storage;
mod types;

use std::{
    fmt, fs,
    path::{Path, PathBuf},
    str::FromStr,
};

use isogfx_api::{Device, Features};
use isogfx_compare::Tolerance;
use proptest::{
    strategy::{Strategy, ValueTree},
    test_runner::{Config, RngAlgorithm, TestRng, TestRunner},
};
use xxhash_rust::xxh3::xxh3_128_with_seed;

use self::gene::{Dice, Gene};
pub use self::kernel::{Kernel, KernelBuffer, Reference};
use crate::{
    KeepPictures, Outcome, Script, Status,
    run::{Keep, run_script},
};

/// How many smaller scripts are tried before a difference is reported as it is.
const MAX_SHRINK_RUNS: usize = 200;

/// What a case exercises.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Arithmetic, control flow, calls, aggregates, shared memory and atomics.
    Program,
    /// Block layouts and bindings.
    Layout,
    /// Texture functions, with every format, shape and sampler state.
    Sampling,
    /// Storage images and texel buffers.
    Storage,
    /// Topologies, stages, target formats, and raster, depth, stencil and blend state.
    Draw,
}

impl Kind {
    /// Every kind.
    pub const ALL: [Self; 5] = [
        Self::Program,
        Self::Layout,
        Self::Sampling,
        Self::Storage,
        Self::Draw,
    ];

    fn script(self, dice: Dice<'_>, features: Features) -> String {
        match self {
            Self::Program => program::script(dice, features),
            Self::Layout => layout::script(dice, features),
            Self::Sampling => sampling::script(dice, features),
            Self::Storage => storage::script(dice, features),
            Self::Draw => draw::script(dice, features),
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["program", "layout", "sampling", "storage", "draw"][*self as usize])
    }
}

impl FromStr for Kind {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let names = Self::ALL.map(|kind| kind.to_string());
        let position = names.iter().position(|known| known == name);
        position
            .map(|index| Self::ALL[index])
            .ok_or_else(|| format!("the kinds are {}", names.join(", ")))
    }
}

/// One generated script. On devices with the same features it is always the same one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Case {
    /// What it exercises.
    pub kind: Kind,
    /// The seed of the run.
    pub seed: u64,
    /// Its position in the run.
    pub index: u64,
}

/// What came of a [`Case`].
#[derive(Clone, Debug)]
pub struct Verdict {
    /// How its script fared. The `file` is a name to save that under.
    pub outcome: Outcome,
    /// Its script, as small as it could be made if it failed.
    pub script: String,
    /// Whether the [`Reference`] ran it too.
    pub has_reference: bool,
}

/// Runs cases on two devices, and on a reference if there is one.
pub struct Fuzzer<'a> {
    /// A `soft` device and a `wgpu` device.
    pub devices: [Device; 2],
    /// Another compiler, for the cases that are one dispatch over plain buffers.
    pub reference: Option<&'a dyn Reference>,
    /// Where each script is written before it runs, so that it outlives a driver that crashes.
    pub journal: PathBuf,
}

impl Case {
    fn genes(self) -> impl ValueTree<Value = Gene> {
        let key = xxh3_128_with_seed(&self.index.to_le_bytes(), self.seed).to_le_bytes();
        let random = TestRng::from_seed(RngAlgorithm::XorShift, &key);
        let mut runner = TestRunner::new_with_rng(Config::default(), random);
        Gene::strategy()
            .new_tree(&mut runner)
            .expect("the strategy rejects nothing")
    }

    fn script(self, gene: &Gene, features: Features) -> String {
        format!("#!amber\n{}", self.kind.script(gene.dice(), features))
    }

    /// What `judge` says of the case's script or, if that fails, of the smallest that fails alike.
    fn shrink(self, features: Features, judge: impl Fn(&str) -> Verdict) -> Verdict {
        let mut genes = self.genes();
        let mut failing = self.script(&genes.current(), features);
        let mut smallest = judge(&failing);
        let (status, mut runs) = (smallest.outcome.status, 0);
        let mut has_more = status.is_failure() && genes.simplify();
        while has_more && runs < MAX_SHRINK_RUNS {
            // Most nodes of a tree leave no mark on its script, and pruning those needs no run.
            let script = self.script(&genes.current(), features);
            if script != failing {
                runs += 1;
                let verdict = judge(&script);
                if verdict.outcome.status != status {
                    has_more = genes.complicate();
                    continue;
                }
                (failing, smallest) = (script, verdict);
            }
            has_more = genes.simplify();
        }
        smallest
    }
}

impl Fuzzer<'_> {
    /// Runs a case, and shrinks it if it fails.
    pub fn run(&self, case: Case) -> Verdict {
        let features = self.devices[0].info().features & self.devices[1].info().features;
        let name = format!("{}-{}-{}.amber", case.kind, case.seed, case.index);
        case.shrink(features, |script| self.judge(script, name.as_ref()))
    }

    fn judge(&self, text: &str, name: &Path) -> Verdict {
        let mut verdict = Verdict {
            outcome: Outcome::new(name, Status::Pass, ""),
            script: text.into(),
            has_reference: false,
        };
        if let Err(error) = fs::write(&self.journal, text) {
            verdict.outcome.add(
                Status::Error,
                format!("cannot write {}: {error}", self.journal.display()),
            );
            return verdict;
        }
        let script = match Script::parse(text, name) {
            Ok(script) => script,
            Err(error) => {
                verdict.outcome.add_error(&error);
                return verdict;
            }
        };
        let outcomes = self
            .devices
            .each_ref()
            .map(|device| run_script(&script, device, Keep::Resources));
        let ours = outcomes[0].resources.clone().unwrap_or_default();
        verdict.outcome = Outcome {
            file: name.into(),
            ..Outcome::of_both(outcomes, &Tolerance::DEFAULT, KeepPictures::Never, None)
        };
        if let Some(reference) = self.reference.filter(|_| !ours.is_empty()) {
            kernel::consult(reference, &script, &ours, &mut verdict);
        }
        verdict
    }
}

#[cfg(test)]
mod tests {
    use isogfx_shader::Shader;

    use super::*;

    #[test]
    fn every_case_parses_and_compiles() {
        for (index, kind) in (0..300).zip(Kind::ALL.into_iter().cycle()) {
            let case = Case {
                kind,
                seed: 0,
                index,
            };
            let text = case.script(&case.genes().current(), Features::all());
            let script = Script::parse(&text, "case".as_ref())
                .unwrap_or_else(|error| panic!("{error}\n{text}"));
            for shader in &script.shaders {
                Shader::parse(&shader.source).unwrap();
            }
        }
    }

    #[test]
    fn a_failing_case_shrinks_to_its_cause() {
        let judge = |script: &str| Verdict {
            outcome: Outcome::new(
                "case".as_ref(),
                if script.contains("switch") {
                    Status::Fail
                } else {
                    Status::Pass
                },
                "",
            ),
            script: script.into(),
            has_reference: false,
        };
        let (mut before, mut after) = (0, 0);
        for case in (0..12).map(|index| Case {
            kind: Kind::Program,
            seed: 0,
            index,
        }) {
            let verdict = case.shrink(Features::empty(), judge);
            if verdict.outcome.status == Status::Fail {
                assert_eq!(
                    verdict.script.matches("switch").count(),
                    1,
                    "{}",
                    verdict.script
                );
                before += case
                    .script(&case.genes().current(), Features::empty())
                    .len();
                after += verdict.script.len();
            }
        }
        assert!(after * 2 < before, "{before} bytes shrank to {after}");
    }
}
