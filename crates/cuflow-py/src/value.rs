//! Parameters, tags and messages, to and from Python's plain values.

use cuflow::{Complex64, Dtype, Pdu, Tag, Value};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{
    PyBool, PyByteArray, PyBytes, PyComplex, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple,
};

/// Past this, a value is taken to contain itself.
const DEEPEST: usize = 64;

/// NumPy has no complex integers, so those are pairs of this type.
pub fn part_of(dtype: Dtype) -> Option<Dtype> {
    match dtype {
        Dtype::ComplexUint8 => Some(Dtype::Uint8),
        Dtype::ComplexInt8 => Some(Dtype::Int8),
        Dtype::ComplexInt16 => Some(Dtype::Int16),
        _ => None,
    }
}

/// The types that NumPy has too, under the same names.
pub fn numpy_names() -> Vec<&'static str> {
    Dtype::ALL.iter().filter(|dtype| part_of(**dtype).is_none()).map(|dtype| dtype.name()).collect()
}

pub fn dtype_named(name: &str) -> PyResult<Dtype> {
    Dtype::from_name(name).ok_or_else(|| PyTypeError::new_err(format!("there is no type {name}")))
}

fn helpers(py: Python<'_>) -> PyResult<&Bound<'_, PyModule>> {
    static MODULE: PyOnceLock<Py<PyModule>> = PyOnceLock::new();
    Ok(MODULE.get_or_try_init(py, || py.import("cuflow._values").map(Bound::unbind))?.bind(py))
}

pub fn from_python(object: &Bound<'_, PyAny>) -> PyResult<Value> {
    read(object, 0)
}

fn read(object: &Bound<'_, PyAny>, depth: usize) -> PyResult<Value> {
    if depth > DEEPEST {
        return Err(PyValueError::new_err("a value is nested too deeply, or contains itself"));
    }
    Ok(if object.is_none() {
        Value::None
    } else if object.is_instance_of::<PyBool>() {
        Value::Bool(object.extract()?)
    } else if object.is_instance_of::<PyInt>() {
        Value::Int(object.extract()?)
    } else if object.is_instance_of::<PyFloat>() {
        Value::Real(object.extract()?)
    } else if let Ok(number) = object.cast::<PyComplex>() {
        Value::Complex(Complex64::new(number.real(), number.imag()))
    } else if object.is_instance_of::<PyString>() {
        Value::Text(object.extract()?)
    } else if object.is_instance_of::<PyList>() || object.is_instance_of::<PyTuple>() {
        Value::List(
            object.try_iter()?.map(|item| read(&item?, depth + 1)).collect::<PyResult<_>>()?,
        )
    } else if let Ok(entries) = object.cast::<PyDict>() {
        Value::Map(read_entries(entries, depth)?)
    } else {
        read_other(object, depth)?
    })
}

fn read_other(object: &Bound<'_, PyAny>, depth: usize) -> PyResult<Value> {
    let helpers = helpers(object.py())?;
    if object.is_instance(&helpers.getattr("Pdu")?)? {
        let (meta, dtype, data): (Bound<'_, PyDict>, String, Bound<'_, PyBytes>) =
            helpers.call_method1("pdu_parts", (object,))?.extract()?;
        let meta = read_entries(&meta, depth)?;
        return Ok(Pdu::from_bytes(meta, dtype_named(&dtype)?, data.as_bytes()).into());
    }
    if object.is_instance_of::<PyBytes>() || object.is_instance_of::<PyByteArray>() {
        return Ok(Pdu::new(Vec::new(), &object.extract::<Vec<u8>>()?).into());
    }
    // Arrays, tensors and their scalars.
    if object.hasattr("tolist")? {
        return read(&object.call_method0("tolist")?, depth + 1);
    }
    Err(PyTypeError::new_err(format!(
        "cuflow cannot carry a value of type {}; use None, a number, a str, an array, a \
         cuflow.Pdu, or lists and dicts of those",
        object.get_type().name()?
    )))
}

fn read_entries(entries: &Bound<'_, PyDict>, depth: usize) -> PyResult<Vec<(String, Value)>> {
    let entry = |item: Bound<'_, PyAny>| {
        let (key, value): (Bound<'_, PyAny>, Bound<'_, PyAny>) = item.extract()?;
        let unfit = |_| PyTypeError::new_err(format!("a dict's keys must be str, not {key:?}"));
        Ok((key.extract().map_err(unfit)?, read(&value, depth + 1)?))
    };
    entries.items().into_iter().map(entry).collect()
}

pub fn to_python<'py>(py: Python<'py>, value: &Value) -> PyResult<Bound<'py, PyAny>> {
    match value {
        Value::None => Ok(py.None().into_bound(py)),
        Value::Bool(value) => value.into_bound_py_any(py),
        Value::Int(value) => value.into_bound_py_any(py),
        Value::Real(value) => value.into_bound_py_any(py),
        Value::Complex(value) => Ok(PyComplex::from_doubles(py, value.re, value.im).into_any()),
        Value::Text(value) => value.into_bound_py_any(py),
        Value::List(values) => {
            let items = values.iter().map(|value| to_python(py, value));
            items.collect::<PyResult<Vec<_>>>()?.into_bound_py_any(py)
        }
        Value::Map(entries) => Ok(to_dict(py, entries)?.into_any()),
        Value::Pdu(pdu) => {
            let dtype = part_of(pdu.dtype()).unwrap_or(pdu.dtype()).name();
            let parts = (to_dict(py, &pdu.meta)?, dtype, PyBytes::new(py, pdu.bytes()));
            helpers(py)?.call_method1("pdu_from_parts", parts)
        }
        other => Err(PyTypeError::new_err(format!("Python has no form of {other}"))),
    }
}

/// The offset, the key, the value and the length.
pub type PyTag<'py> = (u64, String, Bound<'py, PyAny>, u64);

pub fn tag_to_python(py: Python<'_>, tag: Tag) -> PyResult<PyTag<'_>> {
    Ok((tag.index, tag.key, to_python(py, &tag.value)?, tag.length))
}

pub fn to_dict<'py>(py: Python<'py>, entries: &[(String, Value)]) -> PyResult<Bound<'py, PyDict>> {
    let dict = PyDict::new(py);
    entries.iter().try_for_each(|(key, value)| dict.set_item(key, to_python(py, value)?))?;
    Ok(dict)
}

/// A whole number, which may be in a NumPy scalar or in a device array of one element.
pub fn whole_number(object: &Bound<'_, PyAny>) -> Option<i64> {
    object.extract().ok().or_else(|| object.call_method0("item").ok()?.extract().ok())
}
