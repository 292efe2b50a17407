"""A record that does not fit its C struct is refused, and never filled with zeros."""

import numpy as np
import pytest

from workbench.tokenizer import builder
from workbench.tokenizer.structs import Structs

IDS = np.arange(3, dtype=np.uint32)
TEMPLATE = {"ids": IDS, "types": None, "first_at": 1, "second_at": 2, "first_type": 0}


def test_a_size_is_the_length_of_its_array():
    structs = Structs(builder.module().ffi)
    made = structs.new("special_template", TEMPLATE | {"second_type": 1})
    assert (made.ids_size, made.ids[2], bool(made.types), made.second_type) == (3, 2, False, 1)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({}, "special_template: missing field second_type"),
        ({"second_typ": 1}, "unknown field second_typ, missing field second_type"),
        ({"second_type": 1, "ids_size": 9}, "unknown field ids_size"),
        ({"second_type": None}, "integer"),
        ({"second_type": 1, "ids": np.arange(3)}, "int64 cannot be a uint32_t"),
    ],
)
def test_a_record_that_does_not_fit(fields, message):
    with pytest.raises(TypeError, match=message):
        Structs(builder.module().ffi).new("special_template", TEMPLATE | fields)
