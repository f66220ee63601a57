/** All that was done and seen in a run. The referee reads nothing else. */
export class Timeline {
  events = [];
  startedAt = Date.now();

  add(type, facts = {}) {
    const event = { at: Date.now(), type, ...facts };
    this.events.push(event);
    return event;
  }

  /** Oldest first. A process is heard of a little after it has started. */
  sorted() {
    return this.events.toSorted((a, b) => a.at - b.at);
  }

  format({ at, type, ...facts }) {
    const known = Object.entries(facts).filter(([, value]) => value !== undefined && value !== false);
    const words = known.map(([key, value]) => `${key}=${typeof value === 'object' ? JSON.stringify(value) : value}`);
    return `${((at - this.startedAt) / 1000).toFixed(3).padStart(9)} ${type.padEnd(9)} ${words.join(' ')}`;
  }
}
