"""Reads the two ends of a session, and a status line's payload, for any agent that has a table of them."""

from collections.abc import Callable

from msgspec import Struct, convert, to_builtins
from msgspec.structs import replace

from changeover.agents.engine.observations import Failure, Observation
from changeover.agents.engine.tables import Compaction, Ends, StatusFields, WindowFields
from changeover.core.gauge import ChosenCompaction, Gauge, window_override
from changeover.core.limits import Reading
from changeover.core.tasks import Session
from changeover.core.windows import Window
from changeover.fastpath import gauge, transcripts, windows
from changeover.fastpath.values import count, object_at, text
from changeover.system.stored import Json

_MAX_EARLIER_FILES = 100


class Observer(Struct, frozen=True, kw_only=True):
    ends: Ends
    parse_failure: Callable[[Json, float], Failure]
    """Judges the `error` that a search took, given its time."""
    compaction: Callable[[str | None, int | None], Compaction]
    """Where the agent compacts, given the model and the size of context that it states."""
    earlier_file: Callable[[str, str], str | None] = lambda path, name: None
    """Finds the file that the transcript at a path `continues`."""
    amend: Callable[[Observation, str], Observation] = lambda seen, path: seen
    """Adds what the transcript at a path shows beyond the table. The fast path goes without it."""

    def observe(self, session: Session) -> Observation:
        path, ends = session.path, to_builtins(self.ends)
        first = transcripts.search(path, ends["first"], from_start=True)
        found = first | transcripts.search(path, ends["last"])
        fields = transcripts.reading_in(found, ends, path)
        reading = convert(fields, Reading)
        fill, size = count(found.get("fill")), count(found.get("size"))
        context = Gauge(fill=fill, floor=self._floor(path, first))
        failed_at = transcripts.time_in(found, "error_at", path)
        failure = self.parse_failure(object_at(found, "error"), failed_at) if failed_at else None
        seen = Observation(gauge=context, reading=reading, idle=found.get("idle"))
        seen = self._with_compaction(seen, reading.model_id, size, None)
        return self.amend(seen.ending_in(failure), path)

    def observe_status(
        self, session: Session, payload: Json, fields: StatusFields, now: float
    ) -> Observation:
        """What the transcript shows, corrected by what the status line's payload states."""
        seen, stated = self.observe(session), gauge.stated_in(payload, to_builtins(fields), now)
        model_id = stated["model_id"] or seen.reading.model_id
        corrected = Observation(
            gauge=replace(seen.gauge, fill=stated["fill"] or seen.gauge.fill),
            reading=replace(seen.reading, source="hook", windows=convert(stated["windows"], list[Window])),
        )
        return self._with_compaction(corrected, model_id, stated["size"], stated["percent"])

    def compaction_fields(self, model_id: str | None, size: int | None) -> Json:
        """The compaction as the fast path takes it, with the size that the user may have set."""
        fields: Json = to_builtins(replace(self.compaction(model_id, size), override=window_override()))
        return fields

    def _with_compaction(
        self, seen: Observation, model_id: str | None, size: int | None, percent: float | None
    ) -> Observation:
        compaction, fill = self.compaction_fields(model_id, size), seen.gauge.fill

        def compacts_at(chosen: ChosenCompaction) -> int | None:
            return gauge.compacts_at(compaction, to_builtins(chosen), fill, size, percent)

        seen = replace(seen, compacts_at=compacts_at)
        return replace(seen, gauge=seen.gauge_with(ChosenCompaction()))

    def _floor(self, path: str, first: Json, hops: int = _MAX_EARLIER_FILES) -> int | None:
        name = text(first.get("continues"))
        if hops and name and (earlier := self.earlier_file(path, name)):
            found = transcripts.search(earlier, to_builtins(self.ends.first), from_start=True)
            if floor := self._floor(earlier, found, hops - 1):
                return floor
        return count(first.get("floor"))


def windows_in(limits: Json, fields: WindowFields, seen_at: float) -> list[Window]:
    return convert(windows.windows_in(limits, to_builtins(fields), seen_at), list[Window])
