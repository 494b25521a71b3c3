'use strict';

const { OrderError } = require('./errors');

function createInventory(db) {
  const key = (warehouse, sku) => `stock/${warehouse}/${sku}`;

  async function level(warehouse, sku) {
    return (await db.get(key(warehouse, sku))) ?? 0;
  }

  async function adjust(warehouse, sku, change) {
    await db.put(key(warehouse, sku), (await level(warehouse, sku)) + change);
  }

  /** Takes every line out of stock, or none. */
  async function reserve(warehouse, lines) {
    for (const { sku, quantity } of lines) {
      if ((await level(warehouse, sku)) < quantity) throw new OrderError('OUT_OF_STOCK', `not enough of ${sku}`);
    }
    for (const { sku, quantity } of lines) await adjust(warehouse, sku, -quantity);
  }

  async function release(warehouse, lines) {
    for (const { sku, quantity } of lines) await adjust(warehouse, sku, quantity);
  }

  return { adjust, level, release, reserve };
}

module.exports = { createInventory };
