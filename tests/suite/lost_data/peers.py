"""Reads and writes recordings with NumPy, `wave`, soundfile and sigmf, for `peers.rs`."""

import sys
import warnings
import wave
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import sigmf
import soundfile


def load(name: str, dtype: str) -> np.ndarray:
    """Integers are as they are stored, and floats are at full scale 1."""
    if name.endswith(".npy"):
        return np.load(name)
    if name.endswith(".wav"):
        samples, rate = soundfile.read(name, dtype=dtype)
        assert rate == 8000
        if dtype == "int16":
            with wave.open(name) as file:
                assert file.readframes(file.getnframes()) == samples.tobytes()
        return samples
    if ".sigmf" in name:
        recording = sigmf.fromfile(name)
        recording.validate()
        assert recording.get_global_field("core:sample_rate") == 8000
        samples = np.ascontiguousarray(recording.read_samples()).view(np.float32)
        return (samples * 32768).astype(dtype) if dtype == "int16" else samples
    return np.fromfile(name, dtype)


def write_wav(values: np.ndarray) -> Iterator[str]:
    # As integers, since libsndfile's scale for floats is not a power of two.
    integers = (values * 2.0**31).astype(np.int32)
    for container in ["WAV", "WAVEX", "RF64"]:
        for subtype in ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE"]:
            name = f"{container}_{subtype}.wav"
            with soundfile.SoundFile(name, "w", 8000, 2, subtype, format=container) as file:
                file.write((integers if "PCM" in subtype else values).reshape(-1, 2))
                file.comment = "a chunk after the samples"
            yield name


def write_sigmf(values: np.ndarray) -> Iterator[str]:
    orders = {"_le": "<", "_be": ">"}
    scalars = ["i16", "u16", "i32", "u32", "f32", "f64"]
    types = {"i8": "i1"} | {
        scalar + suffix: f"{order}{scalar[0]}{int(scalar[1:]) // 8}"
        for scalar in scalars
        for suffix, order in orders.items()
    }
    for name, code in types.items():
        dtype = np.dtype(code)
        scale = 1.0 if dtype.kind == "f" else 2.0 ** (8 * dtype.itemsize - 1)
        stored = (values.astype(float) + (dtype.kind == "u")) * scale
        for datatype in [f"r{name}", f"c{name}"]:
            stored.astype(dtype).tofile(f"{datatype}.sigmf-data")
            recording = sigmf.SigMFFile(
                data_file=f"{datatype}.sigmf-data", global_info={"core:datatype": datatype}
            )
            recording.add_capture(0)
            recording.add_annotation(1, 2)
            for extension in ["sigmf-meta", "sigmf"]:
                recording.tofile(f"{datatype}.{extension}")
                yield f"{datatype}.{extension}"

    Path("foreign.dat").write_bytes(b"header.." + values.tobytes() + b"end.")
    recording = sigmf.SigMFFile(
        global_info={
            "core:datatype": "cf32_le",
            "core:dataset": "foreign.dat",
            "core:trailing_bytes": 4,
        }
    )
    recording.add_capture(0, {"core:header_bytes": 8})
    recording.tofile("foreign.sigmf-meta")
    yield "foreign.sigmf-meta"


def main() -> None:
    match sys.argv[1:]:
        case ["read", dtype, *names]:
            # That is how sigmf reports an undeclared extension, or an annotation past the end.
            warnings.simplefilter("error")
            for name in names:
                load(name, dtype).tofile(f"{name}.read")
        case ["write", name]:
            values = np.fromfile(name, np.float32)
            print(*write_wav(values), *write_sigmf(values), sep="\n")
        case ["last", name]:
            with soundfile.SoundFile(name) as file:
                file.seek(file.frames - 1)
                print(file.format, file.frames, *file.read(dtype="int16")[0])


main()
