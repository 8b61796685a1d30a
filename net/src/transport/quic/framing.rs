//! Packets on a stream: four bytes of length, little-endian, before each.

use crate::{Cause, Disconnect};

/// An emptied stream buffer keeps this much room, so that steady traffic allocates nothing.
pub const KEPT_BYTES: usize = 8 << 10;

pub fn prefix(packet: &[u8]) -> [u8; 4] {
    (packet.len() as u32).to_le_bytes()
}

/// Puts packets together from the pieces that a stream gives.
#[derive(Default)]
pub struct Joiner(Vec<u8>);

impl Joiner {
    /// Calls `whole` with each packet that `piece` completes. One over `limit` is refused on sight.
    pub fn push(
        &mut self,
        piece: &[u8],
        limit: usize,
        mut whole: impl FnMut(&[u8]) -> Result<(), Disconnect>,
    ) -> Result<(), Disconnect> {
        self.0.extend_from_slice(piece);
        let mut rest = &self.0[..];
        while let Some((&len, after)) = rest.split_first_chunk() {
            let len = u32::from_le_bytes(len) as usize;
            if len > limit {
                let detail = format!("a packet of {len} bytes is over the limit of {limit}");
                return Err(Disconnect::new(Cause::Overflow, detail));
            }
            let Some((packet, after)) = after.split_at_checked(len) else { break };
            whole(packet)?;
            rest = after;
        }
        self.0.drain(..self.0.len() - rest.len());
        if self.0.is_empty() {
            self.0.shrink_to(KEPT_BYTES);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn packets_survive_any_split_and_a_huge_length_is_refused() {
        let packets = [&b"one"[..], b"", b"three"];
        let stream: Vec<u8> = packets.iter().flat_map(|p| [&prefix(p)[..], p].concat()).collect();
        for size in 1..stream.len() {
            let (mut joiner, mut joined) = (Joiner::default(), Vec::new());
            for piece in stream.chunks(size) {
                let keep = |packet: &[u8]| {
                    joined.push(packet.to_vec());
                    Ok(())
                };
                joiner.push(piece, 5, keep).unwrap();
            }
            assert_eq!(joined, packets);
        }
        let refused = Joiner::default().push(&[255; 4], 5, |_| Ok(()));
        assert_eq!(refused.unwrap_err().cause(), Cause::Overflow);
    }
}
