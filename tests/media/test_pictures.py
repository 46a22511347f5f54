import cv2
import numpy as np
import pytest
from PIL import Image

from chromagym import InputError
from chromagym.media import pictures, read_image


@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_turns_as_opencv_does(save, image, exif, orientation):
    path = save("turned.jpg", image, exif=exif(orientation))
    upright = cv2.imread(str(path), cv2.IMREAD_COLOR_RGB).astype(int)
    assert abs(read_image(path) - upright).max() <= 2
    assert abs(pictures.turned(image, orientation) - upright).mean() < 2


@pytest.mark.parametrize(
    ("name", "mode"),
    [("CAFÉ 1.JPG", "RGB"), ("a.jpeg", "CMYK"), ("a.PNG", "RGBA"), ("a.png", "P"), ("a.tif", "RGB")],
)
def test_ordinary_files_give_the_same_picture(save, image, name, mode):
    path = save(name, Image.fromarray(image).convert(mode, palette=Image.Palette.ADAPTIVE))
    assert abs(read_image(path) - image.astype(int)).mean() < 2


def test_sixteen_bits_are_scaled(tmp_path, image):
    cv2.imwrite(str(tmp_path / "deep.png"), image[..., ::-1].astype(np.uint16) * 257)
    assert np.array_equal(read_image(tmp_path / "deep.png"), image)


def test_transparent_pixels_are_white(save, image, labels):
    read = read_image(save("a.png", np.dstack([image, (labels > 0) * np.uint8(255)])))
    assert np.array_equal(read, np.where(labels[..., None], image, 255))


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.bmp"])
@pytest.mark.parametrize("share", [0, 0.01, 0.6, 0.9])
def test_a_truncated_file_is_refused(save, image, name, share):
    path = save(name, image)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError, match=f"{name}.*truncated"):
        read_image(path)


def test_a_grey_image_is_refused_however_it_is_stored(save, image):
    grey = image[..., 0]
    for pixels in (grey, np.dstack([grey] * 3), grey.astype(np.uint16) * 257):
        with pytest.raises(InputError, match="is a grey image"):
            read_image(save("grey.png", pixels))


def test_the_size_limit_and_a_missing_file(save):
    with pytest.raises(InputError, match="limit of 120 million pixels"):
        read_image(save("huge.png", Image.new("1", (11_000, 11_000))))
    with pytest.raises(InputError, match=r"Cannot read gone\.png: No such file"):
        read_image("gone.png")
