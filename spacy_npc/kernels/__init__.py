"""Compiled code that runs our networks faster on a CPU than torch does.

Nothing here is needed to understand a model. Each kernel does what a few lines of torch do
elsewhere, and those lines still run in training, on a GPU, on a processor without AVX2, and under
`precision = "float32"`. The tests in `tests/kernels/` compare the two.

Why it is faster
    Nearly all of a network's time goes on matrix products, and an x86 instruction multiplies two
    to four times as many small integers as floats. So a layer's weights are *packed* at first use:
    rounded to integers, with a scale for each row, and laid out in the order in which they are
    read. Inputs are rounded as they come, each word with its own scale. A word's result therefore
    does not depend on its batch, and a sentence always gets the same tree.

The files, from the top down
    precision.py    Whether integers are used, which depends on the processor and the setting.
    layers.py       torch modules that use a kernel when they can. Start reading here.
    bert_layers.py  A BERT's layers.
    recurrence.py   An LSTM.
    products.py     A linear layer in 16 bits or, if it is large, in 8.
    tile.py         The innermost loop of both products.
    vectors.py      The little language in which kernels are written.
    caching.py      Compiling at first use, and keeping the result on disk.

    The beam search (`parser/beam.py` and `parser/choices.py`) is built from the same parts.

Terms
    lane   One number in a vector register.
    cell   32 bits of neighbouring inputs or weights: two 16-bit integers, or four bytes.
    panel  The packed weights of `COLUMNS` outputs, cell by cell.
    tile   `ROWS` rows of one panel's outputs: as many sums as fit in the registers.

Reading a kernel
    A function under `@cached_kernel` is ordinary Numba. One under `@vector_kernel` runs only once,
    while compiling, and *writes* the machine code through its first argument:

        @vector_kernel
        def double(code, values):
            for at in code.range(0, values.shape[0], LANES):  # a loop in the machine code
                values.store(values.load(at) * 2, at)         # 16 floats at a time

        double(np.ones(32, np.float32))

    A plain `for` or `if` in such a function is unrolled or decided while compiling.

Changing a kernel
    - No index is checked, and kernels read and write whole vectors. The Python caller allocates
      every array, with the spare rows and columns that the kernel's docstring asks for.
    - Give integer arrays an explicit dtype. NumPy 1 on Windows makes them 32 bits by default.
    - Another rounding changes some trees of saved parsers. `benchmarks/releases.py` counts them.
    - Any edit in this folder or in `parser/` makes the next launch compile again.
"""
