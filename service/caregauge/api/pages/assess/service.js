// The public API. Addresses are relative, so that the page also works under a proxy's prefix.

const WRONG_KEY = "This key was not accepted. Check that it is complete, or ask whether it has been revoked.";
const UNREACHABLE = "The service did not answer. Check the connection.";
const LONGEST_WAIT_SECONDS = 10;
const TIMEOUT_MILLISECONDS = 60_000;

export class Refusal extends Error {
  constructor(message, { code, errors = [] } = {}, retrySeconds = 0) {
    super(message);
    Object.assign(this, { code, errors, retrySeconds });
  }
}

export class Service {
  #key;
  #explains = true;

  constructor(key) {
    this.#key = key.trim();
  }

  async models() {
    return (await this.#get("models")).models;
  }

  describe(name, version) {
    return this.#get(`models/${encodeURIComponent(name)}`, { version });
  }

  /** With reasons, unless the key may only score. */
  async assess(query, oneCase) {
    try {
      return await this.#request(this.#explains ? "explain" : "score", query, { cases: [oneCase] });
    } catch (refusal) {
      if (refusal.code !== "scope_required" || !this.#explains) throw refusal;
      this.#explains = false;
      return this.assess(query, oneCase);
    }
  }

  /** A model is described straight after it is listed, which is too soon for a key with a low rate. */
  async #get(path, query) {
    try {
      return await this.#request(path, query);
    } catch (refusal) {
      if (!refusal.retrySeconds || refusal.retrySeconds > LONGEST_WAIT_SECONDS) throw refusal;
      await new Promise((wake) => setTimeout(wake, 1000 * refusal.retrySeconds));
      return this.#request(path, query);
    }
  }

  async #request(path, query = {}, body = undefined) {
    if (!/^[!-~]+$/.test(this.#key)) throw new Refusal(WRONG_KEY, { code: "key_required" });
    const given = Object.entries(query).filter(([, value]) => value !== undefined);
    let response, reply;
    try {
      response = await fetch(`${path}?${new URLSearchParams(given)}`, {
        method: body ? "POST" : "GET",
        headers: { Authorization: `Bearer ${this.#key}`, ...(body && { "Content-Type": "application/json" }) },
        body: JSON.stringify(body),
        cache: "no-store",
        signal: AbortSignal.timeout(TIMEOUT_MILLISECONDS),
      });
      reply = await response.json();
    } catch {
      throw new Refusal(UNREACHABLE);
    }
    if (response.ok) return reply;
    const message = response.status === 401 ? WRONG_KEY : reply.title ? `${reply.title}. ${reply.detail}` : UNREACHABLE;
    throw new Refusal(message, reply, response.status === 429 ? Number(response.headers.get("Retry-After")) : 0);
  }
}
