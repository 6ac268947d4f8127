"""Decides each reply and its token counts."""

import random
from pathlib import Path

from provider.deeds import Deed, Tools, Write, can_act, spell, spell_plainly
from provider.turn import Api, Ask, Counts, Turn

BYTES_PER_TOKEN = 4


class Script:
    def __init__(self) -> None:
        # The task: an agent is told to write these, one in each turn.
        self.files: dict[Path, str] = {}
        # Each is done once, by the first agent whose conversation has its text.
        self.deeds: dict[str, Deed] = {}
        # The length of a reply that no limit cuts short.
        self.reply_tokens = range(60, 200)
        self.turns: list[Turn] = []

    def play(self, api: Api, ask: Ask, request: bytes, tools: Tools) -> Turn:
        number = len(self.turns)
        dice = random.Random(number)
        prompt = len(request) // BYTES_PER_TOKEN + dice.randrange(1, 9)
        wanted = dice.choice(self.reply_tokens) if api.stream else 0
        output = min(wanted, ask.output_limit or wanted)
        counts = self._counts(api, ask, prompt, output) if api.stream else Counts(prompt)
        writes = [] if ask.step is None or output < wanted else list(self.files.items())[ask.step :]
        write = writes[0] if writes else None
        call = spell_plainly(Write(*write), tools) if write else None
        text, is_cut_short = request.decode(), output < wanted
        cue = next((cue for cue in self.deeds if cue in text), None)
        if cue and can_act(tools) and not is_cut_short:
            call = spell(self.deeds.pop(cue), tools)
        reply = (counts, is_cut_short, write, call)
        turn = Turn(number, api.maker, ask.model, ask.step, *reply, can_act(tools), text)
        self.turns.append(turn)
        return turn

    def _counts(self, api: Api, ask: Ask, prompt: int, output: int) -> Counts:
        """As in a growing conversation: the last prompt is read, and most of the rest written."""
        earlier = [turn.counts.input for turn in self.turns if turn.model == ask.model]
        read = earlier[-1] if earlier and earlier[-1] <= prompt else 0
        written = (prompt - read) * 9 // 10 if api.reports_cache_writes else 0
        for_an_hour = written // 7 if api.has_hour_cache else 0
        return Counts(prompt, output, output // 3, read, written, for_an_hour)
