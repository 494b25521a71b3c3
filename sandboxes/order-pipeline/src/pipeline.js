'use strict';

const { dayOf } = require('./calendar');
const { CATALOG } = require('./catalog');
const { OrderError } = require('./errors');
const { fulfilmentDate } = require('./fulfilment');
const { createInventory } = require('./inventory');
const { price } = require('./pricing');
const { validate } = require('./validate');

function createPipeline({ db, payments, catalog = CATALOG }) {
  const inventory = createInventory(db);
  const find = (id) => db.get(`order/${id}`);

  /** Places an order. The storefront resends when it gets no reply, so a known id returns the stored order. */
  async function submit(request) {
    validate(request, catalog);
    const known = await find(request.id);
    if (known) return known;

    const order = {
      id: request.id,
      warehouse: request.warehouse,
      bookedOn: dayOf(new Date(request.placedAt)),
      fulfilOn: fulfilmentDate(request.placedAt, request.warehouse),
      ...price(request, catalog),
    };
    await inventory.reserve(order.warehouse, order.lines);
    try {
      await payments.charge(order.id, order.totalCents);
    } catch (error) {
      await inventory.release(order.warehouse, order.lines);
      throw new OrderError('PAYMENT_FAILED', error.message);
    }
    await db.put(`order/${order.id}`, order);
    return order;
  }

  return {
    submit,
    find,
    stock: inventory.level,
    receive: inventory.adjust,
  };
}

module.exports = { createPipeline };
