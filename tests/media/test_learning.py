import base64
import json
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from chromagym import InputError
from chromagym.media import learn_colors, read_image

CODES = np.array([(0, 0, 0), (0, 0, 255), (0, 255, 0), (255, 0, 0)], np.uint8)
SHAPES = [
    {"label": "Ball ", "points": [[34, 24], [5, 5]], "shape_type": "rectangle"},
    {"label": "césped", "points": [[10, 35], [29, 35], [29, 54], [10, 54]]},
    {"label": "goal", "points": [[62, 25], [62, 35]], "shape_type": "circle"},
    {"label": "ball", "points": [[8, 8]], "shape_type": "point"},
]


def palette(indices, colors):
    picture = Image.fromarray(indices)
    picture.putpalette(np.asarray(colors, np.uint8).tobytes())
    return picture


def learns(labels, image, *arguments, **options):
    return (learn_colors(*arguments, **options).colors.color_map.segment(image) == labels).mean() > 0.98


def labelme(name, encoding="utf-8", **fields):
    Path(name).write_text(json.dumps({"shapes": SHAPES, **fields}, ensure_ascii=False), encoding)


@pytest.mark.parametrize(
    "stored",
    [
        lambda labels: labels,
        lambda labels: labels.astype(np.uint16),
        lambda labels: labels.astype(np.uint16) * 257,
        lambda labels: np.dstack([labels] * 3),
        lambda labels: palette(labels, [(0, 0, 0), (128, 0, 0), (0, 128, 0), (9, 9, 128)]),
        lambda labels: palette(3 - labels, [(level,) * 3 for level in (3, 2, 1, 0)]),
        lambda labels: CODES[labels],
        lambda labels: np.dstack([CODES[labels], (labels > 0) * np.uint8(255)]),
        lambda labels: cv2.blur(CODES[labels], (2, 2)),
        lambda labels: np.where(labels, labels, 255).astype(np.uint8),
    ],
)
def test_every_kind_of_mask_teaches_the_same(save, image, labels, stored):
    assert learns(labels, image, [save("a.png", image), save("b.png", stored(labels))])


@pytest.mark.parametrize(
    ("name", "scale"), [("m.png", True), ("m.png", np.uint8(255)), ("m.jpg", np.uint8(255))]
)
def test_white_in_a_binary_mask_is_the_object(save, image, labels, name, scale):
    assert learns(labels == 2, image, save("a.png", image), save(name, (labels == 2) * scale))


def test_255_is_unlabelled_if_any_mask_has_other_labels(save, image, labels):
    save("a.png", image), save("a_mask.png", labels)
    save("b.png", image), save("b_mask.png", (labels == 3) * np.uint8(255))
    assert sum(learn_colors(".").confusion[1].values()) == (labels == 1).sum()


def test_palettes_that_differ_go_by_colour(save, image, labels):
    save("a.png", image), save("a_mask.png", palette(labels, CODES))
    save("b.png", image), save("b_mask.png", palette(3 - labels, CODES[::-1]))
    assert learns(labels, image, ".")


@pytest.mark.parametrize(
    ("images", "masks"),
    [
        ("{}.JPG", "{}_mask.png"),
        ("{}.jpg", "{}.png"),
        ("{}.png", "Label-{}.PNG"),
        ("img_{}.png", "mask_{}.png"),
        ("images/{}.png", "masks/{}.png"),
        ("{}/img.png", "{}/label.png"),
        ("{}/images/0.png", "{}/labels/0.png"),
        ("segmentation/images/{}.png", "segmentation/masks/{}.png"),
        ("rgb/{}.png", "ground_truth/{}.png"),
        ("JPEGImages/{}.jpg", "SegmentationClass/{}.png"),
    ],
)
def test_pairs_in_a_folder(save, image, labels, tmp_path, images, masks):
    pairs = {
        (save(images.format(name), image[::step]), save(masks.format(name), labels[::step]))
        for name, step in (("é1", 1), ("é10", -1))
    }
    (tmp_path / "._é1.png").write_bytes(b"left by macOS")
    assert set(learn_colors(tmp_path).pairs) == pairs


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["a.jpg", "a.png", "a_mask.png"], "could be the mask of a.jpg or a.png"),
        (["a.jpg", "a_mask.png", "a_label.png"], "a.jpg has two masks"),
        (["a.jpg", "a_mask.png", "b_mask.png"], "no image for the mask b_mask.png"),
        (["a.png", "b.png"], "no mask or LabelMe file"),
    ],
)
def test_unclear_pairing_is_refused(save, image, names, message):
    for name in names:
        save(name, image)
    with pytest.raises(InputError, match=message):
        learn_colors(".")


def test_masks_and_shapes_line_up_with_a_turned_photo(save, image, labels, exif):
    photo = save("photo.jpg", np.rot90(image), exif=exif(6))
    assert learns(labels, image, photo, save("upright.png", labels))
    assert learns(labels, image, photo, save("stored.png", np.rot90(labels)))
    labelme("photo.json", imageWidth=80, imageHeight=60)
    assert learns(labels, image, "photo.json")


def test_labelme_keeps_names_and_finds_its_picture(save, image, labels):
    picture = save("pictures/é.png", image)
    labelme("windows.json", "utf-8-sig", imagePath="pictures\\é.png", imageData=None)
    labelme("whole.json", imagePath="gone.png", imageData=base64.b64encode(picture.read_bytes()).decode())
    for name in ("windows.json", "whole.json"):
        lesson = learn_colors(name)
        assert lesson.colors.names == {0: "other", 1: "Ball", 2: "césped", 3: "goal"}
        pixels = [sum(lesson.confusion[label].values()) for label in (1, 2, 3)]
        assert pixels == [600, 400, pytest.approx(np.pi * 10**2, rel=0.12)]
        assert learns(labels, image, name)
    assert 0 in learn_colors("whole.json", rest_is_other=True).colors.color_map.models


def test_keys_of_one_name_are_one_colour(save, image, labels):
    files = save("a.png", image), save("b.png", CODES[labels])
    names = {"#0000FF": "toy", "#ff0000": "toy", "#00ff00": "other"}
    assert learns(labels % 2, image, files, names=names)
    with pytest.raises(InputError, match="Unknown label '7'"):
        learn_colors(files, names={7: "ball"})


def test_bad_masks_exit_with_their_cause(save, run, image, labels):
    save("a.png", image)
    Path("cut.json").write_text('{"shapes": [')
    labelme("wide.json", imagePath="a.png", imageWidth=160, imageHeight=120)
    for mask, message in [
        (save("small.png", labels[::2, ::2]), "wrong size: it is 40 x 30, and a.png is 80 x 60"),
        ("wide.json", "wrong size: it is 160 x 120"),
        ("cut.json", "truncated"),
        (save("photo.png", image), "looks like a photo"),
        (save("lossy.jpg", CODES[labels]), "save masks as PNG"),
        (save("blank.png", labels * 0), "mark no colour"),
        (save("deep.png", labels * np.uint16(1000)), "holds 1000"),
    ]:
        assert message in run("colors", "learn", "a.png", mask, status=2)
    assert not Path("colors.npz").exists()


def test_real_colour_coded_masks(data):
    files = [data / "images/tabletop" / name for name in ("PRZM2CUB.png", "PRZM2CUB_label.png")]
    colors = learn_colors(files).colors
    codes = np.array(
        [list(bytes.fromhex(name[1:] if label else "000000")) for label, name in colors.names.items()]
    )
    painted = codes[colors.color_map.segment(read_image(files[0]))]
    assert (painted == read_image(files[1])).all(axis=2).mean() > 0.95


@pytest.mark.parametrize("levels", [(0, 85, 170, 255), (0, 127, 127, 255), (0, 128, 128, 255)])
def test_255_is_a_colour_where_labels_are_spread_up_to_it(save, image, labels, levels):
    lesson = learn_colors([save("a.png", image), save("b.png", np.uint8(levels)[labels])])
    assert lesson.colors.names[1] == "255"
    assert lesson.confusion[1] == {1: (labels == 3).sum()}


def test_255_is_not_dropped_in_silence_and_can_be_named(save, image, labels):
    files = save("a.png", image), save("b.png", np.uint8([0, 1, 2, 255])[labels])
    assert "--name 255=" in learn_colors(files).notes[0]
    assert learns(labels, image, files, names={255: "goal"})
    assert learns(labels == 3, image, files[0], save("c.png", labels == 3), names={255: "goal"})


@pytest.mark.parametrize("levels", [(0, 60, 120, 180), (0, 0, 128, 255), (0, 0, 200, 0)])
@pytest.mark.parametrize(
    "smoothed",
    [
        lambda grey: cv2.GaussianBlur(grey, (5, 5), 0),
        lambda grey: Image.fromarray(grey).resize((173, 131)).resize((80, 60), Image.Resampling.LANCZOS),
    ],
)
def test_the_smoothed_edges_of_a_grey_mask_are_no_labels(save, image, labels, levels, smoothed):
    lesson = learn_colors([save("a.png", image), save("b.png", smoothed(np.uint8(levels)[labels]))])
    assert set(lesson.colors.names.values()) == {"other"} | {str(level) for level in levels if level}


def test_thin_scribbles_are_labels(save, image, labels):
    scribbles = np.zeros_like(labels)
    scribbles[[15, 37]] = labels[[15, 37]]
    assert set(learn_colors([save("a.png", image), save("b.png", scribbles)]).confusion) == {0, 1, 2, 3}


def test_a_webp_mask_must_be_lossless(save, image, labels):
    assert learns(labels, image, save("a.png", image), save("b.webp", labels, lossless=True))
    with pytest.raises(InputError, match="save masks as PNG"):
        learn_colors("a.png", save("b.webp", labels * 60))


def test_a_folders_only_picture_is_not_taken_for_anothers(save, image, labels):
    content = base64.b64encode(save("a.png", image).read_bytes()).decode()
    save("in/b.png", image[::-1, ::-1])
    labelme("in/a.json", imagePath="a.png", imageData=content)
    assert learns(labels, image, "in")
    Path("in/a.json").unlink()
    mask = save("in/a_mask.png", labels[::-1, ::-1])
    with pytest.raises(InputError, match="no image for the mask"):
        learn_colors("in")
    mask.rename("in/mask.png")
    assert learns(labels, image, "in")


def test_a_data_sets_own_legend_does_not_hide_it(save, image, labels):
    save("set/train/a.png", image), save("set/train/a_mask.png", labels)
    Path("set/train/legend.json").write_text('{"1": "ball"}')
    assert learns(labels, image, "set")
