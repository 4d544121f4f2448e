//! Writes values as PMTs.

use anyhow::{Context, Result, bail};
use cuflow_core::{Pdu, Value};

use super::*;

/// What the PMTs are appended to.
pub struct Writer<'a>(pub &'a mut Vec<u8>);

impl Writer<'_> {
    fn put(&mut self, code: u8, fields: &[u8]) {
        self.0.push(code);
        self.0.extend(fields);
    }

    /// As [`value`](Self::value), but a PDU is a pair even if it has no metadata.
    pub fn message(&mut self, message: &Value) -> Result<()> {
        match message {
            Value::Pdu(pdu) => self.pdu(pdu),
            other => self.value(other),
        }
    }

    pub fn value(&mut self, value: &Value) -> Result<()> {
        match value {
            Value::None => self.0.push(NIL),
            Value::Bool(value) => self.0.push(if *value { TRUE } else { FALSE }),
            Value::Int(wide) => match i32::try_from(*wide) {
                Ok(narrow) => self.put(INT32, &narrow.to_be_bytes()),
                Err(_) => self.put(INT64, &wide.to_be_bytes()),
            },
            Value::Real(value) => self.put(REAL, &value.to_be_bytes()),
            Value::Complex(value) => {
                self.put(COMPLEX, [value.re, value.im].map(f64::to_be_bytes).as_flattened());
            }
            Value::Text(text) => self.text(text)?,
            Value::List(values) => self.list(values)?,
            Value::Map(entries) => self.dict(entries)?,
            Value::Pdu(pdu) if pdu.meta.is_empty() => self.samples(pdu)?,
            Value::Pdu(pdu) => self.pdu(pdu)?,
            other => bail!("GNU Radio has no form for {other}"),
        }
        Ok(())
    }

    pub fn text(&mut self, text: &str) -> Result<()> {
        let length = u16::try_from(text.len()).ok();
        let length = length.context("GNU Radio takes no text of over 65535 bytes; send a PDU")?;
        self.put(SYMBOL, &length.to_be_bytes());
        self.0.extend(text.as_bytes());
        Ok(())
    }

    fn list(&mut self, values: &[Value]) -> Result<()> {
        self.put(TUPLE, &count(values.len())?);
        values.iter().try_for_each(|value| self.value(value))
    }

    fn dict(&mut self, entries: &[(String, Value)]) -> Result<()> {
        for (key, value) in entries {
            self.0.extend([DICT, PAIR]);
            self.text(key)?;
            self.value(value)?;
        }
        self.0.push(NIL);
        Ok(())
    }

    fn pdu(&mut self, pdu: &Pdu) -> Result<()> {
        self.0.push(PAIR);
        self.dict(&pdu.meta)?;
        self.samples(pdu)
    }

    fn samples(&mut self, pdu: &Pdu) -> Result<()> {
        // GNU Radio has no complex integers, and takes their parts.
        let dtype = match pdu.dtype() {
            Dtype::ComplexUint8 => Dtype::Uint8,
            Dtype::ComplexInt8 => Dtype::Int8,
            Dtype::ComplexInt16 => Dtype::Int16,
            other => other,
        };
        let code = SAMPLE_TYPES.iter().rposition(|known| known.0 == dtype);
        let code = code.with_context(|| format!("GNU Radio has no vector of {dtype}"))?;
        self.put(SAMPLES, &[code as u8]);
        self.0.extend(count(pdu.bytes().len() / dtype.size())?);
        // One byte of padding, after its length.
        self.0.extend([1, 0]);
        let numbers = pdu.bytes().chunks(SAMPLE_TYPES[code].1);
        self.0.extend(numbers.flat_map(|number| number.iter().rev()));
        Ok(())
    }
}

fn count(elements: usize) -> Result<[u8; 4]> {
    Ok(u32::try_from(elements).context("it has too many elements for GNU Radio")?.to_be_bytes())
}
