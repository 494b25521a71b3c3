'use strict';

const { OrderError } = require('./errors');

// closedOn holds days of the week, with 0 for Sunday. holidays holds month and day.
const WAREHOUSES = new Map([
  ['BER', { timeZone: 'Europe/Berlin', cutoffHour: 14, closedOn: [0, 6], holidays: ['01-01', '05-01', '12-25', '12-26'] }],
  ['RNO', { timeZone: 'America/Los_Angeles', cutoffHour: 18, closedOn: [0], holidays: ['01-01', '07-04', '12-25'] }],
  ['AKL', { timeZone: 'Pacific/Auckland', cutoffHour: 15, closedOn: [0, 6], holidays: ['01-01', '01-02', '12-25'] }],
]);

function findWarehouse(code) {
  const warehouse = WAREHOUSES.get(code);
  if (!warehouse) throw new OrderError('INVALID_ORDER', `unknown warehouse ${code}`);
  return warehouse;
}

module.exports = { findWarehouse };
