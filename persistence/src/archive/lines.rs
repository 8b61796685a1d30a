//! The JSON lines of an export or a saved world: a header, the entries, and a count that ends them.

use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Read, Write};
use std::path::Path;

use ahash::AHashMap;
use serde::Deserialize;

use crate::draft::{Draft, place};
use crate::entry::Entry;
use crate::names::check_name;
use crate::store::Visitor;
use crate::{Error, StableId};

const SIGNATURE: &str = r#"{"hecaton_save":"#;
const FORMAT: u32 = 1;
const MAX_LINE_BYTES: u64 = 1 << 30;
const MAX_HEADER_BYTES: u64 = 4096;

#[derive(Deserialize)]
struct Header {
    hecaton_save: u32,
}

#[derive(Deserialize)]
struct End {
    end: u64,
}

/// Writes the entries that `source` gives. Only an earlier file of this kind is replaced.
pub(crate) fn write(
    path: &Path,
    source: impl FnOnce(Visitor) -> Result<(), Error>,
) -> Result<(), Error> {
    if path.metadata().is_ok_and(|old| old.len() > 0) {
        Reader::open(path)?;
    }
    let failed = |cause| Error::file(&place(path), cause);
    let draft = Draft::new(path)?;
    let (mut out, mut count) = (BufWriter::new(File::create(draft.path()).map_err(failed)?), 0_u64);
    writeln!(out, "{SIGNATURE}{FORMAT}}}").map_err(failed)?;
    source(&mut |entry| {
        count += 1;
        let written = serde_json::to_writer(&mut out, &entry).map_err(std::io::Error::from);
        written.and_then(|()| writeln!(out)).map_err(failed)
    })?;
    writeln!(out, "{{\"end\":{count}}}").and_then(|()| out.flush()).map_err(failed)?;
    drop(out);
    draft.replace()
}

/// Yields the entries, and an error if the file is cut short or an id is one that no zone gave out.
pub(crate) fn read(path: &Path) -> Result<impl Iterator<Item = Result<Entry, Error>>, Error> {
    let mut reader = Reader::open(path)?;
    Ok(std::iter::from_fn(move || reader.entry().transpose()).fuse())
}

struct Reader {
    file: BufReader<File>,
    place: String,
    line: Vec<u8>,
    number: u64,
    entries: u64,
    last_ids: AHashMap<u64, u64>,
}

impl Reader {
    fn open(path: &Path) -> Result<Self, Error> {
        let place = place(path);
        let file = BufReader::new(File::open(path).map_err(|cause| Error::file(&place, cause))?);
        let (line, last_ids) = (Vec::new(), AHashMap::new());
        let mut reader = Self { file, place, line, number: 0, entries: 0, last_ids };
        reader.read_line(MAX_HEADER_BYTES)?;
        // These encodings put zero bytes beside each ASCII letter, with or without a byte order mark.
        let letters = reader.line.iter().filter(|byte| byte.is_ascii_graphic());
        if reader.line.contains(&0) && letters.take(SIGNATURE.len()).eq(SIGNATURE.as_bytes()) {
            let fix = "is in UTF-16 or UTF-32, and was left as it is: save it as UTF-8";
            return Err(Error::Invalid(format!("{} {fix}", reader.place)));
        }
        // Only the first line can have a byte order mark.
        let header = hecaton::text::decode_lossy(&reader.line);
        match serde_json::from_str(&header).map(|header: Header| header.hecaton_save) {
            Ok(FORMAT) => Ok(reader),
            Ok(found @ 2..) => Err(Error::Newer { place: reader.place, found, supported: FORMAT }),
            _ => Err(Error::Foreign { place: reader.place }),
        }
    }

    /// Reads the next line that is not blank, and returns whether there is one.
    fn read_line(&mut self, limit: u64) -> Result<bool, Error> {
        loop {
            self.line.clear();
            self.number += 1;
            let read = self.file.by_ref().take(limit).read_until(b'\n', &mut self.line);
            let read = read.map_err(|cause| Error::file(&self.place, cause))?;
            if read == 0 || !self.line.trim_ascii().is_empty() {
                return Ok(read > 0);
            }
        }
    }

    fn corrupt(&self, cause: impl std::fmt::Display) -> Error {
        let cause = format!("line {}: {cause}", self.number);
        Error::Corrupt { place: self.place.clone(), cause }
    }

    fn entry(&mut self) -> Result<Option<Entry>, Error> {
        if !self.read_line(MAX_LINE_BYTES)? {
            return Err(self.corrupt("it is cut short"));
        }
        // A line that only ends in the middle of a letter has been cut short.
        if str::from_utf8(&self.line).is_err_and(|cause| cause.error_len().is_some()) {
            return Err(self.corrupt("it is not UTF-8, so if it was edited, save it as UTF-8"));
        }
        match serde_json::from_slice(&self.line) {
            Ok(entry) => {
                self.entries += 1;
                self.check(&entry).map_err(|cause| self.corrupt(cause))?;
                Ok(Some(entry))
            }
            Err(cause) => match serde_json::from_slice(&self.line) {
                Ok(End { end }) if end != self.entries => {
                    Err(self.corrupt(format!("it counts {end} entries, and has {}", self.entries)))
                }
                Ok(_) if self.read_line(MAX_HEADER_BYTES)? => {
                    Err(self.corrupt("it is past the end"))
                }
                Ok(_) => Ok(None),
                Err(_) => Err(self.corrupt(cause)),
            },
        }
    }

    fn check(&mut self, entry: &Entry) -> Result<(), String> {
        let ids = match entry {
            Entry::Zone(zone) => {
                check_name("zone", &zone.name).map_err(|cause| cause.to_string())?;
                let count = StableId(zone.last_id).zone_and_count();
                if zone.id >= StableId::MAX_ZONES || count.0 > 0 || zone.tick.0 > i64::MAX as u64 {
                    return Err("one of the zone's numbers is too large".into());
                }
                self.last_ids.insert(zone.id.into(), zone.last_id);
                return Ok(());
            }
            Entry::Character(character) => {
                check_name("character", &character.name).map_err(|cause| cause.to_string())?;
                [character.id; 2]
            }
            Entry::Entity(entity) => [entity.id, entity.root],
            Entry::Record(_) => return Ok(()),
        };
        let is_unknown = |id: &StableId| {
            let (zone, count) = id.zone_and_count();
            self.last_ids.get(&zone).is_none_or(|&last| count > last)
        };
        (ids.into_iter().find(is_unknown))
            .map_or(Ok(()), |id| Err(format!("no zone before it has given out the id {}", id.0)))
    }
}
