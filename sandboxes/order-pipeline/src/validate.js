'use strict';

const { COUPONS } = require('./catalog');
const { OrderError } = require('./errors');
const { findWarehouse } = require('./warehouses');

const HAS_OFFSET = /(Z|[+-]\d\d:\d\d)$/;

function check(condition, message) {
  if (!condition) throw new OrderError('INVALID_ORDER', message);
}

function validate(request, catalog) {
  check(typeof request?.id === 'string' && request.id !== '', 'an order needs an id');
  findWarehouse(request.warehouse);
  check(HAS_OFFSET.test(request.placedAt) && !Number.isNaN(Date.parse(request.placedAt)), 'placedAt is not a time');
  check(Array.isArray(request.lines) && request.lines.length > 0, 'an order needs a line');
  for (const { sku, quantity } of request.lines) {
    check(Object.hasOwn(catalog, sku), `unknown product ${sku}`);
    check(Number.isInteger(quantity) && quantity > 0, `bad quantity for ${sku}`);
  }
  check(request.coupon === undefined || Object.hasOwn(COUPONS, request.coupon), `unknown coupon ${request.coupon}`);
}

module.exports = { validate };
