'use strict';

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { order, shop } = require('./support');
const { fulfilmentDate } = require('../src');

const CASES = [
  ['just before midnight', '2025-03-04T23:59:59+01:00', 'BER', '2025-03-05'],
  ['at midnight', '2025-03-05T00:00:00+01:00', 'BER', '2025-03-05'],
  ['after midnight in summer', '2025-07-09T00:30:00+02:00', 'BER', '2025-07-09'],
  ['after midnight, sent in UTC', '2025-07-08T22:30:00Z', 'BER', '2025-07-09'],
  ['sent from another zone', '2025-07-08T18:30:00-04:00', 'BER', '2025-07-09'],
  ['early on Saturday', '2025-03-08T00:10:00+01:00', 'BER', '2025-03-10'],
  ['early on a holiday', '2026-01-01T00:10:00+01:00', 'BER', '2026-01-02'],
  ['late, west of Greenwich', '2025-03-05T07:45:00Z', 'RNO', '2025-03-05'],
  ['before a late cut-off', '2025-07-09T00:30:00Z', 'RNO', '2025-07-08'],
  ['late on Friday, with Saturday open', '2025-03-07T23:30:00-08:00', 'RNO', '2025-03-08'],
  ['late on the day that clocks go forward', '2025-03-09T23:30:00-07:00', 'RNO', '2025-03-10'],
  ['after midnight, far east', '2025-01-14T11:05:00Z', 'AKL', '2025-01-15'],
  ['before midnight in the southern winter', '2025-07-08T11:30:00Z', 'AKL', '2025-07-09'],
];

for (const [name, placedAt, warehouse, expected] of CASES) {
  test(name, () => {
    for (const serverZone of ['UTC', 'America/New_York', 'Asia/Tokyo']) {
      process.env.TZ = serverZone;
      assert.equal(fulfilmentDate(placedAt, warehouse), expected, `on a server in ${serverZone}`);
    }
  });
}

test('a submitted order carries the date', async () => {
  const { pipeline } = await shop({ 'MUG-01': 1 });
  const placed = await pipeline.submit(order('A', [['MUG-01', 1]], { placedAt: '2025-03-04T23:20:00Z' }));
  assert.equal(placed.fulfilOn, '2025-03-05');
});
