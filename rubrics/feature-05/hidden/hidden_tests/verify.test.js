'use strict';

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { decline, order, shop } = require('./support');
const { createPipeline } = require('../src');

const CATALOG = {
  A: { name: 'A', cents: 1000 },
  B: { name: 'B', cents: 333 },
  C: { name: 'C', cents: 400, clearance: true },
  D: { name: 'D', cents: 9000 },
};

async function bought(lines, coupon, seed) {
  const context = await shop({ A: 50, B: 50, C: 50, D: 50 }, { catalog: CATALOG, seed });
  const placed = await context.pipeline.submit(order('X', lines, coupon && { coupon }));
  const refund = async (...items) => {
    const result = await context.pipeline.refund('X', items.map(([line, quantity]) => ({ line, quantity })));
    return result.refundedCents;
  };
  return { ...context, placed, refund };
}

test('units are refunded at their price, and shipping with the last', async () => {
  const { refund, provider, pipeline } = await bought([['A', 2], ['B', 1]]);
  assert.equal(await refund([1, 1]), 333);
  assert.equal(await refund([0, 1]), 1000);
  assert.equal(await refund([0, 1]), 1495);
  assert.deepEqual(provider.refunds, [['X', 333], ['X', 1000], ['X', 1495]]);
  assert.equal(await pipeline.stock('BER', 'A'), 48);
});

test('spare cents of a discount go to the largest remainders', async () => {
  // The exact shares of 500 are 214.32, 71.37 and 214.32.
  const { refund } = await bought([['A', 1], ['B', 1], ['A', 1]], 'FIVEOFF');
  assert.deepEqual([await refund([0, 1]), await refund([1, 1]), await refund([2, 1])], [786, 261, 786 + 495]);
});

test('equal remainders favour the earlier line', async () => {
  const { refund } = await bought([['A', 1], ['A', 1], ['A', 1]], 'FIVEOFF');
  assert.deepEqual([await refund([2, 1]), await refund([1, 1]), await refund([0, 1])], [834, 833, 833 + 495]);
});

test('remainders that are equal only in exact arithmetic', async () => {
  // The exact shares of 500 are 41 2/3, 166 2/3 and 291 2/3.
  const { refund } = await bought([['A', 1], ['A', 4], ['A', 7]], 'FIVEOFF');
  assert.deepEqual([await refund([0, 1]), await refund([1, 4]), await refund([2, 7])], [958, 3833, 6709]);
});

test('lines that the coupon did not cover bear none of it', async () => {
  const { refund } = await bought([['C', 2], ['A', 1]], 'FIVEOFF');
  assert.deepEqual([await refund([0, 2]), await refund([1, 1])], [800, 995]);
  const clearanceOnly = await bought([['C', 2]], 'WELCOME10');
  assert.equal(await clearanceOnly.refund([0, 1]), 400);
});

test('unit by unit, the refunds come to what was charged', async () => {
  const { refund, placed } = await bought([['A', 3]], 'FIVEOFF');
  assert.equal(placed.totalCents, 2995);
  assert.deepEqual([await refund([0, 1]), await refund([0, 1]), await refund([0, 1])], [833, 833, 834 + 495]);
});

test('a refund of nothing is recorded without the provider', async () => {
  const { refund, provider } = await bought([['A', 1], ['C', 1]], 'STAFF');
  assert.equal(await refund([0, 1]), 0);
  assert.deepEqual(provider.refunds, []);
  await assert.rejects(refund([0, 1]), { code: 'INVALID_REFUND' });
});

test('a bad request changes nothing', async () => {
  const { refund, provider, pipeline } = await bought([['D', 2], ['B', 1]]);
  const requests = [[], [[0, 3]], [[0, 0]], [[0, -1]], [[0, 1.5]], [[2, 1]], [[-1, 1]], [[0.5, 1]], [[1, 1], [0, 3]], [[0, 2], [0, 1]]];
  for (const items of requests) await assert.rejects(refund(...items), { code: 'INVALID_REFUND' }, JSON.stringify(items));
  await assert.rejects(async () => pipeline.refund('Y', [{ line: 0, quantity: 1 }]), { code: 'UNKNOWN_ORDER' });
  assert.equal(await refund([0, 1], [1, 1], [0, 1]), 18333);
  assert.deepEqual(provider.refunds, [['X', 18333]]);
});

test('a declined refund can be tried again', async () => {
  const { refund, provider } = await bought([['A', 1]]);
  provider.before = decline;
  await assert.rejects(refund([0, 1]), { code: 'PAYMENT_FAILED' });
  provider.before = async () => {};
  assert.equal(await refund([0, 1]), 1495);
});

test('refunds outlive a restart and a change of prices', async () => {
  const { refund, options } = await bought([['A', 3]], 'FIVEOFF');
  await refund([0, 2]);
  const { db, payments } = options;
  const catalog = { A: { name: 'A', cents: 100, clearance: true } };
  const restarted = createPipeline({ db: { ...db }, payments, catalog });
  await assert.rejects(async () => restarted.refund('X', [{ line: 0, quantity: 2 }]), { code: 'INVALID_REFUND' });
  assert.equal((await restarted.refund('X', [{ line: 0, quantity: 1 }])).refundedCents, 834 + 495);
});

test('overlapping refunds never pay a unit twice', { timeout: 60000 }, async () => {
  for (let seed = 1; seed <= 10; seed++) {
    const { refund, provider } = await bought([['A', 3]], 'FIVEOFF', seed);
    const results = await Promise.allSettled([1, 2, 3, 4, 5].map(() => refund([0, 1])));
    assert.deepEqual(results.flatMap((result) => result.reason?.code ?? []), ['INVALID_REFUND', 'INVALID_REFUND']);
    assert.deepEqual(provider.refunds.map(([, cents]) => cents), [833, 833, 834 + 495]);
  }
});
