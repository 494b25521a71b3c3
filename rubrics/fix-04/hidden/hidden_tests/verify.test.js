'use strict';

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { decline, order, shop, tick } = require('./support');

/** Runs a case under many different interleavings of the store's replies. */
function interleaved(name, stock, body) {
  test(name, { timeout: 60000 }, async () => {
    for (let seed = 1; seed <= 20; seed++) await body(await shop(stock, { seed }));
  });
}

const outcomes = async (calls) => (await Promise.allSettled(calls)).map((result) => result.reason?.code ?? result.status);
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

interleaved('overlapping copies of an order are charged once', { 'MUG-01': 2 }, async ({ pipeline, provider }) => {
  const copies = await Promise.all(times(12, async (index) => {
    for (let turns = index * 2; turns > 0; turns--) await tick();
    return pipeline.submit(order('A', [['MUG-01', 2]]));
  }));
  for (const copy of copies) assert.deepEqual(copy, await pipeline.find('A'));
  assert.deepEqual(provider.charges, [['A', 2995]]);
  assert.equal(await pipeline.stock('BER', 'MUG-01'), 0);
});

interleaved('declined copies leave the order open', { 'MUG-01': 4 }, async ({ pipeline, provider }) => {
  const send = () => pipeline.submit(order('A', [['MUG-01', 2]]));
  provider.before = decline;
  assert.deepEqual(await outcomes([send(), send()]), ['PAYMENT_FAILED', 'PAYMENT_FAILED']);
  provider.before = async () => {};
  await Promise.all([send(), send()]);
  assert.equal(provider.charges.length, 1);
  assert.equal(await pipeline.stock('BER', 'MUG-01'), 2);
});

interleaved('the last units are sold once', { 'MUG-01': 3 }, async ({ pipeline, provider }) => {
  const results = await outcomes(times(7, (index) => pipeline.submit(order(`A${index}`, [['MUG-01', 1]]))));
  assert.equal(results.filter((result) => result === 'OUT_OF_STOCK').length, 4);
  assert.equal(provider.charges.length, 3);
  assert.equal(await pipeline.stock('BER', 'MUG-01'), 0);
});

interleaved('two orders for the same pair: one wins', { 'MUG-01': 1, 'TEA-03': 1 }, async ({ pipeline }) => {
  const results = await outcomes([
    pipeline.submit(order('A', [['MUG-01', 1], ['TEA-03', 1]])),
    pipeline.submit(order('B', [['TEA-03', 1], ['MUG-01', 1]])),
  ]);
  assert.deepEqual(results.sort(), ['OUT_OF_STOCK', 'fulfilled']);
});

interleaved('a product on two lines counts twice', { 'MUG-01': 3 }, async ({ pipeline }) => {
  await assert.rejects(pipeline.submit(order('A', [['MUG-01', 2], ['MUG-01', 2]])), { code: 'OUT_OF_STOCK' });
  assert.equal(await pipeline.stock('BER', 'MUG-01'), 3);
  await pipeline.submit(order('B', [['MUG-01', 2], ['MUG-01', 1]]));
  assert.equal(await pipeline.stock('BER', 'MUG-01'), 0);
});

interleaved('sales, declines and deliveries add up', { 'MUG-01': 50 }, async ({ pipeline, provider }) => {
  provider.before = async (id) => id.startsWith('bad') && decline();
  await outcomes([
    ...times(10, (index) => pipeline.submit(order(`${index % 2 ? 'bad' : 'good'}${index}`, [['MUG-01', 2]]))),
    ...times(4, () => pipeline.receive('BER', 'MUG-01', 7)),
  ]);
  assert.equal(provider.charges.length, 5);
  assert.equal(await pipeline.stock('BER', 'MUG-01'), 68);
});
