"""The compiled-knowledge side of the inference suite, in a process that can be stopped if compiling drags on."""

import multiprocessing
import time
from functools import partial

import numpy as np

import sepset as ss

COMPILE_SECONDS = 40
TOO_LARGE = ("andes", "pigs", "mildew", "barley", "diabetes", "link", "munin1", "munin2")
"""Version 4.2.7 compiled none of these in time. Waiting for that takes five minutes, so it is done only when asked."""
RETRY = "ALL_CIRCUITS"


def _serve(connection, net: ss.Network, queries: list[dict[str, str]]) -> None:
    from ck.circuit_compiler import NamedCircuitCompiler
    from ck.pgm import PGM
    from ck.pgm_circuit import marginals_program
    from ck.pgm_compiler import NamedPGMCompiler

    # MarginalsProgram takes no choice of compiler, and its default is a slower interpreter.
    llvm = NamedCircuitCompiler.LLVM_TMPS
    marginals_program.compile_results = partial(marginals_program.compile_results, compiler=llvm)
    pgm = PGM()
    variables = {name: pgm.new_rv(name, net.states(name)) for name in net.variables}
    for name, variable in variables.items():
        factor = pgm.new_factor(*(variables[parent] for parent in net.parents(name)), variable)
        factor.set_dense().set_flat(*net.table(name).ravel().tolist())
    connection.send("started")
    # The default, FE_BEST_JOINTREE, gives alarm a total weight of zero.
    program = marginals_program.MarginalsProgram(NamedPGMCompiler.VE_MIN_FILL(pgm))
    connection.send("compiled")

    def answer(findings: dict[str, str]) -> list[np.ndarray]:
        program.compute_conditioned(*(variables[name](state) for name, state in findings.items()))
        return program.result_marginals

    first = np.concatenate(answer(queries[0]))
    start = time.perf_counter()
    for findings in queries:
        answer(findings)
    connection.send(((time.perf_counter() - start) / len(queries), first))


def circuit_seconds(net: ss.Network, queries: list[dict[str, str]]) -> tuple[float, np.ndarray] | None:
    """Return the mean seconds for a query and the marginals of the first; None if compiling takes too long."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_serve, args=(theirs, net, queries))
    process.start()
    theirs.close()
    try:
        ours.recv()
        if not ours.poll(COMPILE_SECONDS):
            return None
        ours.recv()
        return ours.recv()
    finally:
        process.kill()
