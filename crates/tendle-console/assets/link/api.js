// Requests to the daemon. Each failure has a cause and a hint.

import { dropToken, token } from "./token.js";

export class Refusal extends Error {
  /** @param {Api.Failure} failure */
  constructor({ code, message, hint }) {
    super(message);
    this.code = code;
    this.hint = hint;
  }
}

export const UNREACHABLE = "daemon_unreachable";

/** @type {(error: unknown) => Api.Failure} */
export function asFailure(error) {
  if (error instanceof Refusal) return error;
  reportError(error);
  return { code: "page", message: `the page failed: ${error}`, hint: "reload it" };
}

/** @returns {never} */
function unreachable() {
  const hint =
    "see `tendle daemon status`, and check whether this took effect before you repeat it";
  throw new Refusal({ code: UNREACHABLE, message: "the daemon does not answer", hint });
}

/** @type {(method: string, path: string, body?: unknown, signal?: AbortSignal, sent?: string | null) => Promise<Response>} */
async function request(method, path, body, signal, sent = token()) {
  const headers = new Headers();
  const isApi = !path.startsWith("/");
  if (sent) headers.set("Authorization", `Bearer ${sent}`);
  if (body !== undefined) headers.set("Content-Type", "application/json");
  // Without `no-store`, a second request for a stream waits for the first one's end.
  const options = { method, headers, signal, body: JSON.stringify(body) };
  const address = isApi ? `/v1/${path}` : path;
  const response = await fetch(address, { ...options, cache: "no-store" }).catch(unreachable);
  if (response.ok) return response;
  if (response.status === 401 && isApi && sent && sent === token()) dropToken();
  // What is not in our form comes from a proxy in front of the daemon.
  const { error } = await response.json().catch(unreachable);
  throw new Refusal(error ?? unreachable());
}

/** @param {Response} response */
const json = (response) => response.json().catch(unreachable);

/** @type {(path: string, query?: Record<string, string>) => string} */
const withQuery = (path, query) => (query ? `${path}?${new URLSearchParams(query)}` : path);

/** @type {(path: string, query?: Record<string, string>) => Promise<any>} */
export const get = (path, query) => request("GET", withQuery(path, query)).then(json);

/** @type {(path: string, body?: unknown) => Promise<any>} */
export const post = (path, body) => request("POST", path, body).then(json);

/** @type {(path: string, query?: Record<string, string>) => Promise<any>} */
export const remove = (path, query) => request("DELETE", withQuery(path, query)).then(json);

/** @type {(secret: string, method: string, path: string) => Promise<any>} */
export const withToken = (secret, method, path) =>
  request(method, path, undefined, undefined, secret).then(json);

/**
 * By id, so that a later session of the same name is never meant.
 * @type {(session: { id: string }, rest?: string) => string}
 */
export const pathOf = ({ id }, rest) => `sessions/@${id}${rest ? `/${rest}` : ""}`;

/**
 * The documents of a stream of JSON lines.
 * @param {string} path
 * @param {AbortSignal} [signal]
 * @returns {AsyncGenerator<any>}
 */
export async function* stream(path, signal) {
  const { body } = await request("GET", path, undefined, signal);
  const reader = (body ?? unreachable()).pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (;;) {
    const { done, value } = await reader.read().catch(unreachable);
    if (done || signal?.aborted) return;
    const lines = value.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? "";
    for (const line of lines.filter(Boolean)) {
      const sent = JSON.parse(line);
      if (sent.error) throw new Refusal(sent.error);
      yield sent;
    }
  }
}

const FRAME = { headerBytes: 13, streamAt: 4, failure: 2 };

/**
 * The document that a stream of binary frames begins with. What follows it is not fetched.
 * @type {(path: string) => Promise<any>}
 */
export async function firstFramedLine(path) {
  const reader = ((await request("GET", path)).body ?? unreachable()).getReader();
  const decoder = new TextDecoder();
  let [bytes, text] = [new Uint8Array(), ""];
  while (!text.includes("\n")) {
    const isWhole = bytes.length >= FRAME.headerBytes;
    const end = FRAME.headerBytes + (isWhole ? new DataView(bytes.buffer).getUint32(0, true) : 0);
    if (bytes.length < end) {
      const { value = unreachable() } = await reader.read().catch(unreachable);
      bytes = new Uint8Array(await new Blob([bytes, value]).arrayBuffer());
      continue;
    }
    const payload = decoder.decode(bytes.subarray(FRAME.headerBytes, end), { stream: true });
    if (bytes[FRAME.streamAt] === FRAME.failure) throw new Refusal(JSON.parse(payload).error);
    [bytes, text] = [bytes.slice(end), text + payload];
  }
  await reader.cancel();
  return JSON.parse(text.slice(0, text.indexOf("\n")));
}

/** `crypto.randomUUID` is missing on plain http. */
export const randomId = () =>
  crypto.getRandomValues(new BigUint64Array(1))[0].toString(16).padStart(16, "0");
