"""One transform as an ONNX graph, from `data` (n, p) to `mapped` (n, q), both float32."""

from typing import Any

import numpy as np

from cospace_core.errors import InputError
from cospace_core.model import maps
from cospace_core.model.fitted import Model
from cospace_core.model.queries.transform import find_view, output_columns
from cospace_core.numerics.arrays import Array

# Those of ONNX 1.13, which every runtime of the last few years reads.
_OPSET, _IR_VERSION = 18, 8


def to_onnx(model: Model, view: str, to: str | None = None) -> bytes:
    """What `transform` does to rows of `view`. Unlike it, the graph does not check its input."""
    try:
        from onnx import TensorProto, helper, numpy_helper
    except ImportError:
        raise InputError(
            "missing_extra", "Writing ONNX needs a package: pip install 'cospace[onnx]'."
        ) from None
    view_map = find_view(model, view, "view").map
    _check_steps(view, view_map.steps)
    columns = len(view_map.mean), output_columns(model, view, len(view_map.mean), to)
    # Few columns are often coordinates with a large offset, and squared distances cancel.
    double = columns[0] <= maps.FEW_AXES or view_map.distances is not None
    graph = _Graph(np.float64 if double else np.float32)
    rows = graph.add("Cast", "data", to=TensorProto.DOUBLE if double else TensorProto.FLOAT)
    for step in (*view_map.steps, *(() if to is None else model.views[to].way_back)):
        rows = graph.after(step, rows)
    nodes = [helper.make_node(kind, ins, [out], **more) for kind, ins, out, more in graph.nodes]
    nodes.append(helper.make_node("Cast", [rows], ["mapped"], to=TensorProto.FLOAT))
    inputs, outputs = (
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, ["rows", width])]
        for name, width in zip(("data", "mapped"), columns, strict=True)
    )
    # Runtimes warn of a constant that no node reads.
    read = {name for node in nodes for name in node.input}
    constants = [numpy_helper.from_array(it, n) for n, it in graph.constants.items() if n in read]
    whole = helper.make_model(
        helper.make_graph(
            nodes, f"{view} to {to or 'the common space'}", inputs, outputs, constants
        ),
        producer_name="cospace",
        ir_version=_IR_VERSION,
        opset_imports=[helper.make_opsetid("", _OPSET)],
    )
    helper.set_model_props(whole, {"verdict": model.verdict or ""})
    return bytes(whole.SerializeToString())


def _check_steps(view: str, steps: tuple[maps.Step, ...]) -> None:
    for kind, what in (
        (maps.Landmarks, "a metric's distances"),
        (maps.FillMissing, "filling gaps"),
    ):
        if any(isinstance(step, kind) for step in steps):
            raise InputError(
                "not_exportable",
                f"The map of view {view!r} begins with {what}, for which ONNX has no operator. "
                "Use the .npz file.",
            )


class _Graph:
    """Nodes in order. A value is known by its name."""

    def __init__(self, dtype: type) -> None:
        self.nodes: list[tuple[str, list[str], str, dict[str, Any]]] = []
        self.constants: dict[str, Array] = {"columns": np.array([1], np.int64)}
        self._dtype = dtype

    def add(self, kind: str, *inputs: str | Array | float, **attributes: Any) -> str:
        names = [given if isinstance(given, str) else self._constant(given) for given in inputs]
        self.nodes.append((kind, names, output := f"{kind}_{len(self.nodes)}", attributes))
        return output

    def after(self, step: maps.Step, x: str) -> str:
        add = self.add
        match step:
            case maps.LogCounts():
                shares = self._over(x, add("ReduceSum", x, "columns"))
                return add("Log", add("Add", add("Mul", shares, maps.LOG_TOTAL), 1))
            case maps.CountsFromLog():
                return add("Sub", add("Exp", add("Clip", x, 0, np.log1p(maps.LOG_TOTAL))), 1)
            case maps.Normalize():
                return add("Mul", self._unit(x), step.length)
            case maps.Dissimilarities():
                if step.cap is not None and step.beyond is not None:
                    x = add("Where", add("Greater", x, step.cap), step.beyond, x)
                return add("Mul", x, x)
            case maps.Affine():
                rounded: Array = step.mean.astype(self._dtype)
                product = add("MatMul", add("Sub", x, rounded), step.projection)
                return add("Sub", product, (step.mean - rounded) @ step.projection)
            case maps.Residual():
                return add("Add", x, self._correction(step, x))
        assert isinstance(step, maps.Restore)
        back = add("Add", add("MatMul", x, step.inverse), step.mean)
        back = add("Add", back, self._correction(step.residual, x)) if step.residual else back
        return add("Mul", back, step.length)

    def _correction(self, residual: maps.Residual, x: str) -> str:
        add, (origin, exponents) = self.add, residual.exponents
        seen = add("MatMul", x, residual.basis)
        seen = add("Sub", self._unit(seen) if residual.unit else seen, origin)
        lifted = add("Concat", seen, add("ReduceSumSquare", seen, "columns"), axis=1)
        values = add("Gemm", lifted, exponents[:-1], exponents[-1])
        bumps = add("Exp", add("Clip", values, maps.LEAST_EXPONENT, 0))
        return add("MatMul", add("MatMul", bumps, residual.weights), residual.axes)

    def _unit(self, x: str) -> str:
        return self._over(x, self.add("Sqrt", self.add("ReduceSumSquare", x, "columns")))

    def _over(self, x: str, sizes: str) -> str:
        """An all-zero row stays zero."""
        return self.add("Div", x, self.add("Max", sizes, 1e-30))

    def _constant(self, values: Array | float) -> str:
        self.constants[name := f"constant_{len(self.constants)}"] = np.asarray(values, self._dtype)
        return name
