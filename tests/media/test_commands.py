"""`colors segment` and `colors export`, and the map's file."""

import json
import subprocess
import sys
import tracemalloc
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from chromagym import InputError
from chromagym.media import NamedColors, read_image
from chromagym.media.video import Video
from chromagym.vision import AdaptiveSegmenter

DUSK = np.array([0.7, 0.55, 0.4])


@pytest.fixture
def learned(save, run, image, labels):
    save("taught/a.png", image), save("taught/a_mask.png", labels)
    return run("colors", "learn", "taught", "--name", "1=balón", "--out", "map")


def agreement(path, labels):
    return (np.asarray(Image.open(path)) == labels).mean()


def film(name, frames):
    frames = list(frames)
    writer = cv2.VideoWriter(name, cv2.VideoWriter.fourcc(*"FFV1"), 20, frames[0].shape[1::-1])
    for frame in frames:
        writer.write(np.ascontiguousarray(frame[..., ::-1]))
    writer.release()


def test_learn_says_what_it_learned_and_saves_it(learned, image, labels):
    (row,) = (line.split() for line in learned.splitlines() if "balón" in line)
    assert row[:3] == ["1", "balón", "600"]
    assert [int(level) for level in row[3:6]] == pytest.approx(image[labels == 1].mean(axis=0), abs=4)
    colors = NamedColors.load("map")
    assert colors.names == {0: "other", 1: "balón", 2: "2", 3: "3"}
    assert (colors.color_map.segment(image) == labels).mean() > 0.99


def test_a_map_of_format_1_still_opens(image, labels):
    colors = NamedColors.load(Path(__file__).with_name("colors-format-1.npz"))
    assert colors.names == {0: "other", 1: "balón", 2: "carpet", 3: "3"}
    assert (colors.color_map.segment(image) == labels).mean() > 0.99


def test_other_files_are_no_map(learned):
    Path("cut").write_bytes(Path("map").read_bytes()[:-50])
    np.savez("later.npz", chromagym_colors=99)
    np.savez("pickled.npz", chromagym_colors=1, labels=np.array([{}]), names=["a"])
    for name, message in (
        ("cut", "damaged"),
        ("later.npz", "newer"),
        ("pickled.npz", "damaged"),
        ("no", "No such"),
    ):
        with pytest.raises(InputError, match=message):
            NamedColors.load(name)


def test_segment_adapts_unless_told_not_to(learned, save, run, image, labels):
    save("dusk.png", (image * DUSK).astype(np.uint8))
    run("colors", "segment", "map", "dusk.png", "--static")
    assert agreement("segmented/dusk_labels.png", labels) < 0.8
    run("colors", "segment", "map", "dusk.png")
    assert agreement("segmented/dusk_labels.png", labels) > 0.97
    ink = json.loads(Path("segmented/legend.json").read_text())["colors"][3]["overlay"]
    blend = 0.6 * np.array(list(bytes.fromhex(ink[1:]))) + 0.4 * image[25, 62] * DUSK
    assert read_image("segmented/dusk_overlay.jpg")[25, 62] == pytest.approx(blend, abs=12)


def test_a_bad_file_costs_only_itself_and_twins_stay_apart(learned, save, run, image, labels):
    save("in/a.jpg", image[::-1]), save("in/a.png", image), save("in/z.PNG", image)
    Path("in/b.png").write_bytes(Path("in/a.png").read_bytes()[:500])
    Path("in/c.mp4").write_bytes(b"not a film")
    for _ in range(2):
        output = run("colors", "segment", "map", "in", "--out", "in", status=2)
        assert "b.png is truncated" in output
        assert "2 of 5 files failed" in output
    assert agreement("in/a.jpg_labels.png", labels[::-1]) > 0.95
    assert min(agreement(f"in/{name}_labels.png", labels) for name in ("a.png", "z")) > 0.99


def test_nothing_overwrites_an_input(learned, save, run, labels):
    save("taught/a_labels.png", labels)
    before = {path: path.read_bytes() for path in [*Path("taught").iterdir(), Path("map")]}
    run("colors", "segment", "map", "taught/a.png", "--out", "taught", status=2)
    run("colors", "export", "map", "--out", "./map", status=2)
    run("colors", "learn", "taught", "--out", "taught/a.png", status=2)
    run("ask", "taught/a.png", "is there a mug?", "--out", "taught/../taught/a.png", status=2)
    assert {path: path.read_bytes() for path in before} == before


def test_a_video_is_followed_into_the_dusk(learned, run, image, labels):
    film("clip.avi", [image] * 40)
    run("colors", "segment", "map", "clip.avi", "--no-overlays")
    fading = [(image * DUSK ** (index / 29)).astype(np.uint8) for index in range(30)]
    film("clip.avi", fading)
    run("colors", "segment", "map", "clip.avi")
    frames = sorted(Path("segmented/clip_labels").iterdir())
    follower = AdaptiveSegmenter(NamedColors.load("map").color_map)
    for path, frame in zip(frames, fading, strict=True):
        assert agreement(path, follower.segment(frame)) == 1
    assert agreement(frames[-1], labels) > 0.95
    with Video(Path("segmented/clip_overlay.mp4")) as overlay:
        assert (len(list(overlay)), overlay.rate_hz) == (30, 20)
    Path("cut.avi").write_bytes(Path("clip.avi").read_bytes()[: Path("clip.avi").stat().st_size // 2])
    assert "truncated or damaged: it ends after" in run("colors", "segment", "map", "cut.avi", status=2)
    film("grey.avi", [image[..., [0, 0, 0]]] * 3)
    assert "grey video" in run("colors", "segment", "map", "grey.avi", status=2)


def test_a_longer_video_takes_no_more_memory(learned, run, image):
    peaks = []
    for count in (5, 5, 200):
        film("clip.avi", [image] * count)
        tracemalloc.start()
        run("colors", "segment", "map", "clip.avi", "--static")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] - peaks[1] < 20 * image.nbytes


def test_the_table_is_indexed_as_the_manual_says(learned, run, image, labels):
    manual = (Path(__file__).parents[2] / "docs/images.md").read_text("utf-8")
    formula = "(a >> 2) << 12 | (b >> 2) << 6 | (c >> 2)"
    assert f"return table[{formula}];" in manual

    def looked_up(pixels):
        table = Path("colors.lut").read_bytes()
        assert len(table) == 64**3
        return np.array([table[(a >> 2) << 12 | (b >> 2) << 6 | (c >> 2)] for a, b, c in pixels.tolist()])

    pixels = np.vstack([image.reshape(-1, 3), np.random.default_rng(0).integers(0, 256, (5000, 3), np.uint8)])
    run("colors", "export", "map")
    assert np.array_equal(looked_up(pixels), NamedColors.load("map").color_map.segment(pixels[None])[0])
    run("colors", "export", "map", "--ycbcr")
    ycbcr = np.asarray(Image.fromarray(image).convert("YCbCr"))
    assert (looked_up(ycbcr.reshape(-1, 3)) == labels.ravel()).mean() > 0.98


def test_real_aibo_pixels_through_a_ycbcr_table(data, save, run):
    robots = sorted((data / "images/ers7_pixels").iterdir())
    shape = read_image(robots[0]).shape[:2]
    bands = np.broadcast_to(np.arange(shape[0], dtype=np.uint8)[:, None] // 10 + 1, shape)
    masks = [word for path in robots[::2] for word in ("--masks", save(path.name, bands))]
    run("colors", "learn", *robots[::2], *masks, "--ycbcr")
    run("colors", "export", "colors.npz", "--ycbcr")
    table = np.fromfile("colors.lut", np.uint8).reshape(64, 64, 64)
    right = [table[tuple(np.moveaxis(read_image(path) >> 2, 2, 0))] == bands for path in robots[1::2]]
    assert np.mean(right) > 0.97


def test_the_simulator_is_never_loaded(learned):
    program = """
import sys
from chromagym.cli.main import app
for words in ("colors learn taught", "colors segment map taught", "colors export map"):
    app(words.split(), standalone_mode=False)
app(["ask", "taught/a.png", "is there a green square?"], standalone_mode=False)
assert not [name for name in sys.modules if name.startswith(("pybullet", "chromagym.sim", "chromagym.envs"))]
"""
    assert "yes" in subprocess.check_output([sys.executable, "-c", program], text=True)


def test_a_phones_upright_video_at_an_odd_rate(learned, run, image, labels):
    writer = cv2.VideoWriter("phone.mp4", cv2.VideoWriter.fourcc(*"mp4v"), 119.88, (60, 80))
    for _ in range(3):
        writer.write(np.ascontiguousarray(np.rot90(image)[..., ::-1]))
    writer.release()
    content = bytearray(Path("phone.mp4").read_bytes())
    matrix = content.index(b"tkhd") + 44
    content[matrix : matrix + 20] = np.array([0, 1 << 16, 0, -1 << 16, 0], ">i4").tobytes()
    Path("phone.mp4").write_bytes(content)
    run("colors", "segment", "map", "phone.mp4")
    assert agreement("segmented/phone_labels/000002.png", labels) > 0.8


@pytest.mark.parametrize(
    "own", ["legend.json", "a_overlay.jpg", "clip_labels/000000.png", "clip_labels/7.png"]
)
def test_a_users_own_files_in_the_output_folder_survive(learned, save, run, image, labels, own):
    film("clip.avi", [image] * 2)
    run("colors", "segment", "map", save("earlier.png", image), "--static")
    path = Path("segmented", own)
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content := Path("taught/a_mask.png").read_bytes())
    assert "another --out" in run("colors", "segment", "map", "taught/a.png", "clip.avi", status=2)
    assert path.read_bytes() == content


def test_a_slip_in_out_replaces_no_photo_recording_or_map(learned, run):
    for name in ("taught/a.png", "match.MP4", "other.npz"):
        assert "--out names the table" in run("colors", "export", "map", "--out", name, status=2)
    assert "--out names the map" in run("colors", "learn", "taught", "--out", "match.MP4", status=2)


def test_what_a_folder_holds_is_not_left_out_in_silence(learned, save, run, image):
    save("in/a.png", image), save("in/more/b.png", image)
    Path("in/IMG_1.HEIC").touch()
    assert "Left out 2 that" in run("colors", "segment", "map", "in", "--static")


@pytest.mark.parametrize("name", ["a.gif", "a.tif", "a.png", "a.webp"])
def test_later_frames_are_not_dropped(save, image, name):
    with pytest.raises(InputError, match="several frames"):
        read_image(save(name, image, save_all=True, append_images=[Image.fromarray(image[::-1].copy())]))


def test_a_thumbnail_is_no_frame(save, image):
    path = save("a.tif", image, save_all=True, append_images=[Image.fromarray(image[::4, ::4].copy())])
    assert np.array_equal(read_image(path), image)


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
@pytest.mark.parametrize("scale", [4, 16])
def test_a_sensors_unscaled_bits_are_not_read_as_black(tmp_path, image, name, scale):
    cv2.imwrite(str(tmp_path / name), image * np.uint16(scale))
    with pytest.raises(InputError, match="lowest 12"):
        read_image(tmp_path / name)
