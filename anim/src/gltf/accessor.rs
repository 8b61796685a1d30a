//! Decodes accessors: strided, quantised, sparse, or with no data at all.

use super::buffers::Source;
use super::document::{Accessor, Placement, item};
use crate::error::{Context, Error, Result, ensure};

/// A type that an accessor's components are read as.
pub(super) trait Scalar: Copy + Default {
    /// The size of a component of this glTF type, and how to read one.
    fn reader(component_type: u32, normalized: bool) -> Option<(usize, fn(&[u8]) -> Self)>;
}

fn bytes<const N: usize>(from: &[u8]) -> [u8; N] {
    from.first_chunk().copied().unwrap_or([0; N])
}

impl Scalar for f32 {
    fn reader(component_type: u32, normalized: bool) -> Option<(usize, fn(&[u8]) -> Self)> {
        Some(match (component_type, normalized) {
            (5120, false) => (1, |b| f32::from(b[0] as i8)),
            (5120, true) => (1, |b| (f32::from(b[0] as i8) / 127.0).max(-1.0)),
            (5121, false) => (1, |b| f32::from(b[0])),
            (5121, true) => (1, |b| f32::from(b[0]) / 255.0),
            (5122, false) => (2, |b| f32::from(i16::from_le_bytes(bytes(b)))),
            (5122, true) => (2, |b| (f32::from(i16::from_le_bytes(bytes(b))) / 32767.0).max(-1.0)),
            (5123, false) => (2, |b| f32::from(u16::from_le_bytes(bytes(b)))),
            (5123, true) => (2, |b| f32::from(u16::from_le_bytes(bytes(b))) / 65535.0),
            (5125, false) => (4, |b| u32::from_le_bytes(bytes(b)) as f32),
            (5126, _) => (4, |b| f32::from_le_bytes(bytes(b))),
            _ => return None,
        })
    }
}

impl Scalar for u32 {
    fn reader(component_type: u32, _: bool) -> Option<(usize, fn(&[u8]) -> Self)> {
        Some(match component_type {
            5121 => (1, |b| b[0].into()),
            5123 => (2, |b| u16::from_le_bytes(bytes(b)).into()),
            5125 => (4, |b| u32::from_le_bytes(bytes(b))),
            _ => return None,
        })
    }
}

impl Source<'_> {
    /// The elements of an accessor, each of which must have `N` components.
    pub fn read<T: Scalar, const N: usize>(&mut self, index: usize) -> Result<Vec<[T; N]>> {
        let accessor = item("accessor", &self.document.accessors, index)?;
        self.decode(accessor).within(format_args!("accessor {index}"))
    }

    /// Like [`read`](Self::read), and every number must be finite.
    pub fn floats<const N: usize>(&mut self, index: usize) -> Result<Vec<[f32; N]>> {
        let elements = self.read::<f32, N>(index)?;
        let is_finite = elements.as_flattened().iter().all(|x| x.is_finite());
        ensure!(is_finite, "accessor {index} holds NaN or infinity");
        Ok(elements)
    }

    /// Reads vectors of three floats, and gives each `w` as its fourth.
    pub fn extended(&mut self, index: usize, w: f32) -> Result<Vec<[f32; 4]>> {
        Ok(self.floats(index)?.into_iter().map(|[x, y, z]| [x, y, z, w]).collect())
    }

    fn decode<T: Scalar, const N: usize>(&mut self, accessor: &Accessor) -> Result<Vec<[T; N]>> {
        let Accessor { buffer_view, byte_offset, component_type, normalized, count, .. } =
            *accessor;
        let expected = match N {
            1 => "SCALAR".to_owned(),
            16 => "MAT4".to_owned(),
            _ => format!("VEC{N}"),
        };
        let found = &accessor.r#type;
        ensure!(*found == expected, "its type is {found:?}, and {expected} is needed here");
        let whole = Placement { buffer_view, byte_offset, component_type };
        let mut elements = match buffer_view {
            Some(_) => self.elements(whole, count, normalized)?,
            None => {
                self.spend(count, size_of::<[T; N]>()).map(|()| vec![[T::default(); N]; count])?
            }
        };
        if let Some(sparse) = &accessor.sparse {
            let places = self.elements::<u32, 1>(sparse.indices, sparse.count, false)?;
            let values = Placement { component_type, ..sparse.values };
            let values = self.elements(values, sparse.count, normalized)?;
            for ([place], value) in places.into_iter().zip(values) {
                let place = place as usize;
                ensure!(place < count, "its sparse index {place} is past its {count} elements");
                elements[place] = value;
            }
        }
        Ok(elements)
    }

    fn elements<T: Scalar, const N: usize>(
        &mut self,
        Placement { buffer_view, byte_offset, component_type }: Placement,
        count: usize,
        normalized: bool,
    ) -> Result<Vec<[T; N]>> {
        let unusable =
            || Error::invalid(format!("the component type {component_type} cannot be used here"));
        let (size, read) = T::reader(component_type, normalized).ok_or_else(unusable)?;
        let (data, stride) = self.view(buffer_view)?;
        let (has, bytes) = (data.len(), N * size);
        let stride = stride.filter(|&stride| stride > 0).unwrap_or(bytes);
        ensure!(
            stride >= bytes,
            "its stride of {stride} is less than its {bytes} bytes an element"
        );
        let end_of = |element: usize| element.saturating_mul(stride).saturating_add(bytes);
        let end = count.checked_sub(1).map_or(0, end_of);
        ensure!(
            end.saturating_add(byte_offset) <= has,
            "its {count} elements do not fit in the {has} bytes of its buffer view"
        );
        self.spend(count, size_of::<[T; N]>())?;
        let elements = self.view(buffer_view)?.0[byte_offset..].chunks(stride).take(count);
        let decode = |element: &[u8]| std::array::from_fn(|at| read(&element[at * size..]));
        Ok(elements.map(decode).collect())
    }
}
