"""The parts of the survey of speeds that decide what it reports. Nothing is timed here."""

import os

import numpy as np
import pytest

import sepset as ss
from benchmarks.survey.catalogue import AREAS, ENTRIES
from benchmarks.survey.entries import Size, agree
from benchmarks.survey.inputs import Inputs, close_resources
from benchmarks.survey.worker import isolated
from sepset.cli.app import COMMANDS


def test_no_two_entries_share_a_name():
    assert len(ENTRIES) == sum(map(len, AREAS.values()))


def test_every_command_is_timed():
    only_as_processes = {"serve", "api", "compile"}
    assert {f"sepset {command}" for command in COMMANDS.keys() - only_as_processes} <= ENTRIES.keys()


@pytest.mark.parametrize("name", ["cmpx_file", "pgmx_file"])
def test_the_files_written_in_other_tools_formats_hold_the_network(name):
    inputs = Inputs(Size(8, 10))
    net, loaded = inputs["net"], ss.load(inputs[name])
    close_resources()
    for variable in net.variables:
        family = (*net.parents(variable), variable)
        np.testing.assert_allclose(loaded.given().joint(*family), net.given().joint(*family))


def test_answers_that_differ_do_not_agree():
    assert agree({"a": np.array([0.5, 0.5])}, {"a": [0.5, 0.5000001]})
    assert not agree({"a": np.array([0.5, 0.5])}, {"a": [0.5, 0.501]})
    assert not agree(np.array([0.5, 0.5]), 0.5)
    assert not agree({"a": 1}, {"a": 1, "b": 2})


def test_a_job_that_kills_its_process_costs_only_its_own_result():
    found = list(isolated(os._exit, [1, 1]))
    assert [str(problem) for problem in found] == ["failed: the process died"] * 2
