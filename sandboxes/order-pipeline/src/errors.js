'use strict';

/** A refusal that the storefront can show. `code` is stable; the message is not. */
class OrderError extends Error {
  constructor(code, message) {
    super(message);
    this.name = 'OrderError';
    this.code = code;
  }
}

module.exports = { OrderError };
