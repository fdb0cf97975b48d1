//! Finding many scripts, sharing them between machines, and running them side by side.

use std::{
    collections::BTreeMap,
    io,
    path::PathBuf,
    str::FromStr,
    sync::{
        atomic::{AtomicUsize, Ordering},
        mpsc,
    },
};

use walkdir::WalkDir;

/// Each of `paths` that is a file, and the files that `wanted` takes under each that is a folder,
/// sorted by name.
///
/// # Errors
///
/// If a path does not exist or a folder cannot be read.
pub fn find_files(
    paths: &[PathBuf],
    wanted: &dyn Fn(&std::path::Path) -> bool,
) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        for entry in WalkDir::new(path).follow_links(true).sort_by_file_name() {
            match entry {
                Ok(entry) if entry.file_type().is_dir() => {}
                Ok(entry) if entry.depth() == 0 || wanted(entry.path()) => {
                    files.push(entry.into_path())
                }
                Ok(_) => {}
                // A dangling link, such as an editor's lock, is no reason to run nothing.
                Err(error)
                    if error.depth() > 0
                        && error
                            .io_error()
                            .is_some_and(|cause| cause.kind() == io::ErrorKind::NotFound) =>
                {
                    files.extend(error.path().filter(|path| wanted(path)).map(Into::into));
                }
                Err(error) => return Err(error.into()),
            }
        }
    }
    Ok(files)
}

/// [`find_files`] for `.amber` files.
pub fn find_scripts(paths: &[PathBuf]) -> io::Result<Vec<PathBuf>> {
    find_files(paths, &|path| {
        path.extension()
            .is_some_and(|end| end.eq_ignore_ascii_case("amber"))
    })
}

/// One of several equal shares of a suite, written `I/N` with `I` from 1 to `N`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    index: usize,
    count: usize,
}

impl Shard {
    /// Every `N`th item, so that slow neighbours are spread over the shards.
    pub fn select<T>(self, items: Vec<T>) -> Vec<T> {
        items
            .into_iter()
            .skip(self.index - 1)
            .step_by(self.count)
            .collect()
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.split_once('/')
            .and_then(|(index, count)| {
                Some(Self {
                    index: index.parse().ok()?,
                    count: count.parse().ok()?,
                })
            })
            .filter(|shard| (1..=shard.count).contains(&shard.index))
            .ok_or_else(|| "a shard is I/N with I from 1 to N, such as 2/4".into())
    }
}

/// Shares `items` between `workers`, each on a thread of its own, and hands the results to
/// `report` in the order of the items.
pub fn run_in_order<Item: Sync, Worker: Send, Done: Send>(
    items: &[Item],
    workers: &mut [Worker],
    work: impl Fn(&mut Worker, &Item) -> Done + Sync,
    mut report: impl FnMut(Done),
) {
    if let [worker] = workers {
        return items.iter().for_each(|item| report(work(worker, item)));
    }
    let next = AtomicUsize::new(0);
    let (sender, receiver) = mpsc::channel();
    std::thread::scope(|scope| {
        for worker in workers {
            let (sender, next, work) = (sender.clone(), &next, &work);
            scope.spawn(move || {
                loop {
                    let index = next.fetch_add(1, Ordering::Relaxed);
                    let Some(item) = items.get(index) else { break };
                    if sender.send((index, work(worker, item))).is_err() {
                        break;
                    }
                }
            });
        }
        drop(sender);
        let (mut early, mut due) = (BTreeMap::new(), 0);
        for (index, done) in receiver {
            early.insert(index, done);
            while let Some(done) = early.remove(&due) {
                report(done);
                due += 1;
            }
        }
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shards_cover_every_item_once() {
        let shard = |text: &str| {
            text.parse::<Shard>()
                .map(|shard| shard.select((0..7).collect()))
        };
        assert_eq!(shard("1/3"), Ok(vec![0, 3, 6]));
        assert_eq!(shard("2/3"), Ok(vec![1, 4]));
        assert_eq!(shard("3/3"), Ok(vec![2, 5]));
        assert!(
            ["0/3", "4/3", "1/0", "1"]
                .into_iter()
                .all(|text| shard(text).is_err())
        );
    }

    #[test]
    fn results_come_in_order() {
        let items: Vec<u32> = (0..500).collect();
        let mut results = Vec::new();
        run_in_order(
            &items,
            &mut [(); 4],
            |(), &item| item,
            |done| results.push(done),
        );
        assert_eq!(results, items);
    }
}
