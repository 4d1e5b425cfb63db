// Requests to the dashboard's server.

import { toast } from "./dom.js";

export class Refusal extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

const PATIENCE_MS = 15_000;

async function request(path, options) {
  const response = await fetch(`api/${path}`, { ...options, signal: AbortSignal.timeout(PATIENCE_MS) });
  if (response.ok) return response.json();
  const { detail } = await response.json().catch(() => ({}));
  throw new Refusal(response.status, detail ?? `The dashboard failed, with status ${response.status}.`);
}

export const get = (path, query = {}) => request(`${path}?${new URLSearchParams(query)}`);

export const post = (path, body = {}) =>
  request(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });

/**
 * Something that the user asked for: the outcome is announced, and the page is brought up to date.
 * `success` is a sentence, or makes one of the reply. It returns the reply, or null if it failed.
 */
export async function act(path, body, success, undo = null) {
  try {
    const reply = (await post(path, body)) ?? {};
    toast(typeof success === "string" ? success : success(reply), undo);
    return reply;
  } catch (error) {
    toast(error instanceof Refusal ? error.message : "Not saved: the dashboard cannot be reached.");
    return null;
  } finally {
    dispatchEvent(new Event("outdated"));
  }
}
