//! One component's quantised values on a client, and the loops that decode them from a column's rows.

use fearless_simd::{Level, dispatch, prelude::*, u8x16, u32x4};

use crate::Replicate;
use crate::wire::bits;
use crate::wire::columns::{Part, Row};

/// The fields that are decoded at once, one in each SIMD lane.
const GROUP: usize = 4;

/// The fields that a value takes in memory: one, or whole vectors.
const fn stride(width: usize) -> usize {
    if width == 1 { 1 } else { width.next_multiple_of(GROUP) }
}

#[derive(Clone, Default)]
pub(super) struct HeldTail {
    pub bytes: Box<[u8]>,
    /// That of the row which set it. A patch is read by this.
    pub round: u32,
}

/// One component's values, by slot.
#[derive(Default)]
pub struct Values {
    width: usize,
    /// Whether there is a tail for each slot. Most types need none until a value is escaped.
    pub(super) has_tail: bool,
    pub(super) present: Vec<bool>,
    fields: Vec<u32>,
    pub(super) tails: Vec<HeldTail>,
    /// The bits that it has taken on the wire.
    pub received_bits: u64,
}

impl Values {
    pub fn new(width: usize, has_tail: bool) -> Self {
        Self { width, has_tail, ..Self::default() }
    }

    /// The memory that a slot takes, without its tail's bytes.
    pub fn slot_bytes(&self) -> usize {
        1 + 4 * stride(self.width) + usize::from(self.has_tail) * size_of::<HeldTail>()
    }

    pub fn grow(&mut self, slots: usize) {
        self.present.resize(slots, false);
        self.fields.resize(slots * stride(self.width), 0);
        self.tails.resize(if self.has_tail { slots } else { 0 }, HeldTail::default());
    }

    #[inline(always)]
    pub fn get(&self, slot: usize) -> Option<(&[u32], &[u8])> {
        let fields = || &self.fields[slot * stride(self.width)..][..self.width];
        let tail = self.tails.get(slot).map_or(&[][..], |tail| &tail.bytes);
        self.present.get(slot)?.then(|| (fields(), tail))
    }

    /// The same for values that are known to be there, with their width known to the compiler,
    /// and whether there are any tails.
    #[inline(always)]
    pub fn getter<'a, T: Replicate, const HAS_TAIL: bool>(
        &'a self,
    ) -> impl Fn(u32) -> (&'a [u32], &'a [u8]) + Copy {
        let (fields, tails) = (&self.fields[..], if HAS_TAIL { &self.tails[..] } else { &[] });
        move |slot| {
            let start = slot as usize * stride(T::FIELDS);
            (
                &fields[start..start + T::FIELDS],
                tails.get(slot as usize).map_or(&[], |tail| &tail.bytes),
            )
        }
    }

    /// Sets a slot's fields from a row with full values.
    pub fn set(&mut self, part: &Part, data: &[u8], row: Row) {
        let mut at = row.at as usize * 8 + part.at;
        let fields = &mut self.fields[row.slot as usize * stride(self.width)..];
        for (value, &bits) in fields.iter_mut().zip(part.widths) {
            *value = bits::read(data, at) & bits::mask(bits.into());
            at += usize::from(bits);
        }
    }

    /// Decodes each row's fields against the old ones. A whole field is a delta of its full width. Fails
    /// with a slot that has no old value.
    pub fn decode(&mut self, part: &Part, data: &[u8], rows: &[Row]) -> Result<(), u32> {
        let present = &self.present[..];
        if let Some(row) = rows.iter().find(|row| present.get(row.slot as usize) != Some(&true)) {
            return Err(row.slot);
        }
        dispatch!(Level::new(), simd => match (part.widths, &part.kind.layout.widths[..]) {
            (&[sent], &[full]) => self.decode_one_field(part.at, (sent, full), data, rows),
            _ => self.decode_groups(simd, part, data, rows),
        });
        Ok(())
    }

    #[inline(always)]
    fn decode_one_field(&mut self, at: usize, (sent, full): (u8, u8), data: &[u8], rows: &[Row]) {
        let (fields, sent, full) =
            (&mut self.fields[..], bits::mask(sent.into()), bits::mask(full.into()));
        for_each_window(
            data,
            at / 8,
            rows,
            #[inline(always)]
            |slot, &bytes| {
                let low = (u64::from_le_bytes(bytes) >> (at % 8)) as u32;
                fields[slot] = bits::decode_delta(fields[slot], low, sent) & full;
            },
        );
    }

    /// [`bits::decode_delta`] on four fields at a time. All rows of a column have their fields at the same
    /// bits, so one byte shuffle and one shift, worked out once, put each field in its lane.
    #[inline(always)]
    fn decode_groups<S: Simd>(&mut self, simd: S, part: &Part, data: &[u8], rows: &[Row]) {
        let (groups, mut at) = (self.fields.as_chunks_mut::<GROUP>().0, part.at);
        let (stride, fulls) = (self.width.div_ceil(GROUP), part.kind.layout.widths.chunks(GROUP));
        for (group, (sents, fulls)) in part.widths.chunks(GROUP).zip(fulls).enumerate() {
            let (start, mut places) = (at, [0; GROUP]);
            let (mut sent, mut full) = ([0; GROUP], [0; GROUP]);
            for (field, (&sent_bits, &full_bits)) in sents.iter().zip(fulls).enumerate() {
                places[field] = (at - start + start % 8) as u32;
                (sent[field], full[field]) =
                    (bits::mask(sent_bits.into()), bits::mask(full_bits.into()));
                at += usize::from(sent_bits);
            }
            if at == start {
                continue;
            }
            let places = u32x4::load_array(simd, places);
            let (sent, full) = (u32x4::load_array(simd, sent), u32x4::load_array(simd, full));
            // Each lane gets four bytes from its field's first, which is byte 12 at most.
            let picks = ((places >> 3) * 0x0101_0101 + 0x0302_0100).to_bytes();
            let (down, half) = (places & 7, sent - (sent >> 1));
            let up = u32x4::splat(simd, 8) - down;
            for_each_window(
                data,
                start / 8,
                rows,
                #[inline(always)]
                |slot, bytes: &[u8; 17]| {
                    // A field can reach into a fifth byte, so it is read again from one byte on.
                    let first =
                        u8x16::from_slice(simd, &bytes[..16]).swizzle_dyn_within_blocks(picks);
                    let second =
                        u8x16::from_slice(simd, &bytes[1..]).swizzle_dyn_within_blocks(picks);
                    let low = simd.shrv_u32x4(u32x4::from_bytes(first), down)
                        | simd.shlv_u32x4(u32x4::from_bytes(second), up);
                    let fields = &mut groups[slot * stride + group];
                    let least = u32x4::load_array(simd, *fields) - half;
                    ((least + ((low - least) & sent)) & full).store_array(fields);
                },
            );
        }
    }
}

/// Calls `each` with every row's slot and its `N` bytes from `start`, with zeros past the data's end.
#[inline(always)]
fn for_each_window<const N: usize>(
    data: &[u8],
    start: usize,
    rows: &[Row],
    mut each: impl FnMut(usize, &[u8; N]),
) {
    let data = data.get(start..).unwrap_or_default();
    let Some((&(mut row), mut rest)) = rows.split_first() else { return };
    // Rows rise, so only the last few can lack a whole window.
    while let Some(window) =
        data.get(row.at as usize..row.at as usize + N).and_then(<[u8]>::as_array)
    {
        // Read ahead, because on some processors a load waits for the stores in `each`.
        let next = rest.split_off_first().copied();
        each(row.slot as usize, window);
        let Some(next) = next else { return };
        row = next;
    }
    let (first, left) = (row.at as usize, data.get(row.at as usize..).unwrap_or_default());
    let mut padded = [[0; N]; 2];
    padded[0][..left.len()].copy_from_slice(left);
    for row in &rows[rows.len() - rest.len() - 1..] {
        let window = &padded.as_flattened()[(row.at as usize - first).min(N)..];
        each(row.slot as usize, window.first_chunk().unwrap_or(&[0; N]));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::Kind;
    use crate::wire::bits::Packer;

    #[test]
    fn any_widths_decode_as_one_field_at_a_time_would() {
        let random = &mut fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let (mut kind, at) = (Kind::of::<u8>(), random.usize(8..24));
            kind.layout.widths =
                (0..random.usize(1..11)).map(|_| random.u8(1..48).min(32)).collect();
            let fulls = &kind.layout.widths;
            let widths: Vec<_> =
                fulls.iter().map(|&full| random.u8(..full + 9).min(full)).collect();
            let mut values = Values::new(fulls.len(), false);
            values.grow(20);
            values.present.fill(true);
            let (mut data, mut rows, mut expected) = (Vec::new(), Vec::new(), Vec::new());
            for slot in 0..20 {
                let (mut packer, is_sent) = (Packer::default(), random.bool());
                rows.extend(is_sent.then_some(Row {
                    slot: slot as u32,
                    at: data.len() as u32,
                    tails: 0,
                }));
                packer.put(u64::from(bits::mask(at as u32)), at as u32, &mut data);
                for (field, (&sent, &full)) in widths.iter().zip(fulls).enumerate() {
                    let [old, low] =
                        [full, sent].map(|bits| random.u32(..=bits::mask(bits.into())));
                    values.fields[slot * stride(fulls.len()) + field] = old;
                    packer.put(u64::from(low), sent.into(), &mut data);
                    let step = if is_sent && sent > 0 {
                        // The shortest way round a ring of that many bits.
                        (low.wrapping_sub(old) << (32 - sent)) as i32 >> (32 - sent)
                    } else {
                        0
                    };
                    expected.push(old.wrapping_add_signed(step) & bits::mask(full.into()));
                }
                packer.finish(&mut data);
            }
            values
                .decode(&Part { component: 0, kind: &kind, widths: &widths, at }, &data, &rows)
                .unwrap();
            let stepped = (0..20).flat_map(|slot| values.get(slot).unwrap().0);
            assert!(stepped.eq(&expected), "{widths:?} of {fulls:?}");
        }
    }
}
