//! The bytes of a recording. docs/networking.md describes them.

use std::time::Duration;

use crate::Protocol;
use crate::wire::frames::Channel;

pub const MAGIC: &[u8; 8] = b"HECARECD";
/// A new version of the wire format needs a new one here.
const VERSION: u32 = 1;
const _: () = assert!(crate::wire::VERSION == 1);
/// A recording is read whole, so that playing it never waits for a disk.
pub const MAX_BYTES: u64 = 2 << 30;
const MAX_PAUSE_US: u64 = 3_600_000_000;

fn put_sized(bytes: &[u8], out: &mut Vec<u8>) {
    out.extend_from_slice(&(bytes.len() as u32).to_le_bytes());
    out.extend_from_slice(bytes);
}

fn take_sized(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let (&len, rest) = bytes.split_first_chunk()?;
    rest.split_at_checked(u32::from_le_bytes(len) as usize)
}

/// Its time, channel and bytes, and what follows it.
fn take_packet(bytes: &[u8]) -> Option<(u64, Channel, &[u8], &[u8])> {
    let (&[time @ .., channel], rest) = bytes.split_first_chunk::<9>()?;
    let (packet, rest) = take_sized(rest)?;
    let channel = if channel == 0 { Channel::Datagram } else { Channel::Reliable };
    Some((u64::from_le_bytes(time), channel, packet, rest))
}

pub fn header(protocol: &Protocol) -> Vec<u8> {
    let mut out = [&MAGIC[..], &VERSION.to_le_bytes()].concat();
    put_sized(protocol.manifest.as_bytes(), &mut out);
    out
}

pub fn put_packet(time: Duration, channel: Channel, packet: &[u8], out: &mut Vec<u8>) {
    out.extend_from_slice(&(time.as_micros() as u64).to_le_bytes());
    out.push(u8::from(channel == Channel::Reliable));
    put_sized(packet, out);
}

/// A recording that is being played.
pub struct Recording {
    bytes: Vec<u8>,
    at: usize,
}

impl Recording {
    pub fn new(bytes: Vec<u8>, protocol: &Protocol) -> Result<Self, String> {
        let head = bytes.strip_prefix(MAGIC).and_then(<[u8]>::split_first_chunk);
        let (&version, rest) = head.ok_or("it is not a recording")?;
        if u32::from_le_bytes(version) != VERSION {
            let version = u32::from_le_bytes(version);
            return Err(format!(
                "it has format {version}, and this build reads {VERSION}: update the game"
            ));
        }
        let (manifest, rest) = take_sized(rest).ok_or("its header is cut short")?;
        if let Some(difference) =
            protocol.difference(&String::from_utf8_lossy(manifest), ["game", "recording"])
        {
            return Err(difference);
        }
        let mut times =
            std::iter::successors(Some((0, Channel::Datagram, &[][..], rest)), |last| {
                take_packet(last.3)
            });
        let mut last = 0;
        if !times
            .all(|(time, ..)| time.wrapping_sub(std::mem::replace(&mut last, time)) <= MAX_PAUSE_US)
        {
            return Err("it is damaged: its packets' times are out of order".into());
        }
        Ok(Self { at: bytes.len() - rest.len(), bytes })
    }

    /// Hands over the packets that are due, and returns whether there are more. A last one that a
    /// crash cut short counts as the end.
    pub fn play(&mut self, now: Duration, mut each: impl FnMut(Channel, &[u8])) -> bool {
        while let Some((time, channel, packet, rest)) = take_packet(&self.bytes[self.at..]) {
            if Duration::from_micros(time) > now {
                return true;
            }
            each(channel, packet);
            self.at = self.bytes.len() - rest.len();
        }
        false
    }
}
