/**
 * As much of the web's globals as a streamed JSON request needs. The first mention of Node's own loads undici, web
 * streams and perf_hooks, which takes longer than Node takes to start. The bundler puts these in their place.
 */

type HeaderList = Iterable<readonly string[]> | Record<string, string>;

export class Headers {
  readonly #values = new Map<string, string>();

  constructor(list: HeaderList = []) {
    for (const [name = "", value = ""] of Symbol.iterator in list ? list : Object.entries(list))
      this.append(name, value);
  }

  get(name: string): string | null {
    return this.#values.get(name.toLowerCase()) ?? null;
  }

  has(name: string): boolean {
    return this.#values.has(name.toLowerCase());
  }

  /** node:http refuses a name or a value that may not be sent. */
  set(name: string, value: string): void {
    this.#values.set(name.toLowerCase(), String(value).replace(/^[\t\n\r ]+|[\t\n\r ]+$/g, ""));
  }

  append(name: string, value: string): void {
    const before = this.get(name);
    this.set(name, value);
    if (before !== null) this.#values.set(name.toLowerCase(), `${before}, ${this.get(name)}`);
  }

  delete(name: string): void {
    this.#values.delete(name.toLowerCase());
  }

  entries(): IterableIterator<[string, string]> {
    return this.#values.entries();
  }

  forEach(visit: (value: string, name: string) => void): void {
    this.#values.forEach(visit);
  }

  [Symbol.iterator](): IterableIterator<[string, string]> {
    return this.entries();
  }
}

type Chunks = AsyncIterable<Uint8Array>;

function readable(chunks: Chunks) {
  const iterator = chunks[Symbol.asyncIterator]();
  return {
    [Symbol.asyncIterator]: () => iterator,
    getReader: () => ({ read: () => iterator.next(), releaseLock() {} }),
  };
}

export class Response {
  readonly body: ReturnType<typeof readable>;
  readonly status: number;
  readonly ok: boolean;
  readonly headers: Headers;

  constructor(body: Chunks, { status = 200, headers }: { status?: number; headers?: HeaderList }) {
    this.body = readable(body);
    this.status = status;
    this.ok = status >= 200 && status < 300;
    this.headers = new Headers(headers);
  }

  async text(): Promise<string> {
    return new TextDecoder().decode(Buffer.concat(await Array.fromAsync(this.body)));
  }
}

/** The client only asks whether a body is one. */
export class FormData {}

export const performance = { now: () => process.uptime() * 1000 };
