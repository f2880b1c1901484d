from . import Example, floats, image

ROW = floats([[[1, 2, 3]]])
CHANNELS = floats(range(8)).reshape(1, 4, 1, 2)
PADDED = {
    "constant": [0, 0, 1, 2, 3, 0],
    "reflect": [3, 2, 1, 2, 3, 2],
    "replicate": [1, 1, 1, 2, 3, 3],
    "circular": [2, 3, 1, 2, 3, 1],
}

EXAMPLES = [
    *(
        Example("pad", mode, {"input": ROW, "pad": (2, 1), "mode": mode}, right)
        for mode, right in PADDED.items()
    ),
    Example(
        "pad",
        "last_axis_first",
        {"input": floats([[1, 2]]), "pad": (1, 0, 0, 1), "value": 9.0},
        [[9, 1, 2], [9, 9, 9]],
    ),
    Example(
        "pixel_shuffle",
        "channels_fill_a_block",
        {"input": CHANNELS, "upscale_factor": 2},
        [[[[0, 2, 1, 3], [4, 6, 5, 7]]]],
    ),
    Example(
        "pixel_unshuffle",
        "a_block_becomes_channels",
        {"input": image([[0, 1, 2, 3], [4, 5, 6, 7]]), "downscale_factor": 2},
        [[[[0, 2]], [[1, 3]], [[4, 6]], [[5, 7]]]],
    ),
    Example(
        "channel_shuffle",
        "two_groups_of_three",
        {"input": floats(range(6)).reshape(1, 6, 1, 1), "groups": 2},
        [0, 3, 1, 4, 2, 5],
    ),
]
