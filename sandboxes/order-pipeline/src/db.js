'use strict';

const roundTrip = () => new Promise((resolve) => setImmediate(resolve));

/** The key-value store for development. Values are copied, as they are over the wire. */
class MemoryDb {
  #rows = new Map();

  async get(key) {
    await roundTrip();
    const row = this.#rows.get(key);
    return row === undefined ? undefined : JSON.parse(row);
  }

  async put(key, value) {
    const row = JSON.stringify(value);
    await roundTrip();
    this.#rows.set(key, row);
  }
}

module.exports = { MemoryDb };
