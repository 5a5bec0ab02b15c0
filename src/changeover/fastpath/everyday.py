"""Answers an everyday call from the plan that `hooks/plan.py` left, which also describes its fields."""

from __future__ import annotations

import os

from changeover.fastpath import gauge, plans, state
from changeover.fastpath.files import session_file_name
from changeover.fastpath.line import draw, tokens
from changeover.fastpath.state import Account, NotCoveredError
from changeover.fastpath.transcripts import reading_in, search
from changeover.fastpath.values import count, matches, parse_object, pick, text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from changeover.fastpath.values import Json

# Stands for the working tokens in an answer that the plan has ready.
SIZE_SLOT = "<working tokens>"


def answer(command: str, agent: str, data: bytes, now: float, *, per_launch: bool) -> str | None:
    """Return what to print, if anything. Raises `NotCoveredError` for a call that is not an everyday one."""
    call = _Call(agent, data, now)
    return call.status_line() if command == "statusline" else call.hook(per_launch=per_launch)


def is_read_only(payload: Json, fields: Json) -> bool | None:
    """Whether a hook's payload shows a read-only mode, or None if it names no mode."""
    mode = fields["mode"] and pick(payload, fields["mode"])
    return mode in fields["read_only_modes"] if mode else None


def _require(condition: object, reason: str) -> None:
    if not condition:
        raise NotCoveredError(reason)


class _Call:
    def __init__(self, agent: str, data: bytes, now: float) -> None:
        self.agent, self.data, self.now = agent, data, now
        self.table_path = plans.table_file(agent)
        self.table, self.payload = state.load(self.table_path), parse_object(data) or {}
        _require(self.table, "no table has been left for this agent")
        self.fields: Json = self.table["hooks"]
        self.session_id = text(pick(self.payload, self.fields["session_id"])) or ""
        self.path = text(pick(self.payload, self.fields["transcript"])) or ""
        _require(self.session_id, "the payload names no session")
        _require(not any(matches(self.payload, rare) for rare in self.fields["rare"]), "the payload is rare")

    def status_line(self) -> str:
        _require(self.table["status"], "the table does not describe the status line")
        stated = gauge.stated_in(self.payload, self.table["status"], self.now)
        found = self._read_transcript(with_floor=True)
        plan = self._plan([stated["model_id"] or text(found.get("model_id")), stated["size"]])
        memo_path, memo = self._memo(plan)
        figures = gauge.figures(stated["windows"])
        news = [] if figures == memo.get("status_windows") else stated["windows"]
        reading = reading_in(found, self.table["ends"], self.path) | {"source": "hook", "windows": news}
        account = self._account(plan, reading)
        _require("status" in plan["quiet"], "the policy has something to say")

        fill, floor = stated["fill"] or count(found.get("fill")), self._floor(found, memo)
        chosen = memo.get("chosen_compaction") or {}
        _require(chosen, "the user's settings for this session have not been read")
        compacts_at = gauge.compacts_at(plan["compaction"], chosen, fill, stated["size"], stated["percent"])
        account.leave_reading(plan["recovered_percent"])
        changes = {"status_windows": figures, "compacts_at": compacts_at, "model_id": stated["model_id"]}
        state.remember(memo_path, memo, changes)
        context = {"fill": fill, "floor": floor, "compacts_at": compacts_at}
        return draw(context, account.windows, plan["display"], self.now)

    def hook(self, *, per_launch: bool) -> str | None:
        plan = self._plan(None)
        if plan["only_per_launch"] and not per_launch:
            return None
        kind = self.fields["events"].get(text(pick(self.payload, self.fields["event"])))
        _require(kind in plan["quiet"], "the event is rare, or the policy has something to say")
        _require(not any(words.encode() in self.data for words in plan["rare_words"]), "it speaks of us")
        if pick(self.payload, self.fields["subagent"]) is not None:
            self._account(plan, None)
            return None
        if plan["session_file"] and self.path:
            reported = state.load(plan["session_file"])
            is_reported = [reported.get("id"), reported.get("path")] == [self.session_id, self.path]
            _require(is_reported, "the run has not heard of this session")
        memo_path, memo = self._memo(plan)
        _require(not memo.get("unheard"), "context waits for the model")
        found = self._read_transcript(with_floor=kind == "prompt") if kind in plan["observed"] else {}
        account = self._account(plan, reading_in(found, self.table["ends"], self.path) if found else None)

        output, changes, fill = None, dict[str, object](), count(found.get("fill"))
        if (read_only := is_read_only(self.payload, self.fields)) is not None:
            changes["read_only"] = read_only
        if kind == "turn_end":
            _require(not memo.get("background"), "background work may have ended")
            if fill:
                changes["fills"] = gauge.with_fill(memo.get("fills", ()), self.now, fill)
        elif kind == "prompt":
            _require(not any(map(os.path.isabs, memo.get("background", ()))), "a subagent may have failed")
            floor = self._floor(found, memo)
            if (working := gauge.working_tokens(fill, floor)) is not None:
                compacts_at = memo.get("compacts_at") or memo.get("assumed_compacts_at")
                _require(compacts_at is not None, "it is not yet known where this session compacts")
                edges = plan["display"]["band_edges"]
                band = plan["prompts"][gauge.band_rank(working, edges, floor, compacts_at)]
                _require(band, "the policy has something to say in this band")
                output = band["again" if band["name"] == memo.get("told_band") else "first"]
                output = output and output.replace(SIZE_SLOT, tokens(working))
                changes["told_band"] = band["name"]
        account.leave_reading(plan["recovered_percent"])
        state.remember(memo_path, memo, changes)
        return output

    def _plan(self, context: list[object] | None) -> Json:
        plan = state.load(plans.plan_file(self.table_path, self.table, self.payload, context))
        _require(plan and plan["made_at"] <= self.now < plan["expires_at"], "there is no plan for now")
        _require(plan["fingerprint"] == plans.fingerprint(plan["sources"]), "the plan's sources changed")
        return plan

    def _memo(self, plan: Json) -> tuple[str, Json]:
        path = os.path.join(plan["sessions_folder"], session_file_name(self.agent, self.session_id))
        return path, state.load_memo(path)

    def _account(self, plan: Json, reading: Json | None) -> Account:
        """Return the caller's account with `reading`, provided that every account is as the plan found it."""
        own = Account(plan["limits_file"], self.now, reading)
        for path, outline in plan["outlines"].items():
            account = own if path == plan["limits_file"] else Account(path, self.now)
            _require(account.outline(plan["edges"]) == outline, "a limit has crossed an edge")
        return own

    def _read_transcript(self, *, with_floor: bool) -> Json:
        ends = self.table["ends"]
        found = search(self.path, ends["last"])
        _require("error" not in found, "the transcript ends in an error")
        return search(self.path, ends["first"], from_start=True) | found if with_floor else found

    def _floor(self, found: Json, memo: Json) -> int | None:
        if "continues" not in found:
            return count(found.get("floor"))
        _require(memo.get("first_fill"), "the first reply is in another file")
        return count(memo["first_fill"])
