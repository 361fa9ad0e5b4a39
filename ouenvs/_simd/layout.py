"""Moving numbers between a tile's rows and the ordinary arrays that users see."""

from ouenvs._simd.compiler import inline
from ouenvs._simd.memory import BLOCK, Numbers, Rows, as_numbers, as_rows, load_first, store_first, transpose_block
from ouenvs._simd.vectors import WIDTH, any_lane, bits_of

_MAGNITUDE, _INFINITY = 0x7FFFFFFF, 0x7F800000  # bits of a float32. Those of NaN are the largest


@inline
def read_matrix(matrix: Numbers, columns: int, count: int, rows: Rows) -> None:
    """`count` lines of a (lanes, columns) matrix, as `columns` rows. Their other lanes keep what they had."""
    _transpose(matrix, columns, as_numbers(rows), WIDTH, count, columns)


@inline
def write_matrix(rows: Rows, columns: int, count: int, matrix: Numbers, stride: int) -> None:
    """`columns` rows, as `count` lines of a matrix whose lines are `stride` apart."""
    _transpose(as_numbers(rows), WIDTH, matrix, stride, columns, count)


@inline
def _transpose(source: Numbers, stride: int, target: Numbers, target_stride: int, height: int, width: int) -> None:
    """`target[j * target_stride + i] = source[i * stride + j]`. The last block of a side overlaps the one before."""
    if min(height, width) < BLOCK:
        for j in range(width):
            for i in range(height):
                target[j * target_stride + i] = source[i * stride + j]
        return
    for down in range((height + BLOCK - 1) // BLOCK):
        for across in range((width + BLOCK - 1) // BLOCK):
            i, j = min(down * BLOCK, height - BLOCK), min(across * BLOCK, width - BLOCK)
            transpose_block(source + i * stride + j, stride, target + j * target_stride + i, target_stride)


@inline
def write_rows(rows: Rows, height: int, count: int, array: Numbers, lanes: int) -> None:
    """`height` rows, as `count` columns of a (height, lanes) array."""
    for row in range(height):
        store_first(array + row * lanes, count, rows[row])


@inline
def has_nan(numbers: Numbers, size: int) -> bool:
    """Whether any of `size` numbers is NaN."""
    largest = bits_of(load_first(numbers + size // WIDTH * WIDTH, size % WIDTH)) & _MAGNITUDE
    for row in range(size // WIDTH):
        largest = max(largest, bits_of(as_rows(numbers)[row]) & _MAGNITUDE)
    return any_lane(largest > _INFINITY)
