"""Decides each reply and its token counts."""

import random
from pathlib import Path

from provider.turn import Api, Ask, Counts, Turn

BYTES_PER_TOKEN = 4


class Script:
    def __init__(self) -> None:
        # The task: an agent is told to write these, one in each turn.
        self.files: dict[Path, str] = {}
        # The length of a reply that no limit cuts short.
        self.reply_tokens = range(60, 200)
        self.turns: list[Turn] = []

    def play(self, api: Api, ask: Ask, request_bytes: int) -> Turn:
        number = len(self.turns)
        dice = random.Random(number)
        prompt = request_bytes // BYTES_PER_TOKEN + dice.randrange(1, 9)
        wanted = dice.choice(self.reply_tokens) if api.stream else 0
        output = min(wanted, ask.output_limit or wanted)
        counts = self._counts(api, ask, prompt, output) if api.stream else Counts(prompt)
        writes = [] if ask.step is None or output < wanted else list(self.files.items())[ask.step :]
        write = writes[0] if writes else None
        turn = Turn(number, api.maker, ask.model, ask.step, counts, output < wanted, write)
        self.turns.append(turn)
        return turn

    def _counts(self, api: Api, ask: Ask, prompt: int, output: int) -> Counts:
        """As in a growing conversation: the last prompt is read, and most of the rest written."""
        earlier = [turn.counts.input for turn in self.turns if turn.model == ask.model]
        read = earlier[-1] if earlier and earlier[-1] <= prompt else 0
        written = (prompt - read) * 9 // 10 if api.reports_cache_writes else 0
        for_an_hour = written // 7 if api.has_hour_cache else 0
        return Counts(prompt, output, output // 3, read, written, for_an_hour)
