"""Marks the sites and places of findings, as the library finds them."""

import functools

from clsan import native
from clsan.findings import Finding, Stacks, as_records


def with_sites(finding: Finding) -> Finding:
    """For frames that got their symbols late: the site may turn out to be a header's code, inlined into the user's."""
    found = native.ask_json("find_sites", rule=finding.rule, sides=as_records(finding.stacks))
    stacks = tuple(
        tuple(frame._replace(site=depth == site) for depth, frame in enumerate(stack))
        for stack, site in zip(finding.stacks, found["sites"], strict=True)
    )
    return finding.with_stacks(stacks)._replace(fingerprint=found["fingerprint"])


def with_places(finding: Finding, wrappers: tuple[str, ...]) -> Finding:
    stacks, blame = _marked(finding.stacks, wrappers)
    return finding.with_stacks(stacks)._replace(blame=blame)


def blamed_on_shared_code(finding: Finding) -> Finding:
    """For a finding that many tests have in common."""
    stacks = tuple(tuple(frame._replace(place=frame.site) for frame in stack) for stack in finding.stacks)
    return finding.with_stacks(stacks)._replace(blame="tests")


@functools.cache
def max_tests_to_blame() -> int:
    return int(native.ask_json("max_tests_to_blame"))


@functools.lru_cache(maxsize=1 << 10)
def _marked(stacks: Stacks, wrappers: tuple[str, ...]) -> tuple[Stacks, str]:
    found = native.ask_json("find_places", sides=as_records(stacks), wrappers=wrappers)
    marked = tuple(
        tuple(frame._replace(place=place, runner=runner) for frame, (place, runner) in zip(stack, marks, strict=True))
        for stack, marks in zip(stacks, found["marks"], strict=True)
    )
    return marked, found["blame"]
