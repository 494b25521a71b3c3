'use strict';

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { fulfilmentDate } = require('../src');

test('a morning order is packed the same day', () => {
  assert.equal(fulfilmentDate('2025-03-04T09:30:00+01:00', 'BER'), '2025-03-04');
});

test('an order after the cut-off waits a day', () => {
  assert.equal(fulfilmentDate('2025-03-04T16:00:00+01:00', 'BER'), '2025-03-05');
});

test('closed days are skipped', () => {
  assert.equal(fulfilmentDate('2025-03-08T10:00:00+01:00', 'BER'), '2025-03-10');
  assert.equal(fulfilmentDate('2025-07-04T10:00:00-07:00', 'RNO'), '2025-07-05');
});
