'use strict';

const { COUPONS } = require('./catalog');

const SHIPPING_CENTS = 495;
const FREE_SHIPPING_FROM = 7500;

const goodsTotal = (lines) => lines.reduce((sum, line) => sum + line.unitCents * line.quantity, 0);

function discountFor(lines, coupon) {
  if (!coupon) return 0;
  const eligible = goodsTotal(lines.filter((line) => !line.clearance));
  return coupon.percent ? Math.floor((eligible * coupon.percent) / 100) : Math.min(coupon.cents, eligible);
}

function price(request, catalog) {
  const lines = request.lines.map(({ sku, quantity }) => ({
    sku,
    quantity,
    unitCents: catalog[sku].cents,
    clearance: Boolean(catalog[sku].clearance),
  }));
  const discountCents = discountFor(lines, COUPONS[request.coupon]);
  const goodsCents = goodsTotal(lines) - discountCents;
  const shippingCents = goodsCents >= FREE_SHIPPING_FROM ? 0 : SHIPPING_CENTS;
  return { lines, discountCents, shippingCents, totalCents: goodsCents + shippingCents };
}

module.exports = { price };
