//! Reads a value by its recorded schema, and writes it escaped. That form has no quantisation, so
//! the game's type reads from it exactly what was recorded.

use std::time::Duration;

use crate::Replicate;
use crate::ids::Unmapped;
use crate::value::{Encoding, Origin, Precision, Reader, Schema, Writer};

/// The value, after `prefix`. `None` if the input is no value of `schema`, which must be
/// [like](Schema::is_like) that of a real type.
pub fn escape(schema: &Schema, mut input: Reader, prefix: &[u8]) -> Option<Vec<u8>> {
    let mut bytes = prefix.to_vec();
    let out = &mut Writer::escaped(&mut bytes, Origin::Server, &Unmapped);
    copy(schema, &mut Vec::new(), &mut input, out)?;
    input.is_at_end().then_some(bytes)
}

/// `lists` has the items of the list schemas that `schema` is in, from the outermost.
fn copy<'s>(
    schema: &'s Schema,
    lists: &mut Vec<&'s Schema>,
    input: &mut Reader,
    out: &mut Writer,
) -> Option<()> {
    match schema {
        Schema::Scalar(_, 64) => copy_as::<u64>(Encoding::Exact, input, out),
        Schema::Scalar(_, bits) => copy_field(*bits, input, out).map(drop),
        Schema::Duration => copy_as::<Duration>(Encoding::Exact, input, out),
        Schema::Text => copy_as::<String>(Encoding::Exact, input, out),
        Schema::Float(encoding) => copy_as::<f32>(*encoding, input, out),
        Schema::Rotation(encoding) => copy_as::<[f32; 4]>(*encoding, input, out),
        Schema::Array(len, item) => (0..*len).try_for_each(|_| copy(item, lists, input, out)),
        Schema::Tuple(parts) => parts.iter().try_for_each(|part| copy(part, lists, input, out)),
        Schema::Option(part) => match copy_field(1, input, out)? {
            0 => skip(part, input),
            _ => copy(part, lists, input, out),
        },
        Schema::List(item) => {
            lists.push(item);
            copy_list(lists, input, out)?;
            lists.pop().map(drop)
        }
        Schema::Recursion(outer) => copy_list(&mut lists.get(..=*outer)?.to_vec(), input, out),
        Schema::TooDeep => None,
        Schema::Variants(variants) => {
            let tag = match Schema::tag_bits(variants.len()) {
                0 => 0,
                bits => copy_field(bits, input, out)? as usize,
            };
            for (variant, (_, members)) in variants.iter().enumerate() {
                members.iter().try_for_each(|(_, member)| match variant == tag {
                    true => copy(member, lists, input, out),
                    false => skip(member, input),
                })?;
            }
            (tag < variants.len()).then_some(())
        }
    }
}

fn copy_as<T: Replicate>(encoding: Encoding, input: &mut Reader, out: &mut Writer) -> Option<()> {
    T::read(input, Precision::new(encoding)).map(|value| value.write(out, Precision::EXACT))
}

fn copy_field(bits: u32, input: &mut Reader, out: &mut Writer) -> Option<u32> {
    input.field(bits).inspect(|&field| out.field(field, bits))
}

/// A list of the last of `lists`.
fn copy_list(lists: &mut Vec<&Schema>, input: &mut Reader, out: &mut Writer) -> Option<()> {
    let item = *lists.last()?;
    input.list::<u8, _>(|input, len| {
        let mut copied = None;
        out.list::<u8>(len, |out| {
            copied = (0..len).try_for_each(|_| copy(item, lists, input, out))
        });
        copied
    })
}

fn skip(absent: &Schema, input: &mut Reader) -> Option<()> {
    if input.is_in_fields() { input.skip(absent.layout().widths.len()) } else { Some(()) }
}
