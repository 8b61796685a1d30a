//! Buffers for QUIC to own, which come back by themselves once it has dropped them.

use std::collections::VecDeque;

use bytes::BytesMut;

/// Sizes double from this, so that a small datagram that QUIC keeps cannot pin a large buffer.
const LEAST_BYTES: usize = 64;
const SIZES: usize = 6;
const BUFFERS_OF_A_SIZE: usize = 1024;

/// For each size, a handle to each buffer, with the one that was lent longest ago first.
#[derive(Default)]
pub struct Pool([VecDeque<BytesMut>; SIZES]);

impl Pool {
    pub fn copy(&mut self, bytes: &[u8]) -> BytesMut {
        let size = bytes.len().max(LEAST_BYTES).next_power_of_two();
        let Some(lent) = self.0.get_mut((size / LEAST_BYTES).ilog2() as usize) else {
            return bytes.into();
        };
        // The newest is still in the cache.
        let mut buffer = (lent.pop_back_if(|newest| newest.try_reclaim(size)))
            .or_else(|| lent.pop_front_if(|oldest| oldest.try_reclaim(size)))
            .unwrap_or_else(|| {
                // One that QUIC keeps for long must not hold up those behind it.
                let busy = lent.pop_front();
                lent.extend(busy.filter(|_| lent.len() + 1 < BUFFERS_OF_A_SIZE));
                BytesMut::with_capacity(size)
            });
        buffer.extend_from_slice(bytes);
        let copy = buffer.split();
        lent.push_back(buffer);
        copy
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn buffers(pool: &Pool) -> usize {
        pool.0.iter().map(VecDeque::len).sum()
    }

    #[test]
    fn steady_bursts_reuse_their_buffers() {
        let mut pool = Pool::default();
        let mut burst = |fill: u8| {
            let copies: Vec<_> = (0..40).map(|at| pool.copy(&vec![fill; 1 + at * 30])).collect();
            assert!(copies.iter().enumerate().all(|(at, copy)| *copy == vec![fill; 1 + at * 30]));
            let mut addresses: Vec<_> = copies.iter().map(|copy| copy.as_ptr()).collect();
            addresses.sort_unstable();
            addresses
        };
        let first = burst(0);
        assert!((1..20).all(|fill| burst(fill) == first));
        assert_eq!(buffers(&pool), 40);
    }

    #[test]
    fn after_a_burst_one_buffer_serves_datagrams_that_leave_at_once() {
        let mut pool = Pool::default();
        drop((0..40).map(|_| pool.copy(&[0; 900])).collect::<Vec<_>>());
        let first = pool.copy(&[1; 900]).as_ptr();
        assert!((2..60).all(|fill| pool.copy(&[fill; 900]).as_ptr() == first));
    }

    #[test]
    fn what_is_kept_is_never_overwritten_and_the_pool_stays_bounded() {
        let mut pool = Pool::default();
        let kept: Vec<_> = (0..3000_u32).map(|number| pool.copy(&number.to_le_bytes())).collect();
        assert!((0..3000_u32).zip(&kept).all(|(number, copy)| **copy == number.to_le_bytes()));
        assert_eq!((pool.copy(&[7; 5000]).len(), buffers(&pool)), (5000, BUFFERS_OF_A_SIZE));
    }
}
