//! A block's `params`, as the bytes that its code is given.

use anyhow::Result;
use cuflow_core::{Builder, Dtype, FromValue, Value, suggest};
use num_complex::{Complex32, Complex64};

use super::entries;
use super::ports::parse_dtype;
use crate::refusal::refuse;

/// The most bytes that are passed by value.
const WORD: usize = 8;

/// What is compiled into the code, and so stays as it was at the start of the run.
#[derive(Clone)]
pub struct Form {
    pub name: String,
    pub dtype: Dtype,
    /// The length of a list.
    pub len: Option<usize>,
}

pub struct Constant {
    pub form: Form,
    pub bytes: Vec<u8>,
}

impl Form {
    /// Whether the code is given its address in device memory, and not its value.
    pub fn is_in_memory(&self) -> bool {
        self.len.is_some() || self.dtype.size() > WORD
    }

    /// Its type in the code.
    pub fn cuda_type(&self) -> String {
        match self.len {
            Some(len) => format!("custom::Table<{}, {len}>", self.dtype),
            None if self.is_in_memory() => format!("const {}&", self.dtype),
            None => self.dtype.to_string(),
        }
    }
}

impl Constant {
    /// The value of one that is not in memory.
    pub fn word(&self) -> u64 {
        let mut word = [0; WORD];
        word[..self.bytes.len()].copy_from_slice(&self.bytes);
        u64::from_ne_bytes(word)
    }
}

pub fn read(builder: &mut Builder<'_>) -> Result<Vec<Constant>> {
    let (values, types) = (entries(builder, "params")?, entries(builder, "param_types")?);
    let names = || values.iter().map(|(name, _)| name.as_str());
    if let Some((name, _)) = types.iter().find(|(name, _)| names().all(|known| known != name)) {
        return Err(refuse(
            &format!("param_types.{name}"),
            format!("`{name}` is not in `params`"),
            suggest(name, names()),
        ));
    }
    let types = Value::Map(types);
    let forms = values.iter().map(|(name, value)| form(name, value, types.get(name)));
    let forms = builder.initial(forms.collect::<Result<Vec<_>>>()?);

    let renamed = || {
        let names: Vec<&str> = forms.iter().map(|form| &*form.name).collect();
        let help = format!("give a value for each of [{}], and no others", names.join(", "));
        refuse("params", "the names in `params` cannot change during a run", help)
    };
    if values.len() != forms.len() {
        return Err(renamed());
    }
    let constant = |form: &Form| {
        let (_, value) = values.iter().find(|(name, _)| *name == form.name).ok_or_else(renamed)?;
        Ok(Constant { bytes: encode(form, value)?, form: form.clone() })
    };
    forms.iter().map(constant).collect()
}

fn numbers(value: &Value) -> (&[Value], Option<usize>) {
    match value {
        Value::List(values) => (values, Some(values.len())),
        lone => (std::slice::from_ref(lone), None),
    }
}

/// A whole number is a float unless stated otherwise, so that `k = 2` can later become 2.5.
fn form(name: &str, value: &Value, stated: Option<String>) -> Result<Form> {
    let (numbers, len) = numbers(value);
    if numbers.is_empty() {
        let message = format!("`{name}` is an empty list");
        return Err(refuse(&format!("params.{name}"), message, "give it a number"));
    }
    let dtype = match stated {
        Some(text) => parse_dtype(&text, &format!("param_types.{name}"))?,
        None if numbers.iter().any(|x| matches!(x, Value::Complex(_))) => Dtype::Complex64,
        None => Dtype::Float32,
    };
    Ok(Form { name: name.into(), dtype, len })
}

fn encode(form: &Form, value: &Value) -> Result<Vec<u8>> {
    let Form { name, dtype, .. } = form;
    let (numbers, len) = numbers(value);
    let param = format!("params.{name}");
    if len != form.len {
        let was = form.len.map_or("one number".into(), |len| format!("a list of {len}"));
        let message = format!("`{name}` is {was}, and that cannot change during a run");
        return Err(refuse(&param, message, "start with the longest list, padded with zeros"));
    }
    let mut bytes = Vec::with_capacity(numbers.len() * dtype.size());
    for number in numbers {
        append(&mut bytes, *dtype, number).ok_or_else(|| {
            let help =
                format!("give it a type that can, as in param_types = {{ {name} = \"{}\" }}", {
                    if matches!(number, Value::Complex(_)) {
                        Dtype::Complex64
                    } else {
                        Dtype::Float64
                    }
                });
            refuse(&param, format!("`{name}` is {dtype}, which cannot hold {number}"), help)
        })?;
    }
    Ok(bytes)
}

fn append(bytes: &mut Vec<u8>, dtype: Dtype, number: &Value) -> Option<()> {
    fn put<T: bytemuck::Pod>(bytes: &mut Vec<u8>, value: Option<T>) -> Option<()> {
        value.map(|value| bytes.extend_from_slice(bytemuck::bytes_of(&value)))
    }
    fn whole<T: TryFrom<i64>>(number: &Value) -> Option<T> {
        i64::from_value(number)?.try_into().ok()
    }
    fn whole_parts<T: TryFrom<i64>>(number: &Value) -> Option<[T; 2]> {
        let Complex64 { re, im } = Complex64::from_value(number)?;
        Some([whole(&re.into())?, whole(&im.into())?])
    }
    match dtype {
        Dtype::Uint8 => put(bytes, whole::<u8>(number)),
        Dtype::Int8 => put(bytes, whole::<i8>(number)),
        Dtype::Uint16 => put(bytes, whole::<u16>(number)),
        Dtype::Int16 => put(bytes, whole::<i16>(number)),
        Dtype::Uint32 => put(bytes, whole::<u32>(number)),
        Dtype::Int32 => put(bytes, whole::<i32>(number)),
        Dtype::Int64 => put(bytes, whole::<i64>(number)),
        Dtype::Float32 => put(bytes, f32::from_value(number)),
        Dtype::Float64 => put(bytes, f64::from_value(number)),
        Dtype::ComplexUint8 => put(bytes, whole_parts::<u8>(number)),
        Dtype::ComplexInt8 => put(bytes, whole_parts::<i8>(number)),
        Dtype::ComplexInt16 => put(bytes, whole_parts::<i16>(number)),
        Dtype::Complex64 => put(bytes, Complex32::from_value(number)),
        Dtype::Complex128 => put(bytes, Complex64::from_value(number)),
        _ => None,
    }
}
