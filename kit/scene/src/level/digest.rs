//! A hash that is the same in every build and on every machine.

use std::hash::Hasher;

use siphasher::sip::SipHasher13;

/// Ids are made with it and are saved, so what it computes must never change.
#[derive(Default)]
pub(crate) struct Digest(SipHasher13);

impl Digest {
    pub fn number(mut self, number: u64) -> Self {
        self.0.write(&number.to_le_bytes());
        self
    }

    /// The length goes first, so that two lists do not run together.
    pub fn list<T: bytemuck::NoUninit>(self, items: &[T]) -> Self {
        let mut digest = self.number(items.len() as u64);
        digest.0.write(bytemuck::cast_slice(items));
        digest
    }

    pub fn text(self, text: &str) -> Self {
        self.list(text.as_bytes())
    }

    pub fn finish(self) -> u64 {
        self.0.finish()
    }
}
