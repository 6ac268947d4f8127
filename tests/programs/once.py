"""Makes model calls on one connection, and dies of any fault, as it never tries one again."""

import json
import os
import sys
from http.client import HTTPConnection
from urllib.parse import urlsplit

calls, prompt_bytes = map(int, sys.argv[1:])
url = urlsplit(os.environ["OPENAI_BASE_URL"])
connection = HTTPConnection(url.netloc)
messages = [{"role": "user", "content": "word " * (prompt_bytes // 5)}]
body = json.dumps({"model": "gpt-5.6", "messages": messages, "max_tokens": 200})
for _ in range(calls):
    headers = {"content-type": "application/json"}
    connection.request("POST", f"{url.path}/chat/completions", body, headers)
    print(json.load(connection.getresponse())["choices"][0]["message"]["content"], flush=True)
