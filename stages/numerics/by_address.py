"""Passing a large named tuple among helpers by its address.

Numba passes a tuple as one argument for each number in it, and an array is seven numbers or more.
With dozens of arrays, most of what it compiles is then the packing and unpacking of arguments.
"""

from typing import Any, cast

from numba import extending
from numba.core import cgutils, imputils, types
from numba.core.typing import templates


class _Address(types.Type):
    def __init__(self, whole: Any) -> None:
        self.whole: Any = whole
        super().__init__(f"Address({whole.instance_class.__name__}, {whole.types})")

    @property
    def mangling_args(self) -> Any:
        return "Address", [self.whole]


@extending.register_model(_Address)
class _AddressModel(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Address) -> None:
        super().__init__(manager, kind, manager[kind.whole].get_value_type().as_pointer())

    def from_argument(self, builder: Any, value: Any) -> Any:
        """Nothing writes to the tuple itself, so a loop need not read its fields again."""
        value.add_attribute("noalias")
        return value


@templates.infer_getattr
class _Fields(templates.AttributeTemplate):
    key = _Address

    def generic_resolve(self, kind: _Address, name: str) -> Any:
        return dict(zip(kind.whole.fields, kind.whole.types, strict=True)).get(name)


@extending.lower_getattr_generic(_Address)
def _field(context: Any, builder: Any, kind: _Address, address: Any, name: str) -> Any:
    index = kind.whole.fields.index(name)
    value = builder.load(cgutils.gep_inbounds(builder, address, 0, index))
    return imputils.impl_ret_borrowed(context, builder, kind.whole[index], value)


def _by_address(_: Any, whole: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return cgutils.alloca_once_value(builder, values[0])

    return _Address(whole)(whole), generate


# Stands for a kernel's argument, with the same fields, until that kernel returns.
by_address = cast(Any, extending.intrinsic(_by_address))
