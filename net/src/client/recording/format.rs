//! The bytes of a recording. docs/networking.md describes them.

use std::time::Duration;

use rkyv::util::AlignedVec;

use super::VERSION;
use super::convert::Converter;
use super::manifest::Manifest;
use crate::wire::MAX_PACKET_BYTES;
use crate::wire::frames::Channel;
use crate::{Cause, Content, Disconnect, Protocol};

pub const MAGIC: &[u8; 8] = b"HECARECD";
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

/// The next packet's time, channel and bytes, and what follows it.
fn take_packet(bytes: &[u8]) -> Option<(u64, Channel, &[u8], &[u8])> {
    let (&[time @ .., channel], rest) = bytes.split_first_chunk::<9>()?;
    let (packet, rest) = take_sized(rest)?;
    let channel = if channel == 0 { Channel::Datagram } else { Channel::Reliable };
    Some((u64::from_le_bytes(time), channel, packet, rest))
}

pub fn header(protocol: &Protocol) -> Vec<u8> {
    let mut out = [&MAGIC[..], &VERSION.to_le_bytes()].concat();
    let content = Content::split(&protocol.manifest).1.map(|it| (it.name, it.hash));
    put_sized(&Manifest::of(&protocol.kinds, content).to_json(), &mut out);
    out
}

/// That of the client which made the recording that begins with `start`.
pub fn content(start: &[u8]) -> Option<Content> {
    let (manifest, _) = take_sized(start.strip_prefix(MAGIC)?.get(size_of_val(&VERSION)..)?)?;
    Manifest::content(manifest).map(|(name, hash)| Content::new(&name, hash))
}

pub fn put_packet(time: Duration, channel: Channel, packet: &[u8], out: &mut Vec<u8>) {
    out.extend_from_slice(&(time.as_micros() as u64).to_le_bytes());
    out.push(u8::from(channel == Channel::Reliable));
    put_sized(packet, out);
}

/// A recording that is being played.
pub struct Recording {
    /// What the client that made it had.
    pub content: Option<Content>,
    bytes: Vec<u8>,
    at: usize,
    /// The time of the last packet that was taken.
    time_us: u64,
    /// `None` if the game is the one that was recorded.
    converter: Option<Converter>,
    /// The packet at `at`, if it has been converted and not yet taken.
    converted: Option<AlignedVec>,
}

impl Recording {
    pub fn new(bytes: Vec<u8>, game: &Protocol, max_replica_bytes: usize) -> Result<Self, String> {
        let head = bytes.strip_prefix(MAGIC).and_then(<[u8]>::split_first_chunk);
        let (&version, rest) = head.ok_or("it is not a recording")?;
        let version = u32::from_le_bytes(version);
        if !(1..=VERSION).contains(&version) {
            return Err(format!(
                "it has format {version}, and this build reads up to {VERSION}: update the game"
            ));
        }
        let (manifest, rest) = take_sized(rest).ok_or("its header is cut short")?;
        let converter = Converter::new((version, manifest), &game.kinds, max_replica_bytes)?;
        let (at, content) = (bytes.len() - rest.len(), content(&bytes));
        Ok(Self { content, at, bytes, time_us: 0, converter, converted: None })
    }

    /// Offers the packets that are due until one is not taken. An error is the reason why the
    /// connection ends. A last packet that a crash cut short counts as the end.
    pub fn play(
        &mut self,
        now: Duration,
        mut take: impl FnMut(Channel, &[u8]) -> Result<bool, Disconnect>,
    ) -> Result<(), Disconnect> {
        // It ends a frame after its last packet, so that the game sees the last state.
        if take_packet(&self.bytes[self.at..]).is_none() {
            return Err(Disconnect::new(Cause::Closed, "the recording has ended"));
        }
        while let Some((time, channel, packet, rest)) = take_packet(&self.bytes[self.at..]) {
            if time.wrapping_sub(self.time_us) > MAX_PAUSE_US {
                return Err(Disconnect::corrupt(
                    "its time is before the last one's, or an hour after",
                ));
            } else if packet.len() > MAX_PACKET_BYTES {
                return Err(Disconnect::corrupt("it is larger than any that a server sends"));
            } else if Duration::from_micros(time) > now {
                break;
            }
            if let (Some(converter), None) = (&mut self.converter, &self.converted) {
                self.converted = Some(converter.convert(packet)?);
            }
            if !take(channel, self.converted.as_deref().unwrap_or(packet))? {
                break;
            }
            (self.at, self.time_us, self.converted) = (self.bytes.len() - rest.len(), time, None);
        }
        Ok(())
    }
}
