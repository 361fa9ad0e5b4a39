"""Moving numbers between a tile's rows and the ordinary arrays that users see."""

from ouenvs._simd.compiler import inline
from ouenvs._simd.memory import Numbers, Rows, as_numbers, load_first, store_first, transpose_block
from ouenvs._simd.vectors import WIDTH, any_lane, masks


@inline
def read_matrix(matrix: Numbers, columns: int, count: int, rows: Rows) -> None:
    """`count` lines of a (lanes, columns) matrix, as `columns` rows."""
    for start in range(0, columns, WIDTH):
        transpose_block(matrix + start, columns, as_numbers(rows + start), WIDTH, count, min(WIDTH, columns - start))


@inline
def write_matrix(rows: Rows, columns: int, count: int, matrix: Numbers, stride: int) -> None:
    """`columns` rows, as `count` lines of a matrix whose lines are `stride` apart."""
    for start in range(0, columns, WIDTH):
        transpose_block(as_numbers(rows + start), WIDTH, matrix + start, stride, min(WIDTH, columns - start), count)


@inline
def write_rows(rows: Rows, height: int, count: int, array: Numbers, lanes: int) -> None:
    """`height` rows, as `count` columns of a (height, lanes) array."""
    for row in range(height):
        store_first(array + row * lanes, count, rows[row])


@inline
def has_nan(numbers: Numbers, size: int) -> bool:
    """Whether any of `size` numbers is NaN."""
    found = masks(False)
    for start in range(0, size, WIDTH):
        chunk = load_first(numbers + start, min(WIDTH, size - start))
        found |= chunk != chunk
    return any_lane(found)
