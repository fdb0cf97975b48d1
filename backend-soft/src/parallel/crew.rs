//! The threads that help with jobs.
//!
//! On many cores a job often lasts under a millisecond, and waking its threads takes a good part of
//! that. So a helper looks out for the next job a little before it sleeps, and a job never waits for
//! a helper that has not arrived.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use parking_lot::{Mutex, RwLock};

/// How long a thread polls before it sleeps.
const PATIENCE: Duration = Duration::from_micros(500);
/// Polls between two offers of the core to other threads.
const POLLS_PER_YIELD: u32 = 128;
/// Waking a thread is a system call, so each wakes only this many, and they wake the rest.
const WAKES: usize = 2;

type Work<'a> = &'a (dyn Fn() + Sync);

#[derive(Debug)]
pub struct Crew {
    threads: rayon::ThreadPool,
    /// One for each caller that is being helped.
    posts: Box<[Post]>,
    /// The helpers that are awake or waking, and those of them that have no job.
    awake: AtomicUsize,
    idle: AtomicUsize,
}

/// Where a job is offered.
#[derive(Default)]
#[repr(align(128))]
struct Post {
    in_use: AtomicBool,
    /// How many more helpers it wants.
    vacancies: AtomicUsize,
    /// Each helper holds a read lock while it works.
    work: RwLock<Option<Work<'static>>>,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

impl Crew {
    pub fn start(helpers: usize) -> Result<Arc<Self>, rayon::ThreadPoolBuildError> {
        let builder = rayon::ThreadPoolBuilder::new().num_threads(helpers);
        Ok(Arc::new(Self {
            threads: builder
                .thread_name(|index| format!("isogfx-{index}"))
                .build()?,
            posts: (0..=helpers).map(|_| Post::default()).collect(),
            awake: AtomicUsize::new(0),
            idle: AtomicUsize::new(0),
        }))
    }

    /// Runs `work` on this thread, and on those of up to `helpers` others that arrive before it is
    /// done here. A panic on any of them resumes on this one.
    pub fn run(self: &Arc<Self>, helpers: usize, work: Work<'_>) {
        // With no post left, each core already has a caller.
        let Some(post) = self
            .posts
            .iter()
            .find(|post| !post.in_use.swap(true, SeqCst))
        else {
            return work();
        };
        // SAFETY: only the lifetime changes. Helpers use the reference only under the lock, and it is
        // taken out below, which no panic can skip.
        *post.work.write() = Some(unsafe { std::mem::transmute::<Work<'_>, Work<'static>>(work) });
        post.vacancies.store(helpers, SeqCst);
        post.attempt(&|| {
            self.recruit();
            work();
        });
        post.vacancies.store(0, SeqCst);
        *poll(|| post.work.try_write()).unwrap_or_else(|| post.work.write()) = None;
        let panic = post.panic.lock().take();
        post.in_use.store(false, SeqCst);
        if let Some(payload) = panic {
            resume_unwind(payload);
        }
    }

    fn vacancies(&self) -> usize {
        self.posts
            .iter()
            .map(|post| post.vacancies.load(SeqCst))
            .sum()
    }

    /// Wakes helpers, if the idle ones are too few.
    fn recruit(self: &Arc<Self>) {
        let one_more = |awake| (awake < self.threads.current_num_threads()).then_some(awake + 1);
        for _ in 0..WAKES {
            if self.awake.load(SeqCst) == self.threads.current_num_threads()
                || self.vacancies() <= self.idle.load(SeqCst)
                || self.awake.try_update(SeqCst, SeqCst, one_more).is_err()
            {
                return;
            }
            self.idle.fetch_add(1, SeqCst);
            let crew = self.clone();
            self.threads.spawn(move || crew.help());
        }
    }

    fn help(self: &Arc<Self>) {
        while let Some(post) = poll(|| self.posts.iter().find(|post| post.take_vacancy())) {
            self.idle.fetch_sub(1, SeqCst);
            self.recruit();
            if let Some(offer) = post.work.try_read()
                && let Some(work) = *offer
            {
                post.attempt(work);
            }
            self.idle.fetch_add(1, SeqCst);
        }
        self.idle.fetch_sub(1, SeqCst);
        self.awake.fetch_sub(1, SeqCst);
        // A job that came just now may have counted on this thread.
        self.recruit();
    }
}

impl std::fmt::Debug for Post {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:?} vacancies", self.vacancies)
    }
}

impl Post {
    fn take_vacancy(&self) -> bool {
        let one_less = |vacancies: usize| vacancies.checked_sub(1);
        self.vacancies.try_update(SeqCst, SeqCst, one_less).is_ok()
    }

    fn attempt(&self, work: Work<'_>) {
        if let Err(payload) = catch_unwind(AssertUnwindSafe(work)) {
            self.panic.lock().get_or_insert(payload);
        }
    }
}

/// What `look` finds, unless that takes long.
fn poll<T>(mut look: impl FnMut() -> Option<T>) -> Option<T> {
    let mut start = None;
    loop {
        for _ in 0..POLLS_PER_YIELD {
            if let Some(found) = look() {
                return Some(found);
            }
            std::hint::spin_loop();
        }
        if start.get_or_insert_with(Instant::now).elapsed() > PATIENCE {
            return None;
        }
        std::thread::yield_now();
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use super::*;

    #[test]
    fn every_helper_comes_to_a_job_that_lasts_whether_it_slept_or_not() {
        let crew = Crew::start(7).unwrap();
        for pause in (0..40).map(|step| PATIENCE * step / 20) {
            let (all, came) = (Barrier::new(8), AtomicUsize::new(0));
            crew.run(7, &|| {
                came.fetch_add(1, SeqCst);
                all.wait();
            });
            assert_eq!(came.into_inner(), 8);
            std::thread::sleep(pause);
        }
    }

    #[test]
    fn no_helper_is_still_in_a_job_that_has_returned() {
        let crew = Crew::start(3).unwrap();
        let call = || {
            for _ in 0..2000 {
                let inside = AtomicUsize::new(0);
                crew.run(3, &|| {
                    inside.fetch_add(1, SeqCst);
                    std::thread::yield_now();
                    inside.fetch_sub(1, SeqCst);
                });
                assert_eq!(inside.into_inner(), 0);
            }
        };
        std::thread::scope(|scope| (0..6).for_each(|_| _ = scope.spawn(call)));
    }

    #[test]
    fn a_helpers_panic_reaches_the_caller_and_leaves_the_crew_whole() {
        let (crew, both) = (Crew::start(1).unwrap(), Barrier::new(2));
        let caller = std::thread::current().id();
        let work = || {
            both.wait();
            assert_eq!(std::thread::current().id(), caller);
        };
        assert!(catch_unwind(AssertUnwindSafe(|| crew.run(1, &work))).is_err());
        crew.run(1, &|| _ = both.wait());
    }
}
