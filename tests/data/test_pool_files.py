import numpy as np
import pytest
from PIL import Image

from terpy.data.pools import read_pool


def save_class(folder, level, dtype=np.uint8):
    folder.mkdir(parents=True)
    for name in "ab":
        Image.fromarray(np.full((2, 2), level, dtype)).save(folder / f"{name}.tif")


@pytest.mark.parametrize(
    ("dtype", "white"),
    [
        *((np.int32, 255), (np.int32, 65535), (np.uint16, 4095), (np.uint16, 65535)),
        *((np.float32, 1), (np.float32, 255)),
    ],
)
def test_deep_greys_share_one_scale(tmp_path, dtype, white):
    save_class(tmp_path / "0", white / 51, dtype)
    save_class(tmp_path / "1", white, dtype)
    pool = read_pool(tmp_path, "p", ["0", "1"], 0, (2, 2))
    assert pool.images[:, 0, 0].tolist() == [5, 5, 255, 255]


def test_linked_folders_are_followed_but_not_in_circles(tmp_path):
    save_class(tmp_path / "pool" / "0", 1)
    save_class(tmp_path / "more", 2)
    (tmp_path / "pool" / "0" / "more").symlink_to(tmp_path / "more")
    (tmp_path / "more" / "back").symlink_to(tmp_path / "pool")
    assert read_pool(tmp_path / "pool", "p", ["0"], 0, (2, 2)).images[:, 0, 0].tolist() == [
        1,
        1,
        2,
        2,
    ]


def test_further_classes_are_left_out(tmp_path):
    labels = np.arange(20, dtype=np.uint8) % 10
    np.savez(tmp_path / "p.npz", images=labels[:, None], labels=labels, is_test=np.arange(20) > 9)
    pool = read_pool(tmp_path / "p.npz", "p", ["1", "2", "3"], 1, (1,))
    assert pool.images.ravel().tolist() == [1, 2, 3] * 2
    assert pool.labels.tolist() == [0, 1, 2] * 2
    assert pool.is_test.tolist() == [False] * 3 + [True] * 3


def test_a_folder_with_further_classes_and_a_decomposed_name(tmp_path):
    save_class(tmp_path / "Bern", 1)
    save_class(tmp_path / "Zu\u0308rich", 2)
    assert read_pool(tmp_path, "p", ["Zürich"], 0, (2, 2)).images[:, 0, 0].tolist() == [2, 2]
