//! A fuzzer's input as edits to real packets, so that no corpus is needed to get past validation.

/// An edit is a byte for its kind and for how many packets pass before it, one for a place, one for
/// a length, and that many bytes.
pub struct Script {
    bytes: Vec<u8>,
    used: usize,
    passed: u8,
}

impl Script {
    pub fn new(bytes: &[u8]) -> Self {
        Self { bytes: bytes.to_vec(), used: 0, passed: 0 }
    }

    /// Makes the edits that are due to the next packet.
    pub fn edit(&mut self, packet: &mut Vec<u8>) {
        while let Some((&[kind, place, len], rest)) = self.bytes[self.used..].split_first_chunk() {
            if self.passed < kind >> 4 {
                self.passed += 1;
                return;
            }
            let bytes = &rest[..rest.len().min(usize::from(len % 16))];
            (self.used, self.passed) = (self.used + 3 + bytes.len(), 0);
            let place = usize::from(place) % (packet.len() + 1);
            // An archive's root is at its end.
            let start = if kind & 1 == 0 { place } else { packet.len() - place };
            let pairs = packet[start..].iter_mut().zip(bytes);
            match kind >> 1 & 7 {
                0..3 => pairs.for_each(|(old, new)| *old = *new),
                3..6 => pairs.for_each(|(old, new)| *old ^= *new),
                6 => drop(packet.splice(start..start, bytes.iter().copied())),
                _ => drop(packet.splice(start.., bytes.iter().copied())),
            }
        }
    }
}
