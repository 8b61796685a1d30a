//! What the executor is built from: the real things, or stand-ins that loom can see into.

#[cfg(all(test, hecaton_loom))]
pub(super) use modelled::*;
#[cfg(not(all(test, hecaton_loom)))]
pub(super) use real::*;

#[cfg(not(all(test, hecaton_loom)))]
mod real {
    pub use std::hint::spin_loop;
    pub use std::sync::atomic::{AtomicU32, AtomicU64, fence};

    pub use crossbeam_deque::{Injector, Stealer, Worker};
    pub use crossbeam_queue::ArrayQueue;
    pub use rayon::join;
}

#[cfg(all(test, hecaton_loom))]
mod modelled {
    use std::collections::VecDeque;
    use std::sync::Arc;
    use std::sync::atomic::Ordering::Relaxed;

    use crossbeam_deque::Steal;
    pub use loom::hint::spin_loop;
    use loom::sync::Mutex;
    pub use loom::sync::atomic::{AtomicU32, AtomicU64, fence};

    /// One locked queue stands in for each of crossbeam's.
    pub struct Queue<T>(Arc<Mutex<VecDeque<T>>>);
    pub type Injector<T> = Queue<T>;
    pub type Stealer<T> = Queue<T>;
    pub type Worker<T> = Queue<T>;

    impl<T> Queue<T> {
        pub fn new() -> Self {
            Self(Arc::new(Mutex::new(VecDeque::new())))
        }

        pub fn new_lifo() -> Self {
            Self::new()
        }

        pub fn stealer(&self) -> Self {
            Self(self.0.clone())
        }

        pub fn push(&self, item: T) {
            self.0.lock().unwrap().push_back(item);
        }

        pub fn pop(&self) -> Option<T> {
            self.0.lock().unwrap().pop_back()
        }

        pub fn steal(&self) -> Steal<T> {
            self.0.lock().unwrap().pop_front().map_or(Steal::Empty, Steal::Success)
        }
    }

    /// It finds itself empty without the lock, whose ordering would hide a missing fence.
    pub struct ArrayQueue<T>(Queue<T>, AtomicU32);

    impl<T> ArrayQueue<T> {
        pub fn new(_capacity: usize) -> Self {
            Self(Queue::new(), AtomicU32::new(0))
        }

        pub fn push(&self, item: T) -> Result<(), T> {
            let mut items = self.0.0.lock().unwrap();
            items.push_back(item);
            self.1.store(items.len() as u32, Relaxed);
            Ok(())
        }

        pub fn pop(&self) -> Option<T> {
            let mut items = (self.1.load(Relaxed) > 0).then(|| self.0.0.lock().unwrap())?;
            self.1.store(items.len().saturating_sub(1) as u32, Relaxed);
            items.pop_back()
        }
    }

    #[expect(unsafe_code, reason = "loom has no scoped threads")]
    pub fn join<'a>(here: impl FnOnce(), elsewhere: impl FnOnce() + Send + 'a) {
        let elsewhere: Box<dyn FnOnce() + Send + 'a> = Box::new(elsewhere);
        // SAFETY: the thread is joined before what it borrows goes away.
        let elsewhere: Box<dyn FnOnce() + Send> = unsafe { std::mem::transmute(elsewhere) };
        let thread = loom::thread::spawn(elsewhere);
        here();
        thread.join().unwrap();
    }
}
