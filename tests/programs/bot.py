"""A bot as people write them: it loads its `.env` if there is one, and asks a model."""

import os
import sys
from pathlib import Path

from openai import OpenAI

if Path(".env").exists():
    for line in Path(".env").read_text().splitlines():
        os.environ.setdefault(*line.split("=", 1))

reply = OpenAI().responses.create(model=os.environ["BOT_MODEL"], input="Say something.")
print(reply.output_text, sys.prefix, flush=True)
# Stays for as long as its input does.
sys.stdin.read()
