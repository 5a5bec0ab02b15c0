"""Reports how full one session's context is."""

from msgspec import Struct
from msgspec.structs import replace

from changeover.agents.registry import agent_named
from changeover.core.gauge import BANDS, Band, ChosenCompaction, Gauge, window_override
from changeover.core.tasks import Session
from changeover.project.chain import environment
from changeover.project.workspace import Workspace
from changeover.state.memo import load_memo, update_memo


class ContextReport(Struct, frozen=True):
    """What `gauge --json` prints."""

    agent: str
    session: str
    fill: int | None
    floor: int | None
    working: int | None
    band: str | None
    compacts_at: int | None

    @property
    def percent_to_compaction(self) -> int | None:
        return Gauge(fill=self.fill, compacts_at=self.compacts_at).percent_to_compaction

    @property
    def known_band(self) -> Band | None:
        return next((band for band in BANDS if band.name == self.band), None)


def context_report(workspace: Workspace, session: Session) -> ContextReport:
    seen = agent_named(session.agent).live.observe(session)
    memo = load_memo(workspace.layout, session.agent, session.id)
    gauge = seen.gauge_with(memo.chosen_compaction or _chosen_now(workspace, session))
    if gauge.fill and seen.compactions is not None:
        gauge = replace(gauge, floor=_remembered_floor(workspace, session, seen.compactions, gauge.fill))
    if gauge.is_unknown and memo.stated[0]:
        gauge = replace(gauge, fill=memo.stated[0], floor=memo.stated[1])
    if memo.compacts_at and not window_override():
        gauge = replace(gauge, compacts_at=memo.compacts_at)
    band = gauge.band(workspace.config.context.bands)
    return ContextReport(
        agent=session.agent,
        session=session.id,
        fill=gauge.fill,
        floor=gauge.floor,
        working=gauge.working,
        band=band.name if band else None,
        compacts_at=gauge.compacts_at,
    )


def _chosen_now(workspace: Workspace, session: Session) -> ChosenCompaction | None:
    """For a session that ran without our hooks: the settings with which its model would start now."""
    agent = agent_named(session.agent)
    if agent.live.chosen_compaction is None:
        return None
    model, folder = workspace.model_of(session), agent.transcripts.working_folder(session)
    home, env = workspace.home_of(model), environment(model)
    return agent.live.chosen_compaction(home, model.args, env, folder or workspace.folder)


def _remembered_floor(workspace: Workspace, session: Session, compactions: int, fill: int) -> int:
    """Return the lowest fill seen since the last compaction, and save it if it is new."""
    known = load_memo(workspace.layout, session.agent, session.id).floor
    if known and known[0] == compactions and known[1] <= fill:
        return known[1]
    update_memo(workspace.layout, session.agent, session.id, floor=[compactions, fill])
    return fill
