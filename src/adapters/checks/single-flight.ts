interface Try<Result> {
  result: Promise<Result>;
  hasBegun: boolean;
  waiters: number;
  controller: AbortController;
}

/**
 * One call at a time for each key. Callers that arrive during a call share the next one, so that no result is older
 * than its request.
 */
export class SingleFlight<Result> {
  readonly #latest = new Map<string, Try<Result>>();

  async join(key: string, work: (signal: AbortSignal) => Promise<Result>, signal?: AbortSignal): Promise<Result> {
    signal?.throwIfAborted();
    const latest = this.#latest.get(key);
    const shared = latest && !latest.hasBegun && latest.waiters > 0 ? latest : this.#queue(key, work, latest);
    shared.waiters++;
    let onAbort = (): void => undefined;
    const aborted = new Promise<never>((_, reject) => {
      onAbort = () => reject(signal?.reason as Error);
    });
    signal?.addEventListener('abort', onAbort);
    try {
      return await Promise.race([shared.result, aborted]);
    } finally {
      signal?.removeEventListener('abort', onAbort);
      if (--shared.waiters === 0) shared.controller.abort();
    }
  }

  #queue(key: string, work: (signal: AbortSignal) => Promise<Result>, previous?: Try<Result>): Try<Result> {
    const controller = new AbortController();
    const result = Promise.allSettled([previous?.result])
      .then(() => {
        next.hasBegun = true;
        controller.signal.throwIfAborted();
        return work(controller.signal);
      })
      .finally(() => {
        if (this.#latest.get(key) === next) this.#latest.delete(key);
      });
    const next: Try<Result> = { result, hasBegun: false, waiters: 0, controller };
    this.#latest.set(key, next);
    return next;
  }
}
