// Requests to the run that serves this page.

const PATIENCE_MS = 15_000;

/** The run answered, and said no. */
export class Refusal extends Error {
  /** @param {number} status @param {{error?: string, help?: string | null}} body */
  constructor(status, { error, help }) {
    super([error ?? `the run answered with status ${status}`, help].filter(Boolean).join("\n"));
    this.status = status;
  }
}

/** The run did not answer. */
export class Silence extends Error {}

/** @param {string} path @param {RequestInit} options */
async function request(path, options) {
  const headers = new Headers(options.headers);
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  // A header cannot hold every character that a mistyped address can.
  if (token) headers.set("Authorization", `Bearer ${encodeURI(token)}`);
  const silent = (/** @type {unknown} */ cause) => {
    throw new Silence("The run did not answer.", { cause });
  };
  const response = await fetch(`api/${path}`, { ...options, headers }).catch(silent);
  if (!response.ok) throw new Refusal(response.status, await response.json().catch(() => ({})));
  return response.json().catch(silent);
}

/** @param {string} path */
const get = (path) =>
  request(path, { cache: "no-store", signal: AbortSignal.timeout(PATIENCE_MS) });

/** @returns {Promise<Graph>} */
export const getGraph = () => get("graph");

/** @returns {Promise<Stats>} */
export const getStats = () => get("stats");

/** @returns {Promise<{id: number, block: string}[]>} */
export const getPlots = async () => (await get("plots")).plots;

/** @returns {Promise<Variable[]>} */
export const getVariables = async () => (await get("variables")).variables;

/** @param {string} name @param {unknown} value @returns {Promise<Variable[]>} */
export async function setVariable(name, value) {
  const answer = await request(`variables/${encodeURIComponent(name)}`, {
    method: "PUT",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ value }),
  });
  return answer.variables;
}

/** @param {string} base64 */
function floats(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new Float32Array(bytes.buffer);
}

/**
 * Gives null if the chart has nothing newer than `since`.
 * @param {number} id @param {number} since @param {number} columns @param {Span | null} zoom
 * @returns {Promise<Frame | null>}
 */
export async function getFrame(id, since, columns, zoom) {
  const query = new URLSearchParams({ since: `${since}`, columns: `${columns}` });
  if (zoom) {
    query.set("from", `${zoom.from}`);
    query.set("to", `${zoom.to}`);
  }
  /** @type {Frame<string>} */
  const frame = await get(`plots/${id}?${query}`);
  if (!frame.kind) return null;
  return {
    ...frame,
    traces: frame.traces.map((trace) => ({ ...trace, values: floats(trace.values) })),
    map: frame.map && { ...frame.map, values: floats(frame.map.values) },
  };
}

/** @param {number} milliseconds */
export const sleep = (milliseconds) => new Promise((wake) => setTimeout(wake, milliseconds));
