"""A stand-in for CuPy. NumPy does the sums, but as in CuPy the two kinds of array do not mix."""

from contextlib import contextmanager
from unittest.mock import patch

import numpy as np
from thinc.api import CupyOps, NumpyOps
from torch.utils._pytree import tree_leaves, tree_map


def on_host(value):
    return tree_map(lambda each: each.values if isinstance(each, Array) else each, value)


def on_device(value):
    kinds = np.ndarray | np.generic
    return tree_map(lambda x: Array(np.asarray(x)) if isinstance(x, kinds) else x, value)


def strict(function):
    def call(*args, **kwargs):
        if any(isinstance(each, np.ndarray) and each.ndim for each in tree_leaves((args, kwargs))):
            raise TypeError("Unsupported type <class 'numpy.ndarray'>")
        return on_device(function(*on_host(args), **on_host(kwargs)))

    return call


class Array(np.lib.mixins.NDArrayOperatorsMixin):
    def __init__(self, values):
        self.values = values

    def get(self):
        return self.values.copy()

    def __array__(self, *_, **__):
        raise TypeError("Implicit conversion to a NumPy array is not allowed. Use `.get()`.")

    def __array_ufunc__(self, ufunc, method, *args, **kwargs):
        return strict(getattr(ufunc, method))(*args, **kwargs)

    def __array_function__(self, function, _, args, kwargs):
        return strict(function)(*args, **kwargs)

    def __getattr__(self, name):
        if name.startswith("__") or name == "values":
            raise AttributeError(name)
        found = getattr(self.values, name)
        return strict(found) if callable(found) else on_device(found)

    def __getitem__(self, index):  # which may be on the host
        return on_device(self.values[on_host(index)])

    def __setitem__(self, index, value):
        self.values[on_host(index)] = strict(np.asarray)(value).values

    def __len__(self):
        return len(self.values)

    def __bool__(self):
        return bool(self.values)

    def __float__(self):
        return float(self.values)

    def __int__(self):
        return int(self.values)


class Module:
    """Gives the functions of something that computes on the host, for arrays on the device."""

    def __init__(self, host, **own):
        self._host = host
        vars(self).update(own)

    def __getattr__(self, name):
        found = getattr(self._host, name)
        return strict(found) if callable(found) and not isinstance(found, type) else found


@contextmanager
def stand_in_for_cupy():
    """Let Thinc's own `CupyOps` run, with NumPy's operations in place of its CUDA kernels."""

    def from_torch(tensor):
        assert tensor.is_cuda
        return Array(tensor.cpu().numpy())

    def adam(gradient, rate, rest1, rest2, eps, weights, first, second):
        first += rest1 * (gradient - first)
        second += rest2 * (gradient * gradient - second)
        weights -= rate * first / (np.sqrt(second) + eps)

    cupy = Module(
        np,
        ndarray=Array,
        from_dlpack=from_torch,
        array=lambda data, **how: Array(np.array(on_host(data), **how)),
        asarray=lambda data, **how: Array(np.asarray(on_host(data), **how)),
        save=lambda file, array, **how: np.save(file, on_host(array), **how),
        split=lambda array, places: on_device(np.split(array.values, places)),
        linalg=Module(np.linalg),
        random=Module(np.random),
    )
    with (
        patch.multiple("thinc.util", cupy=cupy, has_cupy=True),
        patch.multiple(CupyOps, xp=cupy, _xp2=Module(None, scatter_add=strict(np.add.at))),
        patch.multiple(
            "thinc.backends.cupy_ops",
            cupy=cupy,
            cublas=Module(None, nrm2=strict(np.linalg.norm)),
            _custom_kernels=Module(NumpyOps()),
            adam_kernel=strict(adam),
        ),
        patch("thinc.shims.pytorch.context_pools", Module(None, get=lambda: {"pytorch": None})),
    ):
        yield
