"""Stands in for an agent that stored state names and this release lacks. Its sessions count as missing."""

from changeover.agents.registry import Agent

AGENT = Agent(
    name="unknown",
    title="an agent that only a later Changeover knows",
    executables=(),
    install_hint="a later release of Changeover",
    tested_version=None,
    default_home="~",
    resumes=None,
)
