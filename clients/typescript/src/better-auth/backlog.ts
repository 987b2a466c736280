import { ConnectionError } from "../errors.js";

export interface Task {
  /** The tasks of one address run in order, or a retried older code could supersede the one that works. */
  address: string;
  /** Such tasks are dropped first, so that a stranger's flood cannot push out a notice. */
  fromStranger: boolean;
  /** When it stops trying, by `performance.now()`. */
  until: number;
}

export interface Place {
  /** Resolves when the task may run, or has been dropped. */
  turn: Promise<void>;
  /** Aborts when the task is dropped. */
  signal: AbortSignal;
  /** Adds to the memory that the task is taken to hold. */
  grow: (bytes: number) => void;
  leave: () => void;
}

interface Entry extends Task {
  bytes: number;
  start: () => void;
  stop: AbortController;
}

const MOST_BYTES = 48 * 2 ** 20;
/** What a task holds besides its request. */
const TASK_BYTES = 4096;
/** During an outage only these keep trying, and the rest wait without a connection. */
const MOST_RUNNING = 64;

/** The tasks that Counterfoil has not taken yet, in bounded memory. */
export class Backlog {
  /** Oldest first. */
  readonly #entries = new Set<Entry>();
  readonly #running = new Map<string, Entry>();
  #bytes = 0;

  join(task: Task): Place {
    const entry: Entry = { ...task, bytes: 0, start: () => undefined, stop: new AbortController() };
    const turn = new Promise<void>((resolve) => (entry.start = resolve));
    this.#entries.add(entry);
    this.#grow(entry, TASK_BYTES);
    // A host that cancels a request's work, as Workers do, leaves a task that never ends.
    for (const stuck of [...this.#running.values()]) {
      if (stuck.until < performance.now()) this.#drop(stuck, "no answer in time");
    }
    this.#advance();
    return {
      turn,
      signal: entry.stop.signal,
      grow: (bytes) => this.#grow(entry, bytes),
      leave: () => this.#remove(entry),
    };
  }

  #grow(entry: Entry, bytes: number): void {
    if (!this.#entries.has(entry)) return;
    entry.bytes += bytes;
    this.#bytes += bytes;
    for (const dropsAny of [false, true]) {
      for (const oldest of this.#entries) {
        if (this.#bytes <= MOST_BYTES) return;
        if (dropsAny || oldest.fromStranger) this.#drop(oldest, "too many emails were waiting for an answer");
      }
    }
  }

  #drop(entry: Entry, why: string): void {
    entry.stop.abort(new ConnectionError(why));
    entry.start();
    this.#remove(entry);
  }

  #remove(entry: Entry): void {
    if (!this.#entries.delete(entry)) return;
    this.#bytes -= entry.bytes;
    if (this.#running.get(entry.address) !== entry) return;
    this.#running.delete(entry.address);
    this.#advance();
  }

  #advance(): void {
    for (const entry of this.#entries) {
      if (this.#running.size >= MOST_RUNNING) return;
      if (this.#running.has(entry.address)) continue;
      this.#running.set(entry.address, entry);
      entry.start();
    }
  }
}
