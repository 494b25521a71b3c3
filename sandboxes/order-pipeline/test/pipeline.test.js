'use strict';

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { createPipeline, MemoryDb } = require('../src');

const request = {
  id: 'A-1',
  warehouse: 'BER',
  placedAt: '2025-03-04T09:30:00Z',
  lines: [{ sku: 'MUG-01', quantity: 2 }],
};

async function shop(charge = async () => {}) {
  const pipeline = createPipeline({ db: new MemoryDb(), payments: { charge } });
  await pipeline.receive('BER', 'MUG-01', 5);
  return pipeline;
}

test('an order is priced and takes its stock', async () => {
  const pipeline = await shop();
  const order = await pipeline.submit({ ...request, coupon: 'WELCOME10' });
  assert.equal(order.totalCents, 2745);
  assert.equal(await pipeline.stock('BER', 'MUG-01'), 3);
});

test('a resent order is charged once', async () => {
  let charges = 0;
  const pipeline = await shop(async () => charges++);
  await pipeline.submit(request);
  await pipeline.submit(request);
  assert.equal(charges, 1);
});

test('a declined card gives the stock back', async () => {
  const pipeline = await shop(() => Promise.reject(new Error('declined')));
  await assert.rejects(pipeline.submit(request), { code: 'PAYMENT_FAILED' });
  assert.equal(await pipeline.stock('BER', 'MUG-01'), 5);
});
