//! What goes before the samples of a message that has tags.
//!
//! It is a mark, the place of the first item in the sender's stream, and a count of tags. Each tag
//! is its place, and then three PMTs: its key, its value and who made it.

use anyhow::{Context, Result, ensure};
use cuflow_core::{Tag, Value};

use crate::pmt::{Allowance, Reader, Writer};

/// A magic number and a version.
const MARK: [u8; 3] = [0xf0, 0x5f, 1];

pub struct TagHeader {
    pub first_item: u64,
    /// At their places in the sender's stream.
    pub tags: Vec<Tag>,
    pub size: usize,
}

pub fn read(message: &[u8]) -> Result<TagHeader> {
    let mut reader = Reader(message.strip_prefix(&MARK).context("it has no header of tags")?);
    let first_item = u64::from_le_bytes(reader.array()?);
    let count = u64::from_le_bytes(reader.array()?);
    let mut allowance = Allowance::default();
    let mut read_tag = || {
        let index = u64::from_le_bytes(reader.array()?);
        ensure!(index >= first_item, "it has a tag from before its first item");
        let mut next = || reader.value_within(&mut allowance);
        let (key, value, _maker) = (next()?, next()?, next()?);
        Ok(Tag::new(index, if let Value::Text(key) = key { key } else { key.to_string() }, value))
    };
    let tags = (0..count).map(|_| read_tag()).collect::<Result<_>>()?;
    Ok(TagHeader { first_item, tags, size: message.len() - reader.0.len() })
}

pub fn write(message: &mut Vec<u8>, first_item: u64, tags: &[Tag]) -> Result<()> {
    message.extend(MARK);
    message.extend([first_item, tags.len() as u64].map(u64::to_le_bytes).as_flattened());
    for Tag { index, key, value, .. } in tags {
        message.extend(index.to_le_bytes());
        let mut writer = Writer(message);
        writer.text(key)?;
        writer.value(value).with_context(|| format!("it cannot send the tag `{key}`"))?;
        writer.value(&false.into())?;
    }
    Ok(())
}
