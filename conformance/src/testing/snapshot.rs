//! Compares a texture with a PNG file that is kept with the tests.

use std::{
    cell::Cell,
    error::Error,
    fs,
    io::{Cursor, ErrorKind},
    path::{Path, PathBuf},
};

use isogfx_api::{Backend, Format, Numeric, Texture, Variation};
use isogfx_compare::{Dispute, Layout, Notes, Ordered, Tolerance, settle};
use xxhash_rust::xxh3::xxh3_128;

use super::is_switched_on;
use crate::Picture;

/// The notes of a snapshot's PNG file. Stored snapshots have them, so they never change.
const DIGEST_KEYWORD: &str = "Comment";
const RELEASE_KEYWORD: &str = "Software";

const RELEASE: &str = concat!("isogfx ", env!("CARGO_PKG_VERSION"));

/// The one release that did not sign its snapshots.
const FIRST_RELEASE: &str = "isogfx 0.1.0";

const ACCEPT: &str = "to accept it, run the test on soft with UPDATE_SNAPSHOTS=1";

/// Whether `UPDATE_SNAPSHOTS` asks for snapshots to be written instead of checked.
pub fn is_updating_snapshots() -> bool {
    is_switched_on("UPDATE_SNAPSHOTS")
}

/// Asserts that the first level of a texture looks like `tests/snapshots/NAME.png` in the package
/// under test: exactly on `soft`, and within [`Tolerance::DEFAULT`] on a GPU. In a test that runs on
/// each back end, a GPU may also differ in the pixels that are unstable.
///
/// With `UPDATE_SNAPSHOTS=1`, `soft` writes the file instead. The texture needs copy-src.
///
/// # Panics
///
/// If the snapshot is missing or differs. `NAME.new.png` then shows the texture and `NAME.diff.png`
/// the pixels that differ; those of a GPU are `NAME.wgpu.new.png` and `NAME.wgpu.diff.png`.
#[track_caller]
pub fn assert_snapshot(texture: &Texture, name: &str) {
    let package = std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default();
    let taken = Taken {
        name: name.into(),
        snapshot: Snapshot {
            stem: Path::new(&package).join("tests/snapshots").join(name),
            backend: texture.device().backend(),
        },
        rendered: match Rendered::read(texture) {
            Ok(rendered) => rendered,
            Err(error) => panic!("snapshot `{name}`: {error}"),
        },
    };
    match KEPT.take() {
        Some((keeps, mut kept)) => {
            if keeps == Keeps::All || taken.check(&mut |_| None).is_err() {
                kept.push(taken);
            }
            KEPT.set(Some((keeps, kept)));
        }
        None => taken.assert(&mut |_| None),
    }
}

/// Which snapshots are handed to the caller of a test, and so do not fail it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Keeps {
    Failures,
    /// None is checked or written.
    All,
}

thread_local! {
    static KEPT: Cell<Option<(Keeps, Vec<Taken>)>> = const { Cell::new(None) };
}

/// Gives the result of `test`, which must not panic, and the snapshots that it took on this thread.
pub(super) fn keeping<T>(keeps: Keeps, test: impl FnOnce() -> T) -> (T, Vec<Taken>) {
    let outer = KEPT.replace(Some((keeps, Vec::new())));
    let result = test();
    (
        result,
        KEPT.replace(outer)
            .map(|(_, kept)| kept)
            .unwrap_or_default(),
    )
}

/// Gives the pixels of the same picture under a variation, if it can.
type Redraw<'a> = &'a mut dyn FnMut(Variation) -> Option<Vec<u8>>;

/// One call of [`assert_snapshot`].
pub(super) struct Taken {
    pub name: String,
    snapshot: Snapshot,
    rendered: Rendered,
}

impl Taken {
    pub fn rgba(&self) -> &[u8] {
        &self.rendered.picture.rgba
    }

    #[track_caller]
    pub fn assert(&self, redraw: Redraw<'_>) {
        if let Err(error) = self.check(redraw) {
            panic!("snapshot `{}`: {error}", self.name);
        }
    }

    fn check(&self, redraw: Redraw<'_>) -> Result<()> {
        match is_updating_snapshots() {
            true => self.snapshot.update(&self.rendered),
            false => self.snapshot.check(&self.rendered, redraw),
        }
    }
}

type Result<T> = std::result::Result<T, Box<dyn Error>>;

struct Rendered {
    picture: Picture,
    /// A hash of the texels, if they have more to them than the picture shows.
    digest: Option<String>,
}

impl Rendered {
    fn read(texture: &Texture) -> Result<Self> {
        let (layout, texels) = Picture::read_texels(texture)?;
        Self::of(&layout, &texels)
    }

    fn of(layout: &Layout, texels: &[u8]) -> Result<Self> {
        let is_shown_whole = layout.element.values.iter().all(|field| {
            field.bits == 8 && !matches!(field.numeric, Numeric::Snorm | Numeric::Sint)
        });
        Ok(Self {
            picture: Picture::of(layout, texels).ok_or("it is no image")?,
            digest: (!is_shown_whole).then(|| format!("{:032x}", xxh3_128(texels))),
        })
    }

    fn save(&self, path: &Path) -> Result<()> {
        let mut notes = Notes::from([(RELEASE_KEYWORD.into(), RELEASE.into())]);
        notes.extend(
            self.digest
                .clone()
                .map(|digest| (DIGEST_KEYWORD.into(), digest)),
        );
        Ok(self.picture.save(path, &notes)?)
    }
}

struct Snapshot {
    /// The path without `.png`.
    stem: PathBuf,
    backend: Backend,
}

impl Snapshot {
    fn path(&self, ending: &str) -> PathBuf {
        let mut path = self.stem.clone().into_os_string();
        path.push(ending);
        path.into()
    }

    /// The new picture and the difference. Each back end has its own, as tests run side by side.
    fn evidence(&self) -> [PathBuf; 2] {
        ["new", "diff"].map(|kind| match self.backend {
            Backend::Soft => self.path(&format!(".{kind}.png")),
            backend => self.path(&format!(".{backend}.{kind}.png")),
        })
    }

    fn remove_evidence(&self) -> Result<()> {
        for path in self.evidence() {
            match fs::remove_file(path) {
                Err(error) if error.kind() != ErrorKind::NotFound => return Err(error.into()),
                _ => {}
            }
        }
        Ok(())
    }

    /// A GPU's pictures are never the reference, and `soft` may not have written its own yet.
    fn update(&self, rendered: &Rendered) -> Result<()> {
        if self.backend == Backend::Soft {
            rendered.save(&self.path(".png"))?;
        }
        self.remove_evidence()
    }

    fn check(&self, rendered: &Rendered, redraw: Redraw<'_>) -> Result<()> {
        let Some(problem) = self.problem(rendered, redraw)? else {
            return self.remove_evidence();
        };
        let [new, _] = self.evidence();
        rendered.save(&new)?;
        Err(format!("{problem}\nthe new picture is {}\n{ACCEPT}", new.display()).into())
    }

    fn problem(&self, rendered: &Rendered, redraw: Redraw<'_>) -> Result<Option<String>> {
        let path = self.path(".png");
        let (wanted, notes) = match fs::read(&path) {
            Ok(file) => Picture::decode_with_notes(Cursor::new(file))?,
            Err(error) if error.kind() == ErrorKind::NotFound => {
                return Ok(Some(format!("{} does not exist", path.display())));
            }
            Err(error) => return Err(error.into()),
        };
        let Picture {
            width,
            height,
            rgba,
        } = &rendered.picture;
        if (*width, *height) != (wanted.width, wanted.height) {
            return Ok(Some(format!(
                "it is {}x{}, and the texture {width}x{height}",
                wanted.width, wanted.height
            )));
        }

        let is_exact = self.backend == Backend::Soft;
        let tolerance = if is_exact {
            Tolerance::EXACT
        } else {
            Tolerance::DEFAULT
        };
        let layout = Layout::image(Format::Rgba8Unorm, [*width, *height, 1]);
        let mut dispute = [Dispute::new(
            &layout,
            [&wanted.rgba, rgba],
            &tolerance,
            Ordered::Values,
        )];
        settle(&mut dispute, |variation| Some(vec![redraw(variation)?]));
        let comparison = dispute[0].comparison();
        let differs_unseen = is_exact
            && rendered.digest.is_some()
            && notes.get(DIGEST_KEYWORD) != rendered.digest.as_ref();
        let mut problem = if !comparison.agrees() {
            let [_, path] = self.evidence();
            let difference = Picture::difference(&layout, &wanted.rgba, &comparison);
            difference
                .map(|picture| picture.save(&path, &Notes::new()))
                .transpose()?;
            let first = comparison.describe(["the snapshot", self.backend.name()]);
            format!("{first}\nthe difference is {}", path.display())
        } else if differs_unseen {
            "the texels differ beyond what 8 bits show".into()
        } else {
            if !comparison.unstable.is_empty() {
                println!("{}: {}", path.display(), comparison.counts());
            }
            return Ok(None);
        };

        let release = notes
            .get(RELEASE_KEYWORD)
            .map_or(FIRST_RELEASE, String::as_str);
        if release != RELEASE
            && layout
                .compare(&wanted.rgba, rgba, &Tolerance::DEFAULT)
                .agrees()
        {
            problem += &format!(
                "\nthe snapshot is from {release}, and this is {RELEASE}. The pictures agree within the \
                 tolerance of a GPU, so the likely cause is a change in the rounding of soft, as \
                 isogfx's CHANGELOG.md lists them"
            );
        }
        Ok(Some(problem))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn grey(level: u8, digest: Option<&str>) -> Rendered {
        let picture = Picture {
            width: 2,
            height: 2,
            rgba: vec![level; 16],
        };
        Rendered {
            picture,
            digest: digest.map(Into::into),
        }
    }

    #[test]
    fn snapshots_are_exact_on_soft_and_tolerant_on_a_gpu() {
        let scratch = tempfile::tempdir().unwrap();
        let folder = scratch.path().join("snapshots");
        let [soft, gpu] = [Backend::Soft, Backend::Wgpu].map(|backend| Snapshot {
            stem: folder.join("a.b"),
            backend,
        });
        let files = || {
            let names = fs::read_dir(&folder)
                .unwrap()
                .map(|entry| entry.unwrap().file_name().into_string().unwrap());
            names
                .collect::<std::collections::BTreeSet<_>>()
                .into_iter()
                .collect::<Vec<_>>()
        };
        let failure = |snapshot: &Snapshot, rendered| {
            snapshot
                .check(&rendered, &mut |_| None)
                .unwrap_err()
                .to_string()
        };

        gpu.update(&grey(100, None)).unwrap();
        assert!(failure(&soft, grey(100, None)).contains("a.b.png does not exist"));
        assert_eq!(files(), ["a.b.new.png"]);
        soft.update(&grey(100, Some("one"))).unwrap();
        assert_eq!(files(), ["a.b.png"]);

        gpu.check(&grey(103, Some("other")), &mut |_| None).unwrap();
        assert!(failure(&soft, grey(100, Some("other"))).contains("beyond what 8 bits show"));
        assert!(
            failure(&soft, grey(101, None))
                .contains("pixel (0, 0) is 100 100 100 100 on the snapshot")
        );
        assert!(failure(&gpu, grey(104, None)).contains("104 on wgpu"));
        soft.check(&grey(100, Some("one")), &mut |_| None).unwrap();
        assert_eq!(
            files(),
            ["a.b.png", "a.b.wgpu.diff.png", "a.b.wgpu.new.png"]
        );
    }

    /// The two files were written by `assert_snapshot` of isogfx 0.1.0.
    #[test]
    fn a_snapshot_of_an_older_release_opens_and_explains_a_small_difference() {
        let bytes = |red: u8| {
            let layout = Layout::image(Format::Rgba8Unorm, [2, 1, 1]);
            Rendered::of(&layout, &[red, 20, 30, 255, 200, 100, 50, 128]).unwrap()
        };
        let floats = |first: f32| {
            let layout = Layout::image(Format::R32Float, [2, 1, 1]);
            Rendered::of(&layout, bytemuck::cast_slice(&[first, 0.75])).unwrap()
        };
        let cases = [
            (
                &include_bytes!("snapshots-0.1.0/rgba8unorm.png")[..],
                [10, 12, 90].map(bytes),
            ),
            (
                include_bytes!("snapshots-0.1.0/r32float.png"),
                [0.25, 0.25_f32.next_up(), 0.5].map(floats),
            ),
        ];
        for (file, [same, near, far]) in cases {
            let folder = tempfile::tempdir().unwrap();
            let snapshot = Snapshot {
                stem: folder.path().join("old"),
                backend: Backend::Soft,
            };
            fs::write(snapshot.path(".png"), file).unwrap();
            let failure = |rendered| {
                snapshot
                    .check(rendered, &mut |_| None)
                    .unwrap_err()
                    .to_string()
            };

            snapshot.check(&same, &mut |_| None).unwrap();
            let explained = failure(&near);
            assert!(
                explained.contains(&format!("is from isogfx 0.1.0, and this is {RELEASE}.")),
                "{explained}"
            );
            assert!(explained.ends_with(ACCEPT));
            assert!(!failure(&far).contains("is from"));

            snapshot.update(&near).unwrap();
            snapshot.check(&near, &mut |_| None).unwrap();
            assert!(!failure(&same).contains("is from"));
        }
    }
}
