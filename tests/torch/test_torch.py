"""sparsewise.torch against PyTorch's dense products."""

import copy
import gc
import io
import pickle
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse
import torch
from torch.testing import assert_close

import sparsewise as sw
from manual import ROOT, blocks
from sparsewise._torch_operators import plans_of
from sparsewise.torch import SparseMatrix

pytestmark = [
    pytest.mark.filterwarnings("ignore:Sparse .* tensor support is in beta"),
    pytest.mark.filterwarnings("ignore:`torch.jit.script` is deprecated"),
    pytest.mark.filterwarnings("ignore:Sparse invariant checks"),
]

LAYOUTS = [torch.sparse_coo, torch.sparse_csr, torch.sparse_csc]


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def edges(rows=7, cols=5, count=16, dtype=np.float64):
    """In no order, and with duplicates."""
    random = np.random.default_rng(1)
    places = random.integers(rows, size=count), random.integers(cols, size=count)
    return scipy.sparse.coo_array((random.normal(size=count).astype(dtype), places), shape=(rows, cols))


def dense_of(matrix, values=None):
    matrix = matrix.tocoo()
    values = torch.from_numpy(matrix.data) if values is None else values
    places = torch.from_numpy(matrix.row).long(), torch.from_numpy(matrix.col).long()
    return values.new_zeros(matrix.shape).index_put(places, values, accumulate=True)


def normal(*shape, dtype=torch.float64):
    return torch.randn(shape, dtype=dtype, requires_grad=True)


def assert_same_with_gradients(ours, reference, inputs, **tolerances):
    assert_close(ours, reference, **tolerances)
    weights = torch.randn_like(reference)
    gradients = [torch.autograd.grad(y, inputs, weights) for y in (ours, reference)]
    assert_close(*gradients, **tolerances)


@pytest.mark.parametrize("layout", ["coo", "csr", "csc"])
@pytest.mark.parametrize("shape", [(5,), (5, 1), (5, 3), (2, 5, 3), (2, 3, 5, 1), (5, 0), (0, 5, 2)])
def test_products_from_either_side_have_the_dense_gradients(layout, shape):
    matrix = edges().asformat(layout)
    values, x = normal(matrix.nnz), normal(*shape)
    a = SparseMatrix(matrix, values)
    assert (a.shape, a.T.shape) == ((7, 5), (5, 7))
    assert_same_with_gradients(a @ x, dense_of(matrix, values) @ x, (values, x))
    rows = x.mT if x.ndim > 1 else x
    assert_same_with_gradients(rows @ a.T, rows @ dense_of(matrix, values).T, (values, x))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("columns", [1, 2, 7, 16, 47, 130])
def test_a_graph_that_takes_threads_has_the_dense_gradients(dtype, columns):
    matrix = edges(600, 500, 40_001)
    values, x = normal(matrix.nnz, dtype=dtype), normal(500, columns, dtype=dtype)
    tolerance = 1000 * torch.finfo(dtype).eps
    ours = SparseMatrix(matrix, values) @ x
    assert_same_with_gradients(ours, dense_of(matrix, values) @ x, (values, x), rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("shape", [(0, 0), (0, 3), (3, 0), (3, 3)])
def test_an_empty_matrix_gives_zeros(shape):
    values, x = normal(0), normal(shape[1], 2)
    ours = SparseMatrix(scipy.sparse.csr_array(shape), values) @ x
    assert_same_with_gradients(ours, (values.sum() + torch.zeros(shape, dtype=x.dtype)) @ x, (values, x))


@pytest.mark.parametrize(
    "view",
    [
        lambda x: x[:5, 2:6],
        lambda x: x[::2, ::3],
        lambda x: x.T[:5],
        lambda x: x[:1].expand(5, -1),
        lambda x: x[:5].expand(2, -1, -1),
        lambda x: x[::2, 3],
        lambda x: x.reshape(5, 4, 5).transpose(0, 1),
    ],
)
def test_x_may_have_any_strides(view):
    matrix, values, x = edges(), normal(16), normal(10, 10)
    ours, reference = SparseMatrix(matrix, values) @ view(x), dense_of(matrix, values) @ view(x)
    assert_same_with_gradients(ours.sum(-1), reference.sum(-1), (values, x))


def test_rows_that_are_contiguous_are_not_copied():
    a, x = SparseMatrix(edges().tocsr()), torch.randn(2, 5, 9, dtype=torch.float64)[..., 2:6]
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        a @ x
    names = {event.name for event in profile.events()}
    assert "sparsewise::spmm" in names
    assert not names & {"aten::copy_", "aten::clone"}


@pytest.mark.parametrize("transposed", [False, True])
def test_gradcheck_passes_to_the_second_order(transposed):
    a = SparseMatrix(edges()).T if transposed else SparseMatrix(edges())
    inputs = normal(16), normal(2, a.shape[1], 2)
    assert torch.autograd.gradcheck(lambda values, x: a.with_values(values) @ x, inputs, check_batched_grad=True)
    assert torch.autograd.gradgradcheck(lambda values, x: a.with_values(values) @ x, inputs)


def test_the_operators_pass_opcheck():
    pattern = SparseMatrix(edges())._pattern
    torch.library.opcheck(torch.ops.sparsewise.spmm, (pattern, normal(16), normal(2, 7, 3), 5, True, 4))
    torch.library.opcheck(torch.ops.sparsewise.sddmm, (pattern, normal(7, 3), normal(5, 3), 16))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_sparse_tensor_gets_its_gradient(layout):
    dense, x = dense_of(edges()).requires_grad_(), normal(5, 3)
    tensor = dense.detach().to_sparse(layout=layout).requires_grad_()
    a = SparseMatrix(tensor)
    for _ in range(2):
        (ours,) = torch.autograd.grad((a @ x).square().sum(), tensor)
        (reference,) = torch.autograd.grad((dense @ x).square().sum(), dense)
        assert_close(ours.to_dense(), reference * (dense != 0))


def test_the_gradient_reaches_the_values_of_a_tensor_with_duplicates():
    matrix, values, x = edges(), normal(16), normal(5, 3)
    tensor = torch.sparse_coo_tensor(np.array([matrix.row, matrix.col]), values, matrix.shape)
    assert_same_with_gradients(SparseMatrix(tensor) @ x, dense_of(matrix, values) @ x, (values, x))
    assert_close(SparseMatrix(tensor.detach()) @ x, dense_of(matrix, values) @ x)


@pytest.mark.parametrize("layout", LAYOUTS[:2])
def test_a_sparse_tensor_is_followed_as_it_changes(layout):
    tensor, x = dense_of(edges()).to_sparse(layout=layout), normal(5, 3)
    a = SparseMatrix(tensor)
    transpose = a.T
    changes = [lambda: tensor.values().data.neg_(), lambda: tensor.mul_(2), lambda: tensor.zero_()]
    if layout == torch.sparse_coo:
        changes.insert(2, lambda: tensor.add_(torch.eye(7, 5, dtype=torch.float64).to_sparse()))
    for change in changes:
        change()
        assert_same_with_gradients(a @ x, tensor.to_dense() @ x, x)
        assert_close(x.T @ transpose, x.T @ tensor.to_dense().T)


@pytest.mark.parametrize("learned", [False, True])
@pytest.mark.parametrize("columns", [1, 16])
def test_values_are_never_stale_and_a_backward_pass_has_those_of_its_forward_pass(learned, columns):
    matrix = edges(300, 300, 20_000).tocsr()
    values, x = normal(matrix.nnz).requires_grad_(learned), normal(300, columns)
    a, pairs = SparseMatrix(matrix, values), []
    for place in 0, matrix.nnz - 1, slice(None):
        pairs.append((a @ x, dense_of(matrix, values.clone()) @ x))
        values.detach().numpy()[place] += 1  # No version counter sees this.
    for ours, reference in pairs:
        assert_same_with_gradients(ours, reference, x)


def test_scipy_may_sort_its_matrix_afterwards():
    matrix = scipy.sparse.csr_array(([1.0, 2.0], [1, 0], [0, 2]))
    a = SparseMatrix(matrix)
    matrix.sort_indices()
    assert (a @ torch.tensor([1.0, 10.0], dtype=torch.float64)).tolist() == [12]


class Layer(torch.nn.Module):
    def __init__(self, dense=False):
        super().__init__()
        torch.manual_seed(1)
        self.linear = torch.nn.Linear(3, 2)
        self.weights = torch.nn.Parameter(torch.randn(16))
        self.graph = None if dense else SparseMatrix(edges(), self.weights)

    def forward(self, x):
        return (dense_of(edges(), self.weights) if self.graph is None else self.graph) @ self.linear(x)


@pytest.mark.parametrize("fused", [False, True])
def test_training_goes_as_with_a_dense_matrix(fused):
    layers, x = [Layer(), Layer(dense=True)], torch.randn(5, 3)
    for layer in layers:
        optimiser = torch.optim.Adam(layer.parameters(), lr=0.1, fused=fused)
        for _ in range(5):
            optimiser.zero_grad()
            layer(x).square().sum().backward()
            optimiser.step()
    assert_close(layers[0].weights, layers[1].weights)
    for mode in torch.no_grad, torch.inference_mode:
        with mode():
            assert_close(layers[0](x), layers[1](x))
    assert_close(layers[0].double()(x.double()), layers[1].double()(x.double()))


def saved_and_loaded(model):
    file = io.BytesIO()
    torch.save(model, file)
    return torch.load(io.BytesIO(file.getvalue()), weights_only=False)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda each: pickle.loads(pickle.dumps(each)), saved_and_loaded])
@pytest.mark.parametrize("layout", [None, *LAYOUTS])
def test_a_copy_has_values_of_its_own(duplicate, layout):
    a = SparseMatrix(edges() if layout is None else dense_of(edges()).to_sparse(layout=layout))
    x = normal(5, 3)
    y, twin = a @ x, duplicate(a)
    a.values.zero_()
    assert_close(twin @ x, y)
    assert_close(twin.float() @ x.float(), y.float())
    assert not (a @ x).any()


def test_a_transpose_keeps_sharing_values_that_are_converted():
    a = SparseMatrix(scipy.sparse.csr_array([[1.0, 2], [0, 3]]))
    transpose = a.T
    a.float().values.mul_(10)
    assert (transpose @ torch.ones(2)).tolist() == [10, 50]


def test_a_module_stores_learned_values_and_no_others():
    assert list(SparseMatrix(edges()).state_dict()) == []
    first, second = (SparseMatrix(edges(), torch.nn.Parameter(torch.randn(16))) for _ in range(2))
    x = torch.randn(5, 2)
    assert not torch.equal(first(x), second(x))
    second.load_state_dict(first.state_dict())
    assert torch.equal(first(x), second(x))


@pytest.mark.parametrize("spelling", ["call", "operator"])
def test_the_compiler_traces_it(spelling):
    layer, x = Layer(), torch.randn(5, 3)

    def model(x):
        weighted = layer.graph.T.with_values(layer.weights.sigmoid())
        if spelling == "call":
            return weighted(layer.graph(layer.linear(x)))
        return (weighted @ layer(x)).T @ layer.graph.T

    compiled = torch.compile(model, backend="aot_eager", fullgraph=spelling == "call")
    for _ in range(2):
        assert_same_with_gradients(compiled(x), model(x), list(layer.parameters()))
        layer.weights.data += 1


def test_compiled_code_follows_a_sparse_tensor():
    tensor, x = dense_of(edges()).to_sparse(), normal(5, 3)
    a = SparseMatrix(tensor)
    compiled = torch.compile(lambda x: (a @ x).relu(), backend="aot_eager")
    for _ in range(2):
        assert_same_with_gradients(compiled(x), (tensor.to_dense() @ x).relu(), x)
        tensor.mul_(2)


def test_integers_take_the_default_type():
    assert (SparseMatrix(scipy.sparse.eye_array(2, dtype=int)) @ torch.ones(2)).tolist() == [1, 1]


def test_threads_with_different_values_share_the_plans():
    matrix, x = edges(200, 200, 5000), normal(200, 8)
    a, weights = SparseMatrix(matrix), [normal(5000) for _ in range(4)] * 8
    with ThreadPoolExecutor(4) as pool:
        for values, y in zip(weights, pool.map(lambda values: a.with_values(values) @ x, weights), strict=True):
            assert_close(y, dense_of(matrix, values) @ x)


def test_plans_are_made_once_and_go_with_the_matrix():
    a, x = SparseMatrix(edges()), normal(5, 3)
    plans = weakref.ref(plans_of(a._pattern))
    products = plans().products(a._pattern, a.dtype)
    (a.T @ (a.with_values(normal(16)) @ x)).sum().backward()
    assert plans_of(a._pattern).products(a._pattern, a.dtype) is products
    del a
    gc.collect()
    assert plans() is None


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda a: a @ torch.ones(5), "X is torch.float32, but the matrix is torch.float64"),
        (lambda a: a @ torch.ones(5, dtype=torch.bfloat16), "bfloat16 values are not supported"),
        (lambda a: a.half() @ torch.ones(5).half(), "float16 values are not supported"),
        (lambda a: a @ torch.ones(5, device="meta"), "X is on meta, but .* only on the CPU"),
        (lambda a: a.to("meta") @ normal(5), "the matrix is on meta"),
        (lambda a: a @ normal(4, 2), r"\(7, 5\) and \(4, 2\) cannot be multiplied"),
        (lambda a: normal(2, 5) @ a, r"\(2, 5\) and \(7, 5\) cannot be multiplied"),
        (lambda a: a @ normal(), "cannot be multiplied"),
        (lambda a: a @ np.ones(5), "dense PyTorch tensor, not ndarray"),
        (lambda a: a @ torch.eye(5).to_sparse(), "dense PyTorch tensor, not torch.sparse_coo"),
        (lambda a: torch.func.jvp(a, (normal(5),), (normal(5),)), "no forward-mode derivatives"),
        (lambda a: a.with_values(normal(15)), "expected 16 values"),
        (lambda a: SparseMatrix(torch.eye(2)), "COO, CSR or CSC"),
        (lambda a: SparseMatrix(np.eye(2)), "not ndarray"),
        (lambda a: SparseMatrix(torch.ones(2, 2, 2).to_sparse()), "two sparse dimensions"),
        (lambda a: SparseMatrix(edges().astype(complex)), "complex128 values are not supported"),
        (lambda a: SparseMatrix(a, expected_calls=0), "expected_calls is 0"),
        (lambda a: SparseMatrix(torch.sparse_csr_tensor([0, 1, 2], [0, 9], [1.0, 2.0], (2, 2))), "row 1"),
        (lambda a: SparseMatrix(torch.sparse_coo_tensor([[0], [9]], [1.0], (2, 2))), "malformed COO"),
        (lambda a: torch.ops.sparsewise.sddmm(a._pattern, normal(7, 2), normal(4, 2), 16), "blocks of 5 rows"),
    ],
)
def test_a_misuse_is_named(misuse, message):
    with pytest.raises(sw.Error, match=message):
        misuse(SparseMatrix(edges()))


def test_importing_sparsewise_leaves_pytorch_alone_and_its_count_of_threads_holds():
    script = """
import os, sys, numpy, scipy.sparse, sparsewise
assert "torch" not in sys.modules
import torch
from sparsewise.torch import SparseMatrix
torch.set_num_threads(1)
a, x = SparseMatrix(scipy.sparse.eye_array(100_000)), torch.from_numpy(numpy.ones((100_000, 16)))
SparseMatrix(scipy.sparse.eye_array(1)) @ x[:1]
for threads in 1, 2:
    torch.set_num_threads(threads)
    before = len(os.listdir("/proc/self/task"))
    a @ x
    assert len(os.listdir("/proc/self/task")) == before + threads - 1
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=300)


def test_the_how_to_page_runs_and_its_network_learns():
    page, names = ROOT / "docs" / "how-to" / "pytorch.md", {}
    for block in blocks(page, "python"):
        exec(compile("\n" * (block.line - 1) + block.code, page, "exec"), names)
    assert names["accuracy"] > 0.85
