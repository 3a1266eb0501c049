"""Where a task's examples come from, once the caller's options are applied."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from os import PathLike

from terpy.data.drawn import drawn_pool
from terpy.data.examples import NO_EXAMPLES, Examples, concatenated, examples_of
from terpy.data.pools import Pool, read_pool
from terpy.data.readers import ExampleSource, Split, read_examples
from terpy.errors import DataError, TerpyError, unknown_name
from terpy.files import as_path
from terpy.language import typed as t
from terpy.language.admission import check_observed, has_require
from terpy.language.diagnostics import TaskError, mistake
from terpy.runtime.overhead import uncharged, watch_kernels
from terpy.spec.function_draws import FunctionDrawer, SpecFunction
from terpy.spec.function_spec import FunctionSpec
from terpy.spec.spec import Spec

PoolSources = Mapping[str, str | PathLike[str] | Pool]


class Dataset:
    """`examples` replaces the task's own examples and spec; `test` replaces what is held out.

    A `function` is the spec, with either's examples, of a program that has none of its own.
    """

    def __init__(
        self,
        program: t.Program,
        examples: ExampleSource | None = None,
        test: ExampleSource | None = None,
        rename: Mapping[str, str] | None = None,
        pools: PoolSources | None = None,
        interrupt: Callable[[], None] = lambda: None,
        function: SpecFunction | None = None,
    ) -> None:
        self.program = program
        self.interrupt = interrupt
        self.pool_sources = dict(pools or {})
        for name in self.pool_sources.keys() - (known := [pool.name for pool in program.pools]):
            raise TerpyError(unknown_name("pool", name, known))
        self.function = None if function is None else FunctionDrawer(program, function, interrupt)
        self.has_spec = bool(self.function) or (examples is None and program.spec is not None)
        splits = (
            _own_examples(program, rename)
            if examples is None
            else [read_examples(examples, program, rename)]
        )
        self.examples = concatenated(split.examples for split in splits)
        self.test = concatenated(split.held_out for split in splits)
        if test is not None:
            split = read_examples(test, program, rename)
            self.test = split.held_out or split.examples

    @property
    def function_name(self) -> str | None:
        return self.function.name if self.function else None

    def describe(self) -> str:
        """Enough to tell that a resumed run was not given the same data."""
        parts = ["the spec"] if self.has_spec else []
        parts += [f"{len(self.examples)} examples"] if self.examples else []
        parts += [
            f"{name} ({len(self.pools[name].labels)} images)" for name in sorted(self.pool_sources)
        ]
        return ", ".join(parts) or "a loader"

    def require_examples(self) -> None:
        if self.has_spec:
            check_observed(self.program)
            return
        if not self.examples:
            raise TerpyError("the task has no examples and no spec; add some, or pass --examples")
        observed = len(self.examples.observing(self.program.outputs))
        if self.program.outputs and not observed and not has_require(self.program):
            raise DataError("the examples observe no output, so there is nothing to learn from")

    @cached_property
    def spec(self) -> Spec:
        if not self.has_spec:
            raise TerpyError("the task has no spec to make examples from")
        watch_kernels()
        if self.function:
            return FunctionSpec(self.function)
        return Spec(self.program, self.pools, self.interrupt)

    @cached_property
    def pools(self) -> dict[str, Pool]:
        with uncharged():
            return {pool.name: self._pool(pool) for pool in self.program.pools}

    def _pool(self, pool: t.Pool) -> Pool:
        source = self.pool_sources.get(pool.name)
        if isinstance(source, Pool):
            return source
        description = pool.name, pool.label_names, pool.label.low, pool.gives.shape
        if source is not None:
            return read_pool(as_path(source, f"the pool '{pool.name}'"), *description)
        if pool.source is None:
            raise mistake(pool.span, "this pool has no source", f"pass --pool {pool.name}=PATH")
        return drawn_pool(pool.source, *description)

    def held_out(self, count: int, seed: int, chunk: int = 200) -> Iterator[Examples]:
        """The test examples, or else `count` from the spec with held-out images, in chunks."""
        if self.test or not self.has_spec:
            yield from self.test.chunks(chunk)
            return
        yield from self.spec.held_out(count, seed, chunk)


def is_checkable(program: t.Program) -> bool:
    """Whether the task alone can tell a right program from a wrong one."""
    if program.nets or any(pool.source is None for pool in program.pools):
        return False
    try:
        check_observed(program)
    except TaskError:
        return False
    is_puzzle = not (program.inputs or program.outputs)
    return bool(program.spec or program.examples or program.example_files or is_puzzle)


def _own_examples(program: t.Program, rename: Mapping[str, str] | None) -> list[Split]:
    inline = NO_EXAMPLES
    if not (program.inputs or program.outputs or program.spec or program.examples):
        # A puzzle: the one run must only get past every `require`.
        inline = Examples({}, 1)
    if program.examples:
        ports = program.inputs + program.outputs
        inline = examples_of(ports, [[e.get(p.name) for p in ports] for e in program.examples])
    files = [read_examples(file.text, program, rename) for file in program.example_files]
    return [Split(inline), *files]
