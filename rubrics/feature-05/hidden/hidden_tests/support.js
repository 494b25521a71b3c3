'use strict';

// Node's test runner counts a file that exits with 0 before its first test as a pass.
process.exit = () => {
  throw new Error('the code under test called process.exit');
};

const { createPipeline } = require('../src');

const tick = () => new Promise((resolve) => setImmediate(resolve));

/** A store whose calls take an uneven but repeatable number of turns of the event loop. */
function unevenDb(seed = 1) {
  const rows = new Map();
  async function delay() {
    seed = (seed * 48271) % 2147483647;
    for (let turns = seed % 4; turns >= 0; turns--) await tick();
  }
  return {
    async get(key) {
      await delay();
      return rows.has(key) ? JSON.parse(rows.get(key)) : undefined;
    },
    async put(key, value) {
      const row = JSON.stringify(value);
      await delay();
      rows.set(key, row);
    },
  };
}

/** A pipeline with stock in BER. `provider.before` runs ahead of each payment, to delay or decline it. */
async function shop(stock, { seed, catalog } = {}) {
  const provider = { charges: [], refunds: [], before: async () => {} };
  const record = (list) => async (id, cents) => {
    await tick();
    await provider.before(id);
    list.push([id, cents]);
  };
  const payments = { charge: record(provider.charges), refund: record(provider.refunds) };
  const options = { db: unevenDb(seed), payments, catalog };
  const pipeline = createPipeline(options);
  for (const [sku, quantity] of Object.entries(stock)) await pipeline.receive('BER', sku, quantity);
  return { pipeline, provider, options };
}

function order(id, lines, more = {}) {
  const items = lines.map(([sku, quantity]) => ({ sku, quantity }));
  return { id, warehouse: 'BER', placedAt: '2025-03-04T09:30:00Z', lines: items, ...more };
}

async function decline() {
  throw new Error('declined');
}

module.exports = { decline, order, shop, tick };
