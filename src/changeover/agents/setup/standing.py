"""The standing instructions of a launch, in sections that can be recognised in a transcript."""

import mmap
import os
import re
import zlib
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from changeover.agents.engine.hook_events import OUR_MARK
from changeover.agents.engine.launching import Launch
from changeover.agents.setup.values import Parcel, Setup, Skill

TAG_START = "[set-up "
_TAG_CHARS = len(f"{TAG_START}01234567]")


def sections_of(setup: Setup, listed_skills: Sequence[Skill], home_title: str) -> list[str]:
    """Each section's first line ends in a tag that stands for its content."""
    sections = []
    for heading, body in _parts(setup, listed_skills, home_title):
        digest = zlib.crc32(f"{heading}{body}".encode("utf-8", "replace"))
        sections.append(f"{OUR_MARK} {heading} {TAG_START}{digest:08x}]\n\n{body}")
    return sections


def _parts(setup: Setup, listed_skills: Sequence[Skill], home_title: str) -> Iterator[tuple[str, str]]:
    for each in setup.instructions:
        scope = f" for work in {each.scope}" if each.scope else ""
        yield f"Standing instructions{scope}, which the user gave {home_title} in {each.source}.", each.text
    if listed_skills:
        heading = (
            "The user's skills and commands. When one fits the work, or the user names it, read its file "
            "and follow it. Paths in a file start at its folder."
        )
        yield heading, "\n".join(map(_skill_line, listed_skills))
    if setup.folders:
        yield "The user added these folders to the task.", "\n".join(f"- {path}" for path in setup.folders)
    if setup.left:
        heading = f"{home_title} had these, and you may not. Tell the user if the work needs one."
        yield heading, "\n".join(f"- {each}" for each in setup.left)


def _skill_line(skill: Skill) -> str:
    limit = " Use it only if the user names it." if skill.only_on_request else ""
    return f"- {'/' if skill.is_command else ''}{skill.name}: {skill.description}{limit} ({skill.path})"


def unseen(sections: Sequence[str], transcript: str, since: bytes | None = None) -> list[str]:
    """The sections that a transcript lacks, or lacks after the last place that has the marker `since`."""
    if not (os.path.isfile(transcript) and os.path.getsize(transcript)):
        return list(sections)
    with open(transcript, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        start = max(0, content.rfind(since)) if since else 0
        tags = (section.partition("\n")[0][-_TAG_CHARS:].encode() for section in sections)
        return [each for each, tag in zip(sections, tags, strict=True) if content.find(tag, start) < 0]


def in_handoff(launch: Launch, parcel: Parcel) -> Launch:
    """Add the standing instructions to the handoff, for a launch that has no better place for them."""
    sections = unseen(parcel.sections, launch.resume.path) if launch.resume else parcel.sections
    if sections and (launch.handoff or launch.held_prompt):
        launch = replace(launch, handoff="\n\n".join([(launch.handoff or "").rstrip(), *sections]).lstrip())
    return with_pointer(launch, parcel)


def with_pointer(launch: Launch, parcel: Parcel) -> Launch:
    """End the handoff with the path of the standing instructions, for when the model has lost them."""
    if not (launch.handoff and parcel.sections):
        return launch
    path = launch.setup_file("instructions.md", parcel.text)
    pointer = (
        f"{OUR_MARK} The user's standing instructions are also in {path}. Keep that path in any summary, "
        "and read the file whenever they are not in your context."
    )
    return replace(launch, handoff=f"{launch.handoff.rstrip()}\n\n{pointer}\n")


def without_imports(text: str) -> str:
    """Escape each `@path`, for an agent that would import it. The real imports are in the text."""
    return re.sub(r"@(?<!\S@)(?=[\w~./])", r"\\@", text)
