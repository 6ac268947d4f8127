"""The manifests that the scenario registers, by file name."""

IDLE = "echo out; echo err >&2; exec sleep 600"
USAGE = 'KTESIO_USAGE {"sequence": 0, "input_tokens": 100, "output_tokens": 50}'

VERSION = 'contract_version = "1.0.0"\n'
ADAPTER = '[adapter]\nkind = "sample"\nname = "A sample"\n'
PAUSE = '[capabilities.pause]\nlinux = "guaranteed"\n'
INTERACTION = '[capabilities.interaction]\nlinux = "guaranteed"\n'
METERING = '[metering]\nsource = "self-reported"\n'


def start(script: str) -> str:
    return f"[lifecycle.start]\nexec = \"sh\"\nargs = [\"-c\", '''{script}''']\n"


START = start(IDLE)
PLAIN = VERSION + ADAPTER + START + PAUSE + INTERACTION + METERING


def changed(old: str, new: str) -> str:
    assert old in PLAIN, old
    return PLAIN.replace(old, new)


VALID = {
    "plain": PLAIN,
    "later-minor": changed("1.0.0", "1.7.3"),
    "prerelease": changed("1.0.0", "1.0.0-rc.1+build.5"),
    "unlabelled": changed('name = "A sample"\n', ""),
    "no-pause": changed(PAUSE, ""),
    "no-input": changed(INTERACTION, ""),
    "best-effort": changed(PAUSE, PAUSE.replace("guaranteed", "best-effort")),
    "elsewhere": changed("linux", "windows"),
    "observed": changed("self-reported", "engine-observed")
    + '[config."metering.base_url"]\nenv = "BASE_URL"\n',
    "stdio": PLAIN + '[interaction]\nchannel = "stdio"\n',
    "http": PLAIN + '[interaction]\nchannel = "http"\n',
    "hooks": PLAIN + "".join(f'[lifecycle.{v}]\nexec = "true"\n' for v in ("pause", "resume")),
    "mapped": PLAIN
    + '[config.model]\nflag = "--model"\n[config."memory.dir"]\nenv = "MEMORY"\n'
    + '[config."cost.rate.input"]\nfile = { path = "etc/a.toml", key = "rate.input" }\n',
    "no-program": changed('exec = "sh"', 'exec = "./no-such-program"'),
    "empty-exec": changed('"sh"', '""'),
    "two-targets": PLAIN + '[config.model]\nenv = "M"\nflag = "--m"\n',
    "crlf": PLAIN.replace("\n", "\r\n"),
    "spender": changed(START, start(f"sleep 1; echo '{USAGE}'; {IDLE}")),
}

INVALID = {
    "empty": "",
    "syntax": PLAIN + "[[[\n",
    "unknown-key": "colour = 1\n" + PLAIN,
    "unknown-table": PLAIN + "[colour]\n",
    "unknown-inner-key": changed("exec =", "exe = 1\nexec ="),
    "no-version": changed(VERSION, ""),
    "short-version": changed("1.0.0", "1.0"),
    "v-version": changed("1.0.0", "v1.0.0"),
    "number-version": changed('"1.0.0"', "1"),
    "major-0": changed("1.0.0", "0.9.0"),
    "major-2": changed("1.0.0", "2.0.0"),
    "no-adapter": changed(ADAPTER, ""),
    "no-kind": changed('kind = "sample"\n', ""),
    "bad-kind": changed('"sample"', '"A Sample"'),
    "no-start": changed(START, ""),
    "no-exec": changed('exec = "sh"\n', ""),
    "number-argument": changed('"-c"', "1"),
    "number-variable": changed("exec =", "env = { A = 1 }\nexec ="),
    "no-capabilities": changed(PAUSE + INTERACTION, ""),
    "nothing-supported": changed("guaranteed", "unsupported"),
    "bad-capability": changed("capabilities.pause", "capabilities.fly"),
    "bad-system": changed("linux", "plan9"),
    "bad-level": changed("guaranteed", "perhaps"),
    "no-metering": changed(METERING, ""),
    "bad-metering": changed("self-reported", "none"),
    "bad-channel": PLAIN + '[interaction]\nchannel = "post"\n',
    "no-target": PLAIN + "[config.model]\n",
    "absolute-file": PLAIN + '[config.model]\nfile = { path = "/nowhere/a.toml", key = "m" }\n',
    "file-outside": PLAIN + '[config.model]\nfile = { path = "../a.toml", key = "m" }\n',
}

FILES = {f"{name}.toml": text for name, text in (VALID | INVALID).items()} | {
    "directory/adapter.toml": PLAIN,
    "bare/other.toml": PLAIN,
    "any.name": PLAIN,
}
