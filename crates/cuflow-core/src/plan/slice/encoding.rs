//! Tags as bytes, so that they reach the join as they would have reached the sink.

use anyhow::{Result, bail};
use num_complex::Complex64;

use crate::tag::Tag;
use crate::value::Value;

pub fn encode_tag(tag: &Tag, bytes: &mut Vec<u8>) -> Result<()> {
    put_words(&[tag.index, tag.length, tag.lasts.into()], bytes);
    put_text(&tag.key, bytes);
    put_value(&tag.value, bytes)
}

pub fn decode_tags(bytes: &[u8]) -> Option<Vec<Tag>> {
    let (mut rest, mut tags) = (Rest(bytes), Vec::new());
    while !rest.0.is_empty() {
        let (index, length, lasts) = (rest.word()?, rest.word()?, rest.word()? != 0);
        tags.push(Tag { length, lasts, ..Tag::new(index, rest.text()?, rest.value()?) });
    }
    Some(tags)
}

fn put_words(words: &[u64], bytes: &mut Vec<u8>) {
    bytes.extend(words.iter().flat_map(|word| word.to_le_bytes()));
}

fn put_text(text: &str, bytes: &mut Vec<u8>) {
    put_words(&[text.len() as u64], bytes);
    bytes.extend(text.as_bytes());
}

fn put_value(value: &Value, bytes: &mut Vec<u8>) -> Result<()> {
    let mut put = |kind: u8, words: &[u64]| {
        bytes.push(kind);
        put_words(words, bytes);
    };
    match value {
        Value::None => put(b'n', &[]),
        Value::Bool(value) => put(b'b', &[u64::from(*value)]),
        Value::Int(value) => put(b'i', &[*value as u64]),
        Value::Real(value) => put(b'r', &[value.to_bits()]),
        Value::Complex(value) => put(b'c', &[value.re.to_bits(), value.im.to_bits()]),
        Value::Text(text) => {
            put(b't', &[]);
            put_text(text, bytes);
        }
        Value::List(values) => {
            put(b'l', &[values.len() as u64]);
            values.iter().try_for_each(|value| put_value(value, bytes))?;
        }
        Value::Map(entries) => {
            put(b'm', &[entries.len() as u64]);
            for (key, value) in entries {
                put_text(key, bytes);
                put_value(value, bytes)?;
            }
        }
        Value::Pdu(_) => bail!("a slice cannot keep a tag that holds a PDU; run it whole"),
    }
    Ok(())
}

/// What has not been decoded yet.
struct Rest<'a>(&'a [u8]);

impl Rest<'_> {
    fn word(&mut self) -> Option<u64> {
        Some(u64::from_le_bytes(self.0.split_off(..8)?.try_into().ok()?))
    }

    fn real(&mut self) -> Option<f64> {
        self.word().map(f64::from_bits)
    }

    fn text(&mut self) -> Option<String> {
        let len = self.word()? as usize;
        String::from_utf8(self.0.split_off(..len)?.into()).ok()
    }

    fn list<T>(&mut self, item: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        (0..self.word()?).map(|_| item(self)).collect()
    }

    fn value(&mut self) -> Option<Value> {
        Some(match self.0.split_off_first()? {
            b'n' => Value::None,
            b'b' => Value::Bool(self.word()? != 0),
            b'i' => Value::Int(self.word()? as i64),
            b'r' => Value::Real(self.real()?),
            b'c' => Value::Complex(Complex64::new(self.real()?, self.real()?)),
            b't' => Value::Text(self.text()?),
            b'l' => Value::List(self.list(Self::value)?),
            b'm' => Value::Map(self.list(|rest| Some((rest.text()?, rest.value()?)))?),
            _ => return None,
        })
    }
}
