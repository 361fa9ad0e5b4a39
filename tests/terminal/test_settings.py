"""`--set`, as people type it and as a shell hands it on."""

import pytest

from ouenvs.terminal.shell import format_setting, parse_settings


@pytest.mark.parametrize(
    ("typed", "value"),
    [
        ("1,4,8", [1, 4, 8]),
        ("1, [2,3,4]", [1, [2, 3, 4]]),
        ("[2,3],8", [[2, 3], 8]),
        (".05,.2", [0.05, 0.2]),
        ("[.05, .2]", [0.05, 0.2]),
        ("[]", []),
        ("linear,above:30", ["linear", "above:30"]),
        ("[linear,near:-40]", ["linear", "near:-40"]),
        ("['abs', 'my.py:f']", ["abs", "my.py:f"]),
        ('["a,b"]', ["a,b"]),
        ('{"sigma":5,"lags":[1,4]}', {"sigma": 5, "lags": [1, 4]}),
        ("{sigma:5}", {"sigma": 5}),
        ("{'omega': .1, shapes=[above:30]}", {"omega": 0.1, "shapes": ["above:30"]}),
        ("{sigma", "{sigma"),
    ],
)
def test_a_value_is_read_as_it_was_meant(typed, value):
    assert parse_settings([f"key={typed}"]) == {"key": value} == parse_settings([format_setting("key", value)])


def test_several_values_may_each_have_commas():
    assert parse_settings(["a={x:1,y:2},{x:3}", "a=[1,2],3"], several=True) == {
        "a": [{"x": 1, "y": 2}, {"x": 3}, [1, 2], 3]
    }
