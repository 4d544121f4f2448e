//! The values that expressions work on, and conversions between them.

use std::sync::Arc;

use jiff::civil::DateTime;
use num_complex::Complex64;

use super::budget::{check_depth, check_size};
use super::callable::Callable;
use super::element::Element;
use super::{Budget, Error, Result};

/// A Python value. Cloning is cheap.
#[derive(Clone, Debug)]
pub(crate) enum Object {
    None,
    Bool(bool),
    Int(i64),
    Float(f64),
    Complex(Complex64),
    Str(Arc<str>),
    Sequence(Arc<Sequence>),
    Dict(Arc<Sequence>),
    /// Its metadata and its array.
    Pdu(Arc<Sequence>),
    Time(DateTime),
    Module(&'static str),
    Callable(Arc<Callable>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SequenceKind {
    List,
    Tuple,
    /// Integers from 0 to 255.
    Bytes,
    /// NumPy's, of one dimension. The items are numbers that its type can hold.
    Array(Element),
}

#[derive(Debug)]
pub(crate) struct Sequence {
    pub kind: SequenceKind,
    pub items: Vec<Object>,
    // Items are shared, so a few steps could otherwise build a value too vast to print or compare.
    size: usize,
    depth: usize,
    has_dict: bool,
}

impl Sequence {
    pub(super) fn new(kind: SequenceKind, items: Vec<Object>) -> Result<Arc<Self>> {
        items.iter().try_for_each(Object::check_is_data)?;
        let size = items.iter().map(|item| 1 + item.size()).sum();
        let depth = 1 + items.iter().map(Object::depth).max().unwrap_or(0);
        check_size(size)?;
        check_depth(depth)?;
        let has_dict = items.iter().any(Object::has_dict);
        Ok(Arc::new(Self { kind, items, size, depth, has_dict }))
    }
}

impl Object {
    pub fn str(text: impl Into<Arc<str>>) -> Self {
        Self::Str(text.into())
    }

    pub fn list(items: Vec<Self>) -> Result<Self> {
        Self::sequence(SequenceKind::List, items)
    }

    pub(super) fn tuple(items: Vec<Self>) -> Result<Self> {
        Self::sequence(SequenceKind::Tuple, items)
    }

    pub(super) fn sequence(kind: SequenceKind, items: Vec<Self>) -> Result<Self> {
        Sequence::new(kind, items).map(Self::Sequence)
    }

    pub(super) fn bytes(bytes: impl IntoIterator<Item = u8>) -> Result<Self> {
        let items = bytes.into_iter().map(|byte| Self::Int(byte.into()));
        Self::sequence(SequenceKind::Bytes, items.collect())
    }

    pub(super) fn kind(&self) -> Option<SequenceKind> {
        match self {
            Self::Sequence(sequence) => Some(sequence.kind),
            _ => None,
        }
    }

    /// Itself, or a list if it is an array or bytes.
    pub(super) fn into_plain(self, budget: &mut Budget) -> Result<Self> {
        match self.kind() {
            Some(SequenceKind::Bytes | SequenceKind::Array(_)) => self.into_list(budget),
            _ => Ok(self),
        }
    }

    /// Itself if it is a list, and otherwise a list of what a loop over it visits.
    pub fn into_list(self, budget: &mut Budget) -> Result<Self> {
        match self.kind() {
            Some(SequenceKind::List) => Ok(self),
            _ => Self::list(self.iterate(budget)?.items.clone()),
        }
    }

    /// The elements and bytes within it, at any depth.
    pub fn size(&self) -> usize {
        match self {
            Self::Str(text) => text.len(),
            Self::Sequence(held) | Self::Dict(held) | Self::Pdu(held) => held.size,
            _ => 0,
        }
    }

    pub(super) fn depth(&self) -> usize {
        match self {
            Self::Sequence(held) | Self::Dict(held) | Self::Pdu(held) => held.depth,
            Self::Callable(callable) => callable.depth,
            _ => 0,
        }
    }

    pub(super) fn has_dict(&self) -> bool {
        match self {
            Self::Sequence(held) | Self::Pdu(held) => held.has_dict,
            other => matches!(other, Self::Dict(_)),
        }
    }

    pub fn is_true(&self) -> bool {
        match self {
            Self::None => false,
            Self::Str(_) | Self::Sequence(_) | Self::Dict(_) => self.size() > 0,
            number => number.as_complex() != Some(Complex64::ZERO),
        }
    }

    /// Python's `bool`, which an array of several numbers does not have.
    pub(super) fn truth(&self) -> Result<bool> {
        match self.as_array() {
            Some((_, [only])) => Ok(only.is_true()),
            Some((_, [_, ..])) => Err(Error::new(
                "an array of several numbers is neither true nor false",
                "use `any(...)`, `all(...)` or `len(...)`",
            )),
            _ => Ok(self.is_true()),
        }
    }

    pub(super) fn as_int(&self) -> Option<i64> {
        match *self {
            Self::Bool(value) => Some(value.into()),
            Self::Int(value) => Some(value),
            _ => None,
        }
    }

    /// The integer that it equals, even if it is a float.
    pub fn as_whole(&self) -> Option<i64> {
        match *self {
            Self::Float(value) if value.fract() == 0.0 => whole(value).ok()?.as_int(),
            _ => self.as_int(),
        }
    }

    pub fn as_float(&self) -> Option<f64> {
        match *self {
            Self::Float(value) => Some(value),
            _ => self.as_int().map(|value| value as f64),
        }
    }

    pub fn as_complex(&self) -> Option<Complex64> {
        match *self {
            Self::Complex(value) => Some(value),
            _ => self.as_float().map(Complex64::from),
        }
    }

    /// What a loop over it visits.
    pub(super) fn iterate(&self, budget: &mut Budget) -> Result<Arc<Sequence>> {
        budget.spend(self.size())?;
        match self {
            Self::Sequence(sequence) => Ok(sequence.clone()),
            Self::Dict(_) => Sequence::new(
                SequenceKind::List,
                self.entries().map(|(key, _)| key.clone()).collect(),
            ),
            Self::Str(text) => {
                let letters = text.chars().map(|letter| Self::str(letter.to_string()));
                Sequence::new(SequenceKind::List, letters.collect())
            }
            other => Err(Error::new(
                format!("expected a list, not {}", other.describe()),
                "write a list as `[1, 2, 3]` or `range(3)`",
            )),
        }
    }

    /// Advice for when this stands where a number should.
    pub fn number_help(&self) -> &'static str {
        match self {
            Self::Str(_) => {
                "a string in [vars] is text: make it a number by wrapping it, as in \"${2.4M}\""
            }
            Self::Sequence(_) => {
                "pick one element, as in `x[0]`, or work on each, as in `[2 * v for v in x]` or `2 * np.array(x)`"
            }
            Self::Complex(_) => "take `abs(x)`, `x.real` or `x.imag`, or use a `cmath` function",
            Self::Float(_) => "convert it with `int(...)` or `round(...)`, or divide with `//`",
            Self::Callable(_) => "it is a function: call it, or declare a variable of that name",
            _ => "give a number",
        }
    }
}

/// The integer part of a float.
pub(super) fn whole(value: f64) -> Result<Object> {
    const LIMIT: f64 = -(i64::MIN as f64);
    if !value.is_finite() {
        let message = format!("{} has no integer value", Object::Float(value));
        return Err(Error::new(message, "give a finite number"));
    }
    if !(-LIMIT..LIMIT).contains(&value) {
        return Err(Error::overflow());
    }
    Ok(Object::Int(value as i64))
}
