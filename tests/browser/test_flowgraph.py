"""The diagram, the table and the verdict say where the time goes."""

import itertools

from viewing import TONE, eventually, near, quantity

SLOW = """
connect = ["noise -> gain -> treacle -> out"]
[blocks]
noise = { type = "null_source", dtype = "float32" }
gain = { type = "multiply_const", k = 2 }
treacle = { type = "iir_filter", b = "[1e-3] * 1000", a = "[1] + [1e-4] * 999" }
out = { type = "null_sink" }
"""


def test_a_slow_block_is_named_and_marked(start, look):
    view = look(start(SLOW).url)
    eventually(lambda: view.text("#verdict"), lambda text: "bottleneck is treacle," in text)
    assert view.text("#diagram .bottleneck .member") == "treacle"
    assert view.text("#stages .bottleneck th") == "treacle"


def test_a_run_in_real_time_shows_its_pace_its_rate_and_its_fused_groups(start, look):
    view = look(start(TONE).url)
    eventually(lambda: view.text("#verdict"), lambda text: "air sets the pace" in text)
    rate = view.page.locator("#diagram .pacer .output text").first
    eventually(lambda: quantity(rate.text_content(), "S/s"), near(100e3, 20e3))
    group = view.page.locator("#diagram .stage", has_text="fused").filter(has_text="band")
    assert group.locator(".member").all_text_contents()[-1] == "band"
    assert group.locator(".member").count() > 1


def test_losses_are_reported(start, look):
    dropping = """
        connect = ["zeros -> out"]
        [blocks]
        zeros = { type = "null_source" }
        out = { type = "file_sink", path = "-", on_full = "drop" }
    """
    view = look(start(dropping).url)
    eventually(lambda: view.text("#verdict"), lambda text: "Data has been lost at out" in text)
    assert view.page.locator("#diagram .losing").count() == 1


def test_sixty_stages_stay_legible_and_apart(start, look):
    lines = ['air = { type = "throttle" }', 'zeros = { type = "null_source", rate = 1e3 }']
    chains = ["zeros -> air"]
    for branch, length in enumerate([20, 12, 12, 6, 3]):
        names = [f"pace_{branch}_{index}" for index in range(length)]
        lines += [f'{name} = {{ type = "throttle" }}' for name in names]
        chains.append(" -> ".join(["air", *names, f"sum:{branch}"]))
    lines += ['sum = { type = "add" }', 'out = { type = "null_sink" }']
    chains.append("sum -> a -> b -> c -> out")
    lines += [f'{name} = {{ type = "throttle" }}' for name in "abc"]
    view = look(start("\n".join([f"connect = {chains}", "[blocks]", *lines])).url)

    view.page.locator("#stages").get_by_role("button", name="out", exact=True).click()
    boxes = view.page.locator("#diagram .body").evaluate_all(
        "all => all.map((box) => box.getBoundingClientRect().toJSON())"
    )
    assert len(boxes) == 60 and min(box["width"] for box in boxes) > 80
    assert 0 < boxes[-1]["left"] < boxes[-1]["right"] < 1300
    for a, b in itertools.combinations(boxes, 2):
        is_beside = a["right"] < b["left"] or b["right"] < a["left"]
        assert is_beside or a["bottom"] < b["top"] or b["bottom"] < a["top"]

    view.page.get_by_role("button", name="Fit to width").click()
    assert view.page.locator("#diagram").evaluate("d => d.scrollWidth <= d.clientWidth")
