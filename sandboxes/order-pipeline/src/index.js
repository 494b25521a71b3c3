'use strict';

const { MemoryDb } = require('./db');
const { OrderError } = require('./errors');
const { fulfilmentDate } = require('./fulfilment');
const { createPipeline } = require('./pipeline');

module.exports = { createPipeline, fulfilmentDate, MemoryDb, OrderError };
