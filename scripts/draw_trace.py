"""Draws a few batches from the middle of what `cuflow run --trace` wrote.

python3 scripts/draw_trace.py trace.json MILLISECONDS > docs/pictures/trace.svg
"""

import bisect
import html
import json
import statistics
import sys
from pathlib import Path
from typing import Any

from draw_chart import bar, text

LEFT, TOP, ROW, BAR, SPAN = 110, 44, 46, 22, 760
SPANS = {"host": "#b9bec7", "copy": "#8db8e8", "device": "#f0b56b"}
ARROWS = {"DEV_READY": "#16753a", "READ_DONE": "#b3261e"}


def arrow(start: tuple[float, float], end: tuple[float, float], event: str) -> str:
    dashes = 'stroke-dasharray="4 2"' if event == "READ_DONE" else ""
    line = f"M{start[0]:.1f} {start[1]:.1f}L{end[0]:.1f} {end[1]:.1f}"
    style = f'stroke="{ARROWS[event]}" stroke-width="1.4" {dashes} marker-end="url(#{event})"'
    return f'<path d="{line}" {style}/>'


def head(event: str) -> str:
    frame = 'viewBox="0 0 6 6" refX="6" refY="3" markerWidth="5" markerHeight="5" orient="auto"'
    return f'<marker id="{event}" {frame}><path d="M0 0L6 3L0 6z" fill="{ARROWS[event]}"/></marker>'


def main() -> None:
    events = json.loads(Path(sys.argv[1]).read_text())["traceEvents"]
    length = 1000 * float(sys.argv[2])
    names = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}
    tracks = {tid: [e for e in events if e["ph"] == "X" and e["tid"] == tid] for tid in names}
    first = statistics.median(event["ts"] for event in events if event["ph"] == "X")
    tops = {tid: TOP + ROW * row for row, tid in enumerate(names)}
    width, height = LEFT + SPAN + 20, TOP + ROW * len(names) + 6

    def x(time: float) -> float:
        return float(LEFT + SPAN * min(max((time - first) / length, 0), 1))

    def enclosing(end: Any) -> Any:
        spans = tracks[end["tid"]]
        return spans[bisect.bisect(spans, end["ts"], key=lambda span: span["ts"]) - 1]

    parts = [*map(head, ARROWS), bar(0, 0, width, height, "white")]
    for place, event in enumerate(ARROWS):
        key = LEFT + 140 * place
        parts += [arrow((key, 18), (key + 30, 18), event), text(key + 36, 22, event)]
    for tid, spans in tracks.items():
        parts.append(text(LEFT - 10, tops[tid] + 16, html.escape(names[tid]), 'text-anchor="end"'))
        for number, span in enumerate(spans):
            left, right = x(span["ts"]), x(span["ts"] + span["dur"])
            if right > left:
                parts.append(
                    bar(left, tops[tid], max(right - left - 1, 2), BAR, SPANS[span["cat"]])
                )
            if right > left + 30:
                middle = (left + right) / 2
                parts.append(text(middle, tops[tid] + 16, str(number), 'text-anchor="middle"'))
    ends = [event for event in events if event["ph"] in ("s", "f")]
    for start, finish in zip(ends[::2], ends[1::2], strict=True):
        recorder, waiter = enclosing(start), enclosing(finish)
        recorded = recorder["ts"] + recorder["dur"]
        if first <= recorded and waiter["ts"] <= first + length:
            down = start["tid"] < finish["tid"]
            tail = (x(recorded), tops[start["tid"]] + BAR * down)
            tip = (x(waiter["ts"]), tops[finish["tid"]] + BAR * (not down))
            parts.append(arrow(tail, tip, start["name"]))
    for step in range(5):
        label = f"{length * step / 4000:g} ms"
        anchor = ["start", "middle", "middle", "middle", "end"][step]
        parts.append(text(LEFT + SPAN * step / 4, height - 8, label, f'text-anchor="{anchor}"'))
    size = f'width="{width}" height="{height}" font-family="sans-serif" font-size="13"'
    print(f'<svg xmlns="http://www.w3.org/2000/svg" {size}>', *parts, "</svg>", sep="\n")


if __name__ == "__main__":
    main()
