'use strict';

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { decline, order, shop } = require('./support');
const { fulfilmentDate } = require('../src');

test('daytime orders keep their fulfilment dates', () => {
  for (const [placedAt, warehouse, expected] of [
    ['2025-03-04T13:59:59+01:00', 'BER', '2025-03-04'],
    ['2025-03-04T14:00:00+01:00', 'BER', '2025-03-05'],
    ['2025-07-08T14:00:00+02:00', 'BER', '2025-07-09'],
    ['2025-12-24T15:00:00+01:00', 'BER', '2025-12-29'],
    ['2025-03-08T10:00:00-08:00', 'RNO', '2025-03-08'],
    ['2025-03-07T15:00:00+13:00', 'AKL', '2025-03-10'],
  ]) {
    assert.equal(fulfilmentDate(placedAt, warehouse), expected, `${placedAt} at ${warehouse}`);
  }
});

test('orders are booked by the UTC day', async () => {
  const { pipeline } = await shop({ 'MUG-01': 1 });
  const placed = await pipeline.submit(order('A', [['MUG-01', 1]], { placedAt: '2025-03-05T00:30:00+01:00' }));
  assert.equal(placed.bookedOn, '2025-03-04');
});

test('coupons, clearance items and shipping are priced as before', async () => {
  const { pipeline, provider } = await shop({ 'TEA-03': 9, 'TIN-04': 9, 'KTL-05': 9 });
  await pipeline.submit(order('A', [['TEA-03', 1], ['TIN-04', 2]], { coupon: 'WELCOME10' }));
  await pipeline.submit(order('B', [['KTL-05', 1]]));
  await pipeline.submit(order('C', [['KTL-05', 1]], { coupon: 'FIVEOFF' }));
  assert.deepEqual(provider.charges, [['A', 1925], ['B', 7900], ['C', 7895]]);
});

test('a resent order returns the stored one', async () => {
  const { pipeline, provider } = await shop({ 'MUG-01': 5 });
  const first = await pipeline.submit(order('A', [['MUG-01', 2]]));
  assert.deepEqual(await pipeline.submit(order('A', [['MUG-01', 2]])), first);
  assert.deepEqual(await pipeline.find('A'), first);
  assert.equal(provider.charges.length, 1);
  assert.equal(await pipeline.stock('BER', 'MUG-01'), 3);
});

test('a refused order takes nothing and can be sent again', async () => {
  const { pipeline, provider } = await shop({ 'MUG-01': 2 });
  const request = order('A', [['MUG-01', 2], ['TEA-03', 1]]);
  await assert.rejects(pipeline.submit(request), { code: 'OUT_OF_STOCK' });
  await pipeline.receive('BER', 'TEA-03', 1);
  provider.before = decline;
  await assert.rejects(pipeline.submit(request), { code: 'PAYMENT_FAILED' });
  assert.equal(await pipeline.stock('BER', 'MUG-01'), 2);
  assert.equal(await pipeline.find('A'), undefined);
  provider.before = async () => {};
  assert.equal((await pipeline.submit(request)).totalCents, 3694);
});

test('bad orders are refused', async () => {
  const { pipeline } = await shop({ 'MUG-01': 5 });
  for (const request of [order('A', []), order('B', [['MUG-01', 0]]), order('C', [['SPOON', 1]])]) {
    await assert.rejects(async () => pipeline.submit(request), { code: 'INVALID_ORDER' });
  }
});

test('a slow payment holds up no other order', { timeout: 20000 }, async () => {
  const { pipeline, provider } = await shop({ 'MUG-01': 5 });
  let finish;
  const paying = new Promise((started) => {
    provider.before = (id) => id === 'slow' && new Promise((resolve) => {
      finish = resolve;
      started();
    });
  });
  const slow = pipeline.submit(order('slow', [['MUG-01', 1]]));
  await paying;
  await pipeline.submit(order('quick', [['MUG-01', 1]]));
  finish();
  await slow;
  assert.deepEqual(provider.charges.map(([id]) => id), ['quick', 'slow']);
});
