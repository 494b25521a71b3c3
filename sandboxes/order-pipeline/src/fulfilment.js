'use strict';

const { dayOf, hourOf, isWorkingDay, nextDay } = require('./calendar');
const { findWarehouse } = require('./warehouses');

/** The day, as YYYY-MM-DD, on which a warehouse packs an order placed at an ISO 8601 time. */
function fulfilmentDate(placedAt, warehouseCode) {
  const warehouse = findWarehouse(warehouseCode);
  const placed = new Date(placedAt);
  let day = dayOf(placed);
  if (hourOf(placed, warehouse.timeZone) >= warehouse.cutoffHour) day = nextDay(day);
  while (!isWorkingDay(day, warehouse)) day = nextDay(day);
  return day;
}

module.exports = { fulfilmentDate };
