"""Checks what flowgraphs/quickstart.toml wrote in this folder: four seconds of a siren."""

import wave
from pathlib import Path

import numpy as np

RATE = 48_000

with wave.open("quickstart.wav") as file:
    assert (file.getframerate(), file.getnframes()) == (RATE, 4 * RATE), file.getparams()
    audio = np.frombuffer(file.readframes(4 * RATE), np.int16) / 32768

# The pitch of each twentieth of a second, which goes between 600 and 1200 Hz at 600 Hz a second.
pitch = abs(np.fft.rfft(audio.reshape(80, -1) * np.hanning(RATE // 20), RATE)).argmax(axis=1)
assert abs(pitch.min() - 615) <= 2 and abs(pitch.max() - 1185) <= 2, pitch
assert abs(np.median(abs(np.diff(pitch))) - 30) <= 1, pitch
assert abs(audio.std() * np.sqrt(2) - 0.5) < 0.005, audio.std()
assert abs(audio).max() < 0.99, "it is clipped"
assert Path("quickstart.png").read_bytes().startswith(b"\x89PNG")
